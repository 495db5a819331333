#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "base/cancel.h"
#include "base/random.h"
#include "catalog/store/store.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom::catalog {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, const char* action) {
  throw IoError(path, fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

/// Runs a system call that changes the disk, and returns its result.
template <class Call>
auto step(const char* name, const Call& call) -> decltype(call()) {
  if (before_disk_step != nullptr && (errno = before_disk_step(name)) != 0) return -1;
  return call();
}

class Descriptor {
 public:
  Descriptor(std::string path, int flags)
      : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (fd_ < 0) fail(path_, "open");
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    // A forked child shares the lock, and must neither keep nor end it.
    if (locked_by_ == ::getpid()) ::flock(fd_, LOCK_UN);
    ::close(fd_);
  }

  int fd() const { return fd_; }

  void write(ByteView bytes) const {
    while (!bytes.empty()) {
      const auto done = step("write", [&] { return ::write(fd_, bytes.data(), bytes.size()); });
      if (done < 0 && errno != EINTR) fail(path_, "write");
      bytes = bytes.subspan(std::max<ssize_t>(done, 0));
    }
  }

  void sync() const {
    if (step("sync", [&] { return ::fsync(fd_); }) != 0) fail(path_, "write");
  }

  bool try_lock(int kind) {
    if (::flock(fd_, kind | LOCK_NB) == 0) return (locked_by_ = ::getpid()) != 0;
    if (errno != EWOULDBLOCK && errno != EINTR) fail(path_, "lock");
    return false;
  }

 private:
  std::string path_;
  int fd_;
  pid_t locked_by_ = 0;
};

class LocalStore final : public Store {
 public:
  using Store::Store;

  Mapped map(const std::string& key) const override {
    const Descriptor file(path(key), O_RDONLY);
    const auto size = static_cast<std::size_t>(::lseek(file.fd(), 0, SEEK_END));
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.fd(), 0);
    if (start == MAP_FAILED) fail(path(key), "map");
    return {{static_cast<const std::uint8_t*>(start), size},
            {start, [size](void* mapped) { ::munmap(mapped, size); }}};
  }

  std::optional<std::vector<std::string>> list(const std::string& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(path(folder), error))
      names.push_back(entry.path().filename());
    if (error && error != std::errc::no_such_file_or_directory)
      throw IoError(path(folder), "cannot list: " + error.message());
    return names;
  }

  void put(const std::string& key, ByteView content) override {
    // A damaged file would otherwise pass for the one that is being written.
    if (::access(path(key).c_str(), F_OK) == 0 && get(key) != text_of(content)) remove(key);
    if (::access(path(key).c_str(), F_OK) != 0) publish(key, content);
    const std::lock_guard lock(mutex_);
    unsynced_.insert(folder_of(key));
  }

  bool claim(const std::string& key, const std::string& content) override {
    {
      const std::lock_guard lock(mutex_);
      for (const std::string& folder : unsynced_) Descriptor(folder, O_RDONLY).sync();
      unsynced_.clear();
    }
    if (!publish(key, bytes_of(content))) return false;
    Descriptor(folder_of(key), O_RDONLY).sync();
    return true;
  }

  Lock begin_writing() override { return wait_for_lock("locks/writing", LOCK_SH); }
  Lock take_turn() override { return wait_for_lock("locks/turn", LOCK_EX); }
  Lock exclude_writers() override { return try_lock("locks/writing", LOCK_EX); }

  std::int64_t remove(const std::string& key) override {
    struct stat status {};
    if (::stat(path(key).c_str(), &status) != 0) return 0;
    if (step("remove", [&] { return ::unlink(path(key).c_str()); }) != 0) fail(path(key), "remove");
    return status.st_size;
  }

 private:
  std::string folder_of(const std::string& key) const { return fs::path(path(key)).parent_path(); }

  static void make_folder(const fs::path& folder) {
    if (::access(folder.c_str(), F_OK) == 0) return;
    make_folder(folder.parent_path());
    if (step("mkdir", [&] { return ::mkdir(folder.c_str(), 0777); }) != 0 && errno != EEXIST)
      fail(folder, "create");
    Descriptor(folder.parent_path(), O_RDONLY).sync();
  }

  /// False if the file exists. A link, unlike a rename, never replaces one.
  bool publish(const std::string& key, ByteView content) const {
    make_folder(folder_of(key));
    make_folder(path("incoming"));
    const std::string draft = path("incoming/" + unique_name());
    const std::shared_ptr<void> remove_draft(nullptr, [&](void*) { ::unlink(draft.c_str()); });
    const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
    file.write(content);
    file.sync();
    if (step("link", [&] { return ::link(draft.c_str(), path(key).c_str()); }) == 0) return true;
    if (errno != EEXIST) fail(path(key), "create");
    return false;
  }

  Lock try_lock(const std::string& key, int kind) const {
    make_folder(folder_of(key));
    auto file = std::make_shared<Descriptor>(path(key), O_RDWR | O_CREAT);
    return file->try_lock(kind) ? file : nullptr;
  }

  Lock wait_for_lock(const std::string& key, int kind) const {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      if (Lock lock = try_lock(key, kind)) return lock;
      Cancel::check_current();
    }
  }

  std::mutex mutex_;
  std::set<std::string> unsynced_;
};

}  // namespace

std::shared_ptr<Store> open_local_store(const std::string& path) {
  return std::make_shared<LocalStore>(absolute_location(path));
}

}  // namespace frameloom::catalog
