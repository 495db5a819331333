#include "media/packet_scan.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/hash.h"
#include "frameloom/error.h"
#include "media/bitstream/inspector.h"
#include "media/bitstream/nal.h"
#include "media/libav/demuxer.h"
#include "media/matroska_packets.h"
#include "media/packet_times.h"
#include "media/parameter_set_history.h"
#include "media/truncation.h"

namespace frameloom {
namespace {

/// The most container bytes between a packet's reported position and its payload.
constexpr std::size_t kLongestPacketHeader = 64;
constexpr int kLongestPlaceholder = 19;

std::string container_name(const AVInputFormat& format) {
  const std::string_view names = format.name;
  return names.starts_with("mov,") ? "mp4" : std::string(names.substr(0, names.find(',')));
}

AVStream& select_stream(AVFormatContext& context, const std::string& source,
                        std::optional<int> named) {
  const std::span streams(context.streams, context.nb_streams);
  std::vector<TrackChoice> choices;
  for (AVStream* stream : streams) {
    choices.push_back({.video = stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO,
                       .playable = (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0,
                       .preferred = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0});
  }
  AVStream& chosen = *streams[choose_track(source, choices, named)];
  for (AVStream* stream : streams) stream->discard = AVDISCARD_ALL;
  chosen.discard = AVDISCARD_DEFAULT;
  return chosen;
}

class PacketScan {
 public:
  PacketScan(libav::Demuxer& demuxer, VideoIndex& index)
      : demuxer_(demuxer),
        index_(index),
        inspector_(index.codec, index.nal_length_size),
        history_(index) {}

  void add(const AVPacket& read) {
    add_at(read, locate(read));
    index_.demux_keys.push_back({hash64(ByteView(read.data, read.size)), read.dts});
  }

  /// For a packet that is known to lie whole at `offset`.
  void add_at(const AVPacket& read, std::int64_t offset) {
    check_packet_count(index_.name(), std::ssize(index_.packets) + 1);
    check_packet_size(index_.name(), read.size);
    const PacketInfo info = inspector_.inspect(ByteView(read.data, read.size));
    // Xvid and DivX pad the stream with pictures that code nothing, and flag some as keyframes.
    const bool placeholder =
        index_.parameters->codec_id == AV_CODEC_ID_MPEG4 && read.size <= kLongestPlaceholder;
    needs_decoding_ |= placeholder;
    const bool flagged_key = (read.flags & AV_PKT_FLAG_KEY) != 0 && !placeholder;
    Packet packet{.offset = offset, .size = read.size};
    packet.sync = index_.codec == Codec::kOther ? flagged_key : info.entry;
    // A stream that refreshes gradually may have nothing better to start from.
    if (flagged_key && !packet.sync && !started_) packet.sync = needs_decoding_ = true;
    started_ |= packet.sync;
    packet.hidden = !info.shown || (read.flags & AV_PKT_FLAG_DISCARD) != 0;
    if (!info.shown && !info.essential && started_ && uses_nal_units(index_.codec) &&
        (read.flags & AV_PKT_FLAG_DISCARD) == 0)
      without_slices_.push_back(index_.packets.size());
    packet.parameter_sets =
        uses_nal_units(index_.codec) ? follow_parameter_sets(read, packet) : follow_palette(read);
    index_.packets.push_back(packet);
    stamps_.push_back({read.pts, read.dts, read.duration, (read.flags & AV_PKT_FLAG_CORRUPT) != 0});
  }

  /// A packet with no slices, in a gap of one frame, was a picture before it was damaged. It keeps
  /// its frame's number, so that the later ones keep theirs.
  void number_lost_pictures() {
    if (without_slices_.empty()) return;
    std::vector<double> shown;
    for (std::size_t i = 0; i < stamps_.size(); ++i) {
      if (!index_.packets[i].hidden) shown.push_back(static_cast<double>(stamps_[i].pts));
    }
    std::ranges::sort(shown);
    for (const std::size_t i : without_slices_) {
      const auto time = static_cast<double>(stamps_[i].pts);
      const auto length = static_cast<double>(stamps_[i].duration);
      const auto is_a_frame = [&](double span) { return std::abs(span - length) < length / 4; };
      const auto next = std::ranges::lower_bound(shown, time);
      if (next != shown.begin() && next != shown.end() && is_a_frame(*next - time) &&
          is_a_frame(time - next[-1]))
        index_.packets[i].hidden = false;
    }
  }

  bool contiguous() const { return contiguous_; }
  /// Whether only a decoder can tell which packets give pictures.
  bool needs_decoding() const { return needs_decoding_; }
  std::vector<PacketStamp>& stamps() { return stamps_; }

 private:
  /// Where the payload lies, while every payload has been found whole in the source.
  std::int64_t locate(const AVPacket& read) {
    if (contiguous_) {
      stored_.resize(read.size + kLongestPacketHeader);
      const std::size_t size = demuxer_.bytes().read(read.pos, stored_);
      // memmem would first study the whole payload, which takes longer than these few tries.
      for (std::size_t header = 0; header + read.size <= size; ++header) {
        if (stored_[header] == read.data[0] &&
            std::memcmp(&stored_[header], read.data, read.size) == 0) {
          return read.pos + static_cast<std::int64_t>(header);
        }
      }
      contiguous_ = false;
    }
    return read.pos >= 0 || index_.packets.empty() ? read.pos : index_.packets.back().offset;
  }

  std::uint16_t follow_parameter_sets(const AVPacket& read, const Packet& packet) {
    std::size_t size = 0;
    const std::uint8_t* record = av_packet_get_side_data(&read, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (record != nullptr) {
      const auto config = parse_nal_config(index_.codec, {record, size});
      if (config) history_.update(config->parameter_sets);
    }
    history_.update(inspector_.units());
    // Between keyframes the packets carry their own changes.
    const bool may_start = packet.sync || record != nullptr || index_.packets.empty();
    return may_start ? history_.current() : index_.packets.back().parameter_sets;
  }

  std::uint16_t follow_palette(const AVPacket& read) {
    std::size_t size = 0;
    const std::uint8_t* palette = av_packet_get_side_data(&read, AV_PKT_DATA_PALETTE, &size);
    if (palette != nullptr) return history_.entry_for({palette, palette + size});
    return index_.packets.empty() ? 0 : index_.packets.back().parameter_sets;
  }

  libav::Demuxer& demuxer_;
  VideoIndex& index_;
  Inspector inspector_;
  ParameterSetHistory history_;
  std::vector<PacketStamp> stamps_;
  std::vector<std::size_t> without_slices_;
  Bytes stored_;
  bool contiguous_ = true;
  bool started_ = false;
  bool needs_decoding_ = false;
};

/// Demuxers end quietly at a cut and step over damage, which would renumber the frames after it.
void check_whole(libav::Demuxer& demuxer, const Source& source, bool ended_inside_packet,
                 std::int64_t payload_end) {
  const bool stream_format = (demuxer.context().iformat->flags & AVFMT_TS_DISCONT) != 0;
  if (!demuxer.error().empty() && !stream_format) {
    throw MediaError(source.name(), "the file is cut off or damaged (" + demuxer.error() + ")");
  }
  if (ended_inside_packet || ends_early(demuxer.bytes(), source.size(), payload_end)) {
    throw MediaError(source.name(), "the file is cut off");
  }
}

void demux_packets(libav::Demuxer& demuxer, const VideoIndex& index, PacketScan& scan,
                   Cancel& cancel) {
  const AVInputFormat& format = *demuxer.context().iformat;
  bool last_is_corrupt = false;
  while (const AVPacket* packet = demuxer.next()) {
    cancel.check();
    const bool corrupt = (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
    // Damage may look like a packet of another stream that swallows the rest of the file.
    if ((format.flags & AVFMT_TS_DISCONT) == 0) last_is_corrupt |= corrupt;
    if (packet->stream_index != index.stream || packet->size == 0) continue;
    last_is_corrupt = corrupt;
    scan.add(*packet);
  }
  check_whole(demuxer, *index.source, last_is_corrupt,
              index.packets.empty() ? 0 : index.packets.back().bytes().end());
}

/// Nothing if it `may_walk`, and that came to something unusual.
std::optional<TrackDraft> scan_track(const std::shared_ptr<const Source>& source,
                                     std::optional<int> stream, bool may_walk, Cancel& cancel) {
  libav::Demuxer demuxer(*source, nullptr);
  const AVInputFormat& format = *demuxer.context().iformat;
  TrackDraft draft;
  VideoIndex& index = *draft.index;
  index.source = source;
  index.container = container_name(format);
  index.indexed_by = "packet scan";
  if (index.container != "matroska" && index.container != "mp4") demuxer.find_streams();
  AVStream& track = select_stream(demuxer.context(), source->name(), stream);
  describe_stream(track, index);

  PacketScan scan(demuxer, index);
  const bool walks = may_walk && index.container == "matroska" && index.codec != Codec::kOther &&
                     demuxer.header_error().empty();
  if (!walks) {
    demux_packets(demuxer, index, scan, cancel);
  } else if (!matroska::walk_packets(demuxer, index, cancel,
                                     std::bind_front(&PacketScan::add_at, &scan))) {
    return std::nullopt;
  }
  if (index.packets.empty()) throw MediaError(source->name(), "the video track has no frames");

  // Matroska's reader looks for the first cluster while it opens, and takes any that is whole.
  if (index.container == "matroska" && !demuxer.header_error().empty() && scan.stamps()[0].pts > 0)
    throw MediaError(source->name(),
                     "the file's start is damaged (" + demuxer.header_error() + ")");

  if (index.container == "matroska") scan.number_lost_pictures();
  if (scan.contiguous()) {
    index.demux_keys = std::vector<DemuxKey>();
  } else {
    index.demuxer = &format;
  }
  assign_packet_times(scan.stamps(), av_guess_frame_rate(&demuxer.context(), &track, nullptr),
                      (format.flags & AVFMT_TS_DISCONT) != 0, draft);
  if (scan.needs_decoding()) draft.times_give_order = false;
  return draft;
}

}  // namespace

TrackDraft scan_packets(const std::shared_ptr<const Source>& source, std::optional<int> stream,
                        Cancel& cancel) {
  std::optional<TrackDraft> draft = scan_track(source, stream, true, cancel);
  if (!draft) draft = scan_track(source, stream, false, cancel);
  return std::move(draft).value();
}

}  // namespace frameloom
