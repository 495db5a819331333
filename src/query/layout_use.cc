#include "query/layout_use.h"

#include <cmath>

#include "exec/destination.h"
#include "query/manifest.h"
#include "transform/transform_text.h"

namespace frameloom {
namespace {

void touch(const Source& source, std::int64_t offset) {
  std::uint8_t byte = 0;
  const ReadRequest request{offset, {&byte, 1}};
  source.read({&request, 1});
}

}  // namespace

SourceSharing::SourceSharing(const LoaderState& state, const SampleCounts& counts)
    : total_(static_cast<double>(counts.total())),
      batch_(state.options.batch),
      window_(state.options.shuffle_window),
      shuffled_(state.options.shuffle),
      tiles_(state.picker.tiles()) {
  for (std::size_t item = 0; item < state.items->size(); ++item) {
    const Item& own = state.items->all[item];
    if (own.source >= std::ssize(loads_)) loads_.resize(own.source + 1);
    Load& load = loads_[own.source];
    load.samples += static_cast<double>(counts.ends[item] - (item > 0 ? counts.ends[item - 1] : 0));
    load.frames += own.extent.last < 0 ? INFINITY : static_cast<double>(own.extent.size());
  }
}

layout::Sharing SourceSharing::of(std::size_t source, const VideoIndex& index) const {
  const Load& load = loads_[source];
  if (load.samples <= 1) return {};
  const double frames = std::min<double>(load.frames, index.frame_count());
  if (tiles_ && (window_ > 0 || !shuffled_))
    return {frames / load.samples, true, window_ > 0 ? 1.0 / window_ : 0};
  // Only the samples of one batch share anything.
  const double in_batch = std::min<double>(batch_, total_) - 1;
  const double others =
      shuffled_
          ? in_batch * (load.samples - 1) / (total_ - 1)
          : std::min(std::max<double>(in_batch * (window_ == 0), window_ - 1), load.samples - 1);
  return {others > 0 ? frames / others : 0};
}

// A remote source keeps its ends in memory.
void check_unchanged(const Source& source) { touch(source, source.size() / 2); }

bool BatchLayouts::is_unchanged(const Request& request) {
  const VideoIndex& index = *request.index;
  const Source& source = *index.source;
  // The planner asks a remote one once in an epoch, beside others, to hide the latency.
  if (source.remote() || unchanged_.contains(&source)) return true;
  try {
    if (index.image_names.size() > 1) {
      for (const FrameNumber frame : request.frames)
        touch(source, index.packet(index.pos(frame)).offset);
      return true;
    }
    check_unchanged(source);
  } catch (const IoError&) {
    return false;
  }
  return unchanged_.insert(&source).second;
}

void BatchLayouts::assign(LoaderState& state, const SampleCounts& counts, std::size_t item,
                          Request& request, const FixedSample* fixed, bool thorough) {
  if (!state.chooser) return;
  const std::size_t source = state.items->all[item].source;
  if (state.chooser->shelf().layouts(source).empty()) return;
  if (fixed != nullptr) {
    if (!fixed->layout.empty())
      request.stand_in = state.chooser->insist(source, request, fixed->layout);
    return;
  }
  layout::Choice choice = state.chooser->choose(
      source, request, state.sharing(counts).of(source, *request.index), thorough);
  // Reading the source then says what is wrong with it.
  if (choice.stand_in && is_unchanged(request)) request.stand_in = choice.stand_in;
  for (const layout::Offer& offer : choice.offers) {
    if (offer.verdict == layout::Verdict::kDamaged && fault.empty()) fault = offer.fault;
  }
  if (thorough) choices.push_back(std::move(choice));
}

void RequestRecorder::note(std::size_t item, const Request& request) {
  constexpr std::size_t kMost = layout::RequestShape::kMostExamples;
  const std::size_t place =
      examples_.size() < kMost ? examples_.size() : random_.below(samples_ + 1);
  ++samples_;
  if (place >= kMost) return;
  if (place == examples_.size()) examples_.emplace_back();
  examples_[place] = {item, request};
  examples_[place].second.stand_in.reset();
}

void RequestRecorder::record(LoaderState& state) noexcept try {
  const auto examples = std::exchange(examples_, {});
  if (examples.empty() || !state.chooser || !state.fixed.empty() || !layout::records_requests())
    return;
  const Recipe& recipe = *state.recipe;
  const Sampling& sampling = recipe.sampling;
  const LoaderOptions& options = recipe.options;
  if (options.format == BatchFormat::kYuv) return;
  layout::RequestShape shape{.samples = samples_,
                             .fps = sampling.fps,
                             .transform = recipe.transform,
                             .output = options.output};
  if (!sampling.clip && sampling.every) shape.fps = 1 / *sampling.every;
  if (sampling.clip && sampling.frames) shape.fps = *sampling.frames / *sampling.clip;
  shape.transform.seed.reset();
  shape.output.dtype = pixel_type(shape.transform, shape.output);
  shape.key = hash_text(dump(Json::array(
      {recipe.items->query, sampling_json(sampling), to_json_value(shape.transform),
       examples.front().second.frames.size(), *shape.output.dtype, shape.output.layout,
       shape.output.device.kind, options.batch, options.shuffle, options.shuffle_window})));
  Cancel unused;
  const SourceSharing& sharing = state.sharing(*state.counts(unused));
  std::size_t frames = 0;
  for (const auto& [item, request] : examples) {
    frames += request.frames.size() * (request.subjects.empty() ? 1 : 2);
    if (frames > layout::RequestShape::kMostFramesInExamples) break;
    const std::size_t source = state.items->all[item].source;
    shape.examples.push_back({state.chooser->shelf().origin(source), request.frames, request.draws,
                              request.subjects, sharing.of(source, *request.index)});
  }
  if (!shape.examples.empty()) layout::record_request(state.chooser->shelf().project(), shape);
} catch (const std::exception&) {  // No loader fails for the sake of advice.
}

}  // namespace frameloom
