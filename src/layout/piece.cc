#include "layout/piece.h"

#include <algorithm>
#include <mutex>

#include "base/hash.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "media/libav/libav.h"

namespace frameloom::layout {
namespace {

/// A file that is read in whole packets, each of which must match its hash.
class CheckedSource final : public Source {
 public:
  CheckedSource(std::string file, std::int64_t bytes, std::vector<StoredPacket> packets)
      : file_(std::move(file)),
        bytes_(bytes),
        remote_(is_url(file_)),
        packets_(std::move(packets)) {
    std::ranges::sort(packets_, {}, offset_of);
  }

  const std::string& name() const override { return file_; }
  std::int64_t size() const override { return bytes_; }
  bool remote() const override { return remote_; }

  void read(std::span<const ReadRequest> requests) const override {
    opened()->read(requests);
    for (const ReadRequest& request : requests) {
      const ByteRange range{request.offset, std::ssize(request.into)};
      auto packet = std::ranges::upper_bound(packets_, range.offset, {},
                                             [](const auto& one) { return one.bytes.end(); });
      for (; packet != packets_.end() && packet->bytes.offset < range.end(); ++packet) {
        if (!range.contains(packet->bytes)) throw IoError(file_, "a read splits a packet");
        const ByteView bytes =
            request.into.subspan(packet->bytes.offset - range.offset, packet->bytes.size);
        if (hash64(bytes) != packet->hash)
          throw IoError(file_, "the file is damaged: a picture does not match its hash");
      }
    }
  }

 private:
  static std::int64_t offset_of(const StoredPacket& packet) { return packet.bytes.offset; }

  std::shared_ptr<const Source> opened() const {
    if (const std::lock_guard lock(mutex_); opened_) return opened_;
    auto source = open_object(file_);
    if (source->size() != bytes_) throw IoError(file_, "the file is damaged: it has another size");
    const std::lock_guard lock(mutex_);
    return opened_ = std::move(source);
  }

  const std::string file_;
  const std::int64_t bytes_;
  const bool remote_;
  std::vector<StoredPacket> packets_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Source> opened_;
};

/// Its times count pictures.
std::shared_ptr<const VideoIndex> index_of(const StripMap& map,
                                           std::shared_ptr<const Source> source) {
  auto index = std::make_shared<VideoIndex>();
  index->source = std::move(source);
  index->format = map.format;
  index->software_only = map.strip.software_only;
  index->container_color = map.format.color;
  index->end = {std::ssize(map.packets)};
  index->frames.resize(map.packets.size());
  index->learnt = std::vector<std::atomic<Learnt>>(map.packets.size());
  for (DecodePos pos; const StoredPacket& packet : map.packets) {
    index->packets.push_back({.offset = packet.bytes.offset,
                              .time = {packet.picture.value},
                              .size = static_cast<std::int32_t>(packet.bytes.size),
                              .sync = packet.key});
    index->frames[packet.picture.value] = pos;
    if (packet.key) index->syncs.push_back(pos);
    if (packet.disposable) index->learnt[pos.value] = Learnt::kDisposable;
    // No B-frame is a reference, so each waits for one picture.
    if (packet.picture.value != pos.value) index->reorder_depth = 1;
    ++pos;
  }
  if (map.parameter_sets.empty()) return index;
  auto codec = libav::own(avcodec_parameters_alloc());
  codec->codec_type = AVMEDIA_TYPE_VIDEO;
  codec->codec_id = AV_CODEC_ID_H264;
  codec->width = map.format.size.width;
  codec->height = map.format.size.height;
  index->parameters = std::move(codec);
  index->codec = Codec::kH264;
  index->nal_length_size = map.nal_length_size;
  index->parameter_sets = {map.parameter_sets};
  return index;
}

}  // namespace

Piece::Piece(PieceMap map, const std::string& file, std::int64_t bytes)
    : file_(file), learnt_(std::move(map.learnt)), packet_sizes_(map.packet_sizes) {
  std::vector<StoredPacket> packets;
  for (const StripMap& strip : map.strips)
    packets.insert(packets.end(), strip.packets.begin(), strip.packets.end());
  memory_bytes_ = sizeof *this + learnt_.size() + 2 * packets.size() * sizeof(StoredPacket);
  const auto source = std::make_shared<CheckedSource>(file, bytes, std::move(packets));
  std::ranges::stable_sort(map.strips, {},
                           [](const StripMap& strip) { return strip.format.bytes(); });
  for (StripMap& stored : map.strips) {
    Strip& strip = stored.strip;
    strip.index = index_of(stored, source);
    memory_bytes_ += strip.index->memory_bytes();
    for (const FrameNumber frame : strip.frames) by_frame_.emplace_back(frame, streams_.size());
    const StreamTraits traits = traits_of(strip);
    streams_.push_back({std::move(strip), traits});
  }
  std::ranges::sort(by_frame_);
}

bool Piece::find(FrameNumber frame,
                 const std::function<bool(const Stream&, FrameNumber)>& visit) const {
  auto entry = std::ranges::lower_bound(by_frame_, std::pair(frame, 0));
  for (; entry != by_frame_.end() && entry->first == frame; ++entry) {
    const Stream& stream = streams_[entry->second];
    if (visit(stream, *stream.strip.picture_of(frame))) return true;
  }
  return false;
}

bool Piece::inform(const VideoIndex& source) const {
  if (learnt_.size() != source.packets.size() || packet_sizes_ != hash_of_packet_sizes(source))
    return false;
  for (std::size_t pos = 0; pos < learnt_.size(); ++pos) {
    if (learnt_[pos] != Learnt::kNothing) source.learnt[pos] = learnt_[pos];
  }
  return true;
}

}  // namespace frameloom::layout
