#pragma once

#include <cmath>
#include <map>

#include "frameloom/explanation.h"
#include "layout/chooser.h"

namespace frameloom {

/// Adds up the choices of an epoch.
class LayoutTally {
 public:
  void add(const layout::Choice& choice);
  /// `off_grid` says that the sampling draws starts which no layout with a rate of its own has.
  void report(int threads, bool off_grid, Explanation& plan) const;

 private:
  struct Count {
    const layout::NamedLayout* layout = nullptr;
    std::map<layout::Verdict, std::int64_t> verdicts;
    double least_psnr = INFINITY;
    std::string fault;
  };

  std::map<std::pair<std::string, std::string>, Count> counts_;
  double chosen_ = 0, from_sources_ = 0, if_lossy_ = 0;
};

}  // namespace frameloom
