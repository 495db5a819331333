#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace frameloom {

/// A range of a source and the place where its bytes go.
struct ReadRequest {
  std::int64_t offset = 0;
  std::span<std::uint8_t> into;
};

/// Immutable bytes. Thread-safe.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// What errors and results call this source.
  virtual const std::string& name() const = 0;
  virtual std::int64_t size() const = 0;
  /// Fills every request whole, or throws IoError. Requests lie inside [0, size()).
  virtual void read(std::span<const ReadRequest> requests) const = 0;
  /// The widest gap that is cheaper to read through than to make another request.
  virtual std::int64_t coalescing_gap() const { return 32 << 10; }
  /// Whether a request takes long enough that reads should be made well ahead of their use.
  virtual bool remote() const { return false; }
  /// Equal only for sources with equal bytes, in any process; empty if there is no such thing.
  /// It may hold credentials, so only its hash is ever stored.
  virtual std::string identity() const { return {}; }
  /// Changes whenever the bytes are written again, such as a modification time or an ETag; empty if
  /// there is no such thing.
  virtual std::string version() const { return {}; }
  /// The memory or temporary disk space that it keeps.
  virtual std::size_t held_bytes() const { return 0; }
};

/// Opens a path, an http(s), s3, gs or Azure URL, or a member of a tar file at either, named as in
/// "shard.tar/a.jpg". No descriptor is held between reads, and a read fails if the source has
/// changed.
std::shared_ptr<const Source> open_source(const std::string& location);

/// Serves `bytes`, which `owner` keeps alive and unchanged.
std::shared_ptr<const Source> memory_source(std::span<const std::uint8_t> bytes,
                                            std::shared_ptr<const void> owner,
                                            std::string name = "<bytes>");

}  // namespace frameloom
