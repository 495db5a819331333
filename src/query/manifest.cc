#include "query/manifest.h"

#include <fmt/format.h>

#include <cmath>

#include "base/names.h"
#include "base/require.h"
#include "frameloom/error.h"
#include "frameloom/report.h"
#include "kernels/sampler.h"
#include "query/batch_details.h"
#include "query/epoch.h"
#include "query/with_arrow.h"
#include "transform/transform_text.h"

namespace frameloom {
namespace {

/// From the first byte of each closure to its last.
Json byte_ranges(const std::shared_ptr<const VideoIndex>& stream,
                 std::span<const FrameNumber> frames) {
  const VideoIndex& index = *stream;
  std::vector<Wanted> wanted;
  for (const FrameNumber frame : frames) wanted.push_back({index.pos(frame)});
  std::vector<std::array<std::int64_t, 2>> ranges;
  for (const Run& run : closures(stream, std::move(wanted))) {
    auto& [first, end] = ranges.emplace_back(std::array<std::int64_t, 2>{INT64_MAX, 0});
    for (DecodePos pos = run.first; pos <= run.last; ++pos)
      first = std::min(first, index.packet(pos).offset),
      end = std::max(end, index.packet(pos).bytes().end());
  }
  return ranges;
}

/// The byte ranges in each file, by its name under data/.
Json piece_ranges(const StandIn& stand_in) {
  Json files = Json::object();
  const auto& all = stand_in.pictures;
  for (auto picture = all.begin(); picture != all.end();) {
    const auto& index = picture->strip->index;
    std::vector<FrameNumber> numbers;
    for (; picture != all.end() && picture->strip->index == index; ++picture)
      numbers.push_back(picture->number);
    Json& ranges = files[index->name().substr(index->name().rfind('/') + 1)];
    for (Json& range : byte_ranges(index, numbers)) ranges.push_back(std::move(range));
  }
  return files;
}

Json layouts_json(const BatchDetails& batch) {
  std::vector<const layout::NamedLayout*> used;
  for (std::size_t sample = 0; sample < batch.requests.size(); ++sample) {
    const auto& stand_in = batch.requests[sample].stand_in;
    if (!stand_in) continue;
    const auto all =
        batch.recipe->shelf->layouts(batch.recipe->items->all[batch.items[sample]].source);
    const auto* own = &*std::ranges::find(all, stand_in->layout, &layout::NamedLayout::id);
    if (std::ranges::count(used, own) == 0) used.push_back(own);
  }
  Json json = Json::array();
  for (const layout::NamedLayout* layout : used) {
    json.push_back({{"id", layout->id},
                    {"dataset", layout->dataset},
                    {"summary", describe(layout->recipe)},
                    {"recipe", Json::parse(to_json(layout->recipe))}});
  }
  return json;
}

/// The values of each random step, by its position.
Json drawn_json(const Transform& transform, const Request& request) {
  std::vector<Drawn> drawn;
  place(transform, request.index->shown_size(), request.choices(0), request.index->name(), &drawn);
  playback(transform, request.draws, &drawn);
  Json by_step = Json::object();
  for (const auto& [step, values] : drawn) by_step[std::to_string(step)] = values;
  return by_step;
}

Json sample_json(const BatchDetails& batch, std::size_t sample) {
  const Request& request = batch.requests[sample];
  const Items& items = *batch.recipe->items;
  const auto item = static_cast<std::size_t>(batch.items[sample]);
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(14);
  json["media"] = items.source_of(item).name;
  items.describe(item, *request.index, json);
  json["item"] = item;
  if (!items.track_ids.empty()) json["track_id"] = items.track_ids[item];
  auto& frames = (json["frames"] = Json::array()).get_ref<Json::array_t&>();
  frames.reserve(request.frames.size());
  for (const FrameNumber frame : request.frames) frames.emplace_back(frame.value);
  json["byte_ranges"] =
      request.stand_in ? Json::array() : byte_ranges(request.index, request.frames);
  if (const auto& stand_in = request.stand_in) {
    json["layout"] = stand_in->layout;
    json["pieces"] = piece_ranges(*stand_in);
    if (!std::isinf(stand_in->psnr)) json["psnr"] = std::round(stand_in->psnr * 100) / 100;
  }
  json["draws"] = fmt::format("{:016x}", request.draws);
  json["drawn"] = drawn_json(batch.recipe->transform, request);
  return json;
}

Json annotations_json(const AnnotationOptions& options) {
  return {{"kinds", or_null(options.kinds)},
          {"where", options.where ? Json(text_of_condition(*options.where)) : Json()},
          {"own", options.own},
          {"interpolate", or_null(options.interpolate)}};
}

Sampling sampling_from(const Json& json) {
  Sampling sampling{.clip = unless_null<double>(json.at("clip")),
                    .fps = unless_null<double>(json.at("fps")),
                    .every = unless_null<double>(json.at("every")),
                    .on_short = parse_short(json.at("short").get<std::string>()),
                    .frames = unless_null<int>(json.at("frames"))};
  if (const Json& start = json.at("start"); start.is_number()) {
    sampling.start = start.get<double>();
  } else if (!start.is_null()) {
    sampling.start =
        start == "listed" ? std::vector<double>() : parse_start(start.get<std::string>());
  }
  if (json.at("listed")) sampling.indices = {{0}};
  if (json.contains("budget")) {
    const Json& own = json["budget"];
    sampling.budget = {own.at("fps"),
                       own.at("min_frames"),
                       own.at("max_frames"),
                       unless_null<int>(own.at("frames")),
                       own.at("multiple"),
                       unless_null<double>(own.at("start")),
                       unless_null<double>(own.at("end"))};
  }
  return sampling;
}

LoaderOptions options_from(const Json& manifest, const ReplayOptions& given) {
  const Json& loader = manifest.at("loader");
  const Json& output = manifest.at("output");
  const Json& labels = manifest.at("annotations");
  LoaderOptions options{
      .batch = static_cast<int>(manifest.at("samples").size()),
      .output = given.output,
      .shuffle = loader.at("shuffle"),
      .seed = loader.at("seed"),
      .shuffle_window = loader.at("shuffle_window"),
      .annotations = {unless_null<std::vector<std::string>>(labels.at("kinds")), std::nullopt,
                      labels.at("own"), unless_null<bool>(labels.at("interpolate"))}};
  if (loader.contains("lossy")) options.lossy = loader["lossy"].get<double>();
  if (!labels.at("where").is_null()) options.annotations.where = parse_condition(labels["where"]);
  if (!given.keep_device)
    options.output.device = parse_device(output.at("device").get<std::string>());
  options.format = parse_batch_format(output.value("format", "rgb"));
  options.output.dtype = parse_dtype(output.at("dtype").get<std::string>());
  if (options.format == BatchFormat::kYuv) options.output.dtype.reset();
  options.first_layer = given.first_layer;
  const std::string recorded = output.value("first_layer", "");
  if (recorded != (given.first_layer ? fingerprint(*given.first_layer) : ""))
    throw std::invalid_argument(recorded.empty()
                                    ? "its batch had no first layer"
                                    : "its batch is the activations of a first layer (" + recorded +
                                          "); give that layer, with those weights, as stem=");
  options.output.layout = parse_channel_order(output.at("layout").get<std::string>());
  // A GPU's decoder may have failed then, and a JPEG's pixels depend on the decoder.
  const bool used_engines =
      manifest.at("decoder").get<std::string>().find("nv") != std::string::npos;
  options.output.decoder = used_engines
                               ? parse_decoder_choice(output.at("decoder").get<std::string>())
                               : DecoderChoice::kSoftware;
  return options;
}

std::size_t number_below(const Json& value, std::size_t count, const char* what) {
  if (value.is_number_unsigned() && value.get<std::size_t>() < count) return value;
  throw std::invalid_argument(
      fmt::format("a sample has {} {:.40}, and there are {}", what, dump(value), count));
}

std::shared_ptr<LoaderState> state_for(const Json& manifest, const ReplayOptions& options) {
  const int format =
      manifest.at("format") == kManifestFormatWithLayouts && !manifest.at("layouts").empty()
          ? kManifestFormatWithLayouts
          : kManifestFormat;
  if (manifest["format"] != format)
    throw std::invalid_argument(
        fmt::format("it has format {}, and this Frameloom reads {}, or {} with layouts",
                    dump(manifest["format"]), kManifestFormat, kManifestFormatWithLayouts));
  const bool scanned = manifest.at("project").is_null();
  Sampling sampling = sampling_from(manifest.at("sampling"));
  const auto items =
      scanned ? scanned_items(manifest, options) : project_items(manifest, sampling, options);
  // Listed starts are not recorded, nor used: each sample has its frames.
  if (auto* starts = sampling.start ? std::get_if<std::vector<double>>(&*sampling.start) : nullptr)
    starts->resize(items->size());
  std::vector<FixedSample> samples;
  for (const Json& sample : manifest.at("samples")) {
    const std::size_t item =
        scanned ? samples.size() : number_below(sample.at("item"), items->size(), "item");
    const auto index = items->sources->index(items->all[item].source, Cancel::current());
    Json now;
    items->describe(item, *index, now);
    if (now["fingerprint"] != sample.at("fingerprint"))
      throw IoError(sample.at("media"), "the source changed after the batch was made");
    for (const Json& frame : sample.at("frames"))
      number_below(frame, index->frame_count(), "frame");
    const std::string draws = sample.at("draws");
    require(draws.size() == 16 && draws.find_first_not_of("0123456789abcdef") == draws.npos,
            "a sample's draws are not 16 hexadecimal digits");
    samples.push_back(
        {item, sample.at("frames"), std::stoull(draws, nullptr, 16), sample.value("layout", "")});
    require(!samples.back().frames.empty(), "a sample has no frames");
  }
  if (samples.empty()) throw std::invalid_argument("it has no samples");
  return std::make_shared<LoaderState>(items, sampling, transform_from(manifest.at("transform")),
                                       options_from(manifest, options), std::move(samples));
}

/// A manifest also has what follows from its other values, which shows damage to either.
void check_outcome(const Json& manifest, const BatchDetails& batch) {
  const Json& shape = manifest.at("output").at("shape");
  const auto& own = batch.spec.shape;
  // Samples may have been picked from it, and the bytes of planes depend on the device.
  require(batch.recipe->options.format == BatchFormat::kYuv ||
              (shape.is_array() && shape.size() == own.size() &&
               std::equal(own.begin() + 1, own.end(), shape.begin() + 1)),
          "its shape is not what its samples and transform give");
  // Machines differ in the last digits of exp and log.
  const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-6 * (1 + std::abs(a)); };
  for (std::size_t sample = 0; sample < batch.requests.size(); ++sample) {
    using Steps = std::map<std::string, std::vector<double>>;
    const Steps again = drawn_json(batch.recipe->transform, batch.requests[sample]);
    const Steps recorded = manifest["samples"][sample].at("drawn");
    require(std::ranges::equal(again, recorded,
                               [&](const auto& a, const auto& b) {
                                 return a.first == b.first &&
                                        std::ranges::equal(a.second, b.second, near);
                               }),
            "a sample's drawn values are not what its draws and transform give");
  }
}

/// Runs `work` on the parsed text, and makes one kind of error of all that may be wrong with it.
template <class Work>
auto with_manifest(std::string_view text, const Work& work) {
  // Copying and printing JSON recurse.
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    require(depth < 64, "it is nested too deeply");
    return true;
  };
  const auto refuse = [](const std::exception& error) {
    return std::invalid_argument(
        fmt::format("this is not a manifest that can be used: {}", error.what()));
  };
  try {
    return work(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    throw refuse(error);
  } catch (const std::logic_error& error) {
    throw refuse(error);
  }
}

}  // namespace

Json sampling_json(const Sampling& s) {
  constexpr std::array kStarts{"random", "center", "", "listed", "grid"};
  Json start;
  if (s.start) {
    const double* time = std::get_if<double>(&*s.start);
    start = time != nullptr ? Json(*time) : Json(kStarts[s.start->index()]);
  }
  Json json{{"clip", or_null(s.clip)},
            {"start", start},
            {"short", to_string(s.on_short)},
            {"fps", or_null(s.fps)},
            {"every", or_null(s.every)},
            {"frames", or_null(s.frames)},
            {"listed", s.listed()}};
  if (const auto& own = s.budget) {
    json["budget"] = {{"fps", own->fps},
                      {"min_frames", own->min_frames},
                      {"max_frames", own->max_frames},
                      {"frames", or_null(own->frames)},
                      {"multiple", own->multiple},
                      {"start", or_null(own->start)},
                      {"end", or_null(own->end)}};
  }
  return json;
}

std::string Batch::manifest() const {
  const Recipe& recipe = *details->recipe;
  const LoaderOptions& options = recipe.options;
  const TensorSpec& spec = details->spec;
  const Json layouts = layouts_json(*details);
  Json json{{"format", layouts.empty() ? kManifestFormat : kManifestFormatWithLayouts},
            {"frameloom", version()},
            {"project", recipe.items->project},
            {"query", recipe.items->query},
            {"sampling", sampling_json(recipe.sampling)},
            {"transform", to_json_value(recipe.transform)},
            {"annotations", annotations_json(options.annotations)},
            {"loader",
             {{"epoch", details->epoch},
              {"seed", options.seed},
              {"shuffle", options.shuffle},
              {"shuffle_window", options.shuffle_window}}},
            {"layouts", layouts},
            {"decoder", details->stats.decoder},
            {"fallback", details->stats.fallback.empty() ? Json() : Json(details->stats.fallback)},
            {"kernel", spec.device.kind == Device::kCuda ? "CUDA" : cpu_kernel_name()},
            {"output",
             {{"shape", spec.shape},
              {"dtype", to_string(spec.dtype)},
              {"device", to_string(spec.device)},
              {"layout",
               options.output.layout == ChannelOrder::kFirst ? "channels_first" : "channels_last"},
              {"decoder", to_string(options.output.decoder)}}}};
  if (options.lossy && !std::isinf(*options.lossy)) json["loader"]["lossy"] = *options.lossy;
  if (!details->stats.layout_fault.empty()) json["layout_fault"] = details->stats.layout_fault;
  if (options.format == BatchFormat::kYuv) json["output"]["format"] = "yuv";
  if (!recipe.first_layer.empty()) json["output"]["first_layer"] = recipe.first_layer;
  Json& samples = json["samples"] = Json::array();
  for (std::size_t sample = 0; sample < details->requests.size(); ++sample)
    samples.push_back(sample_json(*details, sample));
  return dump(json);
}

std::string manifest_text(std::string_view manifest) {
  return with_manifest(manifest, [](const Json& json) {
    const auto text = [](const Json& value) {
      return value.is_string() ? value.get<std::string>() : dump(value);
    };
    const Json& output = json.at("output");
    const Json& samples = json.at("samples");
    std::string lines = fmt::format("batch      {} {} on {}, epoch {}\n", text(output.at("shape")),
                                    text(output.at("dtype")), text(output.at("device")),
                                    text(json.at("loader").at("epoch")));
    if (const Json& project = json.at("project"); !project.is_null())
      lines += fmt::format("project    {} at {:.12}\n", text(project.at("location")),
                           text(project.at("revision")));
    const Transform transform = transform_from(json.at("transform"));
    lines += fmt::format("query      {}; {}\ntransform  {}, seed {}\ndecoder    {}{}\n",
                         text(json.at("query").at("summary")),
                         FramePicker(sampling_from(json.at("sampling")), std::nullopt).describe(),
                         describe(transform), transform.seed.value_or(json["loader"].at("seed")),
                         text(json.at("decoder")),
                         json.at("fallback").is_null() ? "" : " (" + text(json["fallback"]) + ")");
    for (const Json& layout : json.at("layouts"))
      lines +=
          fmt::format("layout     {} ({})\n", text(layout.at("id")), text(layout.at("summary")));
    constexpr std::size_t kListed = 3;
    for (std::size_t i = 0; i < std::min(kListed, samples.size()); ++i) {
      const Json& sample = samples[i];
      lines += fmt::format("sample {}   {}{}, frames {} to {}\n", i, text(sample.at("media")),
                           sample.contains("track_id") ? ", track " + text(sample["track_id"]) : "",
                           text(sample.at("frames").at(0)), text(sample["frames"].back()));
    }
    return samples.size() > kListed
               ? fmt::format("{}           and {} more\n", lines, samples.size() - kListed)
               : lines;
  });
}

Batch replay(std::string_view manifest, const ReplayOptions& options) {
  Cancel cancel(options.output.interrupt);
  const Cancel::Scope scope(cancel);
  const auto [state, epoch] = with_manifest(manifest, [&](const Json& json) {
    return std::pair(state_for(json, options), json.at("loader").at("epoch").get<std::uint64_t>());
  });
  Batch batch = Loader(state).epoch(epoch).next().value();
  with_manifest(manifest, [&](const Json& json) { check_outcome(json, *batch.details); });
  return batch;
}

}  // namespace frameloom
