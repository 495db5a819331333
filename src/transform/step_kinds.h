#pragma once

#include "frameloom/transform.h"

namespace frameloom {

template <class... Kinds>
bool is_one_of(const Step& step) {
  return (std::holds_alternative<Kinds>(step) || ...);
}

/// Whether a step only frames the picture, and does the same to every sample.
inline bool is_fixed(const Step& step) {
  return is_one_of<Crop, CenterCrop, AspectCrop, Resize, ResizeShortSide, Letterbox, Pad>(step);
}

}  // namespace frameloom
