#include "catalog/ingest/predictions.h"

#include <fmt/core.h>

#include "catalog/ingest/add_rows.h"
#include "catalog/ingest/columns.h"

namespace frameloom::catalog {
namespace {

/// Columns that only say which source a row is of.
bool names_a_source(const std::string& column) {
  return has_name({"media", "media_id", hint::kImage, hint::kRow, hint::kFile}, column);
}

bool only_names_sources(const Input& input) {
  return input.collection == "media" && std::ranges::all_of(input.parts, [](const Rows& rows) {
           return std::ranges::all_of(rows.names(), names_a_source);
         });
}

}  // namespace

void as_predictions(std::vector<Input>& inputs, const RowOptions& options) {
  const bool from_a_file = !options.model.empty() && inputs.size() > 1;
  for (Input& input : inputs) {
    // The pictures in which it now finds nothing also lose its earlier outputs.
    if (!from_a_file || !options.replace || input.collection != "frames") continue;
    input.collection = "media";
    for (Rows& rows : input.parts) {
      ColumnNames names = rows.names();
      std::erase_if(names, std::not_fn(names_a_source));
      rows = rows.select(names);
    }
  }
  std::erase_if(inputs, [&](const Input& input) {
    return from_a_file && (input.collection == "frames" || input.collection == "tracks");
  });
  for (Input& input : inputs) {
    const std::string kind = input.collection;
    const bool annotates = holds_objects(kind) || kind == "captions";
    if ((annotates && has_no_rows(input)) || (from_a_file && only_names_sources(input))) continue;
    if (kind == "embeddings" && !options.version.empty())
      throw std::invalid_argument(
          "embeddings of one model are searched together, so make the version a part of model=");
    if (!options.model.empty() && annotates) input.collection = "outputs";
    if (!collection_named(input.collection).has("model")) {
      if (!options.model.empty() && kind != "labels")
        throw std::invalid_argument(fmt::format("{} take no model; outputs do", kind));
      continue;
    }
    for (Rows& rows : input.parts) {
      const std::string model = kind == "embeddings" && !rows.find("model") ? kDefaultModel : "";
      for (const auto& [name, value] :
           {std::pair("model", options.model.empty() ? model : options.model),
            {"version", options.version},
            {"kind", annotates ? kind : ""}}) {
        if (!value.empty()) rows.set(name, repeated(value, rows.size()));
      }
      if (kind == "outputs" && !rows.find("kind")) rows.set("kind", output_kinds(rows));
    }
  }
}

}  // namespace frameloom::catalog
