#include "media/packet_reader.h"

#include <optional>
#include <utility>

#include "base/hash.h"
#include "io/read.h"
#include "media/libav/demuxer.h"

namespace frameloom {
namespace {

class RangeReader final : public PacketReader {
 public:
  RangeReader(const VideoIndex& index, const Source& source) : index_(index), source_(source) {}

  bool holds(DecodePos pos) const override { return held_.contains(index_.packet(pos).bytes()); }

  void preload(ByteRange range) override {
    held_ = {};
    read_range(source_, range, buffer_);
    held_ = range;
    stats_.bytes_read += range.size;
    ++stats_.requests;
  }

  ByteView get(DecodePos pos, Cancel& /*cancel*/) override {
    const ByteRange range = index_.packet(pos).bytes();
    if (!holds(pos)) preload(range);
    return ByteView(buffer_).subspan(range.offset - held_.offset, range.size);
  }

  bool random_access() const override { return true; }
  Stats take_stats() override { return std::exchange(stats_, {}); }

 private:
  const VideoIndex& index_;
  const Source& source_;
  ByteRange held_;
  Bytes buffer_;
  Stats stats_;
};

/// Seeking in libavformat is approximate, so a packet is accepted only by its hash.
class DemuxReader final : public PacketReader {
 public:
  DemuxReader(const VideoIndex& index, const Source& source) : index_(index), source_(source) {}

  bool holds(DecodePos /*pos*/) const override { return true; }
  void preload(ByteRange /*range*/) override {}

  ByteView get(DecodePos pos, Cancel& cancel) override {
    if (packet_ == nullptr || pos != pos_) {
      if (packet_ == nullptr || pos < pos_ || pos - pos_ > kLongestSkip) seek_before(pos);
      pos_ = pos;
      packet_ = nullptr;
      if (!find(index_.packet(pos).offset + kSearchBytes, cancel)) {
        reopen();
        if (!find(INT64_MAX, cancel))
          throw MediaError(index_.name(), "a packet cannot be found again");
      }
    }
    return {packet_->data, static_cast<std::size_t>(packet_->size)};
  }

  bool random_access() const override { return false; }

  Stats take_stats() override {
    count_reads();
    return std::exchange(stats_, {});
  }

 private:
  static constexpr int kLongestSkip = 64;
  static constexpr std::int64_t kSearchBytes = 8 << 20;

  void count_reads() {
    if (!demuxer_) return;
    const BlockReader& bytes = demuxer_->bytes();
    stats_.bytes_read += bytes.bytes_read() - std::exchange(counted_bytes_, bytes.bytes_read());
    stats_.requests += bytes.requests() - std::exchange(counted_requests_, bytes.requests());
  }

  void reopen() {
    count_reads();
    counted_bytes_ = counted_requests_ = 0;
    demuxer_.emplace(source_, index_.demuxer);
    demuxer_->context().video_codec_id = index_.parameters->codec_id;
  }

  void seek_before(DecodePos pos) {
    // Parsers report the position of a packet's first piece only roughly.
    constexpr int kMargin = 2;
    if (!demuxer_ || pos.value < kMargin) reopen();
    if (pos.value < kMargin) return;
    if ((index_.demuxer->flags & (AVFMT_TS_DISCONT | AVFMT_GENERIC_INDEX)) != 0) {
      demuxer_->seek(-1, std::max<std::int64_t>(0, index_.packet(pos - kMargin).offset),
                     AVSEEK_FLAG_BYTE);
    } else if (index_.stream < static_cast<int>(demuxer_->context().nb_streams)) {
      demuxer_->seek(index_.stream, index_.demux_keys[pos.value].seek_time, AVSEEK_FLAG_BACKWARD);
    }
  }

  bool find(std::int64_t give_up_at, Cancel& cancel) {
    while (const AVPacket* packet = demuxer_->next()) {
      if (packet->size == index_.packet(pos_).size &&
          hash64({packet->data, static_cast<std::size_t>(packet->size)}) ==
              index_.demux_keys[pos_.value].hash) {
        packet_ = packet;
        return true;
      }
      if (packet->pos > give_up_at) break;
      cancel.check();
    }
    return false;
  }

  const VideoIndex& index_;
  const Source& source_;
  std::optional<libav::Demuxer> demuxer_;
  const AVPacket* packet_ = nullptr;
  DecodePos pos_;
  Stats stats_;
  std::int64_t counted_bytes_ = 0;
  std::int64_t counted_requests_ = 0;
};

}  // namespace

std::unique_ptr<PacketReader> PacketReader::open(const VideoIndex& index, const Source& source) {
  if (index.demuxer != nullptr) return std::make_unique<DemuxReader>(index, source);
  return std::make_unique<RangeReader>(index, source);
}

}  // namespace frameloom
