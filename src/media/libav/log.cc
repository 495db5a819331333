#include "media/libav/log.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <string_view>
#include <utility>

#include "media/libav/libav.h"

namespace frameloom::libav {
namespace {

thread_local Log* capturing = nullptr;

// A frame's error flags are not enough: FFmpeg 5 loses them under frame threads, a reference
// picture's flags show only after the pictures predicted from it, and a missing reference sets
// none.
constexpr auto kConcealment =
    std::to_array<std::string_view>({"concealing ", "Missing reference picture",
                                     "reference picture missing", "Could not find ref"});

/// Marks a context as ours, and so its `opaque` as a Log.
AVPixelFormat choose_format(AVCodecContext* context, const AVPixelFormat* formats) {
  return avcodec_default_get_format(context, formats);
}

bool is_a(void* subject, const AVClass* kind) {
  return subject != nullptr && *static_cast<const AVClass**>(subject) == kind;
}

Log* log_for(void* subject) {
  if (is_a(subject, avcodec_get_class())) {
    const auto* context = static_cast<AVCodecContext*>(subject);
    if (context->get_format == choose_format) return static_cast<Log*>(context->opaque);
  }
  return capturing;
}

void on_message(void* subject, int level, const char* format, va_list arguments) noexcept {
  Log* log = log_for(subject);
  if (log == nullptr) return av_log_default_callback(subject, level, format, arguments);
  if (level > AV_LOG_INFO) return;
  const bool conceals = std::ranges::any_of(
      kConcealment, [&](auto start) { return std::string_view(format).starts_with(start); });
  if (!conceals && level > AV_LOG_ERROR) return;
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  const auto record = [&](const std::string& message) {
    log->add(conceals ? &Log::Report::concealment : &Log::Report::error, message);
    if (is_a(subject, avformat_get_class())) log->add(&Log::Report::container_error, message);
  };
  try {
    std::string printable(text.data());
    std::erase_if(printable, [](unsigned char c) { return c < ' ' || c > '~'; });
    record(printable);
  } catch (const std::bad_alloc&) {
    record("out of memory");  // So short a string needs none.
  }
}

}  // namespace

Log::Capture::Capture(Log& log) : outer_(std::exchange(capturing, &log)) {
  // Set every time, since another library in the process may have replaced it.
  av_log_set_callback(on_message);
}

Log::Capture::~Capture() { capturing = outer_; }

void Log::attach(AVCodecContext& context) {
  context.opaque = this;
  context.get_format = choose_format;
}

Log::Report Log::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(report_, {});
}

void Log::add(std::string Report::*kind, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if ((report_.*kind).empty()) report_.*kind = message;
}

}  // namespace frameloom::libav
