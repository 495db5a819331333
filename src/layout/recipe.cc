#include "layout/recipe.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/hash.h"
#include "base/input_limits.h"
#include "base/names.h"
#include "base/require.h"
#include "exec/destination.h"
#include "transform/step_kinds.h"
#include "transform/transform_text.h"

namespace frameloom {
namespace {

constexpr int kRecipeVersion = 1;
constexpr int kLongestGop = 256;

const Names<LayoutKind> kKinds{
    {"video", LayoutKind::kVideo}, {"thumbnails", LayoutKind::kThumbnails},
    {"crops", LayoutKind::kCrops}, {"shards", LayoutKind::kShards},
    {"index", LayoutKind::kIndex}, {"embeddings", LayoutKind::kEmbeddings}};

void settle_coding(Layout& recipe) {
  if (recipe.kind == LayoutKind::kThumbnails) {
    require(recipe.gop.value_or(1) == 1, "thumbnails are all keyframes, and take no gop");
    recipe.fps = recipe.fps.value_or(1);
    recipe.short_side = recipe.short_side.value_or(128);
  }
  if (recipe.kind == LayoutKind::kCrops) recipe.margin = recipe.margin.value_or(0.25);
  const bool alone = recipe.kind == LayoutKind::kThumbnails || recipe.each_box;
  recipe.gop = alone ? 1 : recipe.gop.value_or(recipe.fps ? 8 : 16);
  recipe.psnr = recipe.psnr.value_or(40);
  require(*recipe.gop >= 1 && *recipe.gop <= kLongestGop, "gop must be from 1 to 256");
  require(recipe.short_side.value_or(2) >= 2 && recipe.short_side.value_or(2) <= kMaxSide,
          "short_side must be from 2 to 16384");
  require(*recipe.psnr >= 20 && (*recipe.psnr <= 70 || std::isinf(*recipe.psnr)),
          "psnr must be from 20 to 70 dB, unless the layout is lossless");
  require(recipe.margin.value_or(0) >= 0 && recipe.margin.value_or(0) <= 100,
          "margin must be from 0 to 100");
}

}  // namespace

namespace layout {

std::vector<Step> steps_in_space(const Transform& transform) {
  std::vector<Step> steps = transform.steps;
  std::erase_if(steps, is_one_of<Resample, Speed, Reverse>);
  return steps;
}

Layout settled(Layout recipe) {
  const LayoutKind kind = recipe.kind;
  require(kind != LayoutKind::kEmbeddings, "embeddings need a model, which embed() takes");
  require(!recipe.fps || (*recipe.fps >= 1e-6 && *recipe.fps <= 1e6),
          "fps must be positive, from 0.000001 to 1000000");
  require(kind != LayoutKind::kIndex || !recipe.fps, "an index takes no fps");
  require(kind == LayoutKind::kCrops || (!recipe.each_box && !recipe.margin),
          "a margin, and the choice of boxes or tracks, are for crops");
  require(is_coded(recipe) || (!recipe.short_side && !recipe.gop && !recipe.psnr),
          "short_side, gop and psnr are for video, thumbnails and crops");
  if (is_coded(recipe)) settle_coding(recipe);
  if (kind != LayoutKind::kShards) {
    require(to_json_value(recipe.transform) == to_json_value({}) && !recipe.dtype &&
                recipe.order == ChannelOrder::kFirst,
            "a transform, dtype and channel order are for shards");
    return recipe;
  }
  require(std::ranges::all_of(recipe.transform.steps, is_fixed),
          "shards hold only crops, resizes and padding that are the same for every sample; a query "
          "adds its turns, colours and random steps after those");
  recipe.dtype = pixel_type(recipe.transform, {.dtype = recipe.dtype});
  recipe.transform.seed.reset();
  recipe.transform.min_visibility = 0;
  return recipe;
}

}  // namespace layout

LayoutKind parse_layout_kind(std::string_view name) { return value_named(kKinds, "kind", name); }
std::string_view to_string(LayoutKind kind) { return name_of(kKinds, kind); }

std::int64_t parse_bytes(std::string_view text) {
  const std::string compact = lowercase(trimmed(text));
  double number = 0;
  const auto [rest, error] =
      std::from_chars(compact.data(), compact.data() + compact.size(), number);
  std::string_view unit = trimmed(std::string_view(compact).substr(rest - compact.data()));
  if (unit.ends_with('b')) unit.remove_suffix(1);
  const bool binary = unit.size() == 2 && unit.back() == 'i';
  const std::size_t prefix = std::string_view("kmgtp").find(unit.substr(0, 1));
  if (error == std::errc() && number >= 0 && (unit.size() < 2 || binary) && prefix != unit.npos) {
    if (!unit.empty()) number *= std::pow(binary ? 1024 : 1000, prefix + 1);
    return static_cast<std::int64_t>(std::min(number, 9e18));
  }
  throw std::invalid_argument(fmt::format("'{}' is not a size such as '500MB' or '50GB'", text));
}

std::string to_json(const Layout& layout) {
  const Layout recipe = layout::settled(layout);
  Json json{
      {"version", kRecipeVersion}, {"kind", to_string(recipe.kind)}, {"fps", or_null(recipe.fps)}};
  if (layout::is_coded(recipe)) {
    json["short_side"] = or_null(recipe.short_side);
    json["gop"] = *recipe.gop;
    json["psnr"] = std::isinf(*recipe.psnr) ? Json("lossless") : Json(*recipe.psnr);
  }
  if (recipe.kind == LayoutKind::kCrops) {
    json["of"] = recipe.each_box ? "boxes" : "tracks";
    json["margin"] = *recipe.margin;
  }
  if (recipe.kind == LayoutKind::kShards) {
    json["transform"] = to_json_value(recipe.transform);
    json["dtype"] = to_string(*recipe.dtype);
    json["layout"] = recipe.order == ChannelOrder::kFirst ? "channels_first" : "channels_last";
  }
  return dump(json);
}

Layout parse_layout(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    const auto given = [&](const char* key) { return json.contains(key) && !json[key].is_null(); };
    require(json.value("version", kRecipeVersion) == kRecipeVersion,
            "the recipe is of a later Frameloom");
    Layout recipe{.kind = parse_layout_kind(json.value("kind", "video"))};
    if (given("fps")) recipe.fps = json["fps"].get<double>();
    if (given("short_side")) recipe.short_side = json["short_side"].get<int>();
    if (given("gop")) recipe.gop = json["gop"].get<int>();
    if (given("psnr"))
      recipe.psnr = json["psnr"] == "lossless" ? INFINITY : json["psnr"].get<double>();
    if (given("of"))
      recipe.each_box = value_named<bool>({{"tracks", false}, {"boxes", true}}, "of",
                                          json["of"].get<std::string>());
    if (given("margin")) recipe.margin = json["margin"].get<double>();
    if (given("transform")) recipe.transform = transform_from(json["transform"]);
    if (given("dtype")) recipe.dtype = parse_dtype(json["dtype"].get<std::string>());
    if (given("layout")) recipe.order = parse_channel_order(json["layout"].get<std::string>());
    return recipe;
  } catch (const Json::exception& error) {
    throw std::invalid_argument(fmt::format("{:.200} is not a layout: {}", text, error.what()));
  }
}

std::string layout_id(const Layout& layout) { return hash_text(to_json(layout)).substr(0, 12); }

std::string describe(const Layout& layout) {
  const Layout recipe = layout::settled(layout);
  std::string text(to_string(recipe.kind));
  if (recipe.kind == LayoutKind::kCrops)
    text +=
        fmt::format(" of {}, margin {:g}", recipe.each_box ? "boxes" : "tracks", *recipe.margin);
  if (recipe.kind == LayoutKind::kShards) {
    text += fmt::format(" of {}, {}{}", describe(recipe.transform), to_string(*recipe.dtype),
                        recipe.order == ChannelOrder::kLast ? ", channels last" : "");
  }
  if (recipe.fps) text += fmt::format(", {:g} fps", *recipe.fps);
  if (!layout::is_coded(recipe)) return text;
  text += recipe.short_side ? fmt::format(", short side {}", *recipe.short_side) : ", full size";
  if (*recipe.gop > 1) text += fmt::format(", GOP {}", *recipe.gop);
  return text + (std::isinf(*recipe.psnr) ? ", lossless" : fmt::format(", {:g} dB", *recipe.psnr));
}

std::string to_json(const LayoutInfo& info) {
  Json json{{"id", info.id},
            {"dataset", info.dataset},
            {"kind", to_string(info.kind)},
            {"summary", info.summary},
            {"recipe", Json::parse(info.recipe)},
            {"encoders", info.encoders},
            {"revision", info.revision},
            {"sources", info.sources},
            {"frames", info.frames},
            {"bytes", info.bytes},
            {"psnr", or_null(info.psnr)},
            {"least_psnr", or_null(info.least_psnr)}};
  for (const std::string& piece : info.pieces) json["pieces"].push_back(Json::parse(piece));
  return dump(json);
}

std::string to_json(const Advice& advice) {
  return dump({{"dataset", advice.dataset},
               {"id", layout_id(advice.layout)},
               {"summary", describe(advice.layout)},
               {"recipe", Json::parse(to_json(advice.layout))},
               {"seconds", advice.seconds},
               {"seconds_saved", advice.seconds_saved},
               {"bytes", advice.bytes},
               {"build_seconds", advice.build_seconds},
               {"least_psnr", or_null(advice.least_psnr)},
               {"lossy", advice.lossy}});
}

}  // namespace frameloom
