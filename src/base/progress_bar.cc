#include "base/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "frameloom/progress.h"

namespace frameloom {
namespace {

constexpr int kBarWidth = 24;

/// Sinks are never destroyed: one may be in use, or belong to an interpreter that has ended.
std::atomic<const ProgressSink*> chosen_sink = nullptr;

}  // namespace

void set_progress_sink(ProgressSink sink) { chosen_sink = new ProgressSink(std::move(sink)); }

ProgressBar::~ProgressBar() {
  if (drawn_) draw("\n");
}

void ProgressBar::advance(std::int64_t steps) {
  const std::lock_guard lock(mutex_);
  done_ += steps;
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  drawn_ = true;
  draw("");
}

void ProgressBar::draw(const char* ending) {
  const double share = std::clamp(static_cast<double>(done_) / std::max(1.0, 1.0 * total_), 0., 1.);
  const double spent = std::chrono::duration<double>(Clock::now() - started_).count();
  const std::string text =
      fmt::format("\r{} [{:<{}}] {}/{}, {:.0f} s left \x1b[K{}", task_,
                  std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth, done_,
                  total_, share > 0 ? spent * (1 - share) / share : 0, ending);
  if (const ProgressSink* sink = chosen_sink) {
    if (*sink) (*sink)(text);
  } else if (isatty(STDERR_FILENO) != 0) {
    std::fputs(text.c_str(), stderr);
  }
}

}  // namespace frameloom
