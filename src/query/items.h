// What a query has selected, before any sampling.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/hash.h"
#include "base/json.h"
#include "base/random.h"
#include "frameloom/sampling.h"
#include "frameloom/table.h"
#include "query/item_labels.h"
#include "query/sources.h"

namespace frameloom {

namespace layout {
class Shelf;
}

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

/// The `ordinal`th of an item's matching frames.
inline FrameNumber matching_frame(FrameRun extent, std::span<const Match> matches,
                                  std::int32_t ordinal) {
  if (matches.empty()) return {extent.first + ordinal};
  const Match& match = *(std::ranges::upper_bound(matches, ordinal, {}, &Match::before) - 1);
  return {match.frames.first + ordinal - match.before};
}

/// Thread-safe once built.
struct Items {  // NOLINT(bugprone-exception-escape): moving a Json does not throw.
  std::shared_ptr<const Sources> sources;
  std::vector<Item> all;
  std::vector<Match> matches;
  /// One for each item if they belong to tracks, with -1 for none.
  std::vector<std::int64_t> track_ids;
  /// Whether they are tracks or objects, even if there are none.
  bool has_objects = false;
  /// The selected columns of some items. Empty if there are none.
  std::function<Table(const std::vector<std::int64_t>& items)> columns;

  /// Empty outside a project. Its second argument settles AnnotationOptions::interpolate.
  std::function<std::shared_ptr<const ItemLabels>(const AnnotationOptions&, bool)> labels;
  /// Opens the project's layouts. Empty outside a project.
  std::function<std::shared_ptr<const layout::Shelf>()> shelf;
  /// For manifests. `describe` adds what finds and identifies an item's source.
  Json project;
  Json query;
  std::function<void(std::size_t item, const VideoIndex&, Json&)> describe;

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

  /// Of which items there are, in which order.
  std::uint64_t signature() const {
    std::call_once(signed_, [&] {
      for (std::size_t item = 0; item < size(); ++item) {
        // The items of a scan are known only by their positions and their files' names.
        const std::string_view name = project.is_null() ? source_of(item).name : std::string_view();
        signature_ =
            Random({signature_, all[item].identity,
                    hash64(bytes_of(name.substr(name.rfind('/') + 1))),
                    static_cast<std::uint64_t>(all[item].extent.size()), all[item].match_count})
                .next();
      }
    });
    return signature_;
  }

 private:
  mutable std::once_flag signed_;
  mutable std::uint64_t signature_ = 0;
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
