#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "frameloom/loader.h"
#include "frameloom/sampling.h"
#include "frameloom/transform.h"

namespace frameloom {

class Items;

/// Immutable and lazy: nothing is opened until a result is asked for.
class Query {
 public:
  explicit Query(std::shared_ptr<const Items> items) : items_(std::move(items)) {}

  Query sample(Sampling sampling) const;
  Query transform(Transform transform) const;

  /// The paths of the items, in order.
  const std::vector<std::string>& media() const;
  /// The number of samples, with no decoding.
  std::int64_t count(const Interrupt& interrupt = {}) const;
  Explanation explain(const LoaderOptions& options = {}) const;
  Loader to_tensor(const LoaderOptions& options) const;

 private:
  std::shared_ptr<const Items> items_;
  Sampling sampling_;
  Transform transform_;
};

/// Each entry is a file, a folder (searched at any depth for video extensions) or a glob, in which
/// `**` spans folders. Matches are sorted; entries keep their order and may repeat.
Query scan(const std::vector<std::string>& entries);
Query scan(const std::string& entry);

}  // namespace frameloom
