#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <utility>

#include "cuda/nvdec_session.h"
#include "decode/decoder.h"
#include "media/bitstream/vpx.h"

namespace frameloom::nvdec {
namespace {

/// The session and the format of the pictures between two sequence headers.
struct Sequence {
  std::shared_ptr<Session> session;
  Profile profile;
  Size coded;
  PictureFormat format;
  int left = 0;
  int top = 0;
  /// The packet that each surface was last decoded from.
  std::vector<DecodePos> contents;
  /// The surface in each of VP9's reference slots.
  std::array<int, 8> slots{-1, -1, -1, -1, -1, -1, -1, -1};
};

struct Picture {
  std::shared_ptr<Sequence> sequence;
  int surface;
  DecodePos pos;
  /// What its surface held when it was due; the parser may reuse the surface from then on.
  DecodePos content;
  /// How many units had been sent by then.
  std::int64_t sent;
};

constexpr const char* kUnpaired = "packets and pictures do not pair up";

int even(unsigned length) { return static_cast<int>(length + length % 2); }

class NvdecDecoder final : public Decoder {
 public:
  NvdecDecoder(int device, const VideoIndex& index, Offering offering)
      : device_(device), index_(index), late_(offering == Offering::kOneLate) {
    CUVIDPARSERPARAMS parameters{};
    parameters.CodecType = codec_of(index.codec);
    parameters.ulMaxNumDecodeSurfaces = 1;
    parameters.ulErrorThreshold = 100;
    parameters.pUserData = this;
    parameters.pfnSequenceCallback = callback<CUVIDEOFORMAT, &NvdecDecoder::on_sequence>;
    parameters.pfnDecodePicture = callback<CUVIDPICPARAMS, &NvdecDecoder::on_decode>;
    parameters.pfnDisplayPicture = callback<CUVIDPARSERDISPINFO, &NvdecDecoder::on_display>;
    check(library()->cuvidCreateVideoParser(&parser_, &parameters), "create a parser");
  }
  NvdecDecoder(const NvdecDecoder&) = delete;
  NvdecDecoder& operator=(const NvdecDecoder&) = delete;
  ~NvdecDecoder() override { library()->cuvidDestroyVideoParser(parser_); }

  void send(const CodedUnit& unit, PictureSink& sink) override {
    unit_ = &unit;
    ++sent_;
    decoded_unit_ = shown_unit_ = false;
    CUVIDSOURCEDATAPACKET packet{};
    packet.payload = unit.bytes.data();
    packet.payload_size = unit.bytes.size();
    if (unit.shown && reorders()) packet.flags = CUVID_PKT_ENDOFPICTURE;
    if (index_.codec == Codec::kVp9) vp9_frames_ = vp9_frames(unit.bytes);
    parse(packet, sink);
    // The parser passes over a VP9 frame that only shows an existing picture.
    if (vp9_frames_.size() == 1 && vp9_frames_[0].shows_slot && sequence_ && !shown_unit_) {
      shown_unit_ = true;
      show(sequence_->slots[*vp9_frames_[0].shows_slot], unit.pos);
    }
    // The parser steps over a picture that it cannot read, though later ones may refer to it.
    if (reorders() && !decoded_unit_ && !unit.expendable)
      throw DecodeFailure("a picture's header is damaged");
    if (!reorders() && shown_unit_ != unit.shown) throw DecodeFailure(kUnpaired);
    if (late_) resume(sink);
  }

  void resume(PictureSink& sink) override {
    for (; !due_.empty(); due_.pop_front()) {
      const Picture& picture = due_.front();
      if (late_ && picture.sent == sent_) return;
      const PictureSink::Answer answer = sink.offer(picture.pos);
      if (answer == PictureSink::Answer::kLater) return;
      if (answer == PictureSink::Answer::kDiscard) continue;
      const Sequence& sequence = *picture.sequence;
      if (sequence.contents[picture.surface] != picture.content)
        throw DecodeFailure("a held picture was overwritten");
      taken_until_ = std::max(taken_until_, picture.content);
      sequence.session->map(picture.surface, sequence.format, sequence.left, sequence.top,
                            sink.stream(),
                            [&](const Surface& surface) { sink.take(picture.pos, surface); });
      if (answer == PictureSink::Answer::kTakeAndKeep) return;
    }
  }

  void drain(PictureSink& sink) override {
    CUVIDSOURCEDATAPACKET packet{};
    packet.flags = CUVID_PKT_ENDOFSTREAM;
    late_ = false;
    parse(packet, sink);
    resume(sink);
  }

  void verify(Stats& stats) override {
    // Pictures that were decoded after those taken cannot have spoiled them.
    for (int surface = 0; sequence_ && surface < std::ssize(sequence_->contents); ++surface) {
      if (!late_ || sequence_->contents[surface] <= taken_until_)
        sequence_->session->settle(surface);
    }
    stats += std::exchange(stats_, {});
  }

 private:
  /// The parser's timestamps go astray when it drops or hides a picture, so none are used.
  /// Reordered pictures are known by their surface; VP8's and VP9's are shown while their packet is
  /// parsed.
  bool reorders() const { return uses_nal_units(index_.codec); }

  template <class Argument, int (NvdecDecoder::*Handler)(Argument&)>
  static int callback(void* self, Argument* argument) noexcept {
    auto& decoder = *static_cast<NvdecDecoder*>(self);
    if (decoder.failure_ || argument == nullptr) return 0;
    try {
      return (decoder.*Handler)(*argument);
    } catch (...) {
      decoder.failure_ = std::current_exception();
      return 0;
    }
  }

  void parse(CUVIDSOURCEDATAPACKET& packet, PictureSink& sink) {
    sink_ = &sink;
    const CUresult status = library()->cuvidParseVideoData(parser_, &packet);
    unit_ = nullptr;
    if (failure_) std::rethrow_exception(failure_);
    check(status, "parse a packet");
  }

  PictureFormat picture_format(const CUVIDEOFORMAT& header) const {
    const auto& area = header.display_area;
    const int shift = header.chroma_format == cudaVideoChromaFormat_420 ? 1 : 0;
    PictureFormat format{{area.bottom - area.top, area.right - area.left},
                         8 + header.bit_depth_luma_minus8,
                         shift,
                         shift};
    const auto& tags = header.video_signal_description;
    format.color = {static_cast<Matrix>(tags.matrix_coefficients),
                    tags.video_full_range_flag != 0 ? Range::kFull : Range::kLimited,
                    static_cast<Transfer>(tags.transfer_characteristics),
                    static_cast<Primaries>(tags.color_primaries)};
    format = index_.resolve(format);
    // The index knows more than the parser reports: VP9's tags, and a transfer given in an SEI.
    const Color& known = index_.format.color;
    if (!reorders() || (format.color.matrix == known.matrix && format.color.range == known.range))
      format.color = known;
    return format;
  }

  int on_sequence(CUVIDEOFORMAT& header) {
    if ((header.chroma_format != cudaVideoChromaFormat_420 &&
         header.chroma_format != cudaVideoChromaFormat_444) ||
        header.bit_depth_chroma_minus8 != header.bit_depth_luma_minus8) {
      throw DecodeFailure("the stream's chroma format is not supported");
    }
    auto next = std::make_shared<Sequence>(Sequence{
        .profile = {device_, header.codec, header.chroma_format, 8 + header.bit_depth_luma_minus8},
        .coded = {even(header.coded_height), even(header.coded_width)},
        .format = picture_format(header),
        .left = header.display_area.left,
        .top = header.display_area.top});
    // The parser overlooks H.264's top crop, so its size counts only where the index confirms it.
    if (next->format.size != index_.format.size)
      throw DecodeFailure("the size changes, or the top is cropped");
    if (sequence_) sequence_->session->settle();
    // Pictures that are still due keep the old session alive; otherwise it can be leased again.
    sequence_ = nullptr;
    next->session =
        Session::lease(next->profile, next->coded, header.min_num_decode_surfaces, stats_);
    next->contents.assign(next->session->surface_count(), {-1});
    sequence_ = std::move(next);
    return sequence_->session->surface_count();
  }

  void check_surface(int surface) const {
    if (!sequence_ || surface < 0 || surface >= std::ssize(sequence_->contents)) {
      throw DecodeFailure("the parser named a surface that does not exist");
    }
  }

  int on_decode(CUVIDPICPARAMS& picture) {
    check_surface(picture.CurrPicIdx);
    if (picture.field_pic_flag != 0) throw DecodeFailure("the stream has field pictures");
    if (unit_ == nullptr || (reorders() && decoded_unit_)) throw DecodeFailure(kUnpaired);
    const auto& vp9 = picture.CodecSpecific.vp9;
    if (index_.codec == Codec::kVp9 &&
        Size{static_cast<int>(vp9.height), static_cast<int>(vp9.width)} != sequence_->format.size) {
      throw DecodeFailure("the size changes between keyframes");
    }
    decoded_unit_ = true;
    sequence_->session->decode(picture, unit_->expendable);
    sequence_->contents[picture.CurrPicIdx] = unit_->pos;
    if (index_.codec == Codec::kVp9) refresh_slots(picture.CurrPicIdx);
    return 1;
  }

  void refresh_slots(int surface) {
    if (vp9_frames_.empty() || vp9_frames_.front().shows_slot) throw DecodeFailure(kUnpaired);
    for (int slot = 0; slot < 8; ++slot) {
      if ((vp9_frames_.front().refreshed_slots >> slot & 1) != 0) sequence_->slots[slot] = surface;
    }
    vp9_frames_.erase(vp9_frames_.begin());
  }

  void show(int surface, DecodePos pos) {
    check_surface(surface);
    due_.push_back({sequence_, surface, pos, sequence_->contents[surface], sent_});
    resume(*sink_);
  }

  int on_display(CUVIDPARSERDISPINFO& picture) {
    check_surface(picture.picture_index);
    const DecodePos content = sequence_->contents[picture.picture_index];
    if (content.value < 0) return 1;
    if (!reorders() && (unit_ == nullptr || std::exchange(shown_unit_, true)))
      throw DecodeFailure(kUnpaired);
    show(picture.picture_index, reorders() ? content : unit_->pos);
    return 1;
  }

  const int device_;
  const VideoIndex& index_;
  bool late_;
  std::int64_t sent_ = 0;
  DecodePos taken_until_;
  CUvideoparser parser_ = nullptr;
  std::shared_ptr<Sequence> sequence_;
  std::deque<Picture> due_;
  Stats stats_;
  std::exception_ptr failure_;

  // Valid while the parser runs.
  const CodedUnit* unit_ = nullptr;
  PictureSink* sink_ = nullptr;
  bool decoded_unit_ = false;
  bool shown_unit_ = false;
  /// Those of the unit that have not been decoded yet.
  std::vector<Vp9Frame> vp9_frames_;
};

}  // namespace

std::unique_ptr<Decoder> open_decoder(int device, const VideoIndex& index, Offering offering) {
  return std::make_unique<NvdecDecoder>(device, index, offering);
}

}  // namespace frameloom::nvdec
