#pragma once

#include <string>

#include "base/surface.h"
#include "frameloom/tensor.h"
#include "frameloom/transform.h"
#include "transform/color_adjust.h"
#include "transform/color_math.h"

namespace frameloom {

/// A result holds a value from 0 to 1 times `scale`, plus `bias`.
void set_scale_and_bias(DType dtype, const std::optional<Normalize>& normalize, float (&scale)[3],
                        float (&bias)[3]);

/// The conversion for a surface's values as they lie in memory. Throws MediaError, naming `source`,
/// for a matrix that is not linear.
ColorPipeline make_color_pipeline(const Surface& surface, const Transform& transform, DType dtype,
                                  const std::string& source, const ColorAdjust& adjust = {});

}  // namespace frameloom
