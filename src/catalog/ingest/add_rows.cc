#include "catalog/ingest/add_rows.h"

#include <fmt/format.h>

#include <numeric>

#include "base/process.h"
#include "base/progress_bar.h"
#include "catalog/edits/update.h"
#include "catalog/ingest/columns.h"
#include "catalog/ingest/geometry.h"
#include "catalog/ingest/known_rows.h"
#include "catalog/ingest/locator.h"
#include "catalog/ingest/predictions.h"
#include "catalog/ingest/replacing.h"
#include "catalog/tables/table_editor.h"
#include "catalog/tables/tracks.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

void bind_embeddings(Rows rows, const Input& input, const Dataset& dataset, Bound& bound) {
  const Array models = coded(input.origin.required(rows, "model", arrow::utf8()));
  rows.remove("model");
  const auto& names = static_cast<const arrow::DictionaryArray&>(*models);
  for (std::int32_t code = 0; code < names.dictionary()->length(); ++code) {
    const std::string table = kEmbeddingsPrefix + std::string(text_at(*names.dictionary(), code));
    auto& parts =
        bound.try_emplace(table, Input{input.collection, input.origin}).first->second.parts;
    const Array own = call("equal", {names.indices(), arrow::Datum(code)}).make_array();
    parts.push_back(names.dictionary()->length() == 1 ? rows : rows.take(true_positions(*own)));
    const auto width = [](const Type& type) {
      return static_cast<const arrow::FixedSizeListType&>(*type).list_size();
    };
    const Type stored = StoredTable(dataset, table).type(kVectorColumn);
    const int wanted = width(stored ? stored : parts.front()[kVectorColumn]->type());
    if (const int given = width(rows[kVectorColumn]->type()); given != wanted) {
      input.origin.fail(parts.back(), 0,
                        fmt::format("its vector has {} values, and those of model '{}' have {}; "
                                    "model= names another",
                                    given, text_at(*names.dictionary(), code), wanted));
    }
  }
}

void refuse(const std::vector<LeftOut>& left_out) {
  std::vector<std::string> causes;
  causes.reserve(left_out.size());
  for (const LeftOut& some : left_out) {
    causes.push_back(fmt::format("{} {} of {} cannot be stored, since {} (the first is {})",
                                 some.rows, some.rows == 1 ? "row" : "rows", some.collection,
                                 some.reason, some.first));
  }
  throw DataError(left_out.front().source,
                  fmt::format("{}. Nothing was added; on_missing='skip' leaves such rows out",
                              fmt::join(causes, "; ")));
}

Bound check(Draft& draft, Dataset& dataset, std::vector<Input> inputs, const RowOptions& options,
            Adding adding, const std::string& folder) {
  const Media media(dataset);
  Locator locator(media, options.media, folder);
  std::vector<std::pair<const Input*, Rows*>> parts;
  for (Input& input : inputs) {
    for (Rows& rows : input.parts) {
      if (!rows.empty()) parts.emplace_back(&input, &rows);
    }
  }
  ProgressBar progress("checking rows", 2 * std::ssize(parts));
  for (const auto& [input, rows] : parts) {
    Cancel::check_current();
    *rows = locator.locate(std::move(*rows), *input, adding == Adding::kChanges);
    progress.advance();
  }
  if (!locator.left_out().empty() && options.on_missing == OnError::kRaise)
    refuse(locator.left_out());
  std::ranges::copy(locator.left_out(), std::back_inserter(draft.report.left_out));
  std::erase_if(parts, [](const auto& part) { return part.second->empty(); });
  parallel_for(parts.size(), [&](std::size_t i) {
    const auto [input, rows] = parts[i];
    const Collection& collection = collection_named(input->collection);
    spell_as_stored(*rows, StoredTable(dataset, collection.name));
    conform_columns(*rows, collection, input->origin, media);
    if (adding != Adding::kChanges) require_content(*rows, collection, input->origin);
    const bool whole_boxes =
        std::ranges::all_of(std::array{"x1", "y1", "x2", "y2"},
                            [own = rows](const char* name) { return own->find(name) != nullptr; });
    // Part of a box is checked once it has joined the rest.
    if (collection.has("space") && (adding != Adding::kChanges || whole_boxes ||
                                    !collection.has("x1") || rows->find("space"))) {
      conform_geometry(*rows, collection, input->origin, media,
                       input->space.empty() ? options.space : input->space);
      rows->remove("space");
    }
    progress.advance();
  });
  if (options.replace) clear_emptied(draft, dataset, inputs, options, locator.given());
  Bound bound;
  for (const auto& [input, rows] : parts) {
    if (input->collection == "embeddings") {
      bind_embeddings(std::move(*rows), *input, dataset, bound);
    } else {
      bound.try_emplace(input->collection, Input{input->collection, input->origin})
          .first->second.parts.push_back(std::move(*rows));
    }
  }
  return bound;
}

/// Given ids stay, unless one would then name two rows of a frame.
void assign_ids(Dataset& dataset, Bound& bound) {
  constexpr std::int64_t kLargestCounted = std::int64_t{1} << 53;
  std::erase_if(bound, [](const auto& entry) { return has_no_rows(entry.second); });
  const bool renumbers = std::ranges::any_of(bound, [&](const auto& entry) {
    const auto& [table, input] = entry;
    if (!collection_named(input.collection).has("id")) return false;
    return std::ranges::any_of(input.parts, [](const Rows& rows) { return !rows.find("id"); }) ||
           ids_clash(input.parts, StoredTable(dataset, table),
                     collection_named(input.collection).key);
  });
  const std::int64_t first = dataset.record.next_id;
  for (auto& [table, input] : bound) {
    if (!collection_named(input.collection).has("id")) continue;
    std::int64_t next = first;
    for (Rows& rows : input.parts) {
      if (renumbers) {
        if (const Array given = rows.find("id"))
          rows.set("external_id", cast(given, arrow::utf8()));
        std::vector<std::int64_t> ids(rows.size());
        std::iota(ids.begin(), ids.end(), std::exchange(next, next + rows.size()));
        if (const Array objects = rows.find(hint::kObject))
          std::ranges::transform(values<std::int64_t>(objects), ids.begin(),
                                 [&](auto n) { return first + n; });
        rows.set("id", array_of(std::move(ids)));
      }
      for (const std::int64_t id : rows.view<std::int64_t>("id")) {
        if (id < kLargestCounted) dataset.record.next_id = std::max(dataset.record.next_id, id + 1);
      }
    }
  }
}

/// Returns the positions of the rows that matched no stored one.
Positions change_stored(Draft& draft, Dataset& dataset, const std::string& table,
                        const Rows& rows) {
  const DatasetRecord before = dataset.record;
  Positions unmatched = TableEditor(dataset, table)
                            .overwrite(rows, collection_named(collection_of_table(table)).key,
                                       check_of_changes(dataset, table));
  if (dataset.record != before)
    draft.note("update", dataset, table, rows.size() - std::ssize(unmatched));
  return unmatched;
}

bool labels_its_classes(const Rows& rows) {
  const Array labels = rows.find("label"), classes = rows.find("category_id");
  for (std::int64_t row = 0; classes && row < rows.size(); ++row) {
    if (classes->IsValid(row) && !(labels && labels->IsValid(row))) return false;
  }
  return true;
}

/// Files number their tracks alike, so a second one's would merge with those of the first.
void refuse_taken_tracks(const Input& input, const StoredTable& table) {
  std::vector<Rows> tracked;
  for (const Rows& rows : table.type("track_id") ? input.parts : std::vector<Rows>()) {
    if (!rows.find("track_id")) continue;
    const Positions own = true_positions(*call("is_valid", {rows["track_id"]}).make_array());
    if (!own.empty()) tracked.push_back(rows.take(own));
  }
  if (tracked.empty()) return;
  const std::vector<Rows> taken = take_stored(tracked, table, [](const std::string& name) {
    return has_name({"media_id", "frame", "track_id"}, name);
  });
  if (taken.empty()) return;
  input.origin.fail(taken.front(), 0,
                    "the dataset has another box of its track in that frame; replace=True corrects "
                    "it, and another object needs another track id");
}

/// A label that a track's objects already give is not stored, so that it goes on following them.
void store_tracks(Draft& draft, Dataset& dataset, const Rows& rows) {
  const auto tracks = Tracks::of(dataset);
  const Positions known = tracks->find(rows);
  const Array given = cast(rows["label"], arrow::utf8());
  const Array shown = cast(take(plain(tracks->rows()["label"]), known), arrow::utf8());
  Positions same;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    if (known[row] >= 0 && text_at(*given, row) == text_at(*shown, row)) same.push_back(row);
  }
  if (std::ssize(same) < rows.size())
    upsert(draft, dataset, "tracks", rows.take(other_positions(same, rows.size())));
  Rows rest = rows.take(same);
  rest.remove("label");
  if (!rest.empty() && rest.names().size() > collection_named("tracks").key.size())
    upsert(draft, dataset, "tracks", rest);
}

/// A stored row with the same id and content, but another label or other attributes, takes those.
void leave_only_new(Draft& draft, Dataset& dataset, const std::string& table, Input& input) {
  const Collection& collection = collection_named(input.collection);
  const bool has_ids = collection.has("id") && input.parts.front().find("id");
  // Each file numbers its classes anew.
  const bool by_label = !has_ids && std::ranges::all_of(input.parts, labels_its_classes);
  take_stored(input.parts, StoredTable(dataset, table), [&](const std::string& name) {
    return name != "id" && !(by_label && name == "category_id");
  });
  if (!has_ids) return;
  const Rows known = concatenate(
      take_stored(input.parts, StoredTable(dataset, table), [&](const std::string& name) {
        return collection.has(name) && name != "label" && name != "score" && name != "track_id";
      }));
  if (!known.empty()) change_stored(draft, dataset, table, storable(known));
}

void store(Draft& draft, Dataset& dataset, const std::string& table, Input input, Adding adding) {
  const Collection& collection = collection_named(input.collection);
  if (!collection.upserts && adding != Adding::kChanges) {
    for (Rows& rows : input.parts) {
      draft.note("append", dataset, table, rows.size());
      rows = storable(std::move(rows));
    }
    return TableEditor(dataset, table).append(std::move(input.parts));
  }
  Rows rows = concatenate(std::move(input.parts));
  for (const std::string& name : collection.key)
    input.origin.required(rows, name, rows.find(name) ? rows[name]->type() : arrow::null());
  rows = one_for_each_key(rows, collection.key, input.origin);
  if (adding == Adding::kChanges && table == "tracks") {
    const Positions known = Tracks::of(dataset)->find(rows);
    if (const auto absent = std::ranges::find(known, -1); absent != known.end())
      input.origin.fail(rows, absent - known.begin(), "there is no such track");
    if (rows.find("label")) relabel_objects(draft, dataset, rows);
  }
  if (adding == Adding::kNew && table == "tracks" && rows.find("label"))
    return store_tracks(draft, dataset, storable(rows));
  if (collection.upserts) return upsert(draft, dataset, table, storable(rows));
  if (table == "captions") forget_stale_embeddings(draft, dataset, rows);
  if (const Positions unmatched = change_stored(draft, dataset, table, storable(rows));
      !unmatched.empty()) {
    input.origin.fail(rows, unmatched.front(),
                      fmt::format("no stored row has its {}", fmt::join(collection.key, " and ")));
  }
}

}  // namespace

void upsert(Draft& draft, Dataset& dataset, const std::string& collection, const Rows& rows) {
  const Positions fresh = change_stored(draft, dataset, collection, rows);
  draft.note("append", dataset, collection, std::ssize(fresh));
  TableEditor(dataset, collection)
      .append({std::ssize(fresh) == rows.size() ? rows : rows.take(fresh)});
}

void add_rows(Draft& draft, Dataset& dataset, std::vector<Input> inputs, const RowOptions& options,
              Adding adding, const std::string& folder) {
  if (adding != Adding::kChanges) as_predictions(inputs, options);
  Bound bound = check(draft, dataset, std::move(inputs), options, adding, folder);
  if (bound.empty()) return;
  const Origin origin = bound.begin()->second.origin;
  try {
    if (options.replace) clear_replaced(draft, dataset, bound);
    for (auto& [table, input] : bound) {
      if (adding == Adding::kNew && !collection_named(input.collection).upserts)
        leave_only_new(draft, dataset, table, input);
      if (adding == Adding::kNew && table == "boxes")
        refuse_taken_tracks(input, StoredTable(dataset, table));
    }
    if (adding != Adding::kChanges) assign_ids(dataset, bound);
    for (auto& [table, input] : bound) store(draft, dataset, table, std::move(input), adding);
  } catch (const std::invalid_argument& error) {  // A column's type is not that of the stored one.
    origin.fail(error.what());
  }
}

}  // namespace frameloom::catalog
