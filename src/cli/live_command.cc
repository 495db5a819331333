#include "cli/live_command.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <map>

#include "base/cancel.h"
#include "base/json.h"
#include "base/require.h"
#include "cli/batch_commands.h"
#include "cli/print.h"
#include "frameloom/live.h"
#include "frameloom/trace.h"
#include "io/write.h"

namespace frameloom::cli {
namespace {

struct LiveArguments {
  std::vector<std::string> sources, steps, effects;
  std::vector<int> resize, mosaic;
  std::string device = "cpu", decoder = "auto", dtype, normalize, trace;
  LiveOptions options;
  bool json = false;
};

/// Turns the first Ctrl-C or SIGTERM into a request to stop. A second one kills.
class StopSignals {
 public:
  StopSignals() {
    received = false;
    struct sigaction action {};
    action.sa_handler = [](int) { received = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (auto& [number, before] : handlers_) sigaction(number, &action, &before);
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    for (const auto& [number, before] : handlers_) sigaction(number, &before, nullptr);
  }

  static inline std::atomic<bool> received = false;

 private:
  std::map<int, struct sigaction> handlers_{{SIGINT, {}}, {SIGTERM, {}}};
};

/// Says each new error of a channel or an output on stderr.
class Complaints {
 public:
  void hear(const Live& live) {
    if (std::chrono::steady_clock::now() < next_) return;
    next_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    const LiveStats stats = live.stats();
    for (const ChannelStats& channel : stats.channels) say({false, channel.channel}, channel.error);
    for (const EncodingStats& output : stats.outputs) say({true, output.channel}, output.error);
  }

 private:
  void say(std::pair<bool, int> whose, const std::string& error) {
    if (std::exchange(said_[whose], error) != error)
      fmt::print(stderr, "frameloom: {}\n", printable(error));
  }

  std::chrono::steady_clock::time_point next_;
  std::map<std::pair<bool, int>, std::string> said_;
};

LiveOptions options_from(const LiveArguments& given) {
  LiveOptions options = given.options;
  options.transform = transform_from(given.resize, given.steps, given.normalize);
  for (const std::string& effect : given.effects) options.effects.push_back(parse_effect(effect));
  if (!given.mosaic.empty()) options.mosaic = {given.mosaic[0], given.mosaic[1]};
  options.output.device = parse_device(given.device);
  options.output.decoder = parse_decoder_choice(given.decoder);
  if (!given.dtype.empty()) options.output.dtype = parse_dtype(given.dtype);
  return options;
}

void print_table(const LiveStats& stats) {
  fmt::print("channel     fps  frames  dropped  p50 ms  p99 ms  max ms  source\n");
  for (const ChannelStats& one : stats.channels) {
    fmt::print("{:7} {:7.2f} {:7} {:8} {:7.1f} {:7.1f} {:7.1f}  {}\n", one.channel, one.fps,
               one.frames, one.dropped, one.latency_ms.p50, one.latency_ms.p99, one.latency_ms.max,
               printable(one.media));
  }
  for (const EncodingStats& one : stats.outputs)
    fmt::print("{}: {} frames written, {} dropped\n", printable(one.to), one.frames, one.dropped);
}

void run_live(const LiveArguments& given) {
  const StopSignals signals;
  LiveOptions options = options_from(given);
  Complaints complaints;
  std::optional<Live> live;
  const auto attend = [&] {
    if (StopSignals::received) throw Cancelled();
    if (live) complaints.hear(*live);
  };
  options.output.interrupt = attend;
  std::optional<Trace> trace;
  if (!given.trace.empty()) {
    for (std::error_code absent; const std::string& source : given.sources)
      require(!std::filesystem::equivalent(source, given.trace, absent), "--trace names a source");
    write_report(given.trace, "");  // Better to fail before the run than after it.
    trace.emplace();
  }
  try {
    live.emplace(given.sources, std::move(options));
    while (live->next()) attend();
  } catch (const Cancelled&) {
    if (!live) return;
  } catch (const std::exception&) {
    if (trace) trace->save(given.trace);
    throw;
  }
  live->close();
  if (trace) trace->save(given.trace);
  const LiveStats stats = live->stats();
  if (!given.json) {
    print_table(stats);
    if (trace) fmt::print("\n{}", trace->summary_text());
    return;
  }
  Json report = Json::parse(to_json(stats));
  if (trace) report["trace"] = Json::parse(trace->summary_json());
  fmt::print("{}\n", dump(report));
}

}  // namespace

void add_live_command(CLI::App& app) {
  const auto given = std::make_shared<LiveArguments>();
  LiveOptions& options = given->options;
  CLI::App& command = *app.add_subcommand("live", "Run streams and files as live channels");
  command.add_option("sources", given->sources, "Stream URLs, or files to play at their own rate")
      ->required();
  command.add_option("--seconds", options.seconds,
                     "Stop after this long; else at the end, or by Ctrl-C");
  command.add_flag("--loop", options.loop, "Play files over and over");
  add_step_options(command, given->resize, given->steps);
  command
      .add_option("--effect", given->effects, R"(An effect, as JSON: '{"op": "blur", "sigma": 2}')")
      ->allow_extra_args(false);
  command.add_option("--mosaic", given->mosaic, "Put the channels in one picture of ROWSxCOLUMNS")
      ->delimiter('x')
      ->expected(2)
      ->allow_extra_args(false);
  command.add_option("--device", given->device, "cpu, cuda or cuda:N");
  command.add_option("--decoder", given->decoder, "auto or software");
  command.add_option("--dtype", given->dtype, "uint8, float16, bfloat16 or float32");
  command.add_option("--normalize", given->normalize, "imagenet or clip");
  command.add_option("-o,--output", options.encoding.to,
                     "Encode into a folder, file or URL; {channel} stands for the channel");
  command.add_option("--bitrate", options.encoding.bitrate,
                     "Bits a second of each output; else constant quality");
  command.add_flag("--overwrite", options.encoding.overwrite, "Replace output files that exist");
  command.add_option("--snapshots", options.snapshots,
                     "Keep a recent PNG of each channel in this folder");
  command
      .add_option("--max-delay", options.max_delay,
                  "Seconds after which a frame gives way to a newer one")
      ->capture_default_str();
  command
      .add_option("--timeout", options.timeout, "Seconds of silence after which a stream is lost")
      ->capture_default_str();
  command.add_flag("!--no-reconnect", options.reconnect, "End a stream's channel when it is lost");
  command.add_option("--memory", options.memory, "The most bytes of waiting frames, such as 2GB")
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--trace", given->trace, "Save a timeline that Perfetto opens");
  command.add_flag("--json", given->json, "Print JSON");
  command.callback([given] { run_live(*given); });
}

}  // namespace frameloom::cli
