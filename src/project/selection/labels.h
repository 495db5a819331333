#pragma once

#include "project/selection/picks.h"
#include "query/item_labels.h"

namespace frameloom::selection {

/// `interpolates` settles AnnotationOptions::interpolate. Throws std::invalid_argument for wrong
/// options.
std::shared_ptr<const ItemLabels> labels_of(std::shared_ptr<const Context> context,
                                            std::shared_ptr<const Picks> picks,
                                            const AnnotationOptions& options, bool interpolates);

}  // namespace frameloom::selection
