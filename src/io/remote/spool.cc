#include "io/remote/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "frameloom/error.h"

namespace frameloom {
namespace {

constexpr std::size_t kLargestDownload = std::size_t{64} << 30;

}  // namespace

Spool::Spool(std::string name) : name_(std::move(name)) {
  std::error_code no_folder;
  std::string path = std::filesystem::temp_directory_path(no_folder) / "frameloom-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail();
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (!file_) fail();
}

void Spool::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw IoError(name_, "the server ignores ranges, and a temporary copy cannot be kept: " + cause);
}

void Spool::append(ByteView bytes) {
  size_ += bytes.size();
  if (size_ > kLargestDownload)
    throw IoError(name_, "the server ignores ranges, and sent over the limit of 64 GiB");
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

std::shared_ptr<const Source> Spool::finish() {
  if (size_ == 0) return memory_source({}, nullptr, name_);
  if (std::fflush(file_.get()) != 0) fail();
  void* mapped = mmap(nullptr, size_, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
  if (mapped == MAP_FAILED) fail();
  const std::shared_ptr<void> mapping(mapped, [size = size_](void* start) { munmap(start, size); });
  return memory_source({static_cast<std::uint8_t*>(mapped), size_}, mapping, name_);
}

}  // namespace frameloom
