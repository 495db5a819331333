#pragma once

#include <cstdint>
#include <list>
#include <span>

#include "base/units.h"
#include "frameloom/source.h"

namespace frameloom {

/// Serves many small, mostly forward reads from a few large ones. Not thread-safe.
class BlockReader {
 public:
  explicit BlockReader(const Source& source) : source_(source) {}

  /// Fills as much of `into` as the source has from `offset`, and returns how much that is.
  std::size_t read(std::int64_t offset, std::span<std::uint8_t> into);
  /// As much of the range as the source has, valid until the next call. It seldom copies.
  ByteView view(ByteRange range);

  std::int64_t bytes_read() const { return bytes_read_; }
  std::int64_t requests() const { return requests_; }

 private:
  struct Block {
    ByteRange range;
    Bytes bytes;
  };
  const Block& block_at(std::int64_t offset);

  const Source& source_;
  std::list<Block> blocks_;
  Bytes joined_;
  std::int64_t held_ = 0;
  std::int64_t bytes_read_ = 0;
  std::int64_t requests_ = 0;
};

}  // namespace frameloom
