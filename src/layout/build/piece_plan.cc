#include "layout/build/piece_plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "exec/destination.h"
#include "layout/recipe.h"

namespace frameloom::layout {
namespace {

/// A piece ends where the source has a keyframe, once it has this many frames of its own and of
/// the source; and anywhere before its pictures would outgrow memory.
constexpr std::size_t kLeastFrames = 64;
constexpr int kLeastSourceFrames = 240;
constexpr double kMostCodedPictureBytes = 1 << 30;
constexpr double kMostShardBytes = 96 << 20;
/// Crops start at multiples of this, where every kind of chroma has a sample.
constexpr int kAlignment = 4;

struct Span {
  int length = 0;
  /// The last place where it can start.
  int last = 0;

  /// Covers `wanted` pixels wherever they lie in `whole`.
  Span(double wanted, int whole)
      : last(static_cast<int>(std::max(0.0, whole - wanted - 2 * kAlignment)) / kAlignment *
             kAlignment) {
    length = whole - last;
  }
  int start_around(double middle) const {
    return static_cast<int>(
               std::round(std::clamp<double>(middle - length / 2.0, 0, last) / kAlignment)) *
           kAlignment;
  }
};

Size shrunk(Size size, double scale) {
  const auto even = [&](int length) {
    return std::min(length, 2 * static_cast<int>(std::ceil(length * scale / 2 - 1e-9)));
  };
  return scale >= 1 ? size : Size{even(size.height), even(size.width)};
}

/// The same box at each of some frames, or a track's boxes; as stored.
using Path = std::vector<std::pair<FrameNumber, Box>>;

Strip strip_along(const Path& path, const Layout& recipe, Size whole) {
  double width = 0, height = 0, shortest = INFINITY;
  for (const auto& [frame, box] : path) {
    width = std::max(width, box.x2 - box.x1);
    height = std::max(height, box.y2 - box.y1);
    shortest = std::min({shortest, box.x2 - box.x1, box.y2 - box.y1});
  }
  const double growth = 1 + 2 * *recipe.margin;
  const Span across(width * growth, whole.width), down(height * growth, whole.height);
  Strip strip{.region = {down.length, across.length}, .software_only = true};
  strip.content =
      shrunk(strip.region, recipe.short_side ? *recipe.short_side / std::max(1.0, shortest) : 1);
  for (const auto& [frame, box] : path) {
    strip.frames.push_back(frame);
    strip.corners.push_back(
        {across.start_around((box.x1 + box.x2) / 2), down.start_around((box.y1 + box.y2) / 2)});
  }
  return strip;
}

/// For each frame, its boxes by the path that they are on. Tracks are followed between labels.
std::map<FrameNumber, std::vector<std::pair<int, Box>>> boxes_by_frame(
    const Layout& recipe, const VideoIndex& source, std::span<const LabelledBox> boxes) {
  std::map<FrameNumber, std::vector<std::pair<int, Box>>> by_frame;
  const PlaneMap to_stored = PlaneMap::orient(source.orientation, source.shown_size()).inverse();
  const auto add = [&](FrameNumber frame, int path, const Box& box) {
    if (!recipe.fps || is_on_grid(source, frame, *recipe.fps))
      by_frame[frame].emplace_back(path, to_stored(box));
  };
  std::map<std::int64_t, std::pair<int, const LabelledBox*>> latest;
  for (int paths = 0; const LabelledBox& now : boxes) {
    if (!now.track || recipe.each_box) {
      add(now.frame, paths++, now.box);
      continue;
    }
    auto& [path, before] = latest.try_emplace(*now.track, paths++, &now).first->second;
    if (before != &now && before->frame == now.frame) continue;
    const double start = source.seconds(before->frame);
    for (FrameNumber frame = before->frame + 1; frame < now.frame; ++frame) {
      const double share = (source.seconds(frame) - start) / (source.seconds(now.frame) - start);
      const Box &a = before->box, &b = now.box;
      add(frame, path,
          {std::lerp(a.x1, b.x1, share), std::lerp(a.y1, b.y1, share), std::lerp(a.x2, b.x2, share),
           std::lerp(a.y2, b.y2, share)});
    }
    add(now.frame, path, now.box);
    before = &now;
  }
  return by_frame;
}

std::size_t most_frames(const Layout& recipe, const VideoIndex& source) {
  if (is_coded(recipe)) {
    PictureFormat stored = source.format;
    if (recipe.kind != LayoutKind::kCrops) stored.size = stored_size(recipe, stored.size);
    const double count = kMostCodedPictureBytes / static_cast<double>(stored.bytes());
    return static_cast<std::size_t>(std::clamp(count, 1.0, 4096.0));
  }
  const Size size =
      fold(recipe.transform, source.format.size, source.orientation, {}, source.name()).canvas;
  const double bytes = 3.0 * size.height * size.width * static_cast<double>(size_of(*recipe.dtype));
  return static_cast<std::size_t>(std::max(1.0, kMostShardBytes / bytes));
}

std::vector<PiecePlan> cut(const std::vector<FrameNumber>& frames, const VideoIndex& source,
                           std::size_t most) {
  const auto entry = [&](FrameNumber frame) { return source.entry_for(source.pos(frame)); };
  const auto ends_before = [&](const std::vector<FrameNumber>& own, FrameNumber next) {
    return own.size() >= most ||
           (own.size() >= kLeastFrames && next - own.front() >= kLeastSourceFrames &&
            entry(next) != entry(own.back()));
  };
  std::vector<PiecePlan> pieces;
  for (const FrameNumber frame : frames) {
    if (pieces.empty() || ends_before(pieces.back().frames, frame)) pieces.emplace_back();
    pieces.back().frames.push_back(frame);
  }
  return pieces;
}

std::vector<PiecePlan> plan_crops(const Layout& recipe, const VideoIndex& source,
                                  std::span<const LabelledBox> boxes) {
  const auto by_frame = boxes_by_frame(recipe, source, boxes);
  std::vector<FrameNumber> frames;
  frames.reserve(by_frame.size());
  for (const auto& [frame, own] : by_frame) frames.push_back(frame);
  std::vector<PiecePlan> pieces = cut(frames, source, most_frames(recipe, source));
  for (PiecePlan& piece : pieces) {
    std::map<int, Path> paths;
    for (const FrameNumber frame : piece.frames) {
      for (const auto& [path, box] : by_frame.at(frame)) paths[path].emplace_back(frame, box);
    }
    for (const auto& [number, path] : paths)
      piece.strips.push_back(strip_along(path, recipe, source.format.size));
  }
  return pieces;
}

}  // namespace

Size stored_size(const Layout& recipe, Size size) {
  return shrunk(
      size, recipe.short_side ? 1.0 * *recipe.short_side / std::min(size.height, size.width) : 1);
}

bool is_on_grid(const VideoIndex& source, FrameNumber frame, double fps) {
  const double first = std::floor(source.seconds(frame) * fps);
  return std::ranges::any_of(std::array{first / fps, (first + 1) / fps}, [&](double time) {
    return time < source.duration() && source.frame_at(time) == frame;
  });
}

std::vector<PiecePlan> plan_pieces(const Layout& recipe, const VideoIndex& source,
                                   std::span<const LabelledBox> boxes) {
  if (recipe.kind == LayoutKind::kCrops) return plan_crops(recipe, source, boxes);
  if (recipe.kind == LayoutKind::kIndex) {
    if (source.first_image) return {};
    return {{.frames = {{0}, {source.frame_count() - 1}}}};
  }
  std::vector<FrameNumber> frames;
  for (FrameNumber frame; frame.value < source.frame_count(); ++frame) {
    if (!recipe.fps || is_on_grid(source, frame, *recipe.fps)) frames.push_back(frame);
  }
  std::vector<PiecePlan> pieces = cut(frames, source, most_frames(recipe, source));
  for (PiecePlan& piece : is_coded(recipe) ? pieces : std::span<PiecePlan>()) {
    piece.strips.push_back({.frames = piece.frames,
                            .region = source.format.size,
                            .content = stored_size(recipe, source.format.size)});
  }
  return pieces;
}

}  // namespace frameloom::layout
