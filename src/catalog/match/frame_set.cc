#include "catalog/match/frame_set.h"

#include <algorithm>

namespace frameloom::catalog {

FrameSet::FrameSet(std::vector<Run> runs) : runs_(std::move(runs)) {
  const auto key = [](const Run& run) { return run.first_key(); };
  if (!std::ranges::is_sorted(runs_, {}, key)) std::ranges::sort(runs_, {}, key);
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
  const auto earlier = [](const Run& a, const Run& b) { return a.first_key() < b.first_key(); };
  // Sets of neighbouring pieces overlap at their ends, if at all, so merging there is enough.
  std::size_t merged = 0;
  for (FrameSet& set : sets) {
    const auto before = std::ssize(all);
    all.insert(all.end(), set.runs_.begin(), set.runs_.end());
    set = {};
    const auto added = all.begin() + before;
    if (added == all.end() || merged > count) continue;
    const auto from = std::upper_bound(all.begin(), added, *added, earlier);
    if ((merged += added - from) <= count) std::inplace_merge(from, added, all.end(), earlier);
  }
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
