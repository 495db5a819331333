// What a batch keeps so that it can work out its annotations and its manifest when they are asked
// for.
#pragma once

#include "frameloom/loader.h"
#include "plan/plan.h"
#include "query/item_labels.h"
#include "query/items.h"

namespace frameloom {

/// What all batches of a loader share.
struct Recipe {
  std::shared_ptr<const Items> items;
  Sampling sampling;
  Transform transform;
  /// Without its allocator and interrupt.
  LoaderOptions options;
  /// Null outside a project.
  std::shared_ptr<const ItemLabels> labels;
  /// The fingerprint of the options' first layer, if they have one.
  std::string first_layer;
  /// Null outside a project.
  std::shared_ptr<const layout::Shelf> shelf;
};

struct BatchDetails {
  std::shared_ptr<const Recipe> recipe;
  std::vector<Request> requests;
  std::vector<std::int64_t> items;
  std::uint64_t epoch = 0;
  TensorSpec spec;
  /// Empty where kept planes would give frames of several sizes.
  Size frame_size;
  Stats stats;

  Placement placement(std::size_t sample, std::size_t frame) const {
    const Request& request = requests[sample];
    return place(recipe->transform, request.index->shown_size(), request.choices(frame),
                 request.index->name());
  }
};

}  // namespace frameloom
