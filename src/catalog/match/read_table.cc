#include "catalog/match/read_table.h"

#include <mutex>

#include "catalog/match/clauses.h"
#include "catalog/match/column_names.h"
#include "catalog/match/match.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

/// Lets all pieces share the memory of a text that every row has, such as its revision.
class SharedTexts {
 public:
  Array plain(const Array& array) {
    if (array->type_id() != arrow::Type::DICTIONARY || array->null_count() > 0 ||
        static_cast<const arrow::DictionaryArray&>(*array).dictionary()->length() != 1) {
      return catalog::plain(array);
    }
    const std::string text(text_at(*array, 0));
    const std::lock_guard lock(mutex_);
    Array& known = repeats_[text];
    if (!known || known->length() < array->length()) known = repeated(text, array->length());
    return known->Slice(0, array->length());
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Array> repeats_;
};

}  // namespace

Table read_table(const Media& media, const std::string& collection, ColumnNames columns,
                 const std::optional<Expression>& where) {
  const View view(media, collection);
  const std::string& name = view.collection().name;
  const std::span datasets(&media.dataset(), 1);
  if (columns.empty()) columns = visible_columns(media.dataset(), view.collection());
  for (std::string& wanted : columns) wanted = qualify(column(name, wanted), datasets, {}).name();
  const auto condition =
      where ? std::optional(qualify_within(*where, media.dataset(), name)) : std::nullopt;
  std::vector<Rows> parts;
  if (condition && !stands_alone(*condition, name)) {
    parts.push_back(view.take(matching_rows(media, name, condition), columns));
  } else {
    SharedTexts texts;
    parts = view.scan<Rows>({}, condition, columns, [&](const View::Found& found) {
      Rows rows = found.rows();
      for (const std::string& own : columns) rows.set(own, texts.plain(rows[own]));
      return rows;
    });
  }
  std::erase_if(parts, [](const Rows& part) { return part.empty(); });
  if (parts.empty()) parts.push_back(view.empty(columns));
  for (Rows& part : parts) {
    for (const ColumnSpec& spec : view.collection().columns) {
      const Array own = part.find(spec.name);
      if (own && own->type_id() == arrow::Type::NA)
        part.set(spec.name, nulls(spec.type, part.size()));
    }
  }
  return to_table(std::move(parts));
}

}  // namespace frameloom::catalog
