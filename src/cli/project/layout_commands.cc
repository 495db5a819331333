#include <fmt/format.h>

#include "base/require.h"
#include "cli/batch_commands.h"
#include "cli/print.h"
#include "cli/project/commands.h"
#include "query/counted.h"

namespace frameloom::cli {
namespace {

struct LayoutArguments : ProjectArguments {
  std::string dataset, kind = "video", of, normalize, dtype, order = "channels_first";
  std::string where, on_error = "raise", budget, drop, rebuild;
  std::vector<int> resize;
  std::vector<std::string> steps;
  Layout recipe;
  MaterializeOptions options;
  bool lossless = false, advise = false, apply = false, list = false, pieces = false;
};

std::string size_text(std::int64_t bytes) {
  const auto count = static_cast<double>(bytes);
  return bytes >= 1'000'000'000 ? fmt::format("{:.1f} GB", count / 1e9)
                                : fmt::format("{:.2f} MB", count / 1e6);
}

template <class Entry, class Line>
void print_all(const std::vector<Entry>& entries, bool as_json, const Line& line) {
  std::vector<std::string> lines;
  lines.reserve(entries.size());
  for (const Entry& entry : entries)
    lines.push_back(as_json ? to_json(entry) : printable(line(entry)) + "\n");
  as_json ? fmt::print("[{}]\n", fmt::join(lines, ",\n")) : fmt::print("{}", fmt::join(lines, ""));
}

std::string layout_line(const LayoutInfo& info) {
  return fmt::format(
      "{}  {}: {}; {} of {}, {}{}", info.id, info.dataset, info.summary,
      counted(info.frames, "frame"), counted(info.sources, "source"), size_text(info.bytes),
      info.psnr ? fmt::format(", {:.1f} dB and at least {:.1f}", *info.psnr, *info.least_psnr)
                : "");
}

void advise(Project& project, const LayoutArguments& given) {
  const auto budget =
      given.budget.empty() ? std::nullopt : std::optional(parse_bytes(given.budget));
  const std::vector<Advice> advice = project.advise(budget, given.dataset);
  print_all(advice, given.json, [](const Advice& one) {
    return fmt::format("{}  {}: {}; saves {:.3g} of {:.3g} s, for {} and {:.2g} s to build{}{}",
                       layout_id(one.layout), one.dataset, describe(one.layout), one.seconds_saved,
                       one.seconds, size_text(one.bytes), one.build_seconds,
                       one.least_psnr ? fmt::format(", {:.1f} dB", *one.least_psnr) : "",
                       one.lossy ? "; needs lossy=" : "");
  });
  if (advice.empty() && !given.json)
    fmt::print("no layout within the budget would speed up the requests recorded here\n");
  for (const Advice& one : given.apply ? advice : std::vector<Advice>()) {
    const Commit done = project.materialize(one.dataset, one.layout, given.options);
    if (!given.json) print_commit(done, false);
  }
}

Layout recipe_from(const LayoutArguments& given) {
  Layout recipe = given.recipe;
  recipe.kind = parse_layout_kind(given.kind);
  recipe.each_box = given.of == "boxes";
  if (given.lossless) recipe.psnr = INFINITY;
  recipe.transform = transform_from(given.resize, given.steps, given.normalize);
  if (!given.dtype.empty()) recipe.dtype = parse_dtype(given.dtype);
  recipe.order = parse_channel_order(given.order);
  return recipe;
}

void materialize(LayoutArguments& given) {
  Project project = Project::open(given.project);
  given.options.on_error = parse_on_error(given.on_error);
  if (given.advise) return advise(project, given);
  if (given.list)
    return print_all(project.latest().layouts(given.dataset, given.pieces), given.json,
                     layout_line);
  require(!given.dataset.empty(), "materialize needs a dataset, or --list or --advise");
  if (!given.drop.empty())
    return print_commit(project.drop_layout(given.dataset, given.drop), given.json);
  if (!given.rebuild.empty())
    return print_commit(project.rebuild_layout(given.dataset, given.rebuild), given.json);
  if (!given.where.empty()) given.options.where = Expression::parse(given.where);
  const Layout recipe = recipe_from(given);
  const Commit done = project.materialize(given.dataset, recipe, given.options);
  if (given.json) {
    Json json = Json::parse(to_json(done));
    json["layout"] = layout_id(recipe);
    return fmt::print("{}\n", dump(json));
  }
  for (const LayoutInfo& info : project.asof(done.revision).layouts(given.dataset)) {
    if (info.id == layout_id(recipe)) fmt::print("{}\n", printable(layout_line(info)));
  }
  print_commit(done, false);
}

}  // namespace

void add_materialize_command(CLI::App& app) {
  auto [command, to] = add_command<LayoutArguments>(
      app, "materialize", "Store a dataset in a layout that is cheaper to query", materialize);
  command.add_option("dataset", to.dataset, "The dataset");
  CLI::App& recipe = *command.add_option_group("Recipe");
  recipe.add_option("--kind", to.kind, "video, thumbnails, crops, shards or index")
      ->capture_default_str();
  recipe.add_option("--fps", to.recipe.fps, "Keep only so many frames a second");
  recipe.add_option("--short-side", to.recipe.short_side, "Shrink pictures, or boxes, to this");
  recipe.add_option("--gop", to.recipe.gop, "Frames from one keyframe to the next");
  auto* psnr = recipe.add_option("--psnr", to.recipe.psnr, "The least luma PSNR of coding; 40 dB");
  recipe.add_flag("--lossless", to.lossless, "Code without loss")->excludes(psnr);
  recipe.add_option("--of", to.of, "Crops: tracks or boxes")
      ->check(CLI::IsMember({"tracks", "boxes"}));
  recipe.add_option("--margin", to.recipe.margin, "Crops: context on each side; 0.25");
  add_step_options(recipe, to.resize, to.steps);
  recipe.add_option("--normalize", to.normalize, "Shards: imagenet or clip");
  recipe.add_option("--dtype", to.dtype, "Shards: uint8, float16, bfloat16 or float32");
  recipe.add_option("--layout", to.order, "Shards: channels_first or channels_last");
  recipe.add_option("--where", to.where, "Only the sources that meet this condition");
  command.add_option("--on-error", to.on_error, "For sources that cannot be stored: raise or skip");
  command.add_option("--threads", to.options.threads, "By default one for each core");
  const std::array others{
      command.add_flag("--list", to.list, "List the layouts instead"),
      command.add_flag("--advise", to.advise, "Rank layouts for the requests recorded here"),
      command.add_option("--rebuild", to.rebuild, "Make the damaged files of this layout again"),
      command.add_option("--drop", to.drop, "Remove this layout")};
  for (CLI::Option* one : others) {
    for (CLI::Option* other : others) one == other ? one : one->excludes(other);
    for (CLI::Option* part : recipe.get_options()) {
      if (part != recipe.get_help_ptr()) one->excludes(part);
    }
  }
  command.add_flag("--pieces", to.pieces, "With --json, each file's lineage")->needs(others[0]);
  command.add_option("--budget", to.budget, "The most to store, such as 50GB")->needs(others[1]);
  command.add_flag("--apply", to.apply, "Build what is advised")->needs(others[1]);
}

}  // namespace frameloom::cli
