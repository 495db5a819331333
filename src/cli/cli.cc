#include "cli/cli.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/demo.h"
#include "cli/print.h"
#include "cli/project/commands.h"
#include "frameloom/frameloom.h"

namespace frameloom::cli {
namespace {

struct ProbeArguments {
  std::vector<std::string> files;
  OpenOptions open;
  bool json = false;
};

int probe(const ProbeArguments& arguments) {
  int status = 0;
  for (bool first = true; const std::string& file : arguments.files) {
    try {
      const std::string info = to_json(Video(file, arguments.open).info());
      if (!std::exchange(first, false) && !arguments.json) fmt::print("\n");
      print_report(info, arguments.json);
    } catch (const Error& error) {
      fmt::print(stderr, "frameloom: {}\n", error.what());
      status = 1;
    }
  }
  return status;
}

struct ExplainArguments {
  std::vector<std::string> sources;
  ScanOptions scan;
  Sampling sampling;
  std::string clip, every, start, on_short = "error";
  std::vector<double> times;
  std::vector<std::int64_t> indices;
  std::vector<int> resize;
  std::string normalize, dtype, device = "cpu", on_error = "raise";
  LoaderOptions loader;
  bool json = false;
};

void add_options(CLI::App& command, ExplainArguments& to) {
  command.add_option("sources", to.sources, "Files, folders or globs")->required();
  command.add_flag("--sequence", to.scan.sequence,
                   "Take each folder of numbered images as one video");
  command.add_option("--image-fps", to.scan.fps, "The rate of such videos");
  command.add_option("--clip", to.clip, "Length of a clip, such as 4s");
  command.add_option("--fps", to.sampling.fps, "Frames a second in a clip");
  command.add_option("--start", to.start, "random, center or a time");
  command.add_option("--every", to.every, "Tile each item with clips this far apart");
  command.add_option("--short", to.on_short,
                     "For items shorter than the clip: error, skip, pad or loop");
  command.add_option("--frames", to.sampling.frames, "This many evenly spaced frames");
  command.add_option("--times", to.times, "The frames at these seconds, with commas between")
      ->delimiter(',');
  command.add_option("--indices", to.indices, "The frames with these numbers")->delimiter(',');
  command.add_option("--resize", to.resize, "HEIGHTxWIDTH, or the length of the short side")
      ->delimiter('x')
      ->expected(1, 2)
      ->allow_extra_args(false);
  command.add_option("--normalize", to.normalize, "imagenet or clip");
  command.add_option("--dtype", to.dtype, "uint8, float16, bfloat16 or float32");
  command.add_option("--device", to.device, "cpu, cuda or cuda:N");
  command.add_option("--batch", to.loader.batch, "Samples in a batch");
  command.add_flag("--shuffle", to.loader.shuffle, "Shuffle the samples");
  command.add_option("--seed", to.loader.seed, "Seed of the shuffle and of random starts");
  command.add_option("--on-error", to.on_error, "raise or skip");
  command.add_flag("--json", to.json, "Print JSON");
}

Sampling sampling_from(const ExplainArguments& arguments) {
  Sampling sampling = arguments.sampling;
  if (!arguments.clip.empty()) sampling.clip = parse_duration(arguments.clip);
  if (!arguments.every.empty()) sampling.every = parse_duration(arguments.every);
  if (!arguments.start.empty()) sampling.start = parse_start(arguments.start);
  if (!arguments.times.empty()) sampling.times = {arguments.times};
  if (!arguments.indices.empty()) sampling.indices = {arguments.indices};
  sampling.on_short = parse_short(arguments.on_short);
  return sampling;
}

int explain(const ExplainArguments& arguments) {
  Transform transform;
  const std::vector<int>& size = arguments.resize;
  if (size.size() == 1) transform.steps = {ResizeShortSide{size[0]}};
  if (size.size() == 2) transform.steps = {Resize{{size[0], size[1]}}};
  if (!arguments.normalize.empty()) transform.normalize = Normalize::named(arguments.normalize);
  LoaderOptions loader = arguments.loader;
  loader.on_error = parse_on_error(arguments.on_error);
  loader.output.device = parse_device(arguments.device);
  if (!arguments.dtype.empty()) loader.output.dtype = parse_dtype(arguments.dtype);
  const Explanation plan = scan(arguments.sources, arguments.scan)
                               .sample(sampling_from(arguments))
                               .transform(transform)
                               .explain(loader);
  fmt::print("{}", arguments.json ? plan.json() + "\n" : plan.text());
  return 0;
}

int dispatch(const std::vector<std::string>& arguments, const TextEmbedder& embed_text) {
  CLI::App app("Turns compressed video and images into model-ready tensors.", "frameloom");
  app.set_version_flag("--version", version());
  app.require_subcommand(1);

  DemoArguments demo_arguments;
  CLI::App& demo_command =
      *app.add_subcommand("demo", "Load a batch of clips and save a picture of it");
  demo_command.add_option("sources", demo_arguments.sources,
                          "Your files, folders or globs; else footage is generated");
  demo_command.add_option("--output", demo_arguments.folder, "Folder for the picture")
      ->capture_default_str();
  demo_command.add_option("--device", demo_arguments.device,
                          "cpu, cuda or cuda:N; by default a GPU if there is one");

  ProbeArguments probe_arguments;
  CLI::App& probe_command = *app.add_subcommand("probe", "Describe videos exactly");
  probe_command
      .add_option("files", probe_arguments.files, "Videos, images, or folders of numbered images")
      ->required();
  probe_command.add_option("--image-fps", probe_arguments.open.fps, "The rate of numbered images");
  probe_command.add_option("--stream", probe_arguments.open.stream,
                           "The track's position in the container");
  probe_command.add_flag("--json", probe_arguments.json, "Print one line of JSON for each file");

  ExplainArguments explain_arguments;
  CLI::App& explain_command =
      *app.add_subcommand("explain", "Print what a query would read and decode");
  add_options(explain_command, explain_arguments);

  bool doctor_json = false;
  CLI::App& doctor_command = *app.add_subcommand("doctor", "Say what works on this machine");
  doctor_command.add_flag("--json", doctor_json, "Print JSON");

  int status = 0;
  add_project_commands(app, embed_text, status);

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (demo_command.parsed()) return demo(demo_arguments);
  if (probe_command.parsed()) return probe(probe_arguments);
  if (explain_command.parsed()) return explain(explain_arguments);
  if (doctor_command.parsed()) print_report(machine_report_json(), doctor_json);
  return status;
}

}  // namespace

int run(const std::vector<std::string>& arguments, const TextEmbedder& embed_text) {
  try {
    return dispatch(arguments, embed_text);
  } catch (const std::exception& error) {
    fmt::print(stderr, "frameloom: {}\n", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace frameloom::cli
