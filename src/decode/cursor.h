#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/cancel.h"
#include "decode/decoder.h"
#include "media/bitstream/inspector.h"
#include "media/packet_reader.h"
#include "plan/plan.h"

namespace frameloom {

/// The one rule for every decoder: no picture of layers up to `layer` depends on this packet.
bool unneeded_below(const PacketInfo& info, int layer);

struct DecodeMode {
  /// The GPU whose NVDEC decodes; libavcodec otherwise.
  std::optional<int> nvdec_device;
  int threads = 1;
  /// Sends even the packets that the rules would drop.
  bool keep_all = false;
  nvdec::Offering offering = nvdec::Offering::kOneLate;
};

/// Where a run's pictures go.
struct Delivery {
  /// Gets each picture once, with all the places that want it.
  std::function<void(std::span<const Wanted>, const Surface&)> write;
  Stream stream = nullptr;
};

/// A decoder part of the way through a track. It reads packets, drops those that nothing needs,
/// and checks that the pictures that come out are the ones asked for. After an exception it can
/// only be destroyed.
class Cursor final : private PictureSink {
 public:
  /// `source` has the bytes of the index's own, some of them perhaps fetched ahead.
  Cursor(std::shared_ptr<const VideoIndex> index, std::shared_ptr<const Source> source,
         DecodeMode mode);

  /// With `stay_open` it decodes a little further instead of draining, and can then go on to a
  /// later run. Throws DecodeFailure, after which no picture of this call is to be trusted.
  void decode(const Run& run, bool stay_open, const Delivery& delivery, Cancel& cancel,
              Stats& stats);

  bool can_continue(const Run& run) const;
  const VideoIndex& index() const { return *index_; }
  const DecodeMode& mode() const { return mode_; }

 private:
  Answer offer(DecodePos pos) override;
  void take(DecodePos pos, const Surface& surface) override;
  Stream stream() const override { return delivery_->stream; }

  ByteView fetch(DecodePos pos);
  void start();
  int highest_wanted_layer();
  void feed(DecodePos pos);

  std::shared_ptr<const VideoIndex> index_;
  std::shared_ptr<const Source> source_;
  DecodeMode mode_;
  std::unique_ptr<PacketReader> reader_;
  Inspector inspector_;
  std::unique_ptr<Decoder> decoder_;
  DecodePos entry_;
  DecodePos next_;
  /// Pictures up to here have been shown or given up.
  std::optional<Ticks> passed_;
  std::optional<Ticks> last_offered_;
  std::optional<DecodePos> kept_;
  bool drained_ = false;
  bool dropped_previous_ = false;

  // Valid during decode().
  const Run* run_ = nullptr;
  const Delivery* delivery_ = nullptr;
  Cancel* cancel_ = nullptr;
  Stats* stats_ = nullptr;
  bool stay_open_ = false;
  std::size_t undelivered_ = 0;
  int needed_layer_ = 0;
};

}  // namespace frameloom
