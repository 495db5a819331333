#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/surface.h"
#include "frameloom/output.h"
#include "media/video_index.h"

namespace frameloom {

/// A decoder met damage or something it cannot do. It must not be used again.
class DecodeFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// NVDEC found a picture's data invalid. It notices damage in HEVC that libavcodec decodes without
/// a word, so libavcodec's success would prove nothing.
class DamagedPicture : public DecodeFailure {
 public:
  DamagedPicture() : DecodeFailure("NVDEC reports a damaged picture") {}
};

struct CodedUnit {
  /// From Inspector::elementary_unit.
  ByteView bytes;
  DecodePos pos;
  bool shown = true;
  /// Nothing wanted depends on its pixels, so damage in it does not matter.
  bool expendable = false;
  /// The container calls it a keyframe.
  bool sync = false;
  /// From VideoIndex::palette.
  ByteView palette;
};

/// Is offered a decoder's pictures in presentation order.
class PictureSink {
 public:
  enum class Answer : std::uint8_t { kTake, kDiscard, kLater, kTakeAndKeep };

  virtual ~PictureSink() = default;
  /// After kLater or kTakeAndKeep the decoder holds this picture and all that follow it.
  virtual Answer offer(DecodePos pos) = 0;
  /// The surface lasts for the call. Its content is ready in the order of stream().
  virtual void take(DecodePos pos, const Surface& surface) = 0;
  virtual Stream stream() const = 0;
};

/// Decodes one track from a keyframe on. It needs none of the index's packets, so a live stream can
/// have one. Destroying it returns its session to a pool, unless it failed. One thread at a time.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual void send(const CodedUnit& unit, PictureSink& sink) = 0;
  /// Offers the pictures that it holds.
  virtual void resume(PictureSink& sink) = 0;
  /// Ends the input, so that the remaining pictures come out.
  virtual void drain(PictureSink& sink) = 0;
  /// Throws DecodeFailure if a picture taken so far may rest on damage. Until it has returned,
  /// no picture is to be trusted. Adds what the decoder did since the last call to `stats`.
  virtual void verify(Stats& stats) = 0;
};

/// libavcodec, with frame threads if `threads` is above 1. `true_entry` says that the first unit
/// will be a PacketInfo::entry; otherwise the decoder withholds pictures until it has recovered.
std::unique_ptr<Decoder> open_software_decoder(const VideoIndex& index, int threads,
                                               bool true_entry);

namespace nvdec {

/// Why this GPU's NVDEC cannot take the track; empty if it can.
std::string refusal(int device, Codec codec, std::string_view codec_name,
                    const PictureFormat& format);
/// 0 if NVDEC is not usable.
int engine_count(int device);
/// When a picture is offered: at once, or after the next unit, which the engine then decodes while
/// the picture is used.
enum class Offering : std::uint8_t { kAtOnce, kOneLate };
/// To be used under a gpu::Scope.
std::unique_ptr<Decoder> open_decoder(int device, const VideoIndex& index,
                                      Offering offering = Offering::kAtOnce);

}  // namespace nvdec
}  // namespace frameloom
