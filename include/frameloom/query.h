#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frameloom/expression.h"
#include "frameloom/loader.h"
#include "frameloom/preview.h"
#include "frameloom/sampling.h"
#include "frameloom/source.h"
#include "frameloom/transform.h"

namespace frameloom {

struct Items;
struct SampleCounts;
class Selector;

struct SearchOptions {
  /// The most items to keep.
  std::int64_t k = 1000;
  /// Whose embeddings to search. Needed only where there are those of several models.
  std::string model;
  /// Follows the graphs of Editor::build_index, and so may miss some of the best.
  bool approximate = false;
  /// What the vector stands for, for manifests.
  std::string text;
};

/// What a project knows of the model behind some embeddings.
struct ModelRecord {
  std::string name;
  /// Model::recipe; empty for embeddings that were made elsewhere.
  std::string recipe;
  std::int32_t width = 0;
  bool of_captions = false;
};

/// Immutable and lazy: nothing is opened until a result is asked for.
class Query {
 public:
  explicit Query(std::shared_ptr<const Selector> selector) : selector_(std::move(selector)) {}

  // The calls from here to split() are for queries over a project. See docs/selecting.md.

  Query where(const Expression& condition) const;
  /// Ranks by cosine similarity, after the conditions and before order_by() and limit().
  Query search(std::vector<float> vector, const SearchOptions& options = {}) const;
  /// The model that search() would use with this SearchOptions::model.
  ModelRecord model(const std::string& name = {}) const;
  /// Makes each item a row of this collection, instead of what the other calls imply.
  Query each(const std::string& collection) const;
  /// Columns that come with each item and sample.
  Query select(const std::vector<Expression>& columns) const;
  /// Stable, with nulls last.
  Query order_by(const std::vector<Expression>& columns, bool descending = false) const;
  Query limit(std::int64_t count) const;
  /// Disjoint parts with about these shares. Items stay together that agree in `by`, which is
  /// "media", "item" or a column of the media. Adding data moves nothing between the parts.
  std::vector<Query> split(const std::vector<double>& shares, std::uint64_t seed = 0,
                           const std::string& by = "fingerprint") const;

  Query sample(Sampling sampling) const;
  Query transform(const Transform& transform) const;

  /// The names of the items' sources, in order.
  const std::vector<std::string>& media(const Interrupt& interrupt = {}) const;
  /// What scan() needs to make these same items, whatever has been added to their folders since.
  /// It may hold credentials. Sources that came ready-made are empty.
  std::vector<std::string> locations() const;
  /// The number of samples, with no decoding; over a project and before sample(), that of items.
  std::int64_t count(const Interrupt& interrupt = {}) const;
  /// A row for each of what count() counts.
  Table to_arrow(const Interrupt& interrupt = {}) const;
  Explanation explain(const LoaderOptions& options = {}) const;
  Preview preview(const PreviewOptions& options = {}) const;
  Loader to_tensor(const LoaderOptions& options) const;

  const Selector& selector() const { return *selector_; }

 private:
  std::shared_ptr<const Items> items(const Interrupt& interrupt) const;
  std::shared_ptr<const SampleCounts> counts(const Interrupt& interrupt) const;
  Query with(std::shared_ptr<const Selector> selector) const;

  std::shared_ptr<const Selector> selector_;
  Sampling sampling_;
  bool sampled_ = false;
  Transform transform_;
};

/// A location, or a source that is already open.
using ScanEntry = std::variant<std::string, std::shared_ptr<const Source>>;

struct ScanOptions {
  /// Makes each folder of numbered images one video, instead of each image an item.
  bool sequence = false;
  /// The rate of such videos; 25 by default.
  std::optional<double> fps;
  Interrupt interrupt;
};

/// A location is a file or URL, a tar file, a folder or URL prefix (searched at any depth for
/// videos, images and tar files), or a glob in which `**` spans folders. Matches are sorted;
/// entries keep their order and may repeat.
Query scan(const std::vector<ScanEntry>& entries, const ScanOptions& options = {});
Query scan(const std::vector<std::string>& locations, const ScanOptions& options = {});
Query scan(const std::string& location, const ScanOptions& options = {});

struct ReplayOptions {
  /// Its type, layout and decoder are the manifest's, and so is its device unless `keep_device`.
  Output output;
  bool keep_device = false;
  /// Where the project is now, if it has moved.
  std::string project;
  /// By name: the sources of a scan that have moved, came as bytes, or need a signed URL.
  std::map<std::string, ScanEntry> sources;
  /// The LoaderOptions::first_layer of a batch that had one.
  std::shared_ptr<const FixedLayer> first_layer;
};

/// The batch that gave this Batch::manifest(). Throws IoError, naming the source, if one has
/// changed.
Batch replay(std::string_view manifest, const ReplayOptions& options = {});
/// A few lines for people.
std::string manifest_text(std::string_view manifest);

}  // namespace frameloom
