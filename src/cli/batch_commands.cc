#include "cli/batch_commands.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/require.h"
#include "base/tensor_bytes.h"
#include "cli/project/commands.h"
#include "io/read.h"
#include "io/write.h"

namespace frameloom::cli {
namespace {

struct QueryArguments {
  std::vector<std::string> sources, steps;
  ScanOptions scan;
  SelectionArguments selection;
  Sampling sampling;
  std::string clip, every, start, on_short = "error", crop, output;
  std::vector<double> times;
  std::vector<std::int64_t> indices;
  std::vector<int> resize;
  std::string normalize, dtype, lossy, device = "cpu", on_error = "raise";
  LoaderOptions loader;
  PreviewOptions preview;
  bool json = false;
};

void add_query_options(CLI::App& command, QueryArguments& to) {
  command.add_option("sources", to.sources, "Files, folders or globs, or one project")->required();
  command.add_flag("--sequence", to.scan.sequence,
                   "Take each folder of numbered images as one video");
  command.add_option("--image-fps", to.scan.fps, "The rate of such videos");
  add_selection_options(command, to.selection);
  command.add_option("--clip", to.clip, "Length of a clip, such as 4s");
  command.add_option("--fps", to.sampling.fps, "Frames a second in a clip");
  command.add_option("--start", to.start, "random, center, grid or a time");
  command.add_option("--every", to.every, "Tile each item with clips this far apart");
  command.add_option("--short", to.on_short,
                     "For items shorter than the clip: error, skip, pad or loop");
  command.add_option("--frames", to.sampling.frames, "This many evenly spaced frames");
  command.add_option("--times", to.times, "The frames at these seconds, with commas between")
      ->delimiter(',');
  command.add_option("--indices", to.indices, "The frames with these numbers")->delimiter(',');
  command.add_option("--crop", to.crop, "track or box")->check(CLI::IsMember({"track", "box"}));
  add_step_options(command, to.resize, to.steps);
  command.add_flag("--shuffle", to.loader.shuffle, "Shuffle the samples");
  command.add_option("--seed", to.loader.seed, "Seed of the shuffle and of random choices");
}

Sampling sampling_from(const QueryArguments& arguments) {
  Sampling sampling = arguments.sampling;
  if (!arguments.clip.empty()) sampling.clip = parse_duration(arguments.clip);
  if (!arguments.every.empty()) sampling.every = parse_duration(arguments.every);
  if (!arguments.start.empty()) sampling.start = parse_start(arguments.start);
  if (!arguments.times.empty()) sampling.times = {arguments.times};
  if (!arguments.indices.empty()) sampling.indices = {arguments.indices};
  sampling.on_short = parse_short(arguments.on_short);
  return sampling;
}

Query query_from(const QueryArguments& given, const ModelLoader& load_model) {
  Transform transform = transform_from(given.resize, given.steps, given.normalize);
  if (!given.crop.empty())
    transform.steps.insert(transform.steps.begin(), TrackCrop{.follow = given.crop == "track"});
  std::error_code unreadable;
  const bool of_a_project =
      given.selection.any() ||
      std::filesystem::exists(given.sources.front() + "/frameloom.json", unreadable);
  require(!of_a_project || given.sources.size() == 1, "give one project");
  return (of_a_project ? selection_of(given.sources.front(), given.selection, load_model)
                       : scan(given.sources, given.scan))
      .sample(sampling_from(given))
      .transform(transform);
}

void add_explain(CLI::App& app, const ModelLoader& load_model) {
  const auto given = std::make_shared<QueryArguments>();
  CLI::App& command = *app.add_subcommand("explain", "Print what a query would read and decode");
  add_query_options(command, *given);
  command.add_option("--normalize", given->normalize, "imagenet or clip");
  command.add_option("--dtype", given->dtype, "uint8, float16, bfloat16 or float32");
  command.add_option("--device", given->device, "cpu, cuda or cuda:N");
  command.add_option("--batch", given->loader.batch, "Samples in a batch");
  command.add_option("--shuffle-window", given->loader.shuffle_window,
                     "Shuffle groups of this many neighbouring samples");
  command.add_flag("--lossy{any}", given->lossy,
                   "Allow layouts that change pixels; --lossy=40 asks for 40 dB");
  command.add_option("--on-error", given->on_error, "raise or skip");
  command.add_option("-o,--output", given->output, "Also save it, as .html, .json or text");
  command.add_flag("--json", given->json, "Print JSON");
  command.callback([given, load_model] {
    LoaderOptions loader = given->loader;
    loader.on_error = parse_on_error(given->on_error);
    if (!given->lossy.empty()) {
      require(given->lossy == "any" || CLI::Number(given->lossy).empty(),
              "--lossy= takes a PSNR in dB");
      loader.lossy = given->lossy == "any" ? 0 : std::stod(given->lossy);
    }
    loader.output.device = parse_device(given->device);
    if (!given->dtype.empty()) loader.output.dtype = parse_dtype(given->dtype);
    const Explanation plan = query_from(*given, load_model).explain(loader);
    if (!given->output.empty()) plan.save(given->output);
    fmt::print("{}", given->json ? plan.json() + "\n" : plan.text());
  });
}

void add_preview(CLI::App& app, const ModelLoader& load_model) {
  const auto given = std::make_shared<QueryArguments>();
  given->output = "preview.png";
  CLI::App& command = *app.add_subcommand("preview", "Draw a query's samples beside their sources");
  add_query_options(command, *given);
  command.add_option("--samples", given->preview.samples, "How many to draw")
      ->capture_default_str();
  command.add_option("--shown", given->preview.frames, "How many frames of each")
      ->capture_default_str();
  command.add_option("-o,--output", given->output, "The PNG file")->capture_default_str();
  command.callback([given, load_model] {
    given->preview.shuffle = given->loader.shuffle;
    given->preview.seed = given->loader.seed;
    query_from(*given, load_model).preview(given->preview).save(given->output);
    fmt::print("{}\n", given->output);
  });
}

std::string npy_header(const Tensor& tensor) {
  require(tensor.dtype != DType::kBfloat16, "NumPy has no bfloat16");
  std::string fields = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   tensor.dtype == DType::kUint8 ? "|u" : "<f",
                                   size_of(tensor.dtype), fmt::join(tensor.shape, ", "));
  fields.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fields + "\n";
}

void add_replay(CLI::App& app) {
  struct Arguments {
    std::string manifest, device, output;
    ReplayOptions options;
    bool json = false;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("replay", "Make a batch again from its manifest");
  command.add_option("manifest", given->manifest, "A JSON file")->required();
  command.add_option("--device", given->device, "Instead of the one that it names");
  command.add_option("--project", given->options.project, "Where its project is now");
  command.add_option("-o,--output", given->output, "Save the tensor as a .npy file");
  command.add_flag("--json", given->json, "Print JSON");
  command.callback([given] {
    given->options.keep_device = !given->device.empty();
    if (given->options.keep_device) given->options.output.device = parse_device(given->device);
    const Batch batch = replay(read_all(*open_source(given->manifest)), given->options);
    const std::string bytes = host_bytes(batch.data);
    if (!given->output.empty()) write_report(given->output, npy_header(batch.data) + bytes);
    if (given->json)
      return fmt::print("{}\n", dump({{"shape", batch.data.shape},
                                      {"dtype", to_string(batch.data.dtype)},
                                      {"xxh3_128", hash_text(bytes)}}));
    fmt::print("{}xxh3-128   {}\n", manifest_text(batch.manifest()), hash_text(bytes));
  });
}

}  // namespace

void add_step_options(CLI::App& command, std::vector<int>& resize,
                      std::vector<std::string>& steps) {
  command.add_option("--resize", resize, "HEIGHTxWIDTH, or the length of the short side")
      ->delimiter('x')
      ->expected(1, 2)
      ->allow_extra_args(false);
  command
      .add_option("--step", steps,
                  R"(A further step, as in a manifest: '{"op": "flip", "x": 0.5}')")
      ->allow_extra_args(false);
}

Transform transform_from(const std::vector<int>& resize, const std::vector<std::string>& steps,
                         const std::string& normalize) {
  Transform transform;
  if (resize.size() == 1) transform.steps.emplace_back(ResizeShortSide{resize[0]});
  if (resize.size() == 2) transform.steps.emplace_back(Resize{{resize[0], resize[1]}});
  for (const std::string& step : steps) transform.steps.push_back(parse_step(step));
  if (!normalize.empty()) transform.normalize = Normalize::named(normalize);
  return transform;
}

void add_batch_commands(CLI::App& app, const ModelLoader& load_model) {
  add_explain(app, load_model);
  add_preview(app, load_model);
  add_replay(app);
}

}  // namespace frameloom::cli
