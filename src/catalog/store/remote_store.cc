#include <arrow/io/interfaces.h>

#include <charconv>
#include <random>
#include <thread>

#include "base/cancel.h"
#include "base/hash.h"
#include "catalog/store/consensus.h"
#include "catalog/store/store.h"
#include "cloud/stores.h"
#include "io/location.h"
#include "io/read.h"
#include "io/remote/cloud.h"

namespace frameloom::catalog {
namespace {

constexpr const char* kHintKey = "log-hint";

/// A bucket, or a web server that can only be read.
class RemoteStore final : public Store {
 public:
  using Store::Store;

  std::optional<std::vector<std::string>> list(const std::string& folder) const override {
    if (is_http(location())) return std::nullopt;
    std::vector<std::string> names;
    for (const Listed& object : list_cloud_folder(path(folder), false))
      names.push_back(object.location.substr(object.location.rfind('/') + 1));
    return names;
  }

  void put(const std::string& key, ByteView content) override {
    if (is_http(location())) throw IoError(location(), "a project on a web server is read-only");
    const cloud::Address address(path(key));
    const auto stream =
        cloud::value_of(cloud::store_for(address)->OpenOutputStream(address.path()), address.name);
    const arrow::Status written = stream->Write(content.data(), std::ssize(content));
    // Closing would publish the part that was written.
    if (!written.ok()) stream->Abort().Warn();
    cloud::check(written, address.name);
    cloud::check(stream->Close(), address.name);
  }

  /// Arrow has no conditional write, and not every store that speaks S3 has one either.
  bool claim(const std::string& key, const std::string& content) override {
    if (get(key)) return false;
    const std::string folder = "claims/" + key;
    const std::string own = hash_text(content);
    put(folder + "/" + own, bytes_of(content));
    const std::string chosen =
        agree({.add = [&](const std::string& name) { put(folder + "/" + name, bytes_of("\n")); },
               .list = [&] { return *list(folder); },
               .back_off = back_off},
              own);
    // The winner may have died before this step.
    put(key, bytes_of(chosen == own ? content : read_all(*open(folder + "/" + chosen))));
    return chosen == own;
  }

  std::int64_t log_hint() const override {
    std::int64_t hint = 0;
    const std::string text = get(kHintKey).value_or("");
    std::from_chars(text.data(), text.data() + text.size(), hint);
    return hint;
  }

  void set_log_hint(std::int64_t entry) override {
    try {
      put(kHintKey, bytes_of(std::to_string(entry)));
    } catch (const IoError&) {  // The commit stands without it.
    }
  }

 private:
  static void back_off(int round) {
    Cancel::check_current();
    std::random_device entropy;
    std::this_thread::sleep_for(std::chrono::milliseconds(entropy() % (20 << std::min(round, 5))));
  }
};

}  // namespace

std::shared_ptr<Store> open_remote_store(const std::string& url) {
  return std::make_shared<RemoteStore>(absolute_location(url));
}

}  // namespace frameloom::catalog
