#include "layout/candidate.h"

#include <cmath>
#include <set>

#include "base/process.h"
#include "base/require.h"
#include "layout/recipe.h"
#include "transform/step_kinds.h"

namespace frameloom::layout {
namespace {

constexpr int kSideStep = 16;
constexpr double kSpareMargin = 0.1;
constexpr std::size_t kMostTrials = 3;
constexpr double kSecondsPerWrittenByte = 2e-9;

int rounded_side(double side) {
  return std::max(1, static_cast<int>(std::ceil(side / kSideStep - 1e-6))) * kSideStep;
}

bool on_grid(const Request& request, std::optional<double> fps) {
  return !fps || std::ranges::all_of(request.frames, [&](FrameNumber frame) {
    return is_on_grid(*request.index, frame, *fps);
  });
}

double shard_frame_bytes(const Layout& recipe, Size shown) {
  return 3 * pixels(fold(recipe.transform, shown, {}, {}, "").canvas) *
         static_cast<double>(size_of(*recipe.dtype));
}

double mean(std::span<const Trial> trials, double Trial::*field) {
  double sum = 0;
  for (const Trial& trial : trials) sum += trial.*field;
  return sum / static_cast<double>(trials.size());
}

}  // namespace

std::vector<Layout> recipes_for(const Workload& workload) {
  const RequestShape& shape = workload.shape;
  std::optional<double> fps = shape.fps;
  double side = 0, widest = 0, box_side = 0;
  for (const Workload::Sample& sample : workload.samples) {
    const Request& request = sample.request;
    if (!on_grid(request, fps)) fps.reset();
    const double own =
        std::min(request.index->format.size.height, request.index->format.size.width);
    widest = std::max(widest, own);
    const Need need(request, shape.transform, {});
    for (std::size_t i = 0; i < need.mappings.size(); ++i) {
      const double scale = needed_scale(need.mappings[i]);
      side = std::max(side, scale * own);
      const Box box = request.subjects.empty() ? Box() : request.subjects[i];
      box_side = std::max(box_side, scale * std::min(box.x2 - box.x1, box.y2 - box.y1));
    }
  }
  const bool single = workload.samples.front().request.frames.size() == 1;
  Layout video;
  if (rounded_side(side) < widest) video.short_side = rounded_side(side);
  std::vector<Layout> all{video};
  if (fps) video.fps = fps, all.push_back(video);
  if (single) video.gop = 1, all.push_back(video);
  if (const auto* crop = shape.transform.find<TrackCrop>()) {
    all.push_back({.kind = LayoutKind::kCrops,
                   .fps = fps,
                   .short_side = rounded_side(box_side),
                   .each_box = single,
                   .margin = crop->margin + kSpareMargin});
    return all;
  }

  Layout shards{.kind = LayoutKind::kShards,
                .fps = fps,
                .transform = shape.transform,
                .dtype = shape.output.dtype,
                .order = shape.output.layout};
  auto& steps = shards.transform.steps = steps_in_space(shape.transform);
  steps.erase(std::ranges::find_if_not(steps, is_fixed), steps.end());
  all.push_back(shards);
  shards.transform.normalize.reset();
  shards.dtype = DType::kUint8;
  all.push_back(shards);
  return all;
}

Candidate::Candidate(const Workload& proposer, const Layout& recipe, const DatasetFacts& dataset,
                     double pace)
    : advice{.dataset = proposer.dataset, .layout = settled(recipe)} {
  recipe.kind == LayoutKind::kCrops ? size_up_crops(dataset)
                                    : size_up_pictures(proposer, dataset, pace);
  advice.build_seconds += static_cast<double>(advice.bytes) * kSecondsPerWrittenByte;
  for (const Trial& trial : trials_)
    advice.least_psnr = std::min(advice.least_psnr.value_or(INFINITY), trial.least_psnr);
}

void Candidate::size_up_pictures(const Workload& proposer, const DatasetFacts& dataset,
                                 double pace) {
  const Layout& recipe = advice.layout;
  std::set<std::string> tried;
  for (const Workload::Sample& sample : proposer.samples) {
    const auto& source = sample.request.index;
    if (is_coded(recipe) && tried.size() < kMostTrials && tried.insert(source->name()).second)
      trials_.emplace_back(recipe, source, plan_pieces(recipe, *source).front().strips.front());
  }
  const VideoIndex& first = *proposer.samples.front().request.index;
  const double seconds_per_pixel =
      is_coded(recipe)
          ? mean(trials_, &Trial::seconds_per_source_pixel) / usable_cores()
          : expected_cost(traits_of(first), {.frames = {{0}}, .sharing = {1, true}}, Engine::kCpu) *
                pace / pixels(first.format.size);
  double bytes = 0;
  for (const SourceExtent& source : dataset.sources) {
    bytes +=
        std::min<double>(source.frames, std::ceil(recipe.fps.value_or(1e9) * source.duration)) *
        (is_coded(recipe) ? mean(trials_, &Trial::bytes_per_stored_pixel) *
                                pixels(stored_size(recipe, source.shown))
                          : shard_frame_bytes(recipe, source.shown));
    advice.build_seconds += source.frames * pixels(source.shown) * seconds_per_pixel;
  }
  advice.bytes = std::llround(bytes);
}

void Candidate::size_up_crops(const DatasetFacts& dataset) {
  double stored = 0, decoded = 0;
  for (const auto& [source, boxes] : dataset.labelled) {
    const auto& plans = plans_[source->name()] = plan_pieces(advice.layout, *source, boxes);
    for (const PiecePlan& plan : plans) {
      decoded += (plan.frames.back() - plan.frames.front() + 1) * pixels(source->format.size);
      for (const Strip& strip : plan.strips)
        stored += static_cast<double>(strip.frames.size()) * pixels(strip.content);
    }
    if (!plans.empty() && trials_.size() < kMostTrials)
      trials_.emplace_back(advice.layout, source, plans.front().strips.front());
  }
  require(!trials_.empty(), "there are no boxes");
  advice.bytes =
      std::llround(stored * mean(trials_, &Trial::bytes_per_stored_pixel) / dataset.labelled_share);
  advice.build_seconds = (decoded + stored) * mean(trials_, &Trial::seconds_per_source_pixel) /
                         dataset.labelled_share / usable_cores();
}

std::optional<Strip> Candidate::strip_for(const Request& request, const Need& need) const {
  const auto serves = [&](const Strip& strip, FrameNumber picture) {
    return strip.covers(need.mapping(0), picture) &&
           std::ranges::all_of(need.mappings,
                               [&](const Mapping& one) { return strip.resolves(one); });
  };
  if (advice.layout.kind != LayoutKind::kCrops) {
    const Size size = request.index->format.size;
    const Strip whole{.region = size, .content = stored_size(advice.layout, size)};
    return serves(whole, {}) ? std::optional(whole) : std::nullopt;
  }
  const auto plans = plans_.find(request.index->name());
  if (plans == plans_.end()) return std::nullopt;
  for (const PiecePlan& plan : plans->second) {
    for (const Strip& strip : plan.strips) {
      const auto picture = strip.picture_of(request.frames.front());
      if (picture && serves(strip, *picture)) return strip;
    }
  }
  return std::nullopt;
}

double Candidate::cost_of(const Workload& workload, const Workload::Sample& sample) {
  const Layout& recipe = advice.layout;
  if (workload.dataset != advice.dataset || !on_grid(sample.request, recipe.fps)) return INFINITY;
  const RequestShape& shape = workload.shape;
  const VideoIndex& index = *sample.request.index;
  const Need need(sample.request, shape.transform, sample.sharing);
  if (!is_coded(recipe)) {
    const ShardFit fit(recipe, shape.transform, shape.output);
    const auto result = fit.matches() ? fit.fit(sample.request) : std::nullopt;
    if (!result || !result->resolves) return INFINITY;
    advice.lossy |= !std::isinf(result->psnr);
    return shard_cost(result->use, shard_frame_bytes(recipe, index.shown_size()), false,
                      need.demand, shape.output);
  }
  const auto strip = strip_for(sample.request, need);
  if (!strip) return INFINITY;
  advice.lossy = true;
  StreamTraits traits = trials_.front().traits_at(strip->content);
  traits.density =
      std::min(1.0, recipe.fps.value_or(INFINITY) * index.duration() / index.frame_count());
  return expected_cost(traits, need.of(*strip),
                       engine_for(*trials_.front().strip->index, shape.output));
}

}  // namespace frameloom::layout
