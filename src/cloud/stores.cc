#include "cloud/stores.h"

#include <arrow/util/io_util.h>

#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/process.h"
#include "io/location.h"
#include "io/remote/certificates.h"

namespace frameloom::cloud {
namespace {

const std::map<std::string, decltype(&store_for)> kStores{{"s3", s3_store},
                                                          {"gs", gcs_store},
                                                          {"az", azure_store},
                                                          {"abfs", azure_store},
                                                          {"abfss", azure_store}};

/// Arrow's wheels look for certificates where the machine that built them kept its own.
void use_system_certificates() {
  arrow::fs::FileSystemGlobalOptions options;
  options.tls_ca_file_path = certificate_bundle();
  check(arrow::fs::Initialize(options), "TLS");
}

}  // namespace

Address::Address(const std::string& url) : name(display_name(url)), scheme(scheme_of(url)) {
  if (name.size() != url.size()) {
    throw IoError(name,
                  "credentials and options go in the environment, not in the URL; a signed https "
                  "URL works too");
  }
  if (!kStores.contains(scheme)) {
    throw IoError(
        name, "URLs must be http, https, s3, gs, az, abfs or abfss; give a local file by its path");
  }
  const std::size_t start = scheme.size() + 3;
  const std::size_t slash = std::min(name.find('/', start), name.size());
  root = name.substr(0, slash) + "/";
  bucket = name.substr(start, slash - start);
  key = name.substr(std::min(slash + 1, name.size()));
  if (const std::size_t at = bucket.find('@'); at != bucket.npos) {
    account = bucket.substr(at + 1, bucket.find('.', at) - at - 1);
    bucket.resize(at);
  }
  if (bucket.empty() ||
      bucket.find_first_not_of(
          "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_$") != bucket.npos) {
    throw IoError(name, "the URL has no valid bucket name");
  }
}

std::shared_ptr<arrow::fs::FileSystem> store_for(const Address& address) {
  return kStores.at(address.scheme)(address);
}

void check(const arrow::Status& status, const std::string& name) {
  if (status.ok()) return;
  // Later lines and queries may quote the request, with its signature.
  const std::string& message = status.message();
  const std::string cause = message.substr(0, message.find_first_of("\r\n?"));
  if (arrow::internal::ErrnoFromStatus(status) == ENOENT) throw NotFound(name, cause);
  throw IoError(name, cause);
}

std::shared_ptr<void> shared_for(const std::string& settings,
                                 const std::function<std::shared_ptr<void>()>& make) {
  struct Shared {
    Shared() { use_system_certificates(); }
    std::recursive_mutex mutex;
    std::map<std::string, std::shared_ptr<void>> by_settings;
  };
  Shared& shared = per_process<Shared>();
  const std::lock_guard lock(shared.mutex);
  std::shared_ptr<void>& made = shared.by_settings[settings];
  if (!made) made = make();
  return made;
}

}  // namespace frameloom::cloud
