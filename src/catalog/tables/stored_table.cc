#include "catalog/tables/stored_table.h"

#include "base/process.h"
#include "catalog/tables/collections.h"

namespace frameloom::catalog {
namespace {

Array revision_column(const Array& own, const std::string& inherited, std::int64_t count,
                      bool coded) {
  if (inherited.empty()) return own ? own : nulls(arrow::utf8(), count);
  if (own) return own->null_count() == 0 ? own : coalesce(plain(own), repeated(inherited, count));
  if (!coded) return repeated(inherited, count);
  return dictionary_of(array_of(std::vector<std::int32_t>(count)), repeated(inherited, 1));
}

}  // namespace

std::vector<std::string> Dataset::tables_of(const std::string& collection) const {
  std::vector<std::string> names;
  for (const auto& [table, reference] : record.tables) {
    if (collection_of_table(table) == collection) names.push_back(table);
  }
  return names;
}

std::string Dataset::cache_key(const std::string& purpose, const ColumnNames& tables) const {
  std::string key;
  for (const std::string& table : tables) {
    if (const auto found = record.tables.find(table); found != record.tables.end())
      key.append(found->second.manifest).append(found->second.revision);
    key += '\n';
  }
  return key + purpose;
}

MediaSet::MediaSet(const Flags& members) : members_before_{0} {
  members_before_.reserve(members.size() + 1);
  for (const std::uint8_t member : members)
    members_before_.push_back(members_before_.back() + (member != 0 ? 1 : 0));
}

MediaSet MediaSet::of(std::span<const std::int32_t> ids) {
  Flags members(ids.empty() ? 0 : std::ranges::max(ids) + 1);
  for (const std::int32_t id : ids) members[id] = 1;
  return MediaSet(members);
}

StoredTable::StoredTable(const Dataset& dataset, const std::string& name)
    : repository_(dataset.repository), name_(name), manifest_{arrow::schema({})} {
  const auto found = dataset.record.tables.find(name);
  if (found == dataset.record.tables.end()) return;
  manifest_ = *repository_->manifest(found->second.manifest);
  for (DataFile& file : manifest_.files) {
    if (file.revision.empty()) file.revision = found->second.revision;
    first_rows_.push_back(size() + file.rows);
  }
}

Type StoredTable::type(const std::string& column) const {
  const auto field = manifest_.schema->GetFieldByName(column);
  return field ? field->type() : nullptr;
}

std::vector<Part> StoredTable::parts_of_file(std::size_t file) const {
  const auto opened = ParquetFile::open(*repository_, manifest_.files[file].parquet);
  std::vector<Part> parts;
  std::int64_t row = first_rows_[file];
  for (int group = 0; group < opened->group_count(); row += parts.back().rows, ++group)
    parts.push_back({row, opened->rows_in(group), file, group, opened});
  return parts;
}

std::vector<Part> StoredTable::parts(const MediaSet& media) const {
  std::vector<std::size_t> files;
  for (std::size_t i = 0; i < manifest_.files.size(); ++i) {
    if (media.any_in(manifest_.files[i].first_media, manifest_.files[i].last_media))
      files.push_back(i);
  }
  std::vector<std::vector<Part>> by_file(files.size());
  parallel_for(files.size(), repository_->reading_threads(), Cancel::current(), [&](std::size_t i) {
    by_file[i] = parts_of_file(files[i]);
    if (media.is_all()) return;
    std::erase_if(by_file[i], [&](const Part& part) {
      const auto ids = part.opened->bounds(part.group, "media_id");
      return ids &&
             !media.any_in(std::get<std::int64_t>(ids->first), std::get<std::int64_t>(ids->second));
    });
  });
  std::vector<Part> all;
  for (const auto& some : by_file) all.insert(all.end(), some.begin(), some.end());
  return all;
}

Rows StoredTable::conform(const Rows& rows, const ColumnNames& columns, const DataFile& file,
                          bool coded) const {
  Rows conformed(rows.size());
  for (const std::string& name : columns) {
    const Array own = rows.find(name);
    Type wanted = type(name);
    if (name == "revision") {
      conformed.set(name, revision_column(own, file.revision, rows.size(), coded));
    } else if (own) {
      const bool stays = !wanted || value_type(own)->Equals(wanted);
      conformed.set(name, stays ? own : cast(plain(own), wanted));
    } else {
      if (!wanted && name_ != kIndexTable) {
        const ColumnSpec* spec = collection_named(collection_of_table(name_)).find(name);
        if (spec != nullptr && spec->role != Role::kOpen) wanted = spec->type;
      }
      conformed.set(name, nulls(wanted ? wanted : arrow::null(), rows.size()));
    }
  }
  return conformed;
}

Rows StoredTable::read(const Part& part, const ColumnNames& columns, bool coded) const {
  return conform(part.opened->read(part.group, columns, coded), columns, manifest_.files[part.file],
                 coded);
}

Rows StoredTable::read_all(const ColumnNames& columns, const MediaSet& media) const {
  const std::vector<Part> wanted = parts(media);
  if (wanted.empty()) return conform(Rows(), columns, {}, false);
  std::vector<Rows> rows(wanted.size());
  parallel_for(wanted.size(), repository_->reading_threads(), Cancel::current(),
               [&](std::size_t i) { rows[i] = read(wanted[i], columns); });
  return concatenate(std::move(rows));
}

Rows StoredTable::read_file(std::size_t file) const {
  ColumnNames columns = manifest_.schema->field_names();
  add_names(columns, {"revision"});
  std::vector<Rows> rows;
  for (const Part& part : parts_of_file(file)) rows.push_back(read(part, columns));
  return concatenate(std::move(rows));
}

}  // namespace frameloom::catalog
