// The layouts that advice chooses among.
#pragma once

#include "layout/advisor.h"
#include "layout/chooser.h"
#include "layout/trial.h"

namespace frameloom::layout {

/// The recipes that a workload might gain from.
std::vector<Layout> recipes_for(const Workload& workload);

/// A layout that is not yet built.
class Candidate {
 public:
  /// Estimates its size and building time. `pace` is that of measure_pace(). Throws MediaError or
  /// std::invalid_argument if the dataset cannot be stored this way.
  Candidate(const Workload& proposer, const Layout& recipe, const DatasetFacts& dataset,
            double pace);

  /// Infinite if it could not serve the sample.
  double cost_of(const Workload& workload, const Workload::Sample& sample);

  Advice advice;

 private:
  void size_up_pictures(const Workload& proposer, const DatasetFacts& dataset, double pace);
  void size_up_crops(const DatasetFacts& dataset);
  /// The geometry of the strip that would serve the sample.
  std::optional<Strip> strip_for(const Request& request, const Need& need) const;

  std::vector<Trial> trials_;
  /// For crops, by the name of their source.
  std::map<std::string, std::vector<PiecePlan>> plans_;
};

}  // namespace frameloom::layout
