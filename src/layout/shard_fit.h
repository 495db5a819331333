#pragma once

#include "frameloom/layout.h"
#include "plan/plan.h"
#include "plan/stand_in.h"

namespace frameloom::layout {

/// Finds how shards of one recipe give the samples of one query.
class ShardFit {
 public:
  /// `to_layer` says that the pixels go on to a first layer, which only the sampling pass can feed.
  ShardFit(const Layout& recipe, const Transform& query, const Output& output,
           bool to_layer = false);

  /// Whether the query begins with the shards' steps.
  bool matches() const { return matches_; }

  struct Result {
    ShardUse use;
    /// Infinite for the values that the source would give, and 0 if they are filtered twice.
    double psnr = 0;
    bool resolves = true;
  };
  /// Nothing if this sample's steps cannot follow the stored values.
  std::optional<Result> fit(const Request& request) const;

 private:
  Transform stored_;
  Transform rest_;
  ChannelOrder order_;
  bool matches_ = false;
  /// The stored values are of the type, range and order wanted.
  bool same_values_ = false;
  /// They are plain 8-bit RGB, which the sampling pass can take.
  bool samplable_ = false;
};

}  // namespace frameloom::layout
