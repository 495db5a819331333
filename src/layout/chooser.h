#pragma once

#include <map>
#include <mutex>

#include "layout/shard_fit.h"
#include "layout/shelf.h"

namespace frameloom::layout {

/// Why a layout serves a sample, or does not.
enum class Verdict : std::uint8_t {
  kChosen,
  kInforms,
  kCostlier,
  kNeedsLossy,
  kTooLossy,
  kLacksSource,
  kLacksFrame,
  kLacksRegion,
  kLacksResolution,
  kOtherTransform,
  kKeepsPlanes,
  kDamaged,
};
std::string_view to_string(Verdict verdict);

struct Offer {
  const NamedLayout* layout = nullptr;
  Verdict verdict = Verdict::kChosen;
  /// Set if it can serve the sample, whether or not the query allows that.
  std::shared_ptr<StandIn> stand_in;
  double cost = 0;
  /// With kDamaged.
  std::string fault;
};

struct Choice {
  /// Null for the source.
  std::shared_ptr<const StandIn> stand_in;
  double source_cost = 0;
  std::vector<Offer> offers;
};

/// What a sample asks of its source, and the mapping of each of its frames or one for all.
struct Need {
  Need(const Request& request, const Transform& transform, Sharing sharing);

  const Mapping& mapping(std::size_t frame) const { return mappings[frame % mappings.size()]; }
  /// Crops are read whole, and the samples of other objects are in other strips.
  Demand of(const Strip& strip) const;

  Demand demand;
  std::vector<Mapping> mappings;
};

/// The cost of a sample from shards, whose frames are `frame_bytes` large.
double shard_cost(const ShardUse& use, double frame_bytes, bool remote, const Demand& demand,
                  const Output& output);

/// Picks the cheapest way to each sample of one loader. It never changes which frames those are.
/// Thread-safe.
class Chooser {
 public:
  Chooser(std::shared_ptr<const Shelf> shelf, Transform transform, const LoaderOptions& options);

  const Shelf& shelf() const { return *shelf_; }
  /// Whether there is a layout that the query might read instead of this source.
  bool may_serve(std::size_t source) const;
  /// Unless `thorough`, it passes over the layouts that the query cannot allow, and works out
  /// costs only where there is a choice.
  Choice choose(std::size_t source, const Request& request, Sharing sharing, bool thorough);
  /// Throws DataError if that layout cannot serve the sample.
  std::shared_ptr<const StandIn> insist(std::size_t source, const Request& request,
                                        const std::string& id);
  /// Keeps later samples away from the files that failed this one. Returns what to report.
  std::string condemn(const StandIn& stand_in, const std::string& cause);

 private:
  bool may_allow(const NamedLayout& layout) const;
  Offer offer(const NamedLayout& layout, std::size_t source, const Request& request,
              const Need& need);
  Verdict inform(const NamedLayout& layout, std::size_t source, const Request& request);
  /// Fills in the offer's pictures, and returns the stream of the first.
  const Piece::Stream* gather(Offer& offer, std::size_t source, const Request& request,
                              const Need* need);
  const ShardFit& fit_of(const NamedLayout& layout);
  StreamTraits source_traits(std::size_t source, const VideoIndex& index);

  const std::shared_ptr<const Shelf> shelf_;
  const Transform transform_;
  const Output output_;
  const std::optional<double> lossy_;
  const bool to_layer_, keeps_planes_;

  std::mutex mutex_;
  std::map<const NamedLayout*, ShardFit> fits_;
  std::map<std::size_t, StreamTraits> traits_;
  std::map<std::size_t, std::weak_ptr<const VideoIndex>> informed_;
  /// By file.
  std::map<std::string, std::string> faults_;
};

}  // namespace frameloom::layout
