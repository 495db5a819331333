#include "live/channel.h"

#include <fmt/core.h>

#include <cmath>

#include "base/process.h"
#include "base/random.h"
#include "frameloom/error.h"
#include "live/connection.h"
#include "transform/color_pipeline.h"
#include "transform/fold.h"
#include "transform/size_mismatch.h"

namespace frameloom::live {
namespace {

/// Beside the queue: the frame in the making, the one last delivered, and one for a snapshot.
constexpr int kSlots = FrameQueue::kDepth + 3;
/// Each further thread of libavcodec holds a frame back.
constexpr int kMostDecoderThreads = 4;

}  // namespace

Channel::Channel(Stage& stage, Outputs* outputs, int id, std::string location, Cancel& cancel)
    : stage_(stage),
      outputs_(outputs),
      id_(id),
      location_(std::move(location)),
      name_(stream_name(location_)),
      label_(fmt::format("{}: {}", id, name_)),
      transform_(stage.options.transform) {
  check_location(location_);
  transform_.normalize.reset();
  if (!names_a_file(location_)) {
    check_protocol(location_);
    return;
  }
  feed_ = open_file_feed(location_, stage.options.loop, cancel);
}

Mapping Channel::mapping(const Transform& transform, Size stored, Orientation orientation) const {
  const FrameChoices choices{
      Random({transform.seed.value_or(0), static_cast<std::uint64_t>(id_)}).next()};
  return fold(transform, stored, orientation, choices, name_);
}

void Channel::reserve_if_known() {
  if (!feed_) return;
  const Size own =
      mapping(transform_, feed_->file()->format.size, feed_->file()->orientation).canvas;
  if (const Size size = stage_.settle_size(own); size != own)
    throw ShapeError(name_, size_mismatch("its frames", own, size));
  stage_.warm_up();
  reserve();
}

void Channel::reserve() {
  const PixelLayout layout = stage_.frame_layout();
  const std::size_t bytes = 3 * layout.channel_stride * size_of(layout.dtype);
  slots_.emplace(stage_.pool, stage_.device, bytes, kSlots, name_);
  if (outputs_ != nullptr) outputs_->reserve(id_);
  if (stage_.channel_effects() == nullptr) return;
  plain_ = stage_.pool.take(stage_.device, bytes, name_);
  compositor_.emplace(stage_.device, stage_.pool);
}

void Channel::start() {
  stage_.board.open(id_, name_, label_, feed_ != nullptr, stage_.effects.boxes());
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Channel::run(const std::stop_token& stop) {
  stop_ = stop;
  Cancel cancel;
  const Cancel::Scope cancel_scope(cancel);
  const std::stop_callback on_stop(stop, [&] { cancel.request(); });
  std::exception_ptr failure;
  try {
    const Stage::Scope scope(stage_);
    lane_ = Lane::lease(stage_.device);
    if (!feed_) feed_ = open_stream_feed(location_, label_, stage_.options);
    try {
      play();
    } catch (const IsFile&) {
      feed_ = open_file_feed(location_, stage_.options.loop, cancel);
      play();
    }
  } catch (const Cancelled&) {
    return;
  } catch (...) {
    failure = std::current_exception();
  }
  feed_.reset(), slots_.reset(), plain_.reset();
  stage_.board.end(id_, failure);
}

void Channel::play() {
  const LiveOptions& options = stage_.options;
  const int cores =
      std::clamp(usable_cores() / std::max(1, stage_.channel_count.load()), 1, kMostDecoderThreads);
  StreamDecoder decoder({stage_.device, options.output.decoder, options.output.threads, cores,
                         from_seconds(options.max_delay), label_},
                        *this);
  while (const std::optional<LivePacket> packet = feed_->next(stop_)) {
    decoder.push(*packet);
    if (packet->loss) stage_.board.report(id_, packet->loss, true);
  }
  decoder.finish();
}

void Channel::prepare(const Surface& surface, Orientation orientation) {
  const std::tuple kind{surface.format, orientation, surface.padding_bits};
  if (prepared_ == kind) return;
  stage_.warm_up();
  target_.mapping = mapping(transform_, surface.format.size, orientation);
  if (const Size size = stage_.settle_size(target_.mapping.canvas); size != target_.mapping.canvas)
    target_.mapping =
        mapping(transform_.then({{Letterbox{size}}}), surface.format.size, orientation);
  target_.color = make_color_pipeline(surface, transform_, stage_.frame_layout().dtype, name_,
                                      target_.mapping.adjust);
  if (!slots_) reserve();
  prepared_ = kind;
}

void Channel::on_picture(const StreamDecoder::Picture& picture) {
  const LivePacket& packet = picture.packet;
  damaged_since_.reset();
  prepare(picture.surface, picture.orientation);
  Frame frame{slots_->take(), stage_.board.boxes(id_)};
  if (!frame.pixels) return on_drop(tracing::DropCause::kConsumer, packet);
  // The pictures that a decoder gives up at a file's end would all come at once.
  const std::int64_t earliest = feed_->earliest(packet.clock);
  sleep_until(earliest, stop_);
  frame.times = {std::max(picture.times.arrived, earliest),
                 std::max(picture.times.begun, earliest)};

  const PixelLayout layout = stage_.frame_layout();
  {
    const tracing::Span span(tracing::Kind::kKernel, 0, &label_, packet.number);
    lane_->sampler().sample(picture.surface, {&target_, 1},
                            {(plain_ ? plain_ : frame.pixels)->data(), layout.dtype});
    if (plain_) {
      const Compositor::Item item{plain_->data(), frame.pixels->data(), frame.box_list()};
      compositor_->compose({&item, 1}, target_.mapping.canvas, layout, layout,
                           stage_.channel_effects());
    }
  }

  const bool first = !first_clock_;
  if (first) first_clock_ = packet.clock, count_ = 0;
  frame.clock = last_clock_ =
      first ? packet.clock : std::max(packet.clock, last_clock_ + kMillisecond / 10);
  frame.index = packet.index.value_or(count_++);
  frame.time = packet.index ? packet.time : to_seconds(frame.clock - *first_clock_);
  frame.source_size = picture.orientation.apply(picture.surface.format.size);
  frame.packet = packet.number;
  frame.times.ready = now();
  // A file waits for its decoder to start, so that is no delay.
  const bool begins_file = first && feed_->file() != nullptr;
  if (begins_file) frame.times.arrived = frame.times.begun = frame.times.ready;
  stage_.board.publish(id_, std::move(frame));
  if (begins_file) feed_->begin(stage_.board.await_start(stop_), packet.clock);
}

void Channel::on_drop(tracing::DropCause cause, const LivePacket& packet) {
  ++count_;
  stage_.board.drop(id_, cause, packet.number);
  if (cause != tracing::DropCause::kDamage) return;
  // A sender may have changed its codec unannounced. The wait doubles, to outlast any GOP.
  if (!damaged_since_) damaged_since_ = now();
  if (to_seconds(now() - *damaged_since_) < std::ldexp(stage_.options.timeout, 1 + distrusts_))
    return;
  damaged_since_.reset(), ++distrusts_;
  feed_->distrust();
}

void Channel::on_damage(const std::string& cause) {
  stage_.board.report(
      id_, std::make_exception_ptr(MediaError(name_, "its video is damaged: " + cause)), false);
}

void Channel::on_decoder(const std::string& name, const std::string& fallback) {
  if (!prepared_) stage_.warm_up();
  stage_.board.set_decoder(id_, name, fallback);
}

}  // namespace frameloom::live
