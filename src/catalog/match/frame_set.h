#pragma once

#include <array>
#include <span>
#include <vector>

#include "catalog/tables/frames.h"

namespace frameloom::catalog {

/// Frames of some subjects, which are sources, tracks or rows, as ascending runs with gaps between.
class FrameSet {
 public:
  struct Run {
    std::int32_t subject = 0;
    FrameRun frames;

    std::int64_t first_key() const { return frame_key(subject, frames.first); }
    std::int64_t last_key() const { return frame_key(subject, frames.last); }
  };

  /// Takes runs in any order, and is quickest where each subject's ascend.
  class Builder {
   public:
    void add(std::int32_t subject, FrameRun frames) {
      std::uint32_t& slot = latest_[subject % latest_.size()];
      if (slot < runs_.size()) {
        Run& run = runs_[slot];
        if (run.subject == subject && frames.first >= run.frames.first &&
            frames.first - 1 <= run.frames.last) {
          run.frames.last = std::max(run.frames.last, frames.last);
          return;
        }
      }
      slot = runs_.size();
      runs_.push_back({subject, frames});
    }
    FrameSet finish() { return FrameSet(std::move(runs_)); }

   private:
    std::vector<Run> runs_;
    std::array<std::uint32_t, 1024> latest_{};
  };

  FrameSet() = default;
  explicit FrameSet(std::vector<Run> runs);
  static FrameSet unite(std::vector<FrameSet> sets);

  const std::vector<Run>& runs() const { return runs_; }
  bool empty() const { return runs_.empty(); }
  std::int64_t frame_count() const;
  /// Ascending.
  std::vector<std::int32_t> subjects() const;
  /// The runs that share a frame with this one.
  std::span<const Run> touching(const Run& run) const;

  FrameSet operator&(const FrameSet& other) const;
  FrameSet operator-(const FrameSet& other) const;

 private:
  std::vector<Run> runs_;
};

/// What two runs that touch have in common.
inline FrameRun overlap(FrameRun a, FrameRun b) {
  return {std::max(a.first, b.first), std::min(a.last, b.last)};
}

}  // namespace frameloom::catalog
