#include "query/plan_page.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "plan/stand_in.h"
#include "query/batch_details.h"
#include "query/explain.h"

namespace frameloom {
namespace {

constexpr std::size_t kMostGopsDrawn = 24;
constexpr int kMostPacketsDrawn = 1000;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Frameloom plan</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 62em; padding: 0 1em; color: #1c2128; background: #fff }
h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin-top: 1.6em } h1, h2, td, p { overflow-wrap: anywhere }
table { border-collapse: collapse } th { text-align: left; white-space: nowrap; vertical-align: top; color: #57606a; font-weight: 500 }
th, td { padding: .2em 1.2em .2em 0 } .gops { width: 100% } .gops td { width: 100%; padding-right: 0 }
svg { display: block; width: 100%; height: 26px } i { display: inline-block; width: .8em; height: .8em; margin: 0 .3em 0 1em }
.wanted { fill: #d1410c; background: #d1410c } .decoded { fill: #2f6fb5; background: #2f6fb5 }
.skipped { fill: #a9cbe8; background: #a9cbe8 } .untouched { fill: #e3e6ea; background: #e3e6ea }
</style>
<h1>The plan of an epoch</h1>
)";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    safe += c == '<'   ? "&lt;"
            : c == '>' ? "&gt;"
            : c == '&' ? "&amp;"
            : c == '"' ? "&quot;"
                       : std::string(1, c);
  }
  return safe;
}

std::string row(std::string_view name, std::string_view text) {
  return fmt::format("<tr><th>{}<td>{}\n", name, escaped(text));
}

std::string summary(const Explanation& plan) {
  std::string html = "<table>\n";
  for (const auto& [name, text] : plan.steps()) html += row(name, text);
  return html + "</table>\n";
}

const char* fate_of(DecodePos pos, std::span<const Run> runs) {
  const char* fate = "untouched";
  for (const Run& run : runs) {
    if (pos < run.first || pos > run.last) continue;
    if (!run.wanted_at(pos).empty()) return "wanted";
    fate = known_unneeded(run, pos) ? "skipped" : "decoded";
  }
  return fate;
}

/// One bar for each packet of a GOP, in the order in which they are shown and as high as it is
/// large.
std::string gop_row(const VideoIndex& index, DecodePos first, DecodePos end, int widest,
                    std::span<const Run> runs) {
  std::vector<DecodePos> shown;
  for (DecodePos pos = first; pos < end; ++pos) {
    if (!index.packet(pos).hidden) shown.push_back(pos);
  }
  if (shown.empty()) return {};
  const auto time = [&](DecodePos pos) { return index.packet(pos).time; };
  std::ranges::sort(shown, {}, time);
  const auto number = [&](DecodePos pos) {
    return std::ranges::lower_bound(index.frames, time(pos), {}, time) - index.frames.begin();
  };
  const double largest = index
                             .packet(std::ranges::max(
                                 shown, {}, [&](DecodePos pos) { return index.packet(pos).size; }))
                             .size;
  std::string html = fmt::format(
      R"(<tr><th>frames {} to {}<td><svg viewBox="0 0 {} 1" preserveAspectRatio="none">)",
      number(shown.front()), number(shown.back()), widest);
  for (int x = 0; x < std::min<int>(widest, static_cast<int>(shown.size())); ++x) {
    const double height = 0.35 + 0.65 * std::sqrt(index.packet(shown[x]).size / largest);
    html += fmt::format(
        R"(<rect class="{0}" x="{1}" y="{2:.2f}" width=".85" height="{3:.2f}"><title>frame {4}, {5} bytes, {0}</title></rect>)",
        fate_of(shown[x], runs), x, 1 - height, height, number(shown[x]),
        index.packet(shown[x]).size);
  }
  return html + "</svg>\n";
}

std::string gops(const VideoIndex& index, std::span<const Run> runs) {
  std::vector<std::pair<DecodePos, DecodePos>> touched;
  int widest = 1;
  for (std::size_t i = 0; i < index.syncs.size(); ++i) {
    const DecodePos first = index.syncs[i];
    const DecodePos end = i + 1 < index.syncs.size() ? index.syncs[i + 1] : index.end_pos();
    if (std::ranges::none_of(runs,
                             [&](const Run& run) { return run.first < end && run.last >= first; }))
      continue;
    touched.emplace_back(first, end);
    widest = std::clamp(end - first, widest, kMostPacketsDrawn);
  }
  std::string html = fmt::format(
      "<p>{} of its {} GOPs are touched.<i class=wanted></i>wanted<i class=decoded></i>decoded as "
      "a reference"
      "<i class=skipped></i>skipped<i class=untouched></i>not needed\n<table class=gops>\n",
      touched.size(), index.syncs.size());
  for (const auto& [first, end] :
       std::span(touched).first(std::min(touched.size(), kMostGopsDrawn)))
    html += gop_row(index, first, end, widest, runs);
  return html + "</table>\n";
}

std::string byte_range_table(const VideoIndex& index, std::span<const Run> runs) {
  std::string bars;
  std::vector<std::string> listed;
  const auto share = [&](std::int64_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(index.source->size());
  };
  for (const Run& run : runs) {
    for (PlannedRead read{{}, run.first}; read.next <= run.last;) {
      read = plan_read(run, read.next, run.last);
      bars += fmt::format(R"(<rect class="decoded" x="{:.5f}" width="{:.5f}" height="1"/>)",
                          share(read.range.offset), std::max(0.001, share(read.range.size)));
      if (listed.size() < kMostGopsDrawn)
        listed.push_back(fmt::format("{} to {}", read.range.offset, read.range.end()));
    }
  }
  return fmt::format(
      R"(<h2>Bytes read, of {}</h2><svg viewBox="0 0 1 1" preserveAspectRatio="none">)"
      R"(<rect class="untouched" width="1" height="1"/>{}</svg><p>{})"
      "\n",
      index.source->size(), bars, fmt::join(listed, ", "));
}

}  // namespace

std::string plan_page(const Explanation& plan, const LoaderState& state,
                      const std::vector<FixedSample>& samples) {
  const std::string page = kHead + summary(plan);
  if (samples.empty()) return page + "<p>Nothing is selected.\n";
  LoaderOptions options = state.options;
  options.batch = static_cast<int>(samples.size());
  options.output.allocator = {};
  const auto traced = std::make_shared<LoaderState>(state.items, state.recipe->sampling,
                                                    state.transform, options, samples);
  const Explanation estimate = explain_epoch(traced, 0);
  const auto start = std::chrono::steady_clock::now();
  const std::optional<Batch> batch = Loader(traced).epoch().next();
  const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;
  if (!batch) return page + "<p>The first source cannot be read.\n";

  const Request& first = batch->details->requests.front();
  const VideoIndex& index =
      first.stand_in ? *first.stand_in->pictures.front().strip->index : *first.index;
  std::vector<Run> runs = plan_runs(batch->details->requests);
  std::erase_if(runs, [&](const Run& run) { return run.index.get() != &index; });
  std::ranges::sort(runs, {}, &Run::first);
  const Stats& real = batch->stats;
  const auto cost = [](const char* name, std::int64_t planned, std::int64_t measured) {
    return fmt::format("<tr><th>{}<td>{}<td>{}\n", name, planned, measured);
  };
  return page +
         fmt::format("<h2>{} of the first batch's samples, from {}</h2>\n", samples.size(),
                     escaped(batch->media.front())) +
         (first.stand_in ? fmt::format("<p>They are read from layout {}. This is its file {}, "
                                       "whose frames are numbered from 0.\n",
                                       escaped(first.stand_in->layout), escaped(index.name()))
                         : "") +
         gops(index, runs) + byte_range_table(index, runs) +
         "<h2>Their cost</h2>\n<table><tr><th><th>estimated<th>real\n" +
         cost("pictures decoded", estimate.packets, real.frames_decoded) +
         cost("pictures skipped", 0, real.frames_dropped) +
         cost("bytes", estimate.bytes, real.bytes_read) +
         cost("reads", estimate.requests, real.requests) +
         fmt::format(
             "<tr><th>decoder<td>{}<td>{} {}\n<tr><th>kernel<td>{}<td>\n<tr><th>time<td><td>{:.1f} "
             "ms\n</table>\n",
             escaped(estimate.first_runs.front().decoder), escaped(real.decoder),
             escaped(real.fallback), escaped(plan.kernel), spent.count());
}

}  // namespace frameloom
