#include "layout/build/container.h"

#include <cstring>
#include <utility>

#include "base/hash.h"
#include "decode/decoder.h"
#include "media/libav/codec_context.h"

namespace frameloom::layout {
namespace {

constexpr AVRational kMicroseconds{1, 1'000'000};

void check_storing(int status) {
  if (status < 0) throw DecodeFailure("its copy cannot be stored: " + libav::error_text(status));
}

/// The inverse of orientation_from().
std::array<std::int32_t, 9> display_matrix(Orientation orientation) {
  constexpr std::int32_t kOne = 1 << 16;
  const std::int32_t x = orientation.flip_x ? -kOne : kOne;
  const std::int32_t y = orientation.flip_y ? -kOne : kOne;
  if (orientation.transpose) return {0, y, 0, x, 0, 0, 0, 0, 1 << 30};
  return {x, 0, 0, 0, y, 0, 0, 0, 1 << 30};
}

/// When each picture is shown, and then when the last one ends; they ascend strictly.
std::vector<std::int64_t> times_of(const Strip& strip, const VideoIndex& source) {
  std::vector<std::int64_t> times;
  const auto add = [&](double seconds) {
    const std::int64_t time = std::llround((seconds - source.seconds(strip.frames.front())) * 1e6);
    // An MP4 sample lasts less than 2^31 ticks.
    times.push_back(times.empty() ? 0
                                  : std::clamp(time, times.back() + 1, times.back() + (1 << 26)));
  };
  for (const FrameNumber frame : strip.frames) add(source.seconds(frame));
  const FrameNumber after = strip.frames.back() + 1;
  add(after.value < source.frame_count() ? source.seconds(after) : source.duration());
  return times;
}

void hash_packets(StripMap& map, ByteView file) {
  for (StoredPacket& packet : map.packets)
    packet.hash = hash64(file.subspan(packet.bytes.offset, packet.bytes.size));
}

}  // namespace

Bytes as_mp4(CodedStrip& strip, const VideoIndex& source) {
  libav::Log log;
  const libav::Log::Capture capture(log);
  AVFormatContext* allocated = nullptr;
  check_storing(avformat_alloc_output_context2(&allocated, nullptr, "mp4", nullptr));
  const auto close = [](AVFormatContext* context) {
    std::uint8_t* written = nullptr;
    if (context->pb != nullptr) avio_close_dyn_buf(context->pb, &written);
    av_free(written);
    avformat_free_context(context);
  };
  const std::unique_ptr<AVFormatContext, decltype(close)> muxer(allocated, close);
  muxer->flags |= AVFMT_FLAG_BITEXACT;
  AVStream* stream = avformat_new_stream(muxer.get(), nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  StripMap& map = strip.map;
  stream->time_base = kMicroseconds;
  stream->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codecpar->codec_id = AV_CODEC_ID_H264;
  stream->codecpar->width = map.format.size.width;
  stream->codecpar->height = map.format.size.height;
  libav::set_extradata(*stream->codecpar, map.parameter_sets);
  const auto matrix = display_matrix(source.orientation);
  std::memcpy(libav::new_side_data(*stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof matrix),
              matrix.data(), sizeof matrix);
  check_storing(avio_open_dyn_buf(&muxer->pb));
  check_storing(avformat_write_header(muxer.get(), nullptr));

  const std::vector<std::int64_t> times = times_of(map.strip, source);
  for (std::size_t i = 0; i < map.packets.size(); ++i) {
    StoredPacket& stored = map.packets[i];
    const auto packet = libav::own(av_packet_alloc());
    check_storing(av_new_packet(packet.get(), static_cast<int>(strip.packets[i].size())));
    std::ranges::copy(std::exchange(strip.packets[i], {}), packet->data);
    packet->pts = times[stored.picture.value];
    // No picture is decoded more than one place after it is shown.
    packet->dts = i == 0 ? -times[1] : times[i - 1];
    packet->duration = times[stored.picture.value + 1] - packet->pts;
    packet->flags = stored.key ? AV_PKT_FLAG_KEY : 0;
    av_packet_rescale_ts(packet.get(), kMicroseconds, stream->time_base);
    stored.bytes.offset = avio_tell(muxer->pb);
    check_storing(av_write_frame(muxer.get(), packet.get()));
    stored.bytes.size = avio_tell(muxer->pb) - stored.bytes.offset;
  }
  check_storing(av_write_trailer(muxer.get()));
  std::uint8_t* written = nullptr;
  const int size = avio_get_dyn_buf(muxer->pb, &written);
  if (size <= 0) throw std::bad_alloc();
  Bytes file(written, written + size);
  map.nal_length_size = 4;
  hash_packets(map, file);
  return file;
}

Bytes as_byte_stream(std::span<CodedStrip> strips) {
  Bytes file;
  for (CodedStrip& strip : strips) {
    file.insert(file.end(), strip.map.parameter_sets.begin(), strip.map.parameter_sets.end());
    for (std::size_t i = 0; i < strip.packets.size(); ++i) {
      const Bytes packet = std::exchange(strip.packets[i], {});
      strip.map.packets[i].bytes = {std::ssize(file), std::ssize(packet)};
      file.insert(file.end(), packet.begin(), packet.end());
    }
    hash_packets(strip.map, file);
  }
  return file;
}

}  // namespace frameloom::layout
