#pragma once

#include "base/surface.h"
#include "media/libav/libav.h"

struct SwsContext;

namespace frameloom {

/// Views libavcodec's frames as surfaces, first unpacking the rare formats that are not planar.
class FrameViewer {
 public:
  /// Lasts as long as `frame`, and until the next call.
  Surface view(const AVFrame& frame);

 private:
  struct FreeScaler {
    void operator()(SwsContext* scaler) const;
  };
  const AVFrame& unpack(const AVFrame& frame, AVPixelFormat planar);

  std::unique_ptr<SwsContext, FreeScaler> scaler_;
  libav::Owned<AVFrame> unpacked_;
};

}  // namespace frameloom
