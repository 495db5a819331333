#include "io/remote/cloud.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include "base/process.h"
#include "cloud/stores.h"
#include "io/remote/http_source.h"

namespace frameloom {
namespace {

using cloud::Address;
using cloud::store_for;
using cloud::value_of;

constexpr int kMostAtOnce = 4;

/// An object read through Arrow, which does not tie a read to a version. Bytes that were read
/// between two sightings of the same version belong to it.
class ArrowSource final : public Source {
 public:
  explicit ArrowSource(Address address) : address_(std::move(address)), opened_(look_up()) {}

  const std::string& name() const override { return address_.name; }
  std::int64_t size() const override { return opened_.size; }
  std::int64_t coalescing_gap() const override { return LinkSpeed().bytes_in_flight(); }
  bool remote() const override { return true; }
  std::string identity() const override {
    return fmt::format("{}\n{}\n{}", name(), size(), opened_.version);
  }

  std::string version() const override { return opened_.version; }

  void read(std::span<const ReadRequest> requests) const override {
    // A forked child must not share its parent's connections.
    const auto file = generation_ == fork_generation() ? opened_.file : look_up().file;
    std::atomic<bool> whole = true;
    Cancel cancel(Cancel::check_current);
    parallel_for(requests.size(), kMostAtOnce, cancel, [&](std::size_t i) {
      const auto& [offset, into] = requests[i];
      const auto read = file->ReadAt(offset, std::ssize(into), into.data());
      if (!read.ok()) check_unchanged();
      if (value_of(read, name()) != std::ssize(into)) whole = false;
    });
    check_unchanged();
    if (!whole) throw IoError(name(), "the store sent fewer bytes than the object has");
  }

 private:
  struct Sighting {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    std::int64_t size;
    std::string version;
  };

  Sighting look_up() const {
    auto file = value_of(store_for(address_)->OpenInputFile(address_.path()), name());
    const auto metadata = value_of(file->ReadMetadata(), name());
    std::string version;
    for (const char* field : {"generation", "ETag", "Last-Modified"})
      version += metadata->Get(field).ValueOr("");
    return {file, value_of(file->GetSize(), name()), version};
  }

  void check_unchanged() const {
    const Sighting now = look_up();
    if (now.size != opened_.size || now.version != opened_.version)
      throw IoError(name(), "the source changed after it was opened");
  }

  const Address address_;
  const int generation_ = fork_generation();
  const Sighting opened_;
};

}  // namespace

std::shared_ptr<const Source> open_cloud_object(const std::string& url, bool whole) {
  Address address(url);
  if (address.key.empty()) throw IoError(address.name, "is a bucket, not an object");
  if (address.scheme == "s3") return open_http(cloud::s3_endpoint(address), address.name, whole);
  return std::make_shared<ArrowSource>(std::move(address));
}

std::vector<Listed> list_cloud_folder(const std::string& url, bool recursive) {
  const Address address(url);
  arrow::fs::FileSelector selector;
  selector.base_dir = address.path();
  while (selector.base_dir.ends_with('/')) selector.base_dir.pop_back();
  selector.recursive = recursive;
  selector.allow_not_found = true;
  std::vector<Listed> objects;
  for (const arrow::fs::FileInfo& info :
       value_of(store_for(address)->GetFileInfo(selector), address.name)) {
    if (info.IsFile())
      objects.push_back(
          {address.root + info.path().substr(address.bucket.size() + 1), info.size()});
  }
  return objects;
}

}  // namespace frameloom
