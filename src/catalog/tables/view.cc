#include "catalog/tables/view.h"

#include <numeric>

#include "base/process.h"
#include "catalog/expression/evaluate.h"

namespace frameloom::catalog {
namespace {

constexpr std::int64_t kTracksPerPiece = 1 << 16;

bool counts_objects(const std::string& column) {
  return column == "objects" || column == "labelled";
}

}  // namespace

ColumnNames visible_columns(const Dataset& dataset, const Collection& collection) {
  ColumnNames names;
  for (const ColumnSpec& spec : collection.columns) names.push_back(spec.name);
  names.pop_back();  // The revision comes last.
  for (const std::string& table : dataset.tables_of(collection.name)) {
    const auto manifest = dataset.repository->manifest(dataset.record.tables.at(table).manifest);
    add_names(names, manifest->schema->field_names());
  }
  std::erase_if(names, [&](const std::string& name) {
    return name == "revision" || collection.is(name, Role::kHidden);
  });
  names.emplace_back("revision");
  return names;
}

View::View(const Media& media, const std::string& collection)
    : media_(media),
      collection_(collection_named(collection)),
      table_names_(media.dataset().tables_of(collection_.name)) {
  if (table_names_.empty()) table_names_.push_back(collection_.name);
  for (const std::string& name : table_names_)
    first_rows_.push_back(first_rows_.back() + tables_.emplace_back(media.dataset(), name).size());
  if (collection_.name == "tracks") tracks_ = Tracks::of(media.dataset());
}

Positions View::rows_in(std::size_t table, const Positions& positions) const {
  Positions own(std::ranges::lower_bound(positions, first_row(table)),
                std::ranges::lower_bound(positions, first_row(table + 1)));
  for (std::int64_t& row : own) row -= first_row(table);
  return own;
}

std::vector<View::Piece> View::pieces(const MediaSet& media) const {
  std::vector<Piece> all;
  for (std::int64_t row = 0; tracks_ && row < size(); row += kTracksPerPiece)
    all.push_back({{row, std::min(kTracksPerPiece, size() - row)}});
  for (std::size_t table = 0; !tracks_ && table < tables_.size(); ++table) {
    for (Part& part : tables_[table].parts(media)) {
      part.first_row += first_rows_[table];
      all.push_back({std::move(part), table});
    }
  }
  return all;
}

ColumnNames View::stored_columns_for(const ColumnNames& columns) const {
  ColumnNames stored;
  for (const std::string& name : columns) {
    if (collection_.name == "frames" && counts_objects(name)) {
      add_names(stored, {"media_id", "frame"});
    } else if (!collection_.is(name, Role::kDerived) || (tracks_ && tracks_->rows().find(name))) {
      add_names(stored, {name});
    } else {
      add_names(stored, {"media_id"});
      if (name == "time") add_names(stored, {"frame"});
      if (tracks_ && name != "media") add_names(stored, {"first_frame", "last_frame"});
    }
  }
  return stored;
}

Rows View::read_stored(const Piece& piece, const ColumnNames& columns) const {
  const Part& part = piece.part;
  if (part.opened) return tables_[piece.table].read(part, columns, true);
  if (!tracks_) return tables_[piece.table].conform(Rows(), columns, {}, false);
  Rows rows(part.rows);
  for (const std::string& name : columns) {
    const Array all = tracks_->rows().find(name);
    rows.set(name, all ? all->Slice(part.first_row, part.rows) : nulls(arrow::null(), part.rows));
  }
  return rows;
}

Rows View::derive(Rows stored, const ColumnNames& columns, std::size_t table,
                  const FrameFacts* frames) const {
  const auto ids = [&] { return stored.view<std::int32_t>("media_id"); };
  const auto column = [&](const std::string& name) -> Array {
    if (frames != nullptr && counts_objects(name)) return frames->look_up(stored)[name];
    if (Array own = stored.find(name)) return own;
    if (!collection_.is(name, Role::kDerived)) return nulls(arrow::null(), stored.size());
    if (name == "media") return media_.column("uri", ids());
    if (name == "space") return media_.spaces(ids());
    if (name == "time") return media_.times(ids(), stored["frame"]);
    if (name == "model") {
      const std::string& full = table_names_[table];
      return repeated(full.substr(std::min(kEmbeddingsPrefix.size(), full.size())), stored.size());
    }
    const auto start = [&] { return media_.times(ids(), stored["first_frame"]); };
    const auto end = [&] { return media_.times(ids(), stored["last_frame"], 1); };
    if (name == "duration") return call("subtract", {end(), start()}).make_array();
    return name == "start" ? start() : end();
  };
  Rows rows(stored.size());
  for (const std::string& name : columns) rows.set(name, column(name));
  return rows;
}

std::optional<FrameFacts> View::frame_facts(const ColumnNames& columns,
                                            const MediaSet& media) const {
  if (collection_.name != "frames" || std::ranges::none_of(columns, counts_objects)) return {};
  return FrameFacts(media_, {"objects", "labelled"}, media);
}

void View::scan_pieces(const MediaSet& media, const std::optional<Expression>& condition,
                       const ColumnNames& columns, const std::function<void(std::size_t)>& prepare,
                       const std::function<void(std::size_t, const Found&)>& visit) const {
  ColumnNames tested = condition ? columns_of(*condition, collection_.name) : ColumnNames();
  const bool joins = condition && !columns_of(*condition, "media").empty();
  const bool narrowed = !media.is_all() && collection_.has("media_id");
  if (joins || narrowed) add_names(tested, {"media_id"});
  std::vector<Piece> wanted = pieces(narrowed ? media : MediaSet());
  std::erase_if(wanted, [&](const Piece& piece) {
    const auto bounds = [&](const Expression& column) -> Bounds {
      if (column.collection() != collection_.name || counts_objects(column.name())) return {};
      return piece.part.opened->bounds(piece.part.group, column.name());
    };
    return condition && piece.part.opened && !may_hold(*condition, bounds);
  });
  ColumnNames both = tested;
  add_names(both, columns);
  const auto facts = frame_facts(both, media);
  const FrameFacts* frames = facts ? &*facts : nullptr;

  prepare(wanted.size());
  const int threads = media_.dataset().repository->reading_threads();
  parallel_for(wanted.size(), threads, Cancel::current(), [&](std::size_t i) {
    const Piece& piece = wanted[i];
    Rows stored = read_stored(piece, stored_columns_for(tested));
    Positions kept = condition
                         ? rows_meeting(*condition, derive(stored, tested, piece.table, frames),
                                        collection_.name, media_)
                         : other_positions({}, piece.part.rows);
    if (narrowed) {
      const auto ids = stored.view<std::int32_t>("media_id");
      std::size_t count = 0;
      for (const std::int64_t row : kept)
        kept[count] = row, count += media.contains(ids[row]) ? 1 : 0;
      kept.resize(count);
    }
    if (kept.empty()) return;
    // The other columns are read only where some row is wanted.
    const ColumnNames needed = stored_columns_for(columns);
    ColumnNames missing = needed;
    std::erase_if(missing, [&](const std::string& name) { return stored.find(name) != nullptr; });
    const Rows rest = read_stored(piece, missing);
    for (const auto& [name, array] : rest.columns()) stored.set(name, array);
    stored = stored.select(needed);
    Found found{stored, std::move(kept), piece.part.first_row};
    found.rows = [&] {
      return derive(std::ssize(found.kept) < stored.size() ? stored.take(found.kept) : stored,
                    columns, piece.table, frames);
    };
    visit(i, found);
  });
}

Rows View::empty(const ColumnNames& columns) const {
  const auto facts = frame_facts(columns, MediaSet(Flags()));
  return plain(
      derive(read_stored({}, stored_columns_for(columns)), columns, 0, facts ? &*facts : nullptr));
}

Rows View::take(const Positions& positions, const ColumnNames& columns) const {
  if (positions.empty()) return empty(columns);
  const ColumnNames stored = stored_columns_for(columns);
  if (tracks_) return plain(derive(read_stored({{0, size()}}, stored).take(positions), columns, 0));
  const bool ascends = std::ranges::is_sorted(positions);
  Positions order = other_positions({}, std::ssize(positions));
  if (!ascends) std::ranges::sort(order, {}, [&](std::int64_t i) { return positions[i]; });
  const auto facts = frame_facts(columns, {});
  const std::vector<Piece> all = pieces({});
  std::vector<Rows> parts(all.size());
  parallel_for(all.size(), [&](std::size_t i) {
    const Part& part = all[i].part;
    Positions local;
    for (auto next = std::ranges::lower_bound(order, part.first_row, {},
                                              [&](std::int64_t at) { return positions[at]; });
         next != order.end() && positions[*next] < part.first_row + part.rows; ++next) {
      local.push_back(positions[*next] - part.first_row);
    }
    if (local.empty()) return;
    parts[i] = plain(derive(read_stored(all[i], stored).take(local), columns, all[i].table,
                            facts ? &*facts : nullptr));
  });
  std::erase_if(parts, [](const Rows& part) { return part.empty(); });
  Rows rows = concatenate(std::move(parts));
  if (ascends) return rows;
  Positions back(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return rows.take(back);
}

}  // namespace frameloom::catalog
