#include "media/open_index.h"

#include <fmt/core.h>

#include "base/out_of_memory.h"
#include "base/process.h"
#include "frameloom/error.h"
#include "io/read.h"
#include "media/bitstream/inspector.h"
#include "media/decode_probe.h"
#include "media/frame_order.h"
#include "media/image/image_index.h"
#include "media/index_store.h"
#include "media/mp4/movie.h"
#include "media/packet_reader.h"
#include "media/packet_scan.h"

namespace frameloom {
namespace {

void list_syncs(VideoIndex& index) {
  for (DecodePos pos; pos < index.end_pos(); ++pos) {
    Packet& packet = index.packets[pos.value];
    packet.sync = packet.sync && packet.size > 0;
    if (packet.sync) index.syncs.push_back(pos);
    if (index.syncs.empty() || packet.size == 0) packet.hidden = true;
  }
  if (index.syncs.empty()) throw MediaError(index.name(), "the video track has no keyframe");
}

/// From the stored parameter sets where there are any, else from the first keyframe's headers.
std::optional<SequenceInfo> sequence_from_headers(const VideoIndex& index, Cancel& cancel) {
  const DecodePos first = index.syncs.front();
  const ByteView sets = index.parameter_sets_due(first, first);
  if (index.codec == Codec::kHevc) return probe_hevc_parameter_sets(index, sets);
  if (index.codec == Codec::kVp8 || index.codec == Codec::kOther) return std::nullopt;
  Inspector inspector(index.codec, index.nal_length_size);
  inspector.learn(sets);
  const ByteView record(index.parameters->extradata, index.parameters->extradata_size);
  constexpr std::size_t kAv1RecordFields = 4;
  if (index.codec == Codec::kAv1 && record.size() > kAv1RecordFields)
    inspector.inspect(record.subspan(kAv1RecordFields));
  if (!inspector.sequence() && index.codec == Codec::kVp9 && index.demuxer == nullptr) {
    constexpr std::int64_t kVp9HeaderBytes = 16;
    const ByteRange packet = index.packet(first).bytes();
    Bytes buffer;
    inspector.inspect(
        read_range(*index.source, {packet.offset, std::min(packet.size, kVp9HeaderBytes)}, buffer));
  }
  if (!inspector.sequence()) inspector.inspect(PacketReader::open(index)->get(first, cancel));
  return inspector.sequence();
}

SequenceInfo find_sequence(const VideoIndex& index, Cancel& cancel) {
  auto sequence = sequence_from_headers(index, cancel);
  // Broadcast HLG is tagged as BT.2020 SDR, and says what it is only in its packets.
  constexpr Transfer kBt2020TenBit{14};
  if (sequence &&
      (!uses_nal_units(index.codec) || sequence->format.color.transfer != kBt2020TenBit)) {
    return *sequence;
  }
  for (const int packets : {1, 64}) {
    sequence = probe_by_decoding(index, index.syncs.front() + packets, cancel).sequence;
    if (sequence) return *sequence;
  }
  throw MediaError(index.name(),
                   fmt::format("its first {} pictures cannot be decoded", index.codec_name()));
}

std::shared_ptr<const VideoIndex> index_track(const std::shared_ptr<const Source>& source,
                                              std::optional<int> stream, Cancel& cancel) {
  std::optional<TrackDraft> draft = mp4::read_track(source, stream);
  if (!draft) draft = scan_packets(source, stream, cancel);
  VideoIndex& index = *draft->index;
  list_syncs(index);

  const SequenceInfo sequence = find_sequence(index, cancel);
  index.format = index.resolve(sequence.format);
  check_picture_size(index.name(), index.format.size);
  if (index.pixel_aspect <= 0) index.pixel_aspect = sequence.pixel_aspect;
  if (index.pixel_aspect <= 0) index.pixel_aspect = 1;

  order_frames(*draft, sequence, cancel);
  index.learnt = std::vector<std::atomic<Learnt>>(index.packets.size());
  if (index.indexed_by != "sample tables") store_index(index, stream);
  return draft->index;
}

}  // namespace

int threads_for_opening(bool remote) {
  constexpr int kRemoteThreads = 64;
  constexpr int kMostLocalThreads = 8;
  return remote ? kRemoteThreads : std::min(usable_cores(), kMostLocalThreads);
}

std::shared_ptr<const VideoIndex> open_index(const std::shared_ptr<const Source>& source,
                                             std::optional<int> stream, Cancel& cancel) {
  if (source->size() == 0) throw MediaError(source->name(), "the file is empty");
  const Cancel::Scope scope(cancel);
  if (auto image = stream.value_or(0) == 0 ? index_image(source) : nullptr) return image;
  if (auto stored = load_index(source, stream)) return stored;
  return blaming_memory([&] { return index_track(source, stream, cancel); });
}

}  // namespace frameloom
