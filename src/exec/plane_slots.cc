#include "exec/plane_slots.h"

#include <fmt/core.h>

#include "kernels/plane_layouts.h"

namespace frameloom {

PlaneSlots PlaneSlots::rows(const PictureFormat& format, std::int64_t count) {
  PlaneSlots made;
  made.rows_ = true;
  const PlaneSpace space(format, false);
  for (; count > 0; --count, made.bytes_ += space.luma_bytes() + space.chroma_bytes())
    made.slots_.push_back({format, made.bytes_, made.bytes_ + space.luma_bytes()});
  return made;
}

PlaneSlots PlaneSlots::kept(std::span<const PictureFormat> samples, std::int64_t frames_each,
                            Device device) {
  PlaneSlots made;
  made.for_gpu_ = device.kind == Device::kCuda;
  for (const PictureFormat& format : samples)
    made.slots_.insert(made.slots_.end(), frames_each, {format});
  const auto take = [&](const Slot& slot, std::int64_t bytes) {
    const std::int64_t start = made.bytes_ + made.bytes_ % slot.room.sample_bytes();
    made.bytes_ = start + bytes;
    return start;
  };
  for (Slot& slot : made.slots_)
    slot.luma = take(slot, PlaneSpace(slot.room, made.for_gpu_).luma_bytes());
  for (Slot& slot : made.slots_)
    slot.chroma = take(slot, PlaneSpace(slot.room, made.for_gpu_).chroma_bytes());
  return made;
}

const PlaneLayouts& PlaneSlots::claim(std::size_t slot, const PictureFormat& format,
                                      Orientation orientation, const std::string& source) {
  auto& [room, luma, chroma, frame] = slots_[slot];
  if (rows_ && format != room)
    throw UnexpectedFormat(source, "its size or pixel format changes among these frames", format);
  const PlaneSpace needed(format, for_gpu_), given(room, for_gpu_);
  if (needed.luma_bytes() > given.luma_bytes() || needed.chroma_bytes() > given.chroma_bytes() ||
      format.sample_bytes() > room.sample_bytes()) {
    const auto text = [](const PictureFormat& own) {
      return fmt::format("{}x{} {}-bit {}", own.size.height, own.size.width, own.bit_depth,
                         own.chroma_name());
    };
    throw UnexpectedFormat(source,
                           fmt::format("its pictures grow from {} to {}, so their planes cannot be "
                                       "kept in a batch; format='rgb' with resize= reads it",
                                       text(room), text(format)),
                           format);
  }
  frame = {format, orientation, needed.layouts(luma, chroma)};
  return frame.planes;
}

}  // namespace frameloom
