#include "layout/request_record.h"

#include <cmath>
#include <mutex>

#include "base/environment.h"
#include "base/names.h"
#include "base/process.h"
#include "io/disk_cache.h"
#include "transform/transform_text.h"

namespace frameloom::layout {
namespace {

constexpr std::size_t kMostShapes = 32;

struct Writing {
  std::mutex mutex;
};

std::string cache_key(const std::string& project) { return "requests, version 1, of " + project; }

/// A list of each shape's key, its samples, and the rest as text, which a writer need not parse.
Json load(const std::string& project) {
  const auto stored = disk_cache::get(cache_key(project));
  Json shapes = stored ? Json::parse(text_of(*stored), nullptr, false) : Json();
  return shapes.is_array() ? shapes : Json::array();
}

void store(const std::string& project, const Json& shapes) {
  const std::string text = dump(shapes);
  disk_cache::put(cache_key(project), Bytes(text.begin(), text.end()));
}

Json example_json(const Example& example) {
  Json frames = Json::array(), subjects = Json::array();
  for (const FrameNumber frame : example.frames) frames.push_back(frame.value);
  for (const Box& box : example.subjects) {
    subjects.push_back(
        {std::lround(box.x1), std::lround(box.y1), std::lround(box.x2), std::lround(box.y2)});
  }
  const Sharing& sharing = example.sharing;
  return Json::array({example.origin.dataset, example.origin.media, frames, example.draws, subjects,
                      sharing.spacing, sharing.in_order, sharing.restarts});
}

Example example_from(const Json& json) {
  Example example{.origin = {json.at(0), json.at(1)},
                  .draws = json.at(3),
                  .sharing = {json.at(5), json.at(6), json.at(7)}};
  for (const Json& frame : json.at(2)) example.frames.push_back({frame});
  for (const Json& box : json.at(4))
    example.subjects.push_back({box.at(0), box.at(1), box.at(2), box.at(3)});
  return example;
}

std::string shape_text(const RequestShape& shape) {
  const Output& output = shape.output;
  Json json{{"fps", shape.fps.value_or(0)},
            {"transform", to_json_value(shape.transform)},
            {"device", to_string(output.device)},
            {"dtype", to_string(output.dtype.value())},
            {"layout", output.layout},
            {"decoder", output.decoder},
            {"threads", output.threads}};
  for (const Example& example : shape.examples) json["examples"].push_back(example_json(example));
  return dump(json);
}

RequestShape shape_from(const Json& entry) {
  const Json json = Json::parse(entry.at("shape").get<std::string>());
  RequestShape shape{.key = entry.at("key"),
                     .samples = entry.at("samples"),
                     .transform = transform_from(json.at("transform")),
                     .output = {.device = parse_device(json.at("device").get<std::string>()),
                                .dtype = parse_dtype(json.at("dtype").get<std::string>()),
                                .layout = json.at("layout"),
                                .decoder = json.at("decoder"),
                                .threads = json.at("threads")}};
  if (json.at("fps") > 0) shape.fps = json["fps"].get<double>();
  for (const Json& example : json.at("examples")) shape.examples.push_back(example_from(example));
  return shape;
}

}  // namespace

bool records_requests() {
  const std::string setting = lowercase(environment({"FRAMELOOM_RECORD_REQUESTS"}));
  return setting != "0" && setting != "false" && setting != "off" && setting != "no";
}

void record_request(const std::string& project, const RequestShape& shape) {
  const std::lock_guard lock(per_process<Writing>().mutex);
  Json shapes = load(project);
  Json entry{{"key", shape.key},
             {"samples", shape.samples},
             {"examples", shape.examples.size()},
             {"shape", shape_text(shape)}};
  const auto known = std::find_if(shapes.begin(), shapes.end(),
                                  [&](const Json& one) { return one.at("key") == shape.key; });
  if (known != shapes.end()) {
    if (known->at("examples") > entry["examples"]) entry = *known;
    entry["samples"] = known->at("samples").get<std::int64_t>() + shape.samples;
    shapes.erase(known);
  }
  shapes.push_back(std::move(entry));
  if (shapes.size() > kMostShapes) shapes.erase(0);
  store(project, shapes);
}

std::vector<RequestShape> recorded_requests(const std::string& project) {
  std::vector<RequestShape> shapes;
  for (const Json& entry : load(project)) {
    try {
      shapes.push_back(shape_from(entry));
    } catch (const std::invalid_argument&) {  // Another version's transform.
    }
  }
  return shapes;
}

void forget_requests(const std::string& project) { store(project, Json::array()); }

}  // namespace frameloom::layout
