#include "frameloom/video.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/process.h"
#include "base/require.h"
#include "base/tracing.h"
#include "exec/allocate.h"
#include "exec/decoder_choice.h"
#include "exec/job.h"
#include "exec/open_cursors.h"
#include "io/location.h"
#include "media/image/image_index.h"
#include "media/open_index.h"
#include "media/track_header.h"

namespace frameloom {
namespace {

/// Staying open costs about four more pictures, which a run this long does not notice.
constexpr int kLongRun = 64;
/// Where it costs none, a decoder is worth its memory if a later read would repeat this many.
constexpr int kWorthKeeping = 4;

bool consecutive(const std::vector<FrameNumber>& frames) {
  return frames.size() > 1 && std::ranges::adjacent_find(frames, [](auto a, auto b) {
                                return b != a + 1;
                              }) == frames.end();
}

/// Calls `read` with the format that the index expects, and again if the frames have another.
template <class Read>
auto with_true_format(const VideoIndex& index, const Read& read) {
  try {
    return read(index.format);
  } catch (const UnexpectedFormat& unexpected) {
    return read(unexpected.format);
  }
}

}  // namespace

class Video::Impl {
 public:
  explicit Impl(std::shared_ptr<const VideoIndex> opened)
      : index(std::move(opened)), info(index->info()) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { open_cursors::close(*index); }

  Request request(std::span<const std::int64_t> numbers) const {
    Request made{index};
    for (const std::int64_t number : numbers) made.frames.push_back(index->frame(number));
    return made;
  }

  /// Decodes into `destination`, and fills in all of `frames` but its data.
  void run(const Request& request, Destination destination, const Output& output, int threads,
           Frames& frames) {
    const std::int64_t begun = tracing::now();
    const std::vector<Task> tasks = plan(request, output, threads);
    Job job({request}, std::move(destination), output.decoder);
    Cancel cancel(output.interrupt);
    Turns decoding(threads);
    std::atomic<std::int64_t> packets_waiting = 0;
    for (const Task& task : tasks) packets_waiting += task.run.packets();
    parallel_for(tasks.size(), threads + (index->source->remote() ? kFetchingThreads : 0), cancel,
                 [&](std::size_t i) {
                   job.execute(tasks[i], packets_waiting -= tasks[i].run.packets(), decoding,
                               cancel);
                   if (const std::exception_ptr failure = job.failure(0))
                     std::rethrow_exception(failure);
                 });
    tracing::delivered(std::ssize(request.frames), begun, output.device);
    frames.stats = job.stats();
    for (const FrameNumber frame : request.frames) {
      frames.indices.push_back(frame.value);
      frames.times.push_back(index->seconds(frame));
    }
  }

  const std::shared_ptr<const VideoIndex> index;
  const VideoInfo info;

 private:
  std::vector<Task> plan(const Request& request, const Output& output, int threads) {
    std::vector<Task> tasks = make_tasks(plan_runs({&request, 1}), output);
    if (tasks.empty() || index->first_image) return tasks;
    std::int64_t packets = 0;
    for (const Task& task : tasks) packets += task.run.packets();
    Task& first =
        *std::ranges::min_element(tasks, {}, [](const Task& task) { return task.run.earliest; });
    Task& last =
        *std::ranges::max_element(tasks, {}, [](const Task& task) { return task.run.latest; });
    const Motion motion = motion_to(first.run, last.run);
    first.continues = motion.follows;
    const bool moving_on = motion.follows || motion.strides || consecutive(request.frames);
    const bool at_the_end = last.run.latest == index->packet(index->frames.back()).time;
    last.stay_open = !at_the_end && (moving_on || last.run.packets() >= kLongRun);
    for (Task& task : tasks) {
      // A cursor that will go on is given threads for the packets still to come.
      const std::int64_t ahead = task.stay_open && moving_on ? kLongRun : 0;
      task.threads =
          threads_per_run(index->format, task.run.packets() + ahead, packets + ahead, threads);
    }
    const bool costs_nothing = index->reorder_depth == 0 && last.threads == 1 &&
                               output.device.kind != Device::kCuda && !last.remote();
    keep_on_chance(first, last,
                   costs_nothing && !at_the_end && last.run.packets() >= kWorthKeeping);
    return tasks;
  }

  /// A decoder that no read is expected to go on from stays open only until the next one.
  void keep_on_chance(Task& first, Task& last, bool worthwhile) {
    std::shared_ptr<const Chain> before;
    const std::lock_guard lock(mutex_);
    before.swap(on_chance_);
    if (first.continues) first.chain = before;
    if (worthwhile && !last.stay_open) {
      last.stay_open = true;
      if (!last.chain) last.chain = std::make_shared<Chain>(last.run.first);
    }
    on_chance_ = last.chain;
  }

  struct Motion {
    /// The read goes on from the one before.
    bool follows = false;
    /// One more stride like that from the read before would end in the same GOP.
    bool strides = false;
  };

  Motion motion_to(const Run& first, const Run& last) {
    const std::lock_guard lock(mutex_);
    const bool forward = previous_.index && first.earliest > previous_.latest;
    const int stride = first.last - previous_.last;
    const DecodePos next = last.last + stride;
    const Motion motion{
        first.continues(previous_) || (forward && stride <= index->reorder_depth * 2 + 1),
        forward && stride > 0 && next < index->end_pos() && index->entry_for(next) == last.first};
    previous_ = {index, last.first, last.last, {}, last.earliest, last.latest};
    return motion;
  }

  std::mutex mutex_;
  Run previous_;
  std::shared_ptr<const Chain> on_chance_;
};

Video::Video(const std::shared_ptr<const Source>& source, const OpenOptions& options) {
  require(!options.fps, "fps= is for a folder of images; a file has its own times");
  Cancel cancel(options.interrupt);
  impl_ = std::make_shared<Impl>(open_index(source, options.stream, cancel));
}

Video::Video(const std::string& location, const OpenOptions& options) {
  Cancel cancel(options.interrupt);
  const Cancel::Scope scope(cancel);
  if (!names_many(location) && kind_of(location) != FileKind::kTar) {
    std::error_code unreadable;
    const bool holds = options.hold_file && location.find('\0') == location.npos &&
                       std::filesystem::is_regular_file(location, unreadable);
    impl_ = Video(holds ? open_file(location, true) : open_source(location), options).impl_;
    return;
  }
  auto folders = Lister().list_image_folders(location);
  auto& [folder, images] = *folders.begin();
  if (folders.size() > 1) {
    throw IoError(display_name(location), "it has images in several folders, such as " + folder +
                                              " and " + folders.rbegin()->first);
  }
  impl_ = std::make_shared<Impl>(index_images(join_images(folder, std::move(images)),
                                              options.fps.value_or(kDefaultImageRate)));
}

const VideoInfo& Video::info() const { return impl_->info; }

std::vector<double> Video::times() const {
  const VideoIndex& index = *impl_->index;
  std::vector<double> times;
  times.reserve(index.frames.size());
  for (FrameNumber frame; frame.value < index.frame_count(); ++frame)
    times.push_back(index.seconds(frame));
  return times;
}

std::vector<std::int64_t> Video::indices_at(std::span<const double> times, TimeMatch match) const {
  std::vector<std::int64_t> indices;
  for (const double time : times) indices.push_back(impl_->index->frame_at(time, match).value);
  return indices;
}

std::vector<std::int64_t> Video::indices_for(const FrameBudget& budget) const {
  return budget.pick(info().frames, info().fps, info().source);
}

Timestamps Video::timestamps() const {
  const VideoIndex& index = *impl_->index;
  Timestamps stamps{{index.time_base.num, index.time_base.den}};
  for (FrameNumber frame; frame.value < index.frame_count(); ++frame) {
    const Ticks start = index.packet(index.pos(frame)).time;
    const Ticks next =
        frame.value + 1 < index.frame_count() ? index.packet(index.pos(frame + 1)).time : index.end;
    stamps.starts.push_back(index.origin.value + start.value);
    stamps.durations.push_back(index.stated_duration > 0 ? index.stated_duration : next - start);
  }
  return stamps;
}

std::string Video::header_json(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  const Cancel::Scope scope(cancel);
  return track_header_json(*impl_->index->source, impl_->index->stream);
}

Frames Video::read(std::span<const std::int64_t> indices, const Transform& transform,
                   const Output& output) const {
  pixel_type(transform, output);
  const int threads = worker_count(output);
  Request request = impl_->request(indices);
  require(!transform.find<Speed>() && !transform.find<Resample>(),
          "Speed and Resample are for the clips of a query");
  request.draws = transform.seed.value_or(0);
  if (playback(transform, request.draws).reversed) std::ranges::reverse(request.frames);
  return with_true_format(*impl_->index, [&](const PictureFormat& format) {
    const Size size = frame_size(request, format, transform);
    Frames frames{
        allocate(pixel_spec({std::ssize(indices)}, size, transform, output), output.allocator)};
    impl_->run(request, {frames.data, size, transform, output.layout}, output, threads, frames);
    return frames;
  });
}

Planes Video::read_planes(std::span<const std::int64_t> indices, const Output& output) const {
  pixel_type({}, output);
  const int threads = worker_count(output);
  const Request request = impl_->request(indices);
  return with_true_format(*impl_->index, [&](const PictureFormat& format) {
    const TensorSpec spec{
        {std::ssize(indices), static_cast<std::int64_t>(format.bytes()) / format.sample_bytes()},
        format.sample_bytes() == 1 ? DType::kUint8 : DType::kUint16,
        output.device};
    Planes planes{{allocate(spec, output.allocator)},
                  format.size,
                  format.chroma_size(),
                  format.bit_depth,
                  format.color,
                  impl_->index->orientation,
                  format};
    impl_->run(request, {planes.data, PlaneSlots::rows(format, std::ssize(indices))}, output,
               threads, planes);
    return planes;
  });
}

}  // namespace frameloom
