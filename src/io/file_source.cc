#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom {
namespace {

class OpenFile {
 public:
  // O_NONBLOCK keeps a named pipe from blocking the open; regular files ignore it.
  OpenFile(const std::string& path, const std::string& name)
      : name_(name), fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (fd_ < 0) fail("cannot open");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { ::close(fd_); }

  struct stat status() const {
    struct stat status {};
    if (::fstat(fd_, &status) != 0) fail("cannot inspect");
    return status;
  }

  /// False if the file ends first.
  bool fill(ReadRequest request) const {
    while (!request.into.empty()) {
      const ssize_t got = ::pread(fd_, request.into.data(), request.into.size(), request.offset);
      if (got == 0) return false;
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) fail("cannot read");
      request = {request.offset + got, request.into.subspan(got)};
    }
    return true;
  }

 private:
  [[noreturn]] void fail(const char* action) const {
    const std::string cause = std::generic_category().message(errno);
    if (errno == ENOENT) throw NotFound(name_, std::string(action) + ": " + cause);
    throw IoError(name_, std::string(action) + ": " + cause);
  }

  const std::string& name_;
  int fd_;
};

class FileSource final : public Source {
 public:
  FileSource(const std::string& path, bool hold)
      : name_(display_name(path)), held_(std::in_place, path, name_), opened_(held_->status()) {
    if (!hold) held_.reset();
    if (S_ISDIR(opened_.st_mode)) throw IoError(name_, "is a folder, not a file");
    if (!S_ISREG(opened_.st_mode)) throw IoError(name_, "is not a regular file");
    absolute_ = std::filesystem::absolute(path);
  }

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return opened_.st_size; }

  /// The status time moves even when a writer sets the modification time back.
  std::string identity() const override {
    return fmt::format("{}\n{} {} {}.{} {}.{}", absolute_, opened_.st_ino, opened_.st_size,
                       opened_.st_mtim.tv_sec, opened_.st_mtim.tv_nsec, opened_.st_ctim.tv_sec,
                       opened_.st_ctim.tv_nsec);
  }

  std::string version() const override {
    return fmt::format("{}.{}", opened_.st_mtim.tv_sec, opened_.st_mtim.tv_nsec);
  }

  void read(std::span<const ReadRequest> requests) const override {
    std::optional<OpenFile> reopened;
    const OpenFile& file = held_ ? *held_ : reopened.emplace(absolute_, name_);
    bool whole = true;
    for (const ReadRequest& request : requests) whole = whole && file.fill(request);
    const struct stat now = file.status();
    // Either alone is innocent: some file systems renumber their files, and chmod moves the time.
    const bool replaced =
        now.st_ino != opened_.st_ino && (now.st_ctim.tv_sec != opened_.st_ctim.tv_sec ||
                                         now.st_ctim.tv_nsec != opened_.st_ctim.tv_nsec);
    if (!whole || replaced || now.st_size != opened_.st_size ||
        now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec) {
      throw IoError(name_, "the file changed after it was opened");
    }
  }

 private:
  std::string name_;
  std::optional<OpenFile> held_;
  struct stat opened_;
  std::string absolute_;
};

}  // namespace

std::shared_ptr<const Source> open_file(const std::string& path, bool hold) {
  return std::make_shared<FileSource>(path, hold);
}

}  // namespace frameloom
