#include "timeline/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace frameloom::tracing {
namespace {

/// A caller that waits for less of its time than this holds the engine up.
constexpr double kLeastWaitingShare = 0.15;
/// Workers that are busier than this hide what is done ahead of them.
constexpr double kSaturated = 0.7;

double seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// By nearest rank.
double percentile(std::vector<double>& values, double share) {
  const auto rank =
      static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(values.size())));
  const auto at = values.begin() + std::max<std::ptrdiff_t>(rank - 1, 0);
  std::ranges::nth_element(values, at);
  return *at;
}

struct Totals {
  explicit Totals(const Recording& recording) {
    for (const Event& event : recording.events) {
      ++counts[event.kind];
      amounts[event.kind] += static_cast<double>(event.amount);
      peaks[event.kind] = std::max(peaks[event.kind], event.amount);
      if (event.kind == Kind::kDelivery) deliveries.push_back(&event);
      if (static_cast<int>(event.kind) >= kSpanKinds) continue;
      busy[event.kind] += seconds(event.own);
      if (event.root != Kind::kOpen && event.root != Kind::kFetch && event.root != Kind::kWait)
        working[event.kind] += seconds(event.own);
      if (event.kind == Kind::kWait) waits.push_back(&event);
    }
  }

  std::map<Kind, double> counts, amounts, busy;
  /// The part of `busy` that workers spent in their turns.
  std::map<Kind, double> working;
  std::map<Kind, std::int64_t> peaks;
  std::vector<const Event*> deliveries, waits;
};

/// Its name, and why.
std::pair<std::string, std::string> bottleneck(Totals& totals, double elapsed) {
  if (totals.waits.size() > 2) {
    // The first wait only fills the pipeline.
    double waited = 0;
    for (std::size_t i = 1; i < totals.waits.size(); ++i)
      waited += seconds(totals.waits[i]->end - totals.waits[i]->start);
    const Event& first = *totals.waits.front();
    const double after = seconds(totals.waits.back()->end - first.end), share = waited / after;
    // Batches that were all made during that wait say nothing of the caller.
    if (share < kLeastWaitingShare && after > seconds(first.end - first.start))
      return {"consumer",
              fmt::format("the caller waited for {:.0f}% of the time after its first batch",
                          100 * share)};
  }
  const auto sum = [](const std::map<Kind, double>& times) {
    double all = 0;
    for (const auto& [kind, time] : times) all += time;
    return all;
  };
  const auto workers = static_cast<double>(totals.peaks[Kind::kWorkers]);
  std::map<Kind, double> times =
      sum(totals.working) > kSaturated * workers * elapsed ? totals.working : totals.busy;
  times.erase(Kind::kWait);
  times[Kind::kRead] += std::exchange(times[Kind::kFetch], 0);
  if (sum(times) == 0) return {"none", "the engine did no work"};
  const auto most = std::ranges::max_element(times, {}, [](auto entry) { return entry.second; });
  return {name_of(most->first),
          fmt::format("it took {:.0f}% of the time of the threads that were waited for",
                      100 * most->second / sum(times))};
}

Json levels(const Recording& recording, Kind kind) {
  Json samples = Json::array();
  for (const Event& event : recording.events) {
    if (event.kind == kind) samples.push_back({seconds(event.end - recording.start), event.amount});
  }
  return samples;
}

}  // namespace

Json percentiles(std::vector<double> values) {
  if (values.empty()) return nullptr;
  return {{"p50", percentile(values, 0.5)},
          {"p99", percentile(values, 0.99)},
          {"max", percentile(values, 1)}};
}

Json jitter(std::span<const Event* const> deliveries) {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < deliveries.size(); ++i)
    intervals.push_back(1000 * seconds(deliveries[i]->end - deliveries[i - 1]->end));
  const double usual = intervals.empty() ? 0 : percentile(intervals, 0.5);
  for (double& interval : intervals) interval = std::abs(interval - usual);
  return percentiles(std::move(intervals));
}

Json summarize(const Recording& recording) {
  Totals totals(recording);
  std::vector<double> latencies;
  latencies.reserve(totals.deliveries.size());
  for (const Event* event : totals.deliveries)
    latencies.push_back(1000 * seconds(event->end - event->start));

  const double all = seconds(recording.end - recording.start);
  const double loading =
      totals.waits.empty() ? all : seconds(totals.waits.back()->end - totals.waits.front()->start);
  const double frames = totals.amounts[Kind::kDelivery];
  const auto per_frame = [&](double total) { return frames > 0 ? Json(total / frames) : Json(); };
  Json stages = Json::object();
  for (const auto& [kind, time] : totals.busy)
    stages[name_of(kind)] = {{"seconds", time},
                             {"count", std::llround(totals.counts[kind])},
                             {"bytes", std::llround(totals.amounts[kind])}};
  const auto [name, reason] = bottleneck(totals, loading);
  Json summary{{"seconds", all},
               {"frames", std::llround(frames)},
               {"batches", totals.deliveries.size()},
               {"fps", frames / loading},
               {"latency_ms", percentiles(latencies)},
               {"jitter_ms", jitter(totals.deliveries)},
               {"launches_per_frame", per_frame(totals.counts[Kind::kLaunch])},
               {"copied_bytes_per_frame",
                per_frame(totals.amounts[Kind::kTransfer] + totals.amounts[Kind::kDownload])},
               {"stages", stages},
               {"memory",
                {{"host", levels(recording, Kind::kHostMemory)},
                 {"gpu", levels(recording, Kind::kGpuMemory)}}},
               {"bottleneck", name},
               {"reason", reason},
               {"forgotten_events", recording.forgotten}};
  add_live_summary(recording, summary);
  return summary;
}

std::string summary_text(const Json& summary) {
  std::string text =
      fmt::format("frames      {} in {:.2f} s, {:.1f} a second\n", dump(summary["frames"]),
                  summary["seconds"].get<double>(), summary["fps"].get<double>());
  for (const std::string name : {"latency", "jitter"}) {
    if (const Json& spread = summary[name + "_ms"]; !spread.is_null())
      text += fmt::format("{:12}{:.1f} ms, p99 {:.1f}, at most {:.1f}\n", name,
                          spread["p50"].get<double>(), spread["p99"].get<double>(),
                          spread["max"].get<double>());
  }
  if (summary.contains("dropped")) {
    for (const auto& [cause, count] : summary["dropped"].items())
      text += fmt::format("dropped     {}: {}\n", cause, dump(count));
  }
  for (const auto& [name, stage] : summary["stages"].items())
    text += fmt::format("{:12}{:.3f} s, count {}\n", name, stage["seconds"].get<double>(),
                        dump(stage["count"]));
  if (!summary["memory"]["gpu"].empty())
    text += fmt::format("per frame   {:.2f} launches, {:.0f} bytes copied\n",
                        summary["launches_per_frame"].get<double>(),
                        summary["copied_bytes_per_frame"].get<double>());
  for (const auto& [name, samples] : summary["memory"].items()) {
    if (!samples.empty())
      text += fmt::format("{:12}from {:.0f} to {:.0f} MB\n", name + " memory",
                          samples.front()[1].get<double>() / 1e6,
                          samples.back()[1].get<double>() / 1e6);
  }
  return text + fmt::format("bottleneck  {}: {}\n", summary["bottleneck"].get<std::string>(),
                            summary["reason"].get<std::string>());
}

}  // namespace frameloom::tracing
