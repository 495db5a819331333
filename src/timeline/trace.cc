#include "frameloom/trace.h"

#include <fmt/format.h>
#include <unistd.h>

#include <optional>

#include "io/write.h"
#include "timeline/summary.h"

namespace frameloom {

using tracing::Kind;

namespace {

/// Complete events, instants and counters of the Trace Event Format, in microseconds.
std::string perfetto_json(const tracing::Recording& recording) {
  std::vector<std::string> sources;
  sources.reserve(recording.sources.size());
  for (const std::string& name : recording.sources) sources.push_back(dump(name));
  const int process = getpid();
  const auto microseconds = [](std::int64_t time) { return static_cast<double>(time) / 1000; };
  std::string text = fmt::format(
      R"({{"traceEvents":[{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"frameloom"}}}})",
      process);
  const auto out = std::back_inserter(text);
  for (std::size_t id = 0; const tracing::Event& event : recording.events) {
    const auto begin = [&](const char* name, char phase, std::int64_t time) {
      fmt::format_to(out, ",\n{{\"name\":\"{}\",\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{:.3f},",
                     name, phase, process, event.thread,
                     microseconds(std::max(time, recording.start) - recording.start));
    };
    const auto end_arguments = [&] {
      if (event.source >= 0) fmt::format_to(out, R"(,"source":{})", sources[event.source]);
      if (event.packet >= 0) fmt::format_to(out, R"(,"packet":{})", event.packet);
      text += "}}";
    };
    const char* name = name_of(event.kind);
    if (static_cast<int>(event.kind) < tracing::kSpanKinds) {
      begin(name, 'X', event.start);
      fmt::format_to(out, R"("dur":{:.3f},"args":{{"bytes":{})",
                     microseconds(event.end - std::max(event.start, recording.start)),
                     event.amount);
      end_arguments();
    } else if (event.kind == Kind::kFrame) {
      // The lives of frames overlap, which only asynchronous slices may.
      begin(name, 'b', event.start);
      fmt::format_to(
          out,
          R"("cat":"live","id":{},"args":{{"backlog_ms":{:.3f},"work_ms":{:.3f},"queued_ms":{:.3f})",
          ++id, microseconds(event.amount) / 1000, microseconds(event.own - event.amount) / 1000,
          microseconds(event.end - event.start - event.own) / 1000);
      end_arguments();
      begin(name, 'e', event.end);
      fmt::format_to(out, R"("cat":"live","id":{}}})", id);
    } else if (event.kind == Kind::kDrop) {
      begin(name, 'i', event.end);
      fmt::format_to(out, R"("args":{{"cause":"{}")",
                     name_of(static_cast<tracing::DropCause>(event.amount)));
      end_arguments();
    } else {
      // Each argument of a counter is a series.
      begin(name, event.kind >= Kind::kWorkers ? 'C' : 'i', event.end);
      fmt::format_to(out, R"("args":{{{}:{}}}}})",
                     event.source >= 0 ? sources[event.source] : R"("value")", event.amount);
    }
  }
  return text + "]}\n";
}

}  // namespace

struct Trace::Impl {
  const tracing::Recording& stopped() {
    if (!recording) recording = tracing::end_recording();
    return *recording;
  }

  std::optional<tracing::Recording> recording;
};

Trace::Trace() : impl_(std::make_unique<Impl>()) { tracing::begin_recording(); }
Trace::~Trace() { stop(); }

void Trace::stop() { impl_->stopped(); }
void Trace::save(const std::string& path) { write_report(path, perfetto_json(impl_->stopped())); }
std::string Trace::summary_json() { return dump(summarize(impl_->stopped())); }
std::string Trace::summary_text() { return tracing::summary_text(summarize(impl_->stopped())); }

}  // namespace frameloom
