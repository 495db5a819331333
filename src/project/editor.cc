#include <arrow/table.h>
#include <fmt/core.h>

#include "base/names.h"
#include "base/process.h"
#include "base/progress_bar.h"
#include "base/require.h"
#include "catalog/edits/remove.h"
#include "catalog/edits/update.h"
#include "catalog/ingest/add_rows.h"
#include "catalog/match/column_names.h"
#include "catalog/sources/add_media.h"
#include "catalog/tables/table_editor.h"
#include "catalog/tables/view.h"
#include "catalog/vectors/ranking.h"
#include "formats/formats.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "frameloom/project.h"
#include "io/location.h"
#include "project/selection/plan.h"

namespace frameloom {

using namespace catalog;

namespace {

Expression qualified(const Expression& expression, const Dataset& dataset,
                     const std::string& collection) {
  return qualify_within(expression, dataset, collection);
}

Input input_for(const Table& rows, const std::string& dataset, const std::string& collection,
                bool copies) {
  require(rows != nullptr, "there is no table");
  arrow::ChunkedArrayVector columns = rows->columns();
  for (auto& column : columns) {
    arrow::ArrayVector chunks = column->chunks();
    for (Array& chunk : chunks)
      chunk = copies ? must(chunk->CopyTo(arrow::default_cpu_memory_manager())) : chunk;
    column = std::make_shared<arrow::ChunkedArray>(chunks, column->type());
  }
  const std::string name = collection_named(collection).name;
  return input_of(arrow::Table::Make(rows->schema(), columns, rows->num_rows()), name,
                  {fmt::format("the table for {}.{}", dataset, name)});
}

}  // namespace

OnError parse_on_missing(std::string_view name) {
  return value_named<OnError>({{"raise", OnError::kRaise}, {"skip", OnError::kSkip}}, "on_missing",
                              name);
}

Commit Editor::add_media(const std::string& dataset, const std::vector<std::string>& locations,
                         const MediaOptions& options) {
  check_name(dataset, "a dataset");
  const auto sources = std::make_shared<NewMedia>(locations, options, formats::mot_frame_rate);
  return apply("add media to " + dataset, Effect::kAdds,
               [=](Draft& draft) { sources->add_to(draft, draft.ensure(dataset)); });
}

Commit Editor::import_annotations(const std::string& dataset, const std::string& path,
                                  const ImportOptions& options) {
  require(!path.empty(), "an import needs a path or URL");
  const std::string name = display_name(path);
  const auto kept = defers() ? std::make_shared<std::optional<formats::Inputs>>() : nullptr;
  return apply(fmt::format("import {} into {}", file_name(absolute_location(name)), dataset),
               Effect::kAdds, [=](Draft& draft) {
                 Dataset& own = draft.dataset(dataset);
                 const Media media(own);
                 const std::string folder =
                     formats::is_folder(path) ? absolute_location(name) : formats::parent_of(path);
                 formats::Inputs inputs =
                     kept && *kept ? **kept : formats::read_labels({path, name, options, media});
                 if (kept) *kept = inputs;
                 add_rows(draft, own, std::move(inputs), options, Adding::kNew, folder);
               });
}

Commit Editor::append(const std::string& dataset, const std::string& collection, const Table& rows,
                      const RowOptions& options) {
  const Input input = input_for(rows, dataset, collection, defers());
  return apply(fmt::format("append to {}.{}", dataset, input.collection), Effect::kAdds,
               [=](Draft& draft) {
                 add_rows(draft, draft.dataset(dataset), {input}, options, Adding::kAll);
               });
}

Commit Editor::update(const std::string& dataset, const std::string& collection,
                      const std::map<std::string, Expression>& values,
                      const std::optional<Expression>& where) {
  const std::string name = collection_named(collection).name;
  return apply(fmt::format("update {}.{}", dataset, name), Effect::kChanges, [=](Draft& draft) {
    Dataset& own = draft.dataset(dataset);
    std::map<std::string, Expression> full;
    for (const auto& [column, value] : values)
      full.emplace(stored_spelling(own, name, column).value_or(column),
                   qualified(value, own, name));
    update_rows(draft, own, name,
                where ? std::optional(qualified(*where, own, name)) : std::nullopt, full);
  });
}

Commit Editor::update(const std::string& dataset, const std::string& collection,
                      const Table& rows) {
  const Input input = input_for(rows, dataset, collection, defers());
  require(input.collection != "embeddings", "embeddings have no ids; update them by a condition");
  return apply(fmt::format("update {}.{}", dataset, input.collection), Effect::kChanges,
               [=](Draft& draft) {
                 add_rows(draft, draft.dataset(dataset), {input}, {}, Adding::kChanges);
               });
}

Commit Editor::add_columns(const std::string& dataset, const std::string& collection,
                           const Table& columns) {
  const Collection& target = collection_named(collection);
  Table keyed = latest().table(dataset, collection, {target.key});
  if (columns->num_rows() != keyed->num_rows()) {
    throw std::invalid_argument(
        fmt::format("{}.{} has {} rows, and the new column {}; append() takes rows that name their "
                    "source and frame",
                    dataset, target.name, keyed->num_rows(), columns->num_rows()));
  }
  for (int i = 0; i < columns->num_columns(); ++i)
    keyed = must(keyed->AddColumn(keyed->num_columns(), columns->field(i), columns->column(i)));
  return update(dataset, collection, keyed);
}

Commit Editor::remove(const std::string& dataset, const std::string& collection,
                      const Expression& where) {
  const std::string name = collection_named(collection).name;
  return apply(fmt::format("delete from {}.{}", dataset, name), Effect::kChanges,
               [=](Draft& draft) {
                 Dataset& own = draft.dataset(dataset);
                 remove_rows(draft, own, name, qualified(where, own, name));
               });
}

Commit Editor::relink(const std::string& from, const std::string& to) {
  require(!from.empty() && !to.empty(), "relinking needs two paths or URLs");
  const auto [before, after] = std::pair(absolute_location(from), absolute_location(to));
  return apply(fmt::format("relink {} to {}", before, after), Effect::kAdds,
               [before = before, after = after](Draft& draft) {
                 std::int64_t found = 0;
                 for (auto& [name, dataset] : draft.datasets)
                   found += catalog::relink(draft, dataset, before, after);
                 if (found == 0)
                   throw DataError(before, "the project has no source at or under it");
               });
}

Commit Editor::compact() {
  return apply("compact", Effect::kAdds, [](Draft& draft) {
    for (auto& [name, dataset] : draft.datasets) {
      for (const auto tables = dataset.record.tables; const auto& [table, reference] : tables)
        draft.note("compact", dataset, table, TableEditor(dataset, table).compact());
    }
  });
}

Commit Editor::build_index(const std::string& dataset, const std::string& model) {
  return apply("index the embeddings of " + dataset, Effect::kAdds, [=](Draft& draft) {
    Dataset& own = draft.dataset(dataset);
    const std::string name = kEmbeddingsPrefix + selection::find_model({&own, 1}, model).name;
    TableEditor editor(own, name);
    const auto has_graph = [](const DataFile& file) { return file.companions.contains("graph"); };
    if (std::ranges::all_of(editor.table().manifest().files, has_graph)) return;
    editor.compact();
    editor.amend([&](TableManifest& manifest) {
      ProgressBar progress("building graphs", std::ssize(manifest.files));
      parallel_for(manifest.files.size(), [&](std::size_t i) {
        DataFile& file = manifest.files[i];
        if (!has_graph(file))
          file.companions["graph"] = own.repository->put_data(
              bytes_of(build_graph(*open_codes(*own.repository, file))), ".graph");
        progress.advance();
      });
    });
    draft.note("index", own, name, editor.table().size());
  });
}

}  // namespace frameloom
