#include "layout/chooser.h"

#include <fmt/core.h>

#include <cmath>

#include "frameloom/error.h"
#include "layout/recipe.h"

namespace frameloom::layout {
namespace {

std::string fault_text(const std::string& id, const std::string& cause) {
  return fmt::format("layout {} cannot be read, so the source was: {}", id, cause);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array kTexts{
      "it is the cheapest",
      "it says which of the source's packets can be left unread",
      "another way is cheaper",
      "it changes pixels, which needs lossy=",
      "its PSNR is below what lossy= asks for, or unknown so near its own size",
      "it was not made for the source",
      "it lacks a wanted frame",
      "it lacks a part of the picture",
      "it lacks the resolution",
      "it holds the result of another transform",
      "format='yuv' gives the source's own planes",
      "it cannot be read",
  };
  return kTexts[static_cast<std::size_t>(verdict)];
}

Need::Need(const Request& request, const Transform& transform, Sharing sharing)
    : demand{.frames = request.frames, .sharing = sharing} {
  std::ranges::sort(demand.frames);
  demand.frames.erase(std::unique(demand.frames.begin(), demand.frames.end()), demand.frames.end());
  const VideoIndex& index = *request.index;
  const Size size = index.format.size;
  for (std::size_t frame = 0; frame < std::max<std::size_t>(1, request.subjects.size()); ++frame)
    mappings.push_back(
        fold(transform, size, index.orientation, request.choices(frame), index.name()));
  const Mapping& first = mappings.front();
  demand.read_share = std::abs(first.x.span * first.y.span) / size.height / size.width;
  demand.output_pixels = 1.0 * first.canvas.height * first.canvas.width;
}

Demand Need::of(const Strip& strip) const {
  return strip.corners.empty() ? demand : Demand{demand.frames, 1, demand.output_pixels};
}

double shard_cost(const ShardUse& use, double frame_bytes, bool remote, const Demand& demand,
                  const Output& output) {
  const Engine engine = output.device.kind == Device::kCuda ? Engine::kUpload : Engine::kCpu;
  return expected_cost({.key_bytes = frame_bytes, .remote = remote}, demand, engine) +
         (use.moves ? 0 : sampling_cost(frame_bytes, demand, engine));
}

Chooser::Chooser(std::shared_ptr<const Shelf> shelf, Transform transform,
                 const LoaderOptions& options)
    : shelf_(std::move(shelf)),
      transform_(std::move(transform)),
      output_(options.output),
      lossy_(options.lossy),
      to_layer_(options.first_layer != nullptr),
      keeps_planes_(options.format == BatchFormat::kYuv) {}

bool Chooser::may_allow(const NamedLayout& layout) const {
  const Layout& recipe = layout.recipe;
  return lossy_ || !layout.fault.empty() || !is_coded(recipe) ||
         (std::isinf(*recipe.psnr) && recipe.kind != LayoutKind::kCrops);
}

bool Chooser::may_serve(std::size_t source) const {
  return std::ranges::any_of(shelf_->layouts(source), [&](const NamedLayout& layout) {
    return may_allow(layout) && layout.recipe.kind != LayoutKind::kIndex;
  });
}

const ShardFit& Chooser::fit_of(const NamedLayout& layout) {
  const std::lock_guard lock(mutex_);
  return fits_.try_emplace(&layout, layout.recipe, transform_, output_, to_layer_).first->second;
}

StreamTraits Chooser::source_traits(std::size_t source, const VideoIndex& index) {
  const std::lock_guard lock(mutex_);
  const auto [known, fresh] = traits_.try_emplace(source);
  if (fresh) known->second = traits_of(index);
  return known->second;
}

Verdict Chooser::inform(const NamedLayout& layout, std::size_t source, const Request& request) {
  if (const std::lock_guard lock(mutex_); informed_[source].lock() == request.index)
    return Verdict::kInforms;
  const auto piece = shelf_->piece(layout, source, {0});
  if (!piece || !piece->inform(*request.index)) return Verdict::kLacksSource;
  const std::lock_guard lock(mutex_);
  informed_[source] = request.index;
  return Verdict::kInforms;
}

const Piece::Stream* Chooser::gather(Offer& offer, std::size_t source, const Request& request,
                                     const Need* need) {
  StandIn& stand_in = *offer.stand_in;
  std::shared_ptr<const Piece> piece;
  const Piece::Stream *first = nullptr, *latest = nullptr;
  for (std::size_t i = 0; i < request.frames.size(); ++i) {
    const FrameNumber frame = request.frames[i];
    Verdict lack = Verdict::kLacksFrame;
    const auto take = [&](const Piece::Stream& stream, FrameNumber picture) {
      const Strip& strip = stream.strip;
      if (need != nullptr) {
        const bool covers = strip.covers(need->mapping(i), picture);
        lack = std::max(lack, covers ? Verdict::kLacksResolution : Verdict::kLacksRegion);
        if (!covers || !strip.resolves(need->mapping(i))) return false;
        stand_in.psnr = std::min(stand_in.psnr, strip.psnr_under(need->mapping(i), picture));
      }
      stand_in.pictures.push_back({{piece, &strip}, picture});
      latest = &stream;
      return true;
    };
    // Staying on one strip lets its frames share their decoding.
    const auto picture = latest != nullptr ? latest->strip.picture_of(frame) : std::nullopt;
    if (picture && take(*latest, *picture)) continue;
    piece = shelf_->piece(*offer.layout, source, frame);
    if (!piece || !piece->find(frame, take)) {
      offer.verdict = lack;
      return nullptr;
    }
    if (first == nullptr) first = latest;
    if (const std::lock_guard lock(mutex_); faults_.contains(piece->file()))
      offer.fault = faults_[piece->file()];
  }
  return first;
}

Offer Chooser::offer(const NamedLayout& layout, std::size_t source, const Request& request,
                     const Need& need) {
  const auto refusal = [&](Verdict verdict) { return Offer{&layout, verdict}; };
  if (!layout.fault.empty()) throw Error(layout.fault);
  if (keeps_planes_ && layout.recipe.kind != LayoutKind::kIndex)
    return refusal(Verdict::kKeepsPlanes);
  const bool shards = layout.recipe.kind == LayoutKind::kShards;
  if (shards && !fit_of(layout).matches()) return refusal(Verdict::kOtherTransform);
  // Images are stored in other colours than those that these would be applied to.
  const bool retags =
      transform_.matrix != Matrix::kUnspecified || transform_.range != Range::kUnspecified;
  if (retags && request.index->first_image && is_coded(layout.recipe))
    return refusal(Verdict::kOtherTransform);
  if (!shelf_->has(layout, source)) return refusal(Verdict::kLacksSource);
  if (layout.recipe.kind == LayoutKind::kIndex) return refusal(inform(layout, source, request));

  Offer made{.layout = &layout,
             .stand_in = std::make_shared<StandIn>(StandIn{.layout = layout.id, .psnr = INFINITY})};
  if (shards) {
    const auto fit = fit_of(layout).fit(request);
    if (!fit) return refusal(Verdict::kOtherTransform);
    if (!fit->resolves) return refusal(Verdict::kLacksResolution);
    made.stand_in->shards = fit->use;
    made.stand_in->psnr = fit->psnr;
  }
  const Piece::Stream* stream = gather(made, source, request, shards ? nullptr : &need);
  if (stream == nullptr) return refusal(made.verdict);
  const Strip& strip = stream->strip;
  const StreamTraits& traits = stream->traits;
  const Demand demand = need.of(strip);
  made.cost =
      shards ? shard_cost(*made.stand_in->shards, traits.key_bytes, traits.remote, demand, output_)
             : expected_cost(traits, demand, engine_for(*strip.index, output_));
  if (made.stand_in->psnr < lossy_.value_or(INFINITY)) {
    made.verdict = lossy_ ? Verdict::kTooLossy : Verdict::kNeedsLossy;
  } else if (!made.fault.empty()) {
    return {.layout = &layout, .verdict = Verdict::kDamaged, .fault = made.fault};
  }
  return made;
}

Choice Chooser::choose(std::size_t source, const Request& request, Sharing sharing, bool thorough) {
  Choice choice;
  std::optional<Need> need;
  for (const NamedLayout& layout : shelf_->layouts(source)) {
    if (!thorough && !may_allow(layout)) continue;
    if (!need) need.emplace(request, transform_, sharing);
    try {
      choice.offers.push_back(offer(layout, source, request, *need));
    } catch (const Error& error) {
      choice.offers.push_back({.layout = &layout,
                               .verdict = Verdict::kDamaged,
                               .fault = fault_text(layout.id, error.what())});
    }
  }
  if (!need && !thorough) return choice;
  if (!need) need.emplace(request, transform_, sharing);
  choice.source_cost = expected_cost(source_traits(source, *request.index), need->demand,
                                     engine_for(*request.index, output_));
  Offer* best = nullptr;
  for (Offer& one : choice.offers) {
    if (one.verdict != Verdict::kChosen) continue;
    one.verdict = Verdict::kCostlier;
    if (one.cost < (best != nullptr ? best->cost : choice.source_cost)) best = &one;
  }
  if (best == nullptr) return choice;
  best->verdict = Verdict::kChosen;
  choice.stand_in = best->stand_in;
  return choice;
}

std::shared_ptr<const StandIn> Chooser::insist(std::size_t source, const Request& request,
                                               const std::string& id) {
  const auto all = shelf_->layouts(source);
  const auto layout = std::ranges::find(all, id, &NamedLayout::id);
  const Offer made = layout == all.end()
                         ? Offer{.verdict = Verdict::kLacksSource}
                         : offer(*layout, source, request, {request, transform_, {}});
  if (made.stand_in) return made.stand_in;
  throw DataError(request.index->name(), fmt::format("its sample came from layout {}, but {}", id,
                                                     to_string(made.verdict)));
}

std::string Chooser::condemn(const StandIn& stand_in, const std::string& cause) {
  std::string text = fault_text(stand_in.layout, cause);
  const std::lock_guard lock(mutex_);
  for (const StandIn::Picture& picture : stand_in.pictures) {
    const std::string& file = picture.strip->index->name();
    if (cause.starts_with(file)) faults_.try_emplace(file, text);
  }
  return text;
}

}  // namespace frameloom::layout
