#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frameloom/loader.h"
#include "frameloom/sampling.h"
#include "frameloom/source.h"
#include "frameloom/transform.h"

namespace frameloom {

class Items;

/// Immutable and lazy: nothing is opened until a result is asked for.
class Query {
 public:
  explicit Query(std::shared_ptr<const Items> items) : items_(std::move(items)) {}

  Query sample(Sampling sampling) const;
  Query transform(Transform transform) const;

  /// The names of the items, in order.
  const std::vector<std::string>& media() const;
  /// What scan() needs to make these same items, whatever has been added to their folders since.
  /// It may hold credentials. Sources that came ready-made are empty.
  std::vector<std::string> locations() const;
  /// The number of samples, with no decoding.
  std::int64_t count(const Interrupt& interrupt = {}) const;
  Explanation explain(const LoaderOptions& options = {}) const;
  Loader to_tensor(const LoaderOptions& options) const;

 private:
  std::shared_ptr<const Items> items_;
  Sampling sampling_;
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

}  // namespace frameloom
