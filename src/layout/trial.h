// The measurements behind advice, which are made on the machine that asks for it.
#pragma once

#include "frameloom/layout.h"
#include "layout/cost.h"

namespace frameloom::layout {

inline double pixels(Size size) { return 1.0 * size.height * size.width; }

/// The real seconds for each second of the cost model, when a loader with this output decodes the
/// source on all of its threads.
double measure_pace(const std::shared_ptr<const VideoIndex>& source, const Output& output);

/// A coded layout of the start of one strip.
struct Trial {
  /// Throws MediaError or IoError.
  Trial(const Layout& recipe, const std::shared_ptr<const VideoIndex>& source, Strip planned);

  /// As they would be for pictures of another size.
  StreamTraits traits_at(Size content) const;

  std::shared_ptr<const Strip> strip;
  double bytes_per_stored_pixel = 0;
  /// On one core.
  double seconds_per_source_pixel = 0;
  double least_psnr = 0;
};

}  // namespace frameloom::layout
