#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frameloom/tensor.h"

namespace frameloom {

/// A sample that was left out, and why.
struct Skipped {
  std::string media;
  std::string reason;
};

/// The physical plan of one epoch, made without decoding.
struct Explanation {
  /// One stretch of packets that one decoder takes in order.
  struct Run {
    std::int64_t batch = 0;
    std::string media;
    std::int64_t first_packet = 0;
    std::int64_t last_packet = 0;
    std::int64_t frames_wanted = 0;
    std::int64_t bytes = 0;
    std::int64_t requests = 0;
    std::string decoder;
  };
  static constexpr std::size_t kListedRuns = 20;

  /// A layout that was considered.
  struct Layout {
    std::string id;
    std::string dataset;
    std::string summary;
    /// Those that it serves.
    std::int64_t samples = 0;
    /// Why it serves samples or does not, and how many.
    std::vector<std::pair<std::string, std::int64_t>> reasons;
    /// Among the samples that it could serve, if it changes their pixels. 0 if that is unknown.
    std::optional<double> least_psnr;
  };

  /// Empty outside a project.
  std::string selection;
  std::string sampling;
  std::string transform;
  std::string kernel;
  TensorSpec first_batch;
  std::int64_t items = 0;
  std::int64_t samples = 0;
  std::int64_t batches = 0;
  std::int64_t runs = 0;
  std::int64_t frames_wanted = 0;
  /// Packets in the merged closures. Non-reference pictures among them show only when their bytes
  /// arrive, and are then dropped.
  std::int64_t packets = 0;
  /// The same, if each sample were decoded alone.
  std::int64_t packets_unmerged = 0;
  /// With a shuffle_window: `packets`, if the samples were shuffled singly.
  std::optional<std::int64_t> packets_fully_shuffled;
  std::int64_t bytes = 0;
  std::int64_t requests = 0;
  /// The first kListedRuns.
  std::vector<Run> first_runs;
  std::vector<Skipped> skipped;

  std::vector<Layout> layouts;
  /// The cost model's estimates for the samples whose datasets have layouts: as planned, with no
  /// layout, and with any loss allowed.
  double seconds = 0;
  double seconds_from_sources = 0;
  double seconds_if_lossy = 0;

  /// A self-contained page. It decodes what the first batch takes from its first source.
  std::function<std::string(const Explanation&)> page;

  /// What happens, stage by stage.
  std::vector<std::pair<std::string, std::string>> steps() const;
  std::string text() const;
  std::string json() const;
  std::string html() const { return page(*this); }
  /// Writes JSON or HTML if `path` ends in ".json" or ".html", and otherwise the text.
  void save(const std::string& path) const;
};

}  // namespace frameloom
