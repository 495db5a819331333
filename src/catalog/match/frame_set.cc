#include "catalog/match/frame_set.h"

#include <algorithm>
#include "base/sorting.h"

namespace frameloom::catalog {

FrameSet::FrameSet(std::vector<Run> runs) : runs_(std::move(runs)) {
  sort_stretches(runs_, [](const Run& run) { return run.first_key(); });
  std::size_t kept = 0;
  for (const Run& run : runs_) {
    if (kept > 0 && run.first_key() <= runs_[kept - 1].last_key() + 1) {
      runs_[kept - 1].frames.last = std::max(runs_[kept - 1].frames.last, run.frames.last);
    } else {
      runs_[kept++] = run;
    }
  }
  runs_.resize(kept);
}

FrameSet FrameSet::unite(std::vector<FrameSet> sets) {
  if (sets.size() == 1) return std::move(sets.front());
  std::size_t count = 0;
  for (const FrameSet& set : sets) count += set.runs_.size();
  std::vector<Run> all;
  all.reserve(count);
  for (FrameSet& set : sets)
    std::ranges::copy(std::exchange(set, {}).runs_, std::back_inserter(all));
  return FrameSet(std::move(all));
}

std::int64_t FrameSet::frame_count() const {
  std::int64_t count = 0;
  for (const Run& run : runs_) count += run.frames.size();
  return count;
}

std::vector<std::int32_t> FrameSet::subjects() const {
  std::vector<std::int32_t> subjects;
  for (const Run& run : runs_) {
    if (subjects.empty() || subjects.back() != run.subject) subjects.push_back(run.subject);
  }
  return subjects;
}

std::span<const FrameSet::Run> FrameSet::touching(const Run& run) const {
  const auto first = std::ranges::lower_bound(runs_, run.first_key(), {}, &Run::last_key);
  return {first, std::find_if(first, runs_.end(),
                              [&](const Run& own) { return own.first_key() > run.last_key(); })};
}

FrameSet FrameSet::operator&(const FrameSet& other) const {
  if (other.runs_.size() < runs_.size()) return other & *this;
  FrameSet both;
  for (const Run& run : runs_) {
    for (const Run& theirs : other.touching(run))
      both.runs_.push_back({run.subject, overlap(run.frames, theirs.frames)});
  }
  return both;
}

FrameSet FrameSet::operator-(const FrameSet& other) const {
  FrameSet rest;
  for (Run run : runs_) {
    for (const Run& theirs : other.touching(run)) {
      if (theirs.frames.first > run.frames.first)
        rest.runs_.push_back({run.subject, {run.frames.first, theirs.frames.first - 1}});
      run.frames.first = theirs.frames.last + 1;
    }
    if (run.frames.first <= run.frames.last) rest.runs_.push_back(run);
  }
  return rest;
}

}  // namespace frameloom::catalog
