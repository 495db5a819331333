// What a query has selected, before any sampling.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "frameloom/sampling.h"
#include "frameloom/table.h"
#include "query/sources.h"

namespace frameloom {

/// Frames of an item that met the query's conditions.
struct Match {
  FrameRun frames;
  /// The frames in the item's earlier matches.
  std::int32_t before = 0;
};

/// A source, or a part of one such as a track or a frame.
struct Item {
  static constexpr FrameRun kWholeSource{0, -1};

  /// Keys its random choices.
  std::uint64_t identity = 0;
  std::int32_t source = 0;
  /// Samples stay within these frames.
  FrameRun extent = kWholeSource;
  /// The frame that stands for the item, and that each of its clips shows; or -1.
  std::int32_t anchor = -1;
  /// Its part of Items::matches. With none, all of the extent matches.
  std::uint32_t first_match = 0;
  std::uint32_t match_count = 0;
};

/// Thread-safe once built.
struct Items {
  std::shared_ptr<const Sources> sources;
  std::vector<Item> all;
  std::vector<Match> matches;
  /// One for each item if they belong to tracks, with -1 for none.
  std::vector<std::int64_t> track_ids;
  /// The selected columns of some items. Empty if there are none.
  std::function<Table(const std::vector<std::int64_t>& items)> columns;

  std::size_t size() const { return all.size(); }
  const Sources::Entry& source_of(std::size_t item) const { return (*sources)[all[item].source]; }
  std::span<const Match> matches_of(std::size_t item) const {
    return std::span(matches).subspan(all[item].first_match, all[item].match_count);
  }
  /// The name of each item's source.
  const std::vector<std::string>& names() const {
    std::call_once(named_, [&] {
      for (std::size_t item = 0; item < size(); ++item) names_.push_back(source_of(item).name);
    });
    return names_;
  }

 private:
  mutable std::once_flag named_;
  mutable std::vector<std::string> names_;
};

/// The front half of a query. Immutable and thread-safe.
class Selector {
 public:
  virtual ~Selector() = default;
  /// Runs under the Cancel in scope. The result lives as long as this selector.
  virtual std::shared_ptr<const Items> items(const Sampling& sampling) const = 0;
  /// The number of items, if it takes no work.
  virtual std::optional<std::size_t> known_size() const { return std::nullopt; }
  /// What Query::count() gives before sample() is called, unless that is the number of frames.
  virtual std::optional<std::int64_t> count() const { return std::nullopt; }
};

}  // namespace frameloom
