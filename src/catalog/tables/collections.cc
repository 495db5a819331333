#include "catalog/tables/collections.h"

#include <fmt/core.h>

#include "base/names.h"

namespace frameloom::catalog {
namespace {

using Specs = std::vector<ColumnSpec>;
using arrow::float64;
using arrow::int32;
using arrow::int64;
using arrow::list;
using arrow::utf8;
using enum Role;

Specs join(std::initializer_list<Specs> groups) {
  Specs all;
  for (const Specs& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<Collection> make_collections() {
  const Specs id{{"id", int64(), kFixed}};
  const Specs source{{"media", utf8(), kDerived}, {"media_id", int32(), kFixed}};
  const Specs frame{{"frame", int32(), kFixed}};
  const Specs span{{"frame", int32(), kFixed}, {"last_frame", int32(), kFixed}};
  const Specs time{{"time", float64(), kDerived}};
  const Specs object{
      {"label", utf8(), kOpen}, {"track_id", int64(), kTyped}, {"score", float64(), kOpen}};
  const Specs box{{"x1", float64(), kTyped},
                  {"y1", float64(), kTyped},
                  {"x2", float64(), kTyped},
                  {"y2", float64(), kTyped}};
  const Specs mask{{"polygons", list(list(float64())), kTyped}, {"rle", utf8(), kTyped}};
  const Specs points{{"xy", list(float64()), kTyped}, {"visible", list(arrow::int8()), kTyped}};
  const Specs caption{
      {"start", float64(), kFixed}, {"end", float64(), kFixed}, {"text", utf8(), kTyped}};
  const Specs space{{"space", utf8(), kDerived}};
  const Specs revision{{"revision", utf8(), kFixed}};
  const ColumnNames by_id{"media_id", "frame", "id"};
  const auto objects = [&](const Specs& geometry) {
    return join({id, source, frame, geometry, object, time, space, revision});
  };
  return {
      {"media",
       join({source,
             {{"uri", utf8(), kFixed},
              {"name", utf8(), kFixed},
              {"kind", utf8(), kFixed},
              {"frames", int32(), kFixed},
              {"height", int32(), kFixed},
              {"width", int32(), kFixed},
              {"duration", float64(), kFixed},
              {"fps", float64(), kFixed},
              {"codec", utf8(), kFixed},
              {"bytes", int64(), kFixed},
              {"fingerprint", utf8(), kFixed},
              {"camera", utf8(), kOpen},
              {"__orientation", int32(), kHidden},
              {"__timeline", arrow::binary(), kHidden}},
             revision}),
       {"media_id"},
       true},
      {"frames",
       join({source,
             frame,
             time,
             {{"quality", float64(), kOpen},
              {"labelled", arrow::boolean(), kTyped},
              {"objects", int32(), kDerived}},
             revision}),
       {"media_id", "frame"},
       true},
      {"boxes", objects(box), by_id},
      {"masks", objects(mask), by_id},
      {"keypoints", objects(points), by_id},
      {"tracks",
       join({source,
             {{"track_id", int64(), kFixed},
              {"label", utf8(), kOpen},
              {"first_frame", int32(), kDerived},
              {"last_frame", int32(), kDerived},
              {"start", float64(), kDerived},
              {"end", float64(), kDerived},
              {"duration", float64(), kDerived},
              {"boxes", int64(), kDerived}},
             revision}),
       {"media_id", "track_id"},
       true},
      {"captions", join({id, source, caption, span, revision}), {"media_id", "id"}},
      {"embeddings",
       join({source,
             span,
             time,
             {{"model", utf8(), kDerived}, {"vector", list(arrow::float32()), kFixed}},
             revision}),
       {"media_id", "frame", "last_frame"}},
      {"outputs",
       join({id,
             {{"kind", utf8(), kFixed}, {"model", utf8(), kTyped}, {"version", utf8(), kTyped}},
             source,
             span,
             box,
             mask,
             points,
             caption,
             object,
             time,
             space,
             revision}),
       by_id},
      {"labels",
       join({{{"label", utf8(), kOpen},
              {"category_id", int64(), kTyped},
              {"keypoints", list(utf8()), kTyped},
              {"skeleton", list(list(int64())), kTyped}},
             revision}),
       {"label"},
       true},
  };
}

}  // namespace

const ColumnSpec* Collection::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &ColumnSpec::name);
  return found == columns.end() ? nullptr : &*found;
}

std::span<const Collection> collections() {
  static const std::vector<Collection> all = make_collections();
  return all;
}

const Collection& collection_named(std::string_view name) {
  std::vector<std::string> names;
  for (const std::string wanted = lowercase(name); const Collection& collection : collections()) {
    if (collection.name == wanted) return collection;
    names.push_back(collection.name);
  }
  throw std::invalid_argument(
      fmt::format("there is no collection '{}'{}", name, suggestion(name, names)));
}

}  // namespace frameloom::catalog
