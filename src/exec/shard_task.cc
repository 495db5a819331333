#include "exec/shard_task.h"

#include <algorithm>
#include <cstring>

#include "base/cancel.h"
#include "base/host_memory.h"
#include "base/pool.h"
#include "base/process.h"
#include "base/tracing.h"
#include "exec/move_pixels.h"
#include "frameloom/error.h"
#include "plan/stand_in.h"

namespace frameloom {
namespace {

/// So that bytes are still in the processor's cache when their hashes are checked.
constexpr std::int64_t kBytesPerRead = 640 << 10;
/// A GPU takes so much at a time while the next bytes are read.
constexpr std::size_t kBytesPerSend = 1 << 20;
constexpr std::size_t kLeastStagingBytes = 12 << 20;

struct Staging {
  std::size_t bytes;
  std::shared_ptr<Buffer> pinned = gpu::allocate_pinned(bytes);
};
/// Freeing pinned memory waits for the whole GPU, so it is kept.
struct IdleStaging : Pool<Staging> {
  IdleStaging() : Pool(512 << 20) {}
};

/// Gives host memory for each frame: its own place, or pinned memory that is then sent to a GPU.
class Outlet {
 public:
  Outlet(const Destination& destination, Stream stream, std::function<void()> fill)
      : frame_bytes_(destination.frame_bytes()), stream_(stream), fill_(std::move(fill)) {
    if (destination.device().kind != Device::kCuda) return;
    staging_ = per_process<IdleStaging>().take(
        [&](const Staging& idle) { return idle.bytes >= frame_bytes_; });
    if (!staging_)
      staging_ = std::make_unique<Staging>(Staging{std::max(kLeastStagingBytes, frame_bytes_)});
  }
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() {
    if (!staging_) return;
    try {
      // No copy may land after a failure, when another lane writes to the same places.
      if (sent_ > 0) gpu::finish(stream_);
      const std::size_t bytes = staging_->bytes;
      per_process<IdleStaging>().put(std::move(staging_), bytes);
    } catch (const std::exception&) {  // The memory is then freed, which waits.
    }
  }

  std::uint8_t* room_for(void* place) {
    auto* to = static_cast<std::uint8_t*>(place);
    if (!staging_) return to;
    if (used_ + frame_bytes_ > staging_->bytes) finish();
    if (used_ - sent_ >= kBytesPerSend) send();
    if (copies_.empty() || copies_.back().to + copies_.back().bytes != to) copies_.push_back({to});
    copies_.back().bytes += frame_bytes_;
    return start() + std::exchange(used_, used_ + frame_bytes_);
  }

  /// Has the rooms filled, and returns once their frames are in place.
  void finish() {
    send();
    if (sent_ > 0) gpu::finish(stream_);
    used_ = sent_ = 0;
  }

 private:
  struct Copy {
    std::uint8_t* to;
    std::size_t bytes = 0;
  };
  std::uint8_t* start() const { return static_cast<std::uint8_t*>(staging_->pinned->data()); }

  void send() {
    fill_();
    for (const Copy& copy : std::exchange(copies_, {}))
      gpu::copy(copy.to, start() + std::exchange(sent_, sent_ + copy.bytes), copy.bytes, stream_);
  }

  std::size_t frame_bytes_;
  Stream stream_;
  std::function<void()> fill_;
  std::unique_ptr<Staging> staging_;
  std::vector<Copy> copies_;
  std::size_t used_ = 0;
  std::size_t sent_ = 0;
};

Surface surface_of(const std::uint8_t* frame, const PictureFormat& format, ChannelOrder order) {
  const Size size = format.size;
  const bool planar = order == ChannelOrder::kFirst;
  const std::ptrdiff_t channel = planar ? std::ptrdiff_t{size.height} * size.width : 1;
  const int step = planar ? 1 : 3;
  Surface surface{format};
  for (int plane = 0; plane < 3; ++plane)
    surface.planes[plane] = {frame + (plane + 1) % 3 * channel, std::ptrdiff_t{size.width} * step,
                             step};
  return surface;
}

class ShardWriter {
 public:
  explicit ShardWriter(const ShardContext& context)
      : context_(context),
        outlet_(context.destination, context.lane.sampler().stream(), [this] { read_pending(); }) {}

  void write(const Source& source, const VideoIndex& index, const Wanted& place) {
    const Request& request = context_.requests[place.sample];
    const ShardUse& use = *request.stand_in->shards;
    const Packet& packet = index.packet(place.pos);
    const auto bytes = static_cast<std::size_t>(packet.size);
    const Destination& destination = context_.destination;
    if (use.moves && keeps_in_place(use.mapping, index.format.size)) {
      std::uint8_t* room = outlet_.room_for(destination.address(request, place));
      return queue(source, {packet.offset, {room, bytes}});
    }
    if (!scratch_ || scratch_->size() < bytes) scratch_ = recycled_block(bytes);
    queue(source, {packet.offset, {scratch_->data(), bytes}});
    read_pending();
    if (use.moves) {
      const Size size = index.format.size;
      return move_pixels(scratch_->data(), size, use.mapping, bytes / 3 / size.height / size.width,
                         use.order, outlet_.room_for(destination.address(request, place)));
    }
    destination.write(context_.lane, context_.requests, {&place, 1},
                      surface_of(scratch_->data(), index.format, use.order), {}, {&use.mapping, 1});
  }

  void finish() { outlet_.finish(); }

 private:
  void queue(const Source& source, ReadRequest request) {
    if (&source != source_ || pending_bytes_ + std::ssize(request.into) > kBytesPerRead)
      read_pending();
    source_ = &source;
    pending_.push_back(request);
    pending_bytes_ += std::ssize(request.into);
  }

  void read_pending() {
    if (pending_.empty()) return;
    Cancel::check_current();
    const tracing::Span span(tracing::Kind::kRead, pending_bytes_);
    source_->read(pending_);
    context_.stats.requests += std::ssize(pending_);
    context_.stats.bytes_read += std::exchange(pending_bytes_, 0);
    pending_.clear();
  }

  const ShardContext& context_;
  Outlet outlet_;
  std::shared_ptr<HostBlock> scratch_;
  const Source* source_ = nullptr;
  std::vector<ReadRequest> pending_;
  std::int64_t pending_bytes_ = 0;
};

using SourcedRun = std::pair<const Run*, const Source*>;

void write_runs(std::span<const SourcedRun> runs, const ShardContext& context) {
  std::vector<std::pair<const SourcedRun*, const Wanted*>> frames;
  for (const SourcedRun& run : runs) {
    for (const Wanted& place : run.first->wanted) frames.emplace_back(&run, &place);
  }
  // In the tensor's order, so that few copies take them to a GPU.
  std::ranges::sort(frames, {}, [](const auto& frame) {
    return std::pair(frame.second->sample, frame.second->frame);
  });
  try {
    ShardWriter writer(context);
    for (const auto& [run, place] : frames) writer.write(*run->second, *run->first->index, *place);
    writer.finish();
    context.stats += {.decoder = "shards"};
  } catch (const IoError&) {
    if (runs.size() > 1) {
      for (const SourcedRun& run : runs) write_runs({&run, 1}, context);
      return;
    }
    for (const auto& [run, place] : frames) context.fail(place->sample, std::current_exception());
  }
}

}  // namespace

void write_shards(const Task& task, const Source& source, const ShardContext& context) {
  std::vector<SourcedRun> runs{{&task.run, &source}};
  for (const Run& run : task.companions) runs.emplace_back(&run, run.index->source.get());
  write_runs(runs, context);
}

}  // namespace frameloom
