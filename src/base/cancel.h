#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "frameloom/output.h"

namespace frameloom {

/// Unwinds work whose result nobody waits for any more.
struct Cancelled : std::exception {};

/// Lets long work stop promptly. Workers and the caller's thread call check() between steps.
class Cancel {
 public:
  static constexpr std::chrono::milliseconds kPollInterval{50};

  Cancel() = default;
  /// check() also polls `interrupt`, but only on the constructing thread.
  explicit Cancel(Interrupt interrupt) : interrupt_(std::move(interrupt)) {}

  /// Makes a token the one that check_current() consults on this thread, for code that has none
  /// of its own, such as a Source.
  class Scope {
   public:
    explicit Scope(Cancel& cancel) : outer_(std::exchange(current_, &cancel)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current_ = outer_; }

   private:
    Cancel* outer_;
  };
  static void check_current() {
    if (current_ != nullptr) current_->check();
  }
  /// The token in scope, or else one that is never requested.
  static Cancel& current() {
    static Cancel never;
    return current_ != nullptr ? *current_ : never;
  }
  /// For an exception that must reach the caller, and not count as the failure of one sample.
  static void request_current() {
    if (current_ != nullptr) current_->request();
  }

  void request() { requested_ = true; }
  bool requested() const { return requested_; }

  void check() {
    if (requested_) throw Cancelled();
    if (!interrupt_ || std::this_thread::get_id() != caller_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - last_poll_ < kPollInterval) return;
    last_poll_ = now;
    try {
      interrupt_();
    } catch (...) {
      requested_ = true;
      throw;
    }
  }

 private:
  static inline thread_local Cancel* current_ = nullptr;

  std::atomic<bool> requested_ = false;
  Interrupt interrupt_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
};

}  // namespace frameloom
