// FFmpeg reports the cause of a failure, and some kinds of damage, only in its log. Messages about
// our work are collected here; all others go to FFmpeg's default handler.
#pragma once

#include <mutex>
#include <string>

struct AVCodecContext;

namespace frameloom::libav {

class Log {
 public:
  struct Report {
    /// Each is the first message of its kind, or empty.
    std::string error;
    /// An error of the demuxer itself, and not of a codec's parser.
    std::string container_error;
    /// Pixels were made up.
    std::string concealment;
  };

  /// Collects what FFmpeg logs on this thread for as long as it lives.
  class Capture {
   public:
    explicit Capture(Log& log);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

   private:
    Log* outer_;
  };

  /// Collects what a decoder logs on its own threads. Call before opening it.
  void attach(AVCodecContext& context);

  /// What was logged since the last call.
  Report take();
  void add(std::string Report::*kind, const std::string& message);

 private:
  std::mutex mutex_;
  Report report_;
};

}  // namespace frameloom::libav
