#include "io/block_reader.h"

#include <algorithm>

#include "io/read.h"

namespace frameloom {
namespace {

constexpr std::int64_t kSmallestBlock = 64 << 10;
constexpr std::int64_t kLargestBlock = 2 << 20;
constexpr std::int64_t kBudget = 8 << 20;

}  // namespace

const BlockReader::Block& BlockReader::block_at(std::int64_t offset) {
  for (const Block& block : blocks_) {
    if (block.range.contains({offset, 1})) return block;
  }
  // Blocks double while the reading stays sequential.
  const bool sequential = !blocks_.empty() && blocks_.front().range.end() == offset;
  const std::int64_t size =
      sequential ? std::min(blocks_.front().range.size * 2, kLargestBlock) : kSmallestBlock;
  Block block{{offset, std::min(size, source_.size() - offset)}, {}};
  while (held_ + block.range.size > kBudget) {
    held_ -= blocks_.back().range.size;
    block.bytes = std::move(blocks_.back().bytes);
    blocks_.pop_back();
  }
  read_range(source_, block.range, block.bytes);
  held_ += block.range.size;
  bytes_read_ += block.range.size;
  ++requests_;
  return blocks_.emplace_front(std::move(block));
}

std::size_t BlockReader::read(std::int64_t offset, std::span<std::uint8_t> into) {
  std::size_t filled = 0;
  while (filled < into.size() && offset >= 0 && offset < source_.size()) {
    const Block& block = block_at(offset);
    const auto count = std::min<std::int64_t>(block.range.end() - offset,
                                              static_cast<std::int64_t>(into.size() - filled));
    std::copy_n(block.bytes.data() + (offset - block.range.offset), count, into.data() + filled);
    filled += count;
    offset += count;
  }
  return filled;
}

ByteView BlockReader::view(ByteRange range) {
  range.size = std::min(range.size, source_.size() - range.offset);
  if (range.offset < 0 || range.size <= 0) return {};
  if (const Block& block = block_at(range.offset); block.range.contains(range))
    return ByteView(block.bytes).subspan(range.offset - block.range.offset, range.size);
  joined_.resize(range.size);
  read(range.offset, joined_);
  return joined_;
}

}  // namespace frameloom
