#pragma once

#include "layout/build/quality.h"
#include "layout/piece.h"
#include "media/libav/log.h"

namespace frameloom::layout {

struct Coding {
  int gop = 1;
  /// x264's quantizer for P-frames at 8 bits. 0 is lossless.
  int quantizer = 0;
};

/// The packets have start codes, and do not yet have their places in a file.
struct CodedStrip {
  StripMap map;
  std::vector<Bytes> packets;
  float least_coding_psnr = 0;
};

/// Codes a strip with x264, in closed GOPs whose B-frames nothing depends on. Throws DecodeFailure.
class StripEncoder {
 public:
  /// `strip` has its frames and geometry, and `source` is the format of those frames.
  StripEncoder(const Strip& strip, const PictureFormat& source, double pixel_aspect, Coding coding);

  /// The source's picture for the strip's next frame.
  void add(const Surface& surface);
  bool has_all() const { return added_ == std::ssize(coded_.map.strip.frames); }
  CodedStrip finish();

 private:
  void check(int status);
  void send(const AVFrame* frame);

  libav::Log log_;
  CodedStrip coded_;
  PictureScaler scaler_;
  libav::Owned<AVCodecContext> encoder_;
  std::optional<QualityMeter> meter_;
  std::int64_t added_ = 0;
};

/// The encoder and its version, for lineage. Throws Error if this FFmpeg has no x264.
std::string encoder_name();

}  // namespace frameloom::layout
