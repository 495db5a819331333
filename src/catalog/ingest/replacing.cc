#include "catalog/ingest/replacing.h"

#include "catalog/edits/remove.h"
#include "catalog/ingest/known_rows.h"
#include "catalog/tables/collections.h"

namespace frameloom::catalog {
namespace {

/// Those of the same kind, model and version as any of the `parts`' rows.
void remove_outputs(Draft& draft, Dataset& dataset, const MediaSet& sources,
                    std::vector<Rows> parts) {
  const ColumnNames same{"kind", "model", "version"};
  for (Rows& rows : parts) {
    if (!rows.find("version")) rows.set("version", nulls(arrow::utf8(), rows.size()));
    rows = rows.select(same);
  }
  remove_from_table(draft, dataset, "outputs", sources, same,
                    sorted_hashes(concatenate(std::move(parts))));
}

}  // namespace

void clear_replaced(Draft& draft, Dataset& dataset, const Bound& bound) {
  std::vector<Rows> all;
  for (const auto& [table, input] : bound) {
    if (table != "labels") all.insert(all.end(), input.parts.begin(), input.parts.end());
  }
  for (const auto& [table, input] : bound) {
    if (table == "outputs") {
      remove_outputs(draft, dataset, media_of(all), input.parts);
    } else if (!collection_named(input.collection).upserts) {
      remove_from_table(draft, dataset, table, media_of(all));
    }
  }
}

void clear_emptied(Draft& draft, Dataset& dataset, const std::vector<Input>& inputs,
                   const RowOptions& options, std::int32_t given) {
  std::vector<Rows> located;
  for (const Input& input : inputs) {
    std::ranges::copy_if(input.parts, std::back_inserter(located),
                         [](const Rows& rows) { return !rows.empty() && rows.find("media_id"); });
  }
  if (located.empty() && given < 0) return;
  const MediaSet sources = located.empty() ? MediaSet::of(std::array{given}) : media_of(located);
  for (const Input& input : inputs) {
    if (!has_no_rows(input) || !(holds_objects(input.collection) || input.collection == "captions"))
      continue;
    if (options.model.empty()) {
      remove_from_table(draft, dataset, input.collection, sources);
      continue;
    }
    Rows run(1);
    run.set("kind", repeated(input.collection, 1)).set("model", repeated(options.model, 1));
    if (!options.version.empty()) run.set("version", repeated(options.version, 1));
    remove_outputs(draft, dataset, sources, {run});
  }
}

}  // namespace frameloom::catalog
