#pragma once

#include <string>

#include "base/surface.h"
#include "frameloom/tensor.h"
#include "frameloom/transform.h"
#include "transform/color_adjust.h"
#include "transform/color_math.h"

namespace frameloom {

/// The conversion for a surface's values as they lie in memory. Throws MediaError, naming `source`,
/// for a matrix that is not linear.
ColorPipeline make_color_pipeline(const Surface& surface, const Transform& transform, DType dtype,
                                  const std::string& source, const ColorAdjust& adjust = {});

}  // namespace frameloom
