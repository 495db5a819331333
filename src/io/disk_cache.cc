#include "io/disk_cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "base/environment.h"
#include "base/hash.h"
#include "base/process.h"
#include "frameloom/error.h"

namespace frameloom::disk_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kDefaultBound = 1 << 30;
constexpr std::string_view kExtension = ".flindex";
constexpr std::uintmax_t kDiskBlock = 4096;
/// A process lists the folder each time it has written this share of the bound, and leaves as much
/// free.
constexpr int kSweepsPerBound = 8;

std::uintmax_t bound() {
  const std::string stated = environment({"FRAMELOOM_CACHE_BYTES"});
  if (stated.empty()) return kDefaultBound;
  double bytes = -1;
  const char* end = stated.data() + stated.size();
  if (std::from_chars(stated.data(), end, bytes).ptr != end || !(bytes >= 0)) {
    throw Error(fmt::format(
        "FRAMELOOM_CACHE_BYTES is '{}', and must be a number of bytes, such as 5e9", stated));
  }
  return static_cast<std::uintmax_t>(std::min(bytes, 1e18));
}

std::uintmax_t on_disk(std::uintmax_t bytes) {
  return (bytes + kDiskBlock - 1) / kDiskBlock * kDiskBlock;
}

void shrink_to(const fs::path& cache, std::uintmax_t most) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(cache)) {
    std::error_code gone;
    const Entry entry{file.last_write_time(gone), on_disk(file.file_size(gone)), file.path()};
    if (!gone && entry.path.extension() == kExtension) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::error_code gone;
  for (std::uintmax_t kept = 0; const Entry& entry : entries) {
    if ((kept += entry.bytes) > most) fs::remove(entry.path, gone);
  }
}

void make_room(const fs::path& cache, std::uintmax_t bytes) {
  struct Allowance {
    std::mutex mutex;
    std::string settings;
    std::uintmax_t left = 0;
  };
  Allowance& allowance = per_process<Allowance>();
  const std::lock_guard lock(allowance.mutex);
  const std::string settings = fmt::format("{} {}", cache.string(), bound());
  if (allowance.settings != settings || allowance.left < bytes) {
    allowance.settings = settings;
    allowance.left = std::max(bytes, bound() / kSweepsPerBound);
    shrink_to(cache, bound() - allowance.left);
  }
  allowance.left -= bytes;
}

}  // namespace

fs::path folder() {
  if (bound() == 0) return {};
  if (std::string own = environment({"FRAMELOOM_CACHE_DIR"}); !own.empty()) return own;
  if (const std::string caches = environment({"XDG_CACHE_HOME"}); !caches.empty())
    return caches + "/frameloom";
  const std::string home = environment({"HOME"});
  return home.empty() ? "" : home + "/.cache/frameloom";
}

std::optional<Bytes> get(const std::string& key) {
  const fs::path cache = folder();
  if (cache.empty()) return std::nullopt;
  const fs::path path = cache / hash_text(key).append(kExtension);
  std::error_code failed;
  const std::uintmax_t size = fs::file_size(path, failed);
  std::uint64_t checksum = 0;
  if (failed || size < sizeof checksum || size > bound()) return std::nullopt;
  Bytes value(size - sizeof checksum);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(value.data()), std::ssize(value))
      .read(reinterpret_cast<char*>(&checksum), sizeof checksum);
  if (!file || checksum != hash64(value)) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), failed);
  return value;
}

void put(const std::string& key, Bytes value) {
  const fs::path cache = folder();
  const std::uint64_t checksum = hash64(value);
  value.resize(value.size() + sizeof checksum);
  std::memcpy(&value[value.size() - sizeof checksum], &checksum, sizeof checksum);
  if (cache.empty() || on_disk(value.size()) > bound()) return;
  const fs::path unfinished = cache / fmt::format("{}-{}{}", hash_text(key), gettid(), kExtension);
  try {
    fs::create_directories(cache);
    make_room(cache, on_disk(value.size()));
    std::ofstream(unfinished, std::ios::binary)
        .write(reinterpret_cast<const char*>(value.data()), std::ssize(value));
    fs::rename(unfinished, cache / hash_text(key).append(kExtension));
  } catch (const fs::filesystem_error&) {
    unlink(unfinished.c_str());
  }
}

}  // namespace frameloom::disk_cache
