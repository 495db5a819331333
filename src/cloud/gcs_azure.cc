#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>

#include <map>
#include <sstream>

#include "base/environment.h"
#include "cloud/stores.h"

namespace frameloom::cloud {
namespace {

constexpr double kGcsRetrySeconds = 20;

/// The scheme and the rest of "http://host:port".
std::pair<std::string, std::string> split_endpoint(const std::string& endpoint) {
  const std::size_t separator = endpoint.find("://");
  if (separator == endpoint.npos) return {"http", endpoint};
  return {endpoint.substr(0, separator), endpoint.substr(separator + 3)};
}

std::map<std::string, std::string> azure_settings() {
  std::map<std::string, std::string> settings{
      {"AccountName", environment({"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"})},
      {"AccountKey", environment({"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"})},
      {"SharedAccessSignature", environment({"AZURE_STORAGE_SAS_TOKEN"})}};
  std::istringstream connection(environment({"AZURE_STORAGE_CONNECTION_STRING"}));
  for (std::string key; std::getline(connection, key, '=');)
    std::getline(connection, settings[key], ';');
  return settings;
}

arrow::fs::AzureOptions azure_options(std::map<std::string, std::string>& settings,
                                      const std::string& name) {
  arrow::fs::AzureOptions options;
  options.account_name = settings["AccountName"];
  if (options.account_name.empty()) {
    throw IoError(
        name,
        "no storage account is named; set AZURE_STORAGE_ACCOUNT, or use abfs://container@account/");
  }
  if (!settings["BlobEndpoint"].empty()) {
    auto [scheme, authority] = split_endpoint(settings["BlobEndpoint"]);
    authority.resize(std::min(authority.find('/'), authority.size()));
    // Arrow puts the account before an authority that starts with a dot, and after any other.
    if (authority.starts_with(options.account_name + "."))
      authority.erase(0, options.account_name.size());
    options.blob_storage_scheme = options.dfs_storage_scheme = scheme;
    options.blob_storage_authority = authority;
    if (!authority.starts_with('.')) options.dfs_storage_authority = authority;
  }
  const std::string& signature = settings["SharedAccessSignature"];
  if (!settings["AccountKey"].empty()) {
    check(options.ConfigureAccountKeyCredential(settings["AccountKey"]), name);
  } else if (!signature.empty()) {
    check(options.ConfigureSASCredential(signature.starts_with('?') ? signature : "?" + signature),
          name);
  }
  return options;
}

}  // namespace

std::shared_ptr<arrow::fs::FileSystem> gcs_store(const Address& address) {
  const std::string emulator = environment({"STORAGE_EMULATOR_HOST"});
  const auto make = [&]() -> std::shared_ptr<arrow::fs::FileSystem> {
    auto options =
        emulator.empty() ? arrow::fs::GcsOptions::Defaults() : arrow::fs::GcsOptions::Anonymous();
    if (!emulator.empty())
      std::tie(options.scheme, options.endpoint_override) = split_endpoint(emulator);
    options.retry_limit_seconds = kGcsRetrySeconds;
    return value_of(arrow::fs::GcsFileSystem::Make(options), address.name);
  };
  const std::string settings =
      "gs\n" + emulator + "\n" + environment({"GOOGLE_APPLICATION_CREDENTIALS"});
  return std::static_pointer_cast<arrow::fs::FileSystem>(shared_for(settings, make));
}

std::shared_ptr<arrow::fs::FileSystem> azure_store(const Address& address) {
  auto settings = azure_settings();
  if (!address.account.empty() && settings["AccountName"] != address.account) {
    // Another account's key or signature is not for this one.
    if (!settings["AccountName"].empty()) settings.clear();
    settings["AccountName"] = address.account;
  }
  std::string joined = "azure";
  for (const auto& [key, value] : settings)
    joined.append("\n").append(key).append("=").append(value);
  const auto make = [&]() -> std::shared_ptr<arrow::fs::FileSystem> {
    return value_of(arrow::fs::AzureFileSystem::Make(azure_options(settings, address.name)),
                    address.name);
  };
  return std::static_pointer_cast<arrow::fs::FileSystem>(shared_for(joined, make));
}

}  // namespace frameloom::cloud
