#include "frameloom/report.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/names.h"
#include "frameloom/explanation.h"
#include "io/write.h"
#include "query/counted.h"

namespace frameloom {
namespace {

Json color_json(const Color& color) {
  return {{"matrix", to_string(color.matrix)},
          {"range", to_string(color.range)},
          {"transfer", to_string(color.transfer)},
          {"primaries", to_string(color.primaries)}};
}

std::vector<std::pair<std::string, std::string>> layout_steps(const Explanation& plan) {
  std::vector<std::pair<std::string, std::string>> lines;
  for (const Explanation::Layout& layout : plan.layouts) {
    std::string text =
        fmt::format("{} ({}) serves {}", layout.id, layout.summary,
                    layout.samples > 0 ? counted(layout.samples, "sample") : "no samples");
    if (layout.least_psnr.value_or(0) > 0)
      text += fmt::format("; its worst frame has {:.1f} dB", *layout.least_psnr);
    for (const auto& [reason, count] : layout.reasons)
      text += fmt::format("; for {}, {}", count, reason);
    lines.emplace_back("layout", text);
  }
  if (lines.empty()) return lines;
  std::string cost = fmt::format("about {:.2g} s", plan.seconds);
  if (plan.seconds < plan.seconds_from_sources)
    cost += fmt::format(", against {:.2g} s from the sources", plan.seconds_from_sources);
  if (plan.seconds_if_lossy < plan.seconds) {
    cost += fmt::format("; lossy=True would take {:.2g} s, {:.1f} times less",
                        plan.seconds_if_lossy, plan.seconds / plan.seconds_if_lossy);
  }
  lines.emplace_back("cost", cost);
  return lines;
}

}  // namespace

std::string version() { return FRAMELOOM_VERSION; }

std::string to_json(const Color& color) { return dump(color_json(color)); }

std::string to_json(const VideoInfo& info) {
  Json json = {{"source", info.source},
               {"container", info.container},
               {"codec", info.codec},
               {"stream", info.stream},
               {"bytes", info.bytes},
               {"frames", info.frames},
               {"keyframes", info.keyframes},
               {"duration", info.duration},
               {"fps", info.fps},
               {"height", info.size.height},
               {"width", info.size.width},
               {"rotation", info.orientation.rotation()},
               {"mirrored", info.orientation.mirrored()},
               {"pixel_aspect", info.pixel_aspect},
               {"bit_depth", info.bit_depth},
               {"chroma", info.chroma}};
  json.update(color_json(info.color));
  json["indexed_by"] = info.indexed_by;
  return dump(json);
}

std::string to_json(const Stats& stats) {
  const std::string fallback = stats.layout_fault +
                               (stats.layout_fault.empty() || stats.fallback.empty() ? "" : "; ") +
                               stats.fallback;
  return dump({{"frames_decoded", stats.frames_decoded},
               {"frames_dropped", stats.frames_dropped},
               {"bytes_read", stats.bytes_read},
               {"requests", stats.requests},
               {"runs", stats.runs},
               {"decoder", stats.decoder},
               {"fallback", fallback.empty() ? Json() : Json(fallback)},
               {"layout_samples", stats.layout_samples},
               {"nvdec_frames", stats.nvdec_frames},
               {"decoders_created", stats.decoders_created},
               {"decoders_reconfigured", stats.decoders_reconfigured}});
}

std::string Explanation::json() const {
  Json listed = Json::array();
  for (const Run& run : first_runs) {
    listed.push_back({{"batch", run.batch},
                      {"media", run.media},
                      {"first_packet", run.first_packet},
                      {"last_packet", run.last_packet},
                      {"frames_wanted", run.frames_wanted},
                      {"bytes", run.bytes},
                      {"requests", run.requests},
                      {"decoder", run.decoder}});
  }
  Json left_out = Json::array();
  for (const Skipped& one : skipped)
    left_out.push_back({{"media", one.media}, {"reason", one.reason}});
  Json considered = Json::array();
  for (const Layout& layout : layouts) {
    Json reasons = Json::object();
    for (const auto& [reason, count] : layout.reasons) reasons[reason] = count;
    considered.push_back({{"id", layout.id},
                          {"dataset", layout.dataset},
                          {"summary", layout.summary},
                          {"samples", layout.samples},
                          {"reasons", reasons},
                          {"least_psnr", layout.least_psnr ? Json(*layout.least_psnr) : Json()}});
  }
  const auto estimate = [&](double value) { return layouts.empty() ? Json() : Json(value); };
  return dump(
      {{"sampling", sampling},
       {"transform", transform},
       {"kernel", kernel},
       {"shape", first_batch.shape},
       {"dtype", to_string(first_batch.dtype)},
       {"device", to_string(first_batch.device)},
       {"items", items},
       {"samples", samples},
       {"batches", batches},
       {"runs", runs},
       {"frames_wanted", frames_wanted},
       {"packets", packets},
       {"packets_unmerged", packets_unmerged},
       {"packets_fully_shuffled", packets_fully_shuffled ? Json(*packets_fully_shuffled) : Json()},
       {"bytes", bytes},
       {"requests", requests},
       {"layouts", considered},
       {"seconds", estimate(seconds)},
       {"seconds_from_sources", estimate(seconds_from_sources)},
       {"seconds_if_lossy", estimate(seconds_if_lossy)},
       {"first_runs", listed},
       {"skipped", left_out}},
      2);
}

std::vector<std::pair<std::string, std::string>> Explanation::steps() const {
  constexpr double kMegabyte = 1e6;
  std::vector<std::pair<std::string, std::string>> all{
      {"select",
       fmt::format("{} from {}: {}", counted(samples, "sample"), counted(items, "item"), sampling)},
      {"read", fmt::format("{:.2f} MB in {}", static_cast<double>(bytes) / kMegabyte,
                           counted(requests, "request"))},
      {"decode", fmt::format("at most {} in {}, for {} ({} if no sample shared any)",
                             counted(packets, "packet"), counted(runs, "run"),
                             counted(frames_wanted, "frame"), packets_unmerged)},
      {"sample", fmt::format("{}, in one pass by {}", transform, kernel)},
      {"deliver", fmt::format("{}; the first is [{}] {} on {}", counted(batches, "batch"),
                              fmt::join(first_batch.shape, ", "), to_string(first_batch.dtype),
                              to_string(first_batch.device))}};
  const auto lines = layout_steps(*this);
  all.insert(all.begin() + 1, lines.begin(), lines.end());
  if (!selection.empty()) all.emplace(all.begin(), "query", selection);
  if (packets_fully_shuffled.value_or(0) > 0) {
    all.emplace_back("shuffle",
                     fmt::format("its window saves {:.0f}% of the {} packets of a full shuffle",
                                 100 - 100 * static_cast<double>(packets) /
                                           static_cast<double>(*packets_fully_shuffled),
                                 *packets_fully_shuffled));
  }
  for (const Skipped& one : skipped) all.emplace_back("skip", one.reason);
  return all;
}

std::string Explanation::text() const {
  std::string text;
  for (const auto& [name, what] : steps()) text += fmt::format("{:<9}{}\n", name, what);
  text += fmt::format("\n{:>5}  {:>13}  {:>6}  {:>9}  decoder and source\n", "batch", "packets",
                      "wanted", "bytes");
  for (const Run& run : first_runs) {
    text += fmt::format("{:>5}  {:>13}  {:>6}  {:>9}  {}  {}\n", run.batch,
                        fmt::format("{}-{}", run.first_packet, run.last_packet), run.frames_wanted,
                        run.bytes, run.decoder, run.media);
  }
  if (runs > std::ssize(first_runs)) text += "  ...\n";
  return text;
}

void Explanation::save(const std::string& path) const {
  const std::string name = lowercase(path);
  write_report(path, name.ends_with(".json")                             ? json() + "\n"
                     : name.ends_with(".html") || name.ends_with(".htm") ? html()
                                                                         : text());
}

}  // namespace frameloom
