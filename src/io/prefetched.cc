#include "io/prefetched.h"

#include <algorithm>
#include <vector>

namespace frameloom {
namespace {

class PrefetchedSource final : public Source {
 public:
  PrefetchedSource(std::shared_ptr<const Source> source, std::span<const ByteRange> ranges)
      : source_(std::move(source)) {
    std::size_t total = 0;
    for (const ByteRange& range : ranges) total += range.size;
    bytes_.resize(total);
    std::span<std::uint8_t> rest = bytes_;
    for (const ByteRange& range : ranges) {
      held_.push_back({range.offset, rest.first(range.size)});
      rest = rest.subspan(range.size);
    }
    std::ranges::sort(held_, {}, &ReadRequest::offset);
    source_->read(held_);
  }

  const std::string& name() const override { return source_->name(); }
  std::int64_t size() const override { return source_->size(); }

  void read(std::span<const ReadRequest> requests) const override {
    std::vector<ReadRequest> missing;
    for (ReadRequest rest : requests) {
      const auto advance = [&](std::int64_t count) {
        const ReadRequest passed{rest.offset, rest.into.first(std::clamp<std::int64_t>(
                                                  count, 0, std::ssize(rest.into)))};
        rest = {rest.offset + std::ssize(passed.into), rest.into.subspan(passed.into.size())};
        return passed;
      };
      for (const ReadRequest& held : held_) {
        if (const ReadRequest gap = advance(held.offset - rest.offset); !gap.into.empty())
          missing.push_back(gap);
        const ReadRequest part = advance(held.offset + std::ssize(held.into) - rest.offset);
        if (!part.into.empty())
          std::copy_n(&held.into[part.offset - held.offset], part.into.size(), part.into.begin());
      }
      if (!rest.into.empty()) missing.push_back(rest);
    }
    if (!missing.empty()) source_->read(missing);
  }

 private:
  std::shared_ptr<const Source> source_;
  Bytes bytes_;
  std::vector<ReadRequest> held_;
};

}  // namespace

std::shared_ptr<const Source> prefetched(std::shared_ptr<const Source> source,
                                         std::span<const ByteRange> ranges) {
  return std::make_shared<PrefetchedSource>(std::move(source), ranges);
}

}  // namespace frameloom
