#include "layout/trial.h"

#include <chrono>

#include "base/process.h"
#include "exec/allocate.h"
#include "exec/decoder_choice.h"
#include "exec/job.h"
#include "layout/build/make_piece.h"

namespace frameloom::layout {
namespace {

constexpr double kLeastProbeSeconds = 0.25;
constexpr int kProbeRounds = 3;
/// A probe decodes at most so far into a GOP.
constexpr int kDeepestProbe = 48;
constexpr int kMostTrialSourceFrames = 300;
constexpr int kTrialGops = 2;
constexpr int kLeastTrialFrames = 16;

double seconds_for(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void read_frame(const Request& request, const Transform& transform, const Output& output) {
  const Size size = frame_size(request, request.index->format, transform);
  const Tensor tensor = allocate(pixel_spec({1}, size, transform, output), {});
  Job job({request}, {tensor, size, transform, output.layout}, output.decoder);
  Turns decoding(1);
  for (const Task& task : make_tasks(plan_runs({&request, 1}), output))
    job.execute(task, 0, decoding, Cancel::current());
  if (const std::exception_ptr failure = job.failure(0)) std::rethrow_exception(failure);
}

/// One frame of each of several GOPs.
FrameNumber probed_frame(const VideoIndex& index, std::size_t probe) {
  constexpr std::size_t kStride = 7919;
  const std::size_t gop = probe * kStride % index.syncs.size();
  const DecodePos end = gop + 1 < index.syncs.size() ? index.syncs[gop + 1] : index.end_pos();
  const Ticks time = index.packet(std::min(index.syncs[gop] + kDeepestProbe, end - 1)).time;
  const auto found = std::ranges::lower_bound(
      index.frames, time, {}, [&](DecodePos pos) { return index.packet(pos).time; });
  return {
      std::min(static_cast<std::int32_t>(found - index.frames.begin()), index.frame_count() - 1)};
}

}  // namespace

double measure_pace(const std::shared_ptr<const VideoIndex>& source, const Output& output) {
  constexpr Size kProbeSize{224, 224};
  const Transform transform{.steps = {Resize{kProbeSize}}};
  const int threads = worker_count(output);
  const Engine engine = engine_for(*source, output);
  const double sampling =
      sampling_cost(static_cast<double>(source->format.bytes()),
                    {.frames = {{0}}, .output_pixels = pixels(kProbeSize)}, engine);
  std::vector<double> paces;
  // The first round also makes the decoders.
  for (std::size_t count = threads, round = 0; paces.size() < kProbeRounds; ++round) {
    double cost = 0;
    for (std::size_t i = 0; i < count; ++i)
      cost += closure_cost(*source, probed_frame(*source, i), engine) + sampling;
    const double seconds = seconds_for([&] {
      parallel_for(count, threads, Cancel::current(), [&](std::size_t i) {
        read_frame({source, {probed_frame(*source, i)}}, transform, output);
      });
    });
    if (round > 0 && seconds >= kLeastProbeSeconds) {
      paces.push_back(seconds / cost);
    } else {
      count *= seconds < kLeastProbeSeconds / 8 ? 8 : 2;
    }
  }
  std::ranges::sort(paces);
  return paces[kProbeRounds / 2];
}

Trial::Trial(const Layout& recipe, const std::shared_ptr<const VideoIndex>& source, Strip planned) {
  std::vector<FrameNumber>& frames = planned.frames;
  const auto count = std::min<std::ptrdiff_t>(
      std::ranges::lower_bound(frames, frames.front() + kMostTrialSourceFrames) - frames.begin(),
      std::max(kLeastTrialFrames, kTrialGops * *recipe.gop));
  frames.resize(count);
  if (!planned.corners.empty()) planned.corners.resize(count);
  const PiecePlan plan{frames, {planned}};
  MadePiece made;
  const double seconds = seconds_for([&] { made = make_piece({recipe, source, plan}); });
  const DecodePos last = source->pos(frames.back());
  const int decoded = last - std::min(last, source->entry_for(source->pos(frames.front()))) + 1;
  seconds_per_source_pixel = seconds / decoded / pixels(source->format.size);
  const auto bytes = static_cast<double>(made.file.size());
  const auto piece = std::make_shared<Piece>(std::move(made.map), "", std::ssize(made.file));
  piece->find(plan.frames.front(), [&](const Piece::Stream& stream, FrameNumber) {
    strip = {piece, &stream.strip};
    return true;
  });
  bytes_per_stored_pixel = bytes / static_cast<double>(plan.frames.size()) / pixels(strip->content);
  least_psnr = std::ranges::min(strip->psnr);
}

StreamTraits Trial::traits_at(Size content) const {
  StreamTraits traits = traits_of(*strip);
  const double growth = pixels(content) / pixels(strip->content);
  for (double* bytes : {&traits.key_bytes, &traits.reference_bytes, &traits.disposable_bytes,
                        &traits.picture_bytes})
    *bytes *= growth;
  return traits;
}

}  // namespace frameloom::layout
