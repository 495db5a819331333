#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace frameloom {

/// Appears once its work has taken half a second. Thread-safe.
class ProgressBar {
 public:
  ProgressBar(std::string task, std::int64_t total) : task_(std::move(task)), total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(std::int64_t steps = 1);

 private:
  using Clock = std::chrono::steady_clock;
  void draw(const char* ending);

  const std::string task_;
  const std::int64_t total_;
  const Clock::time_point started_ = Clock::now();
  std::mutex mutex_;
  std::int64_t done_ = 0;
  Clock::time_point next_draw_ = started_ + std::chrono::milliseconds(500);
  bool drawn_ = false;
};

}  // namespace frameloom
