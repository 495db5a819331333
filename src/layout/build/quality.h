#pragma once

#include <deque>
#include <optional>

#include "layout/build/scaler.h"

namespace frameloom::layout {

/// What equal pictures score.
inline constexpr float kHighestPsnr = 100;

/// Decodes a strip as it is made, and measures the luma of each picture.
class QualityMeter {
 public:
  QualityMeter(const PictureFormat& source, const Strip& strip, ByteView parameter_sets);

  /// The encoder's next input, and the part of the source that it was made from.
  void expect(libav::Owned<AVFrame> input, const Surface& source, Corner corner);
  /// Null ends the stream. Throws DecodeFailure.
  void decode(const AVPacket* packet);

  /// Against the encoder's input.
  float least_coding_psnr() const { return least_coding_psnr_; }
  /// For a strip that was resized, the lower of that and what a query sees: a resize of the strip
  /// to a little below its size, against the same resize of the source.
  const std::vector<float>& psnr() const { return psnr_; }

 private:
  struct Expected {
    libav::Owned<AVFrame> input, resized;
  };
  void measure(const AVFrame& decoded);

  Size content_, resized_;
  int source_bytes_, bit_depth_;
  std::optional<PlaneScaler> from_source_, from_strip_;
  libav::Owned<AVCodecContext> decoder_;
  std::deque<Expected> expected_;
  std::vector<float> psnr_;
  float least_coding_psnr_ = kHighestPsnr;
};

}  // namespace frameloom::layout
