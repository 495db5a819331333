#include <arrow/filesystem/s3fs.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/process.h"
#include "cloud/aws_profile.h"
#include "cloud/stores.h"

namespace frameloom::cloud {
namespace {

using Clock = std::chrono::steady_clock;

/// The SDK renews credentials minutes before they expire.
constexpr auto kCredentialsReuse = std::chrono::seconds(60);
constexpr const char* kHashOfNoPayload =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

/// The SDK must shut down before its statics are destroyed. Exit handlers run latest first, so this
/// is called again after each first use that creates more of them.
int finalize_at_exit() {
  static const int first_generation = fork_generation();
  const auto finalize = [](int status, void* /*unused*/) {
    if (fork_generation() == first_generation)
      return static_cast<void>(arrow::fs::EnsureS3Finalized());
    // A forked child lacks the SDK's threads: shutting it down would hang, and destroying its
    // statics may crash.
    std::fflush(nullptr);
    std::_Exit(status);
  };
  return on_exit(finalize, nullptr);
}

struct Credentials {
  std::string access_key, secret_key, token;
};

/// The credentials, endpoint and regions that one state of the environment leads to.
class Account {
 public:
  static std::shared_ptr<Account> current(const std::string& name) {
    std::string settings = "s3";
    for (const char* variable :
         {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE",
          "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_SHARED_CREDENTIALS_FILE", "AWS_ENDPOINT_URL",
          "AWS_ENDPOINT_URL_S3", "AWS_CONFIG_FILE", "AWS_DEFAULT_PROFILE"}) {
      settings += "\n" + environment({variable});
    }
    return std::static_pointer_cast<Account>(
        shared_for(settings, [&] { return std::make_shared<Account>(name); }));
  }

  explicit Account(const std::string& name) {
    check(arrow::fs::EnsureS3Initialized(), name);
    [[maybe_unused]] static const int registered = finalize_at_exit();
    options_ = arrow::fs::S3Options::Defaults();
    const AwsProfile profile = AwsProfile::current();
    if (endpoint.empty()) endpoint = profile.endpoint;
    if (stated_region.empty()) stated_region = profile.region;
    while (endpoint.ends_with('/')) endpoint.pop_back();
    if (!endpoint.empty() && endpoint.find("://") == endpoint.npos)
      endpoint = "https://" + endpoint;
  }

  Credentials credentials() {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < reuse_until_) return credentials_;
    // Each part is a separate question, and a renewal may fall between them.
    do {
      credentials_ = {options_.GetAccessKey(), {}, {}};
      if (credentials_.access_key.empty()) break;
      credentials_.secret_key = options_.GetSecretKey();
      credentials_.token = options_.GetSessionToken();
    } while (credentials_.access_key != options_.GetAccessKey());
    reuse_until_ = Clock::now() + kCredentialsReuse;
    return credentials_;
  }

  std::string region(const std::string& bucket) {
    const std::lock_guard lock(mutex_);
    const auto known = regions_.find(bucket);
    if (known != regions_.end()) return known->second;
    return stated_region.empty() ? "us-east-1" : stated_region;
  }

  void learn_region(const std::string& bucket, const std::string& region) {
    const std::lock_guard lock(mutex_);
    regions_[bucket] = region;
  }

  std::string endpoint = environment({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  std::string stated_region = environment({"AWS_REGION", "AWS_DEFAULT_REGION"});

 private:
  arrow::fs::S3Options options_;
  std::mutex mutex_;
  Credentials credentials_;
  Clock::time_point reuse_until_;
  std::map<std::string, std::string> regions_;
};

std::string escape_key(const std::string& key) {
  const std::unique_ptr<char, decltype(&curl_free)> all(
      curl_easy_escape(nullptr, key.data(), static_cast<int>(key.size())), curl_free);
  if (!all) throw std::bad_alloc();
  std::string escaped = all.get();
  for (std::size_t at = 0; (at = escaped.find("%2F", at)) != escaped.npos;)
    escaped.replace(at, 3, "/");
  return escaped;
}

class S3Endpoint final : public Endpoint {
 public:
  explicit S3Endpoint(const Address& address)
      : name_(address.name), bucket_(address.bucket), key_(escape_key(address.key)) {}

  HttpTarget target() const override {
    const auto account = Account::current(name_);
    Credentials credentials = account->credentials();
    HttpTarget target{.region = account->region(bucket_),
                      .access_key = std::move(credentials.access_key),
                      .secret_key = std::move(credentials.secret_key)};
    const std::string host = fmt::format("s3.{}.amazonaws.com{}", target.region,
                                         target.region.starts_with("cn-") ? ".cn" : "");
    if (!account->endpoint.empty()) {
      target.url = fmt::format("{}/{}/{}", account->endpoint, bucket_, key_);
    } else if (bucket_.find('.') != bucket_.npos) {  // A dot would break the wildcard certificate.
      target.url = fmt::format("https://{}/{}/{}", host, bucket_, key_);
    } else {
      target.url = fmt::format("https://{}.{}/{}", bucket_, host, key_);
    }
    if (!target.access_key.empty())
      target.headers.push_back(fmt::format("x-amz-content-sha256: {}", kHashOfNoPayload));
    if (!credentials.token.empty())
      target.headers.push_back("x-amz-security-token: " + credentials.token);
    return target;
  }

  bool adapt(const HttpResponse& refusal) const override {
    const std::string& region = refusal.bucket_region;
    // The region becomes part of a host name.
    if (region.empty() ||
        region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != region.npos)
      return false;
    Account::current(name_)->learn_region(bucket_, region);
    return refusal.status == 301 || refusal.status == 307 || refusal.status == 400;
  }

  std::string credentials_hint() const override {
    return Account::current(name_)->credentials().access_key.empty()
               ? "; no AWS credentials were found"
               : "";
  }

 private:
  std::string name_;
  std::string bucket_;
  std::string key_;
};

}  // namespace

std::shared_ptr<const Endpoint> s3_endpoint(const Address& address) {
  return std::make_shared<S3Endpoint>(address);
}

std::shared_ptr<arrow::fs::FileSystem> s3_store(const Address& address) {
  const auto account = Account::current(address.name);
  const Credentials credentials = account->credentials();
  auto options = credentials.access_key.empty()
                     ? arrow::fs::S3Options::Anonymous()
                     : arrow::fs::S3Options::FromAccessKey(
                           credentials.access_key, credentials.secret_key, credentials.token);
  // A small object then takes one request, and not the three of an upload in parts.
  options.allow_delayed_open = true;
  options.background_writes = false;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(6);
  if (account->endpoint.empty()) {
    auto region = arrow::fs::ResolveS3BucketRegion(address.bucket);
    [[maybe_unused]] static const int registered = finalize_at_exit();
    account->learn_region(address.bucket, value_of(std::move(region), address.name));
  } else {
    const std::size_t separator = account->endpoint.find("://");
    options.scheme = account->endpoint.substr(0, separator);
    options.endpoint_override = account->endpoint.substr(separator + 3);
  }
  options.region = account->region(address.bucket);
  auto store = value_of(arrow::fs::S3FileSystem::Make(options), address.name);
  [[maybe_unused]] static const int registered = finalize_at_exit();
  return store;
}

}  // namespace frameloom::cloud
