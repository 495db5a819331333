#include "media/video_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/names.h"
#include "base/require.h"
#include "media/frame_at.h"
#include "media/libav/libav.h"

namespace frameloom {

std::string_view VideoIndex::codec_name() const {
  if (!first_image) return avcodec_get_name(parameters->codec_id);
  return name_of<ImageType>(
      {{"jpeg", ImageType::kJpeg}, {"png", ImageType::kPng}, {"webp", ImageType::kWebp}},
      first_image->type);
}

FrameNumber VideoIndex::frame(std::int64_t number) const {
  if (number < -frame_count() || number >= frame_count()) {
    throw std::out_of_range(
        fmt::format("{}: frame {} is outside its {} frames", name(), number, frame_count()));
  }
  return {static_cast<std::int32_t>(number < 0 ? number + frame_count() : number)};
}

FrameNumber VideoIndex::frame_at(double time, TimeMatch match) const {
  require(!std::isnan(time), "a time cannot be NaN");
  require(match.tolerance.value_or(0) >= 0, "tolerance cannot be negative");
  const double slack = kTimeSlack + (match.nearest ? match.tolerance.value_or(0) : 0);
  if (time < -slack || time >= duration()) {
    throw std::out_of_range(
        fmt::format("{}: time {} s is outside its {} s", name(), time, duration()));
  }
  const auto start = [&](std::int32_t frame) { return seconds({frame}); };
  const FrameNumber found{match.nearest ? frame_nearest(frame_count(), start, time)
                                        : std::max(0, frame_shown(frame_count(), start, time))};
  if (match.tolerance && std::abs(seconds(found) - time) > *match.tolerance + kTimeSlack) {
    throw std::out_of_range(
        fmt::format("{}: no frame starts within {} s of {} s; frame {} does at {} s", name(),
                    *match.tolerance, time, found.value, seconds(found)));
  }
  return found;
}

DecodePos VideoIndex::entry_for(DecodePos pos) const {
  auto sync = std::ranges::upper_bound(syncs, pos) - 1;
  // A picture shown before its keyframe may be predicted from the GOP before.
  while (sync != syncs.begin() &&
         (packet(*sync).time > packet(pos).time || learnt[sync->value] == Learnt::kFalseSync)) {
    --sync;
  }
  return *sync;
}

ByteView VideoIndex::parameter_sets_due(DecodePos pos, DecodePos entry) const {
  const auto sets = packet(pos).parameter_sets;
  if (pos != entry && sets == packet(pos - 1).parameter_sets) return {};
  return parameter_sets[sets];
}

PictureFormat VideoIndex::resolve(PictureFormat from_bitstream) const {
  Color& color = from_bitstream.color;
  const bool rgb = color.matrix == Matrix::kRgb;
  // Decoders report limited range for a bitstream that says nothing.
  if (color.matrix == Matrix::kUnspecified && color.range == Range::kLimited) {
    color.range = Range::kUnspecified;
  }
  color = color.completed_by(container_color);
  // Zeroed tags spell RGB, which only an unsubsampled bitstream can mean.
  const bool subsampled = from_bitstream.chroma_shift_x > 0;
  if ((color.matrix == Matrix::kRgb && (!rgb || subsampled)) || color.matrix == Matrix{3}) {
    color.matrix = Matrix::kUnspecified;
  }
  if (color.matrix == Matrix::kRgb) color.range = Range::kFull;
  if (color.range == Range::kUnspecified) color.range = Range::kLimited;
  return from_bitstream;
}

VideoInfo VideoIndex::info() const {
  return {.source = name(),
          .container = container,
          .codec = std::string(codec_name()),
          .indexed_by = indexed_by,
          .stream = stream,
          .bytes = source->size(),
          .frames = frame_count(),
          .keyframes = std::ssize(syncs),
          .duration = duration(),
          .fps = frame_count() / duration(),
          .size = shown_size(),
          .orientation = orientation,
          .pixel_aspect = orientation.transpose ? 1 / pixel_aspect : pixel_aspect,
          .bit_depth = format.bit_depth,
          .chroma = format.chroma_name(),
          .color = format.color};
}

std::size_t VideoIndex::memory_bytes() const {
  constexpr std::size_t kFixedParts = 2048;
  return kFixedParts + source->held_bytes() +
         packets.capacity() * (sizeof(Packet) + sizeof(Learnt)) +
         (frames.capacity() + syncs.capacity()) * sizeof(DecodePos) +
         demux_keys.capacity() * sizeof(DemuxKey);
}

}  // namespace frameloom
