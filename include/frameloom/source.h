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
};

/// Opens a file. No descriptor is held between reads, and a read fails if the file has changed.
std::shared_ptr<const Source> open_source(const std::string& path);

/// Serves `bytes`, which `owner` keeps alive and unchanged.
std::shared_ptr<const Source> memory_source(std::span<const std::uint8_t> bytes,
                                            std::shared_ptr<const void> owner,
                                            std::string name = "<bytes>");

}  // namespace frameloom
