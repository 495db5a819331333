// Where a loader meets a project's layouts.
#pragma once

#include <set>

#include "base/random.h"
#include "layout/chooser.h"
#include "layout/request_record.h"
#include "query/loader_state.h"

namespace frameloom {

/// How the samples of each source share their decoding in one loader's epochs.
class SourceSharing {
 public:
  SourceSharing(const LoaderState& state, const SampleCounts& counts);

  layout::Sharing of(std::size_t source, const VideoIndex& index) const;

 private:
  struct Load {
    double samples = 0;
    /// In its items, of which any may be all of it.
    double frames = 0;
  };

  std::vector<Load> loads_;
  double total_;
  int batch_, window_;
  bool shuffled_, tiles_;
};

/// Throws IoError if the source has changed since it was opened, which reading a layout would hide.
void check_unchanged(const Source& source);

/// Gives the samples of one batch their layouts. A sample that a damaged layout would have served
/// is noted in `fault`.
class BatchLayouts {
 public:
  void assign(LoaderState& state, const SampleCounts& counts, std::size_t item, Request& request,
              const FixedSample* fixed, bool thorough);

  /// If `thorough`, one for each sample.
  std::vector<layout::Choice> choices;
  std::string fault;

 private:
  bool is_unchanged(const Request& request);

  std::set<const Source*> unchanged_;
};

/// Draws examples from the samples of one pass, and records its shape at the end.
class RequestRecorder {
 public:
  void note(std::size_t item, const Request& request);
  void record(LoaderState& state) noexcept;

 private:
  std::int64_t samples_ = 0;
  Random random_{0};
  std::vector<std::pair<std::size_t, Request>> examples_;
};

}  // namespace frameloom
