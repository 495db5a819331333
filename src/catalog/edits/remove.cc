#include "catalog/edits/remove.h"

#include "base/process.h"
#include "catalog/ingest/add_rows.h"
#include "catalog/match/frame_match.h"
#include "catalog/match/match.h"
#include "catalog/tables/table_editor.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

/// Does what must come first, and then deletes.
void remove_at(Draft& draft, Dataset& dataset, const std::string& table, const Positions& rows) {
  if (rows.empty()) return;
  if (table == "captions") forget_caption_embeddings(draft, dataset, rows);
  if (holds_objects(table)) {
    const Media media(dataset);
    const Rows emptied =
        frame_rows(frames_of(View(media, table).take(rows, {"media_id", "frame"})));
    const Commit report = draft.report;
    upsert(draft, dataset, "frames",
           Rows(emptied).set("labelled", booleans_of(Flags(emptied.size(), 1))));
    draft.report = report;
  }
  TableEditor(dataset, table).remove(rows);
  draft.note("delete", dataset, table, std::ssize(rows));
}

}  // namespace

std::vector<std::uint64_t> sorted_hashes(const Rows& rows) {
  std::vector<std::uint64_t> hashes = hash_rows(rows, rows.names());
  std::ranges::sort(hashes);
  return hashes;
}

Positions rows_with(const StoredTable& table, const MediaSet& media, const ColumnNames& columns,
                    const std::vector<std::uint64_t>& hashes) {
  const std::vector<Part> parts = table.parts(media);
  ColumnNames needed = columns;
  add_names(needed, {"media_id"});
  std::vector<Positions> found(parts.size());
  parallel_for(parts.size(), [&](std::size_t i) {
    const Rows rows = table.read(parts[i], needed);
    const auto ids = rows.view<std::int32_t>("media_id");
    const std::vector<std::uint64_t> own = hash_rows(rows, columns);
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      if (media.contains(ids[row]) &&
          (columns.empty() || std::ranges::binary_search(hashes, own[row])))
        found[i].push_back(parts[i].first_row + row);
    }
  });
  Positions all;
  for (const Positions& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

void remove_from_table(Draft& draft, Dataset& dataset, const std::string& table,
                       const MediaSet& media, const ColumnNames& columns,
                       const std::vector<std::uint64_t>& hashes) {
  remove_at(draft, dataset, table, rows_with(StoredTable(dataset, table), media, columns, hashes));
}

void forget_caption_embeddings(Draft& draft, Dataset& dataset, const Positions& captions) {
  for (const std::string& table : dataset.tables_of("embeddings")) {
    if (!StoredTable(dataset, table).type(kCaptionColumn)) continue;
    const Media media(dataset);
    const Rows keys = View(media, "captions").take(captions, {"media_id", "frame", "id"});
    remove_from_table(draft, dataset, table, MediaSet::of(keys.view<std::int32_t>("media_id")),
                      {"media_id", "frame", kCaptionColumn}, sorted_hashes(keys));
  }
}

void remove_rows(Draft& draft, Dataset& dataset, const std::string& collection,
                 const Expression& condition) {
  const Media media(dataset);
  const View view(media, collection);
  const Positions rows = matching_rows(media, collection, condition);
  if (collection == "media") {
    const MediaSet gone =
        MediaSet::of(view.take(rows, {"media_id"}).view<std::int32_t>("media_id"));
    for (const auto& [table, reference] : media.dataset().record.tables) {
      if (table == "labels") continue;
      const Positions own = rows_with(StoredTable(dataset, table), gone, {}, {});
      TableEditor(dataset, table).remove(own);
      draft.note("delete", dataset, table, std::ssize(own));
    }
  } else if (collection == "tracks") {
    const Rows keys = view.take(rows, {"media_id", "track_id"});
    for (const char* table : {"boxes", "masks", "keypoints", "tracks"}) {
      remove_from_table(draft, dataset, table, MediaSet::of(keys.view<std::int32_t>("media_id")),
                        keys.names(), sorted_hashes(keys));
    }
  } else {
    for (std::size_t table = 0; table < view.table_names().size(); ++table)
      remove_at(draft, dataset, view.table_names()[table], view.rows_in(table, rows));
  }
}

}  // namespace frameloom::catalog
