#include "base/process.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <vector>

#include "base/out_of_memory.h"

namespace frameloom {
namespace {

std::atomic<int> forks = 0;

/// Cores allowed by cgroup v2, or 0 without a quota.
int quota_cores() {
  std::ifstream file("/sys/fs/cgroup/cpu.max");
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(file >> quota >> period) || period <= 0) return 0;
  return static_cast<int>((quota + period - 1) / period);
}

}  // namespace

int usable_cores() {
  static const int quota = quota_cores();
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, quota > 0 ? std::min(cores, quota) : cores);
}

int fork_generation() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

void parallel_for(std::size_t count, int threads, Cancel& cancel,
                  const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    prepare_to_throw();
    const Cancel::Scope scope(cancel);
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        cancel.check();
        body(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  // A future from std::async joins its thread when destroyed, also while unwinding.
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& helper : helpers) {
    while (helper.wait_for(Cancel::kPollInterval) != std::future_status::ready) cancel.check();
  }
  for (auto& helper : helpers) helper.get();
}

}  // namespace frameloom
