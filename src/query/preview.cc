#include "frameloom/preview.h"

#include <fmt/core.h>

#include <cstring>

#include "base/names.h"
#include "base/require.h"
#include "frameloom/query.h"
#include "io/write.h"
#include "picture/draw.h"
#include "picture/encode.h"
#include "query/batch_details.h"
#include "query/batch_planner.h"
#include "query/with_arrow.h"

namespace frameloom {
namespace {

constexpr int kTileHeight = 224;
constexpr int kWidestTile = 4 * kTileHeight;
constexpr int kGap = 6;
constexpr int kCaptionHeight = 16;
constexpr int kMostTiles = 1024;
constexpr Rgb kWhite{255, 255, 255};
constexpr Rgb kInk{30, 30, 30};

struct Tile {
  Image image;
  std::string caption;
};

/// Draws one frame of a batch of one sample at the height of a tile.
class Painter {
 public:
  explicit Painter(const Batch& batch)
      : batch_(batch), boxes_(batch.boxes()), masks_(batch.masks()), keypoints_(batch.keypoints()) {
    const Size size = batch.details->frame_size;
    zoom_ = std::min(1.0 * kTileHeight / size.height, 1.0 * kWidestTile / size.width);
  }

  double zoom() const { return zoom_; }

  Image paint(std::int64_t frame) const {
    const Size size = batch_.details->frame_size;
    const auto pixels = static_cast<std::size_t>(size.height) * size.width;
    Image own(size);
    std::memcpy(own.pixels.data(), batch_.data.data<Rgb>() + frame * pixels, pixels * sizeof(Rgb));
    for (const std::size_t row : rows_in(masks_, frame)) {
      for (std::size_t at = 0; at < pixels; ++at) {
        if (masks_.data[row * pixels + at] != 0)
          own.pixels[at] = mixed(own.pixels[at], color_of(masks_, row));
      }
    }
    Image image = scaled(own, zoom_);
    const std::vector<std::string> labels =
        boxes_.columns ? texts_of(boxes_.columns({"label"})) : std::vector<std::string>();
    for (const std::size_t row : rows_in(boxes_, frame)) {
      const float* sides = &boxes_.xyxy[4 * row];
      const Box box{sides[0] * zoom_, sides[1] * zoom_, sides[2] * zoom_, sides[3] * zoom_};
      draw_box(image, box, color_of(boxes_, row), boxes_.interpolated[row] != 0);
      const std::string track =
          boxes_.track_id[row] < 0 ? "" : fmt::format(" {}", boxes_.track_id[row]);
      draw_text(image, {box.x1, box.y1}, trimmed(fmt::format("{:.24}{}", labels[row], track)), kInk,
                color_of(boxes_, row));
    }
    for (const std::size_t row : rows_in(keypoints_, frame)) {
      for (std::size_t at = row * keypoints_.points; at < (row + 1) * keypoints_.points; ++at) {
        if (keypoints_.visible[at] != 0)
          draw_dot(image, {keypoints_.xy[2 * at] * zoom_, keypoints_.xy[2 * at + 1] * zoom_},
                   keypoints_.visible[at] == 2 ? kWhite : kInk);
      }
    }
    return image;
  }

 private:
  static std::vector<std::size_t> rows_in(const Annotations& all, std::int64_t frame) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < all.size(); ++row) {
      if (all.frame[row] == frame) rows.push_back(row);
    }
    return rows;
  }
  static Rgb color_of(const Annotations& all, std::size_t row) {
    return distinct_color(all.track_id[row] >= 0 ? all.track_id[row] : all.id[row]);
  }

  const Batch& batch_;
  Boxes boxes_;
  Masks masks_;
  Keypoints keypoints_;
  double zoom_ = 1;
};

std::vector<Tile> tiles_of(const LoaderState& state, FixedSample sample, int most_frames) {
  const std::vector<std::int64_t> all = std::exchange(sample.frames, {});
  const auto count = std::min<std::int64_t>(most_frames, std::ssize(all));
  for (std::int64_t i = 0; i < count; ++i)
    sample.frames.push_back(all[count == 1 ? 0 : i * (std::ssize(all) - 1) / (count - 1)]);
  const auto load = [&](const Transform& transform, const LoaderOptions& options,
                        const FixedSample& own) {
    return Loader(std::make_shared<LoaderState>(state.items, state.recipe->sampling, transform,
                                                options, std::vector{own}))
        .epoch()
        .next()
        .value();
  };
  // A box that stays in one place is that of all of the sample's frames.
  const TrackCrop* crop = state.transform.find<TrackCrop>();
  const bool needs_all = crop != nullptr && !crop->follow;
  const Batch result = load(state.transform, state.options,
                            needs_all ? FixedSample{sample.item, all, sample.draws} : sample);
  LoaderOptions whole = state.recipe->options;
  whole.annotations.interpolate = whole.annotations.interpolate.value_or(crop != nullptr);
  Transform fit = state.transform;
  fit.steps = {ResizeShortSide{kTileHeight}};
  fit.min_visibility = 0;
  const Batch source = load(fit, whole, {sample.item, {sample.frames.front()}});

  const Painter from(source);
  const std::string& name = source.media.front();
  std::vector<Tile> tiles{{from.paint(0), name.substr(name.rfind('/') + 1)}};
  const Placement placed = result.details->placement(0, 0);
  const PlaneMap to_tile = placed.to_output.inverse()
                               .then(source.details->placement(0, 0).to_output)
                               .then(PlaneMap::scale(from.zoom(), from.zoom()));
  const Box kept = box_of(placed.size);
  const std::array corners{Point{kept.x1, kept.y1}, Point{kept.x2, kept.y1},
                           Point{kept.x2, kept.y2}, Point{kept.x1, kept.y2}};
  for (std::size_t i = 0; i < corners.size(); ++i)
    draw_line(tiles.front().image, to_tile(corners[i]), to_tile(corners[(i + 1) % corners.size()]),
              kWhite, true);
  const Painter painter(result);
  for (const std::int64_t frame : sample.frames) {
    const auto at = std::ranges::find(result.indices, frame) - result.indices.begin();
    tiles.push_back(
        {painter.paint(at), fmt::format("frame {} at {:.2f} s", frame, result.times[at])});
  }
  return tiles;
}

Image sheet_of(const std::vector<std::vector<Tile>>& rows) {
  constexpr int kPitch = kTileHeight + kCaptionHeight + kGap;
  int width = 2 * kTileHeight;
  for (const auto& row : rows) {
    int own = kGap;
    for (const Tile& tile : row) own += tile.image.size.width + kGap;
    width = std::max(width, own);
  }
  Image sheet({std::max(kPitch * static_cast<int>(rows.size()), kCaptionHeight) + kGap, width});
  std::ranges::fill(sheet.pixels, kWhite);
  if (rows.empty()) draw_text(sheet, {kGap, kGap}, "nothing is selected", kInk, kWhite);
  for (int top = kGap; const auto& row : rows) {
    for (int left = kGap; const Tile& tile : row) {
      paste(sheet, tile.image, left, top);
      draw_text(sheet, {1.0 * left, top + kTileHeight + 2.0},
                tile.caption.substr(0, tile.image.size.width / kGlyphPitch), kInk, kWhite);
      left += tile.image.size.width + kGap;
    }
    top += kPitch;
  }
  return sheet;
}

}  // namespace

Preview Query::preview(const PreviewOptions& options) const {
  require(
      options.samples >= 1 && options.frames >= 1 && options.samples <= kMostTiles / options.frames,
      "a preview shows from 1 to 1024 frames");
  Transform transform = transform_;
  transform.normalize.reset();
  LoaderState state(items(options.interrupt), sampling_, transform,
                    {.output = {.layout = ChannelOrder::kLast, .interrupt = options.interrupt},
                     .shuffle = options.shuffle,
                     .seed = options.seed,
                     .annotations = options.annotations});
  Cancel cancel(options.interrupt);
  BatchPlanner planner(state, {}, cancel);
  std::vector<std::vector<Tile>> rows;
  while (std::ssize(rows) < options.samples) {
    const std::optional<PlannedBatch> batch = planner.next();
    if (!batch || batch->requests.empty()) break;
    FixedSample sample = batch->fixed(0);
    sample.layout.clear();
    rows.push_back(tiles_of(state, std::move(sample), options.frames));
  }
  return {encode_png(sheet_of(rows)).insert(kPngHeaderBytes, kPreviewMark)};
}

void Preview::save(const std::string& path) const {
  require(lowercase(path).ends_with(".png"), "a preview is saved as a .png file");
  write_report(path, png);
}

}  // namespace frameloom
