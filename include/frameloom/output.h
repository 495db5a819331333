#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "frameloom/tensor.h"

namespace frameloom {

/// kFirst is [..., 3, H, W] and kLast is [..., H, W, 3].
enum class ChannelOrder : std::uint8_t { kFirst, kLast };
ChannelOrder parse_channel_order(std::string_view name);

/// Who decodes when the result goes to a GPU. Results in host memory always come from libavcodec.
enum class DecoderChoice : std::uint8_t {
  kAuto,      ///< NVDEC for what it can take, libavcodec for the rest.
  kSoftware,  ///< libavcodec, with the planes uploaded.
  kHybrid,    ///< As kAuto, but while NVDEC is busy the CPU cores decode too.
};
DecoderChoice parse_decoder_choice(std::string_view name);
std::string_view to_string(DecoderChoice choice);

/// Called about 20 times a second on the calling thread while it waits or works. An exception
/// from it stops the work and reaches the caller.
using Interrupt = std::function<void()>;

/// Where and how pixels are delivered.
struct Output {
  Device device;
  /// uint8 by default, or float32 when the transform normalizes.
  std::optional<DType> dtype;
  ChannelOrder layout = ChannelOrder::kFirst;
  DecoderChoice decoder = DecoderChoice::kAuto;
  /// 0 suits the machine. Results do not depend on it.
  int threads = 0;
  /// Empty for the engine's own memory.
  Allocator allocator;
  Interrupt interrupt;
};

/// What producing a result really took.
struct Stats {
  std::int64_t frames_decoded = 0;  ///< Packets given to a decoder.
  std::int64_t frames_dropped = 0;  ///< Packets of a closure that nothing wanted depends on.
  std::int64_t bytes_read = 0;
  std::int64_t requests = 0;      ///< Reads of a source.
  std::int64_t runs = 0;          ///< Times that a decoder started from a keyframe.
  std::int64_t nvdec_frames = 0;  ///< The part of frames_decoded that NVDEC did.
  std::int64_t decoders_created = 0;
  std::int64_t decoders_reconfigured = 0;
  /// Why something that went to a GPU was decoded in software; empty if nothing had to be.
  std::string fallback;

  /// "nvdec", "nvjpeg", "libavcodec", "libjpeg-turbo" or "shards", or several joined by "+".
  std::string decoder;

  std::int64_t layout_samples = 0;  ///< Samples that a layout served.
  /// Why a layout could not be read, so that a source was; empty if none failed.
  std::string layout_fault;

  Stats& operator+=(const Stats& other);
};

}  // namespace frameloom
