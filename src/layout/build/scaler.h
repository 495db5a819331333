#pragma once

#include "media/libav/libav.h"
#include "plan/stand_in.h"

struct SwsContext;

namespace frameloom::layout {

/// Resizes planes of one size and depth to another.
class PlaneScaler {
 public:
  enum class Filter : std::uint8_t { kSharp, kBilinear };
  PlaneScaler(Size from, int from_depth, Size to, int to_depth, Filter filter);

  /// `to` needs the padding of an AVFrame.
  void scale(const Plane& from, std::uint8_t* to, std::ptrdiff_t stride);

 private:
  struct Free {
    void operator()(SwsContext* context) const;
  };
  Size from_;
  int sample_bytes_;
  /// Both are null if there is nothing to resize. libswscale reads past the ends of rows.
  std::unique_ptr<SwsContext, Free> context_;
  libav::Owned<AVFrame> padded_;
};

libav::Owned<AVFrame> make_frame(AVPixelFormat format, Size size);
AVPixelFormat grey_format(int bit_depth);

/// The nearest format that H.264 has, with room for `content`.
PictureFormat coded_format(const PictureFormat& source, Size content);
AVPixelFormat pixel_format_of(const PictureFormat& coded);

/// Makes an encoder's input from regions of a source's pictures. Planes stay apart, so no value
/// changes its meaning.
class PictureScaler {
 public:
  PictureScaler(const PictureFormat& source, Size region, Size content);

  libav::Owned<AVFrame> scale(const Surface& surface, Corner corner);

 private:
  PictureFormat coded_;
  /// The same with the size of the content.
  PictureFormat content_;
  std::vector<PlaneScaler> planes_;
};

}  // namespace frameloom::layout
