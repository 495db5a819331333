// The part of a summary that only live channels have.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "timeline/summary.h"

namespace frameloom::tracing {
namespace {

/// A stream that is silent for this long holds its channel up.
constexpr std::int64_t kStall = 1'000'000'000;

struct ChannelEvents {
  std::vector<const Event*> frames;
  std::int64_t dropped = 0;
};

double milliseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

Json channel_summary(const std::string& name, const ChannelEvents& events) {
  const auto spread = [&](const auto& duration_of) {
    std::vector<double> values;
    values.reserve(events.frames.size());
    for (const Event* frame : events.frames) values.push_back(milliseconds(duration_of(*frame)));
    return percentiles(std::move(values));
  };
  const auto count = static_cast<double>(events.frames.size());
  return {
      {"source", name},
      {"frames", events.frames.size()},
      {"dropped", events.dropped},
      {"fps", count < 2 ? 0
                        : 1000 * (count - 1) /
                              milliseconds(events.frames.back()->end - events.frames.front()->end)},
      {"latency_ms", spread([](const Event& frame) { return frame.end - frame.start; })},
      {"jitter_ms", jitter(events.frames)},
      {"backlog_ms", spread([](const Event& frame) { return frame.amount; })},
      {"work_ms", spread([](const Event& frame) { return frame.own - frame.amount; })},
      {"queued_ms",
       spread([](const Event& frame) { return frame.end - frame.start - frame.own; })}};
}

/// The stage with the most time among `times`, with its share of them.
std::pair<std::string, double> longest(const std::map<std::string, std::int64_t>& times) {
  double all = 1;
  for (const auto& [name, time] : times) all += static_cast<double>(time);
  const auto most =
      std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  return {most->first, 100 * static_cast<double>(most->second) / all};
}

std::pair<std::string, std::string> live_bottleneck(
    const Recording& recording, const std::map<DropCause, std::int64_t>& drops) {
  std::map<std::string, std::int64_t> of_channels{{"decode", 0}}, of_batches{{"consumer", 0}};
  std::map<int, std::int64_t> last_wait;
  const Event* silence = nullptr;
  for (const Event& event : recording.events) {
    if (static_cast<int>(event.kind) >= kSpanKinds) continue;
    if (event.kind == Kind::kWait) {
      if (last_wait.contains(event.thread))
        of_batches["consumer"] += event.start - last_wait[event.thread];
      last_wait[event.thread] = event.end;
    } else if (event.kind == Kind::kReceive) {
      if (event.own > (silence != nullptr ? silence->own : kStall)) silence = &event;
    } else if (event.root != Kind::kEncode) {
      (event.root == Kind::kWait ? of_batches : of_channels)[name_of(event.kind)] += event.own;
    }
  }
  if (drops.empty() && silence != nullptr)
    return {"read", fmt::format("{} sent nothing for {:.1f} s", recording.sources[silence->source],
                                milliseconds(silence->own) / 1000)};
  if (drops.empty()) return {"none", "no frame was dropped"};
  const auto [cause, count] =
      *std::ranges::max_element(drops, {}, [](const auto& entry) { return entry.second; });
  if (cause == DropCause::kDamage)
    return {"damage", fmt::format("{} frames were lost to it", count)};
  if (cause == DropCause::kEncoder)
    return {"encode", fmt::format("outputs could not take {} frames", count)};
  const bool behind = cause == DropCause::kBehind;
  const auto [name, share] = longest(behind ? of_channels : of_batches);
  return {name, fmt::format("{} frames were dropped {}, and it took {:.0f}% of the time {}", count,
                            behind ? "by channels that fell behind" : "before a batch took them",
                            share, behind ? "of their threads" : "between batches")};
}

}  // namespace

void add_live_summary(const Recording& recording, Json& summary) {
  std::map<std::int32_t, ChannelEvents> channels;
  std::map<DropCause, std::int64_t> drops;
  std::vector<double> latencies;
  for (const Event& event : recording.events) {
    if (event.kind == Kind::kFrame) {
      channels[event.source].frames.push_back(&event);
      latencies.push_back(milliseconds(event.end - event.start));
    } else if (event.kind == Kind::kDrop) {
      const auto cause = static_cast<DropCause>(event.amount);
      ++drops[cause];
      if (cause != DropCause::kEncoder) ++channels[event.source].dropped;
    }
  }
  if (channels.empty()) return;
  summary["latency_ms"] = percentiles(std::move(latencies));
  summary["channels"] = Json::array();
  for (const auto& [source, events] : channels)
    summary["channels"].push_back(channel_summary(recording.sources[source], events));
  summary["dropped"] = Json::object();
  for (const auto& [cause, count] : drops) summary["dropped"][name_of(cause)] = count;
  const auto [name, reason] = live_bottleneck(recording, drops);
  summary["bottleneck"] = name, summary["reason"] = reason;
}

}  // namespace frameloom::tracing
