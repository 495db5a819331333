#pragma once

#include <memory>
#include <string>

namespace frameloom {

/// Records what the engine does on all threads of this process, from construction until stop().
/// See docs/timeline.md. Use it from one thread at a time.
class Trace {
 public:
  /// Throws std::invalid_argument while another one is recording.
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  void stop();

  // These stop it first.

  /// In the JSON trace format that Perfetto opens.
  void save(const std::string& path);
  std::string summary_json();
  std::string summary_text();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace frameloom
