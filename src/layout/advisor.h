#pragma once

#include <map>

#include "layout/build/piece_plan.h"
#include "layout/request_record.h"
#include "plan/plan.h"

namespace frameloom::layout {

/// What a layout's size and building time depend on.
struct SourceExtent {
  Size shown;
  std::int32_t frames = 0;
  double duration = 0;
};

struct DatasetFacts {
  std::vector<SourceExtent> sources;
  /// The sources that requests cropped objects from, with their boxes, and the share of the
  /// dataset's boxes that those are.
  std::vector<std::pair<std::shared_ptr<const VideoIndex>, std::vector<LabelledBox>>> labelled;
  double labelled_share = 1;
};

/// The requests of one shape to one dataset.
struct Workload {
  struct Sample {
    Request request;
    Sharing sharing;
    /// The cost from its source or the best layout that there is.
    double cost = 0;
  };

  std::string dataset;
  /// Its examples are left out.
  RequestShape shape;
  /// How many real samples each of `samples` stands for.
  double weight = 0;
  std::vector<Sample> samples;
};

/// The layouts that save the most for each byte, best first, as far as they fit in the budget.
/// `datasets` has each workload's dataset. Runs under the Cancel in scope.
std::vector<Advice> advise(std::span<const Workload> workloads,
                           const std::map<std::string, DatasetFacts>& datasets,
                           std::int64_t budget);

}  // namespace frameloom::layout
