#pragma once

#include "base/surface.h"
#include "media/libav/libav.h"

namespace frameloom::libav {

/// The planar format that holds the same picture and that a Surface can describe. It is `format`
/// itself for the usual ones.
AVPixelFormat planar_equivalent(AVPixelFormat format);

Color color_from(AVColorSpace matrix, AVColorRange range, AVColorTransferCharacteristic transfer,
                 AVColorPrimaries primaries);

/// A picture of this pixel format after conversion to its planar equivalent. The pixel format
/// overrides `tags` where it settles the matter, as RGB does the matrix.
PictureFormat picture_format(AVPixelFormat format, Size size, Color tags);
/// With the frame's own tags, and its size less its cropping.
PictureFormat picture_format(const AVFrame& frame);

}  // namespace frameloom::libav
