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
  for (const std::string& name : recording.sources) sources.push_back(dump(name));
  const int process = getpid();
  const auto microseconds = [](std::int64_t time) { return static_cast<double>(time) / 1000; };
  std::string text = fmt::format(
      R"({{"traceEvents":[{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"frameloom"}}}})",
      process);
  const auto out = std::back_inserter(text);
  for (const tracing::Event& event : recording.events) {
    const bool span = static_cast<int>(event.kind) < tracing::kSpanKinds;
    const std::int64_t start = span ? std::max(event.start, recording.start) : event.end;
    fmt::format_to(out, ",\n{{\"name\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{:.3f},",
                   name_of(event.kind), process, event.thread,
                   microseconds(start - recording.start));
    if (!span) {
      fmt::format_to(out, R"("ph":"{}","args":{{"value":{}}}}})",
                     event.kind >= Kind::kWorkers ? 'C' : 'i', event.amount);
      continue;
    }
    fmt::format_to(out, R"("ph":"X","dur":{:.3f},"args":{{"bytes":{})",
                   microseconds(event.end - start), event.amount);
    if (event.source >= 0) fmt::format_to(out, R"(,"source":{})", sources[event.source]);
    if (event.packet >= 0) fmt::format_to(out, R"(,"packet":{})", event.packet);
    text += "}}";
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
void Trace::save(const std::string& path) { write_file(path, perfetto_json(impl_->stopped())); }
std::string Trace::summary_json() { return dump(summarize(impl_->stopped())); }
std::string Trace::summary_text() { return tracing::summary_text(summarize(impl_->stopped())); }

}  // namespace frameloom
