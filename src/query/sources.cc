#include "query/sources.h"

#include <algorithm>

#include "media/open_index.h"

namespace frameloom {

Sources::Sources(std::vector<Entry> entries, Open open)
    : entries_(std::move(entries)),
      open_(std::move(open)),
      any_remote_(std::ranges::any_of(entries_, &Entry::remote)) {}

int Sources::opening_threads() const { return threads_for_opening(any_remote_); }

std::shared_ptr<const VideoIndex> Sources::index(std::size_t source, Cancel& cancel) const {
  if (auto known = cached_index(source)) return known;
  const Cancel::Scope scope(cancel);
  const auto opened = open_(source);
  return recent_.keep(source, opened, opened->memory_bytes());
}

}  // namespace frameloom
