#include "media/image/image_index.h"

#include <algorithm>

#include "base/names.h"
#include "base/require.h"
#include "io/read.h"
#include "media/image/image_header.h"
#include "media/track_draft.h"

namespace frameloom {
namespace {

constexpr std::int64_t kWindowBytes = 4 << 10;

std::optional<ImageHeader> header_of(const Source& source, std::int64_t file_size,
                                     const std::string& name) {
  Bytes buffer;
  ByteRange held;
  const auto peek = [&](std::int64_t offset, std::int64_t size) {
    const ByteRange wanted{std::min(offset, file_size),
                           std::clamp<std::int64_t>(file_size - offset, 0, size)};
    if (wanted.size == 0) return ByteView();
    if (!held.contains(wanted)) {
      held = {offset, std::min(std::max(size, kWindowBytes), file_size - offset)};
      read_range(source, held, buffer);
    }
    return ByteView(buffer).subspan(offset - held.offset, wanted.size);
  };
  return read_image_header(peek, name);
}

std::shared_ptr<const VideoIndex> make_index(ImageSequence sequence, const ImageHeader& first,
                                             double fps) {
  auto index = std::make_shared<VideoIndex>();
  index->source = std::move(sequence.source);
  index->image_names = std::move(sequence.names);
  index->first_image = first;
  index->container = sequence.images.size() == 1 ? "image" : "images";
  index->indexed_by = "image header";
  index->format = first.format;
  index->orientation = first.orientation;
  index->pixel_aspect = 1;
  const AVRational rate = av_d2q(fps, 1'001'000);
  index->time_base = {rate.den, rate.num};
  check_packet_count(index->name(), std::ssize(sequence.images));
  for (const ByteRange& image : sequence.images) {
    const DecodePos pos = index->end_pos();
    check_packet_size(index->image_names[pos.value], image.size);
    index->packets.push_back({.offset = image.offset,
                              .time = {pos.value},
                              .size = static_cast<std::int32_t>(image.size),
                              .sync = true});
    index->frames.push_back(pos);
    index->syncs.push_back(pos);
  }
  index->end = {index->frame_count()};
  index->learnt = std::vector<std::atomic<Learnt>>(index->packets.size());
  return index;
}

}  // namespace

std::shared_ptr<const VideoIndex> index_image(const std::shared_ptr<const Source>& source) {
  // A raw MJPEG stream begins exactly like a photo with a preview appended.
  const std::string name = lowercase(source->name());
  if (name.ends_with(".mjpeg") || name.ends_with(".mjpg")) return nullptr;
  const auto header = header_of(*source, source->size(), source->name());
  if (!header) return nullptr;
  return make_index({source, {{0, source->size()}}, {source->name()}}, *header, kDefaultImageRate);
}

std::shared_ptr<const VideoIndex> index_images(ImageSequence sequence, double fps) {
  require(fps >= 1e-6 && fps <= 1e6, "fps must be between 0.000001 and 1000000");
  const auto first =
      header_of(*sequence.source, sequence.images.front().size, sequence.names.front());
  if (!first) throw MediaError(sequence.names.front(), "not a still JPEG, PNG or WebP image");
  return make_index(std::move(sequence), *first, fps);
}

}  // namespace frameloom
