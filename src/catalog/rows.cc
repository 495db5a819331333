#include "catalog/rows.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <fmt/core.h>

#include <stdexcept>

#include "base/hash.h"

namespace frameloom::catalog {
namespace {

/// Gives all parts the same columns in the same order.
void align(std::vector<Rows>& parts) {
  std::vector<std::pair<std::string, Type>> fields;
  for (const Rows& part : parts) {
    for (const auto& [name, array] : part.columns()) {
      const auto known = std::ranges::find(fields, name, &std::pair<std::string, Type>::first);
      if (known == fields.end()) {
        fields.emplace_back(name, array->type());
      } else {
        known->second = common_type(name, known->second, array->type());
      }
    }
  }
  for (Rows& part : parts) {
    Rows aligned(part.size());
    for (const auto& [name, type] : fields) {
      const Array own = part.find(name);
      aligned.set(name, own ? cast(own, type) : nulls(type, part.size()));
    }
    part = std::move(aligned);
  }
}

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const __uint128_t product = __uint128_t{seed ^ 0x9e3779b97f4a7c15} * 0xbf58476d1ce4e5b9;
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) + value;
}

std::uint64_t hash_value(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return 0;
  const arrow::Type::type id = array.type_id();
  if (id == arrow::Type::BOOL)
    return static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 2;
  if (id == arrow::Type::STRING || id == arrow::Type::BINARY)
    return hash64(bytes_of(text_at(array, row)));
  if (arrow::is_primitive(id)) {
    const int width = array.type()->byte_width();
    return hash64({array.data()->buffers[1]->data() + (array.offset() + row) * width,
                   static_cast<std::size_t>(width)});
  }
  const auto of_list = [&](const auto& list) {
    std::uint64_t hash = 3;
    for (std::int64_t i = 0; i < list.value_length(row); ++i)
      hash = mix(hash, hash_value(*list.values(), list.value_offset(row) + i));
    return hash;
  };
  if (id == arrow::Type::LIST) return of_list(static_cast<const arrow::ListArray&>(array));
  if (id == arrow::Type::FIXED_SIZE_LIST)
    return of_list(static_cast<const arrow::FixedSizeListArray&>(array));
  return hash64(bytes_of(display_at(array, row)));
}

}  // namespace

Rows::Rows(const arrow::RecordBatch& batch) : size_(batch.num_rows()) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (find(batch.column_name(i)))
      throw std::invalid_argument(fmt::format("two columns are named '{}'", batch.column_name(i)));
    columns_.emplace_back(batch.column_name(i), batch.column(i));
  }
}

ColumnNames Rows::names() const {
  ColumnNames names;
  for (const auto& [name, array] : columns_) names.push_back(name);
  return names;
}

Array Rows::find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::first);
  return found == columns_.end() ? nullptr : found->second;
}

const Array& Rows::operator[](std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::first);
  if (found == columns_.end()) throw std::invalid_argument(fmt::format("no column '{}'", name));
  return found->second;
}

Rows& Rows::set(const std::string& name, Array array) {
  const auto found = std::ranges::find(columns_, name, &Column::first);
  (found == columns_.end() ? columns_.emplace_back(name, nullptr) : *found).second =
      std::move(array);
  return *this;
}

Array Rows::remove(std::string_view name) {
  Array removed = find(name);
  std::erase_if(columns_, [&](const Column& column) { return column.first == name; });
  return removed;
}

Rows Rows::select(const ColumnNames& names) const {
  Rows selected(size_);
  for (const std::string& name : names) selected.set(name, (*this)[name]);
  return selected;
}

Rows Rows::take(const Positions& positions) const {
  Rows taken(std::ssize(positions));
  for (const auto& [name, array] : columns_) taken.set(name, catalog::take(array, positions));
  return taken;
}

Rows Rows::slice(std::int64_t first, std::int64_t count) const {
  Rows part(std::min(count, size_ - first));
  for (const auto& [name, array] : columns_) part.set(name, array->Slice(first, part.size()));
  return part;
}

bool Rows::equals(const Rows& other) const {
  return std::ranges::equal(columns_, other.columns_, [](const Column& a, const Column& b) {
    return a.first == b.first && a.second->Equals(b.second);
  });
}

std::int64_t Rows::bytes() const {
  std::int64_t total = 0;
  for (const auto& [name, array] : columns_)
    total += arrow::util::ReferencedBufferSize(*array).ValueOr(0);
  return total;
}

std::shared_ptr<arrow::RecordBatch> Rows::batch() const {
  arrow::FieldVector fields;
  std::vector<Array> arrays;
  for (const auto& [name, array] : columns_) {
    fields.push_back(arrow::field(name, array->type()));
    arrays.push_back(array);
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), size_, std::move(arrays));
}

Rows plain(const Rows& rows) {
  Rows decoded(rows.size());
  for (const auto& [name, array] : rows.columns()) decoded.set(name, plain(array));
  return decoded;
}

Rows scatter(Rows rows, const Positions& positions, const Rows& values) {
  Positions from = other_positions({}, rows.size());
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) from[positions[i]] = rows.size() + i;
  for (const auto& [name, given] : values.columns()) {
    if (!rows.find(name) && given->null_count() == given->length()) continue;
    const Array before = rows.find(name) ? rows[name] : nulls(arrow::null(), rows.size());
    const Type type = common_type(name, before->type(), given->type());
    rows.set(name, take(concatenate({cast(before, type), cast(given, type)}), from));
  }
  return rows;
}

Type common_type(const std::string& column, const Type& a, const Type& b) {
  if (a->Equals(b) || b->id() == arrow::Type::NA) return a;
  if (a->id() == arrow::Type::NA) return b;
  const auto both = [&](bool (*is)(arrow::Type::type)) { return is(a->id()) && is(b->id()); };
  const auto counts = [](arrow::Type::type id) {
    return arrow::is_integer(id) || id == arrow::Type::BOOL;
  };
  if (both(counts)) return arrow::int64();
  if (both(arrow::is_numeric)) return arrow::float64();
  if (both(arrow::is_list))
    return arrow::list(common_type(column, a->field(0)->type(), b->field(0)->type()));
  // Class numbers and class names share a column.
  const auto names_a_class = [](arrow::Type::type id) {
    return arrow::is_integer(id) || id == arrow::Type::STRING;
  };
  if (column == "label" && both(names_a_class)) return arrow::utf8();
  if (a->id() == arrow::Type::TIMESTAMP && b->id() == arrow::Type::TIMESTAMP) {
    const auto& one = static_cast<const arrow::TimestampType&>(*a);
    const auto& other = static_cast<const arrow::TimestampType&>(*b);
    if (!one.timezone().empty() && !other.timezone().empty() && one.timezone() != other.timezone())
      return arrow::timestamp(std::max(one.unit(), other.unit()), "UTC");
  }
  const auto merged = arrow::field(column, a)->MergeWith(arrow::field(column, b),
                                                         arrow::Field::MergeOptions::Permissive());
  if (merged.ok() && a->id() == b->id()) return (*merged)->type();
  throw std::invalid_argument(fmt::format("column '{}' holds {}, and cannot also hold {}", column,
                                          a->ToString(), b->ToString()));
}

Rows concatenate(std::vector<Rows> parts) {
  if (parts.size() <= 1) return parts.empty() ? Rows() : std::move(parts.front());
  align(parts);
  std::int64_t size = 0;
  for (const Rows& part : parts) size += part.size();
  Rows all(size);
  for (const std::string& name : parts.front().names()) {
    std::vector<Array> arrays;
    arrays.reserve(parts.size());
    for (Rows& part : parts) arrays.push_back(part.remove(name));
    all.set(name, concatenate(arrays));
  }
  return all;
}

Table to_table(std::vector<Rows> parts) {
  if (parts.empty()) parts.emplace_back();
  align(parts);
  const auto schema = parts.front().batch()->schema();
  arrow::RecordBatchVector batches;
  for (const Rows& part : parts) {
    if (!part.empty()) batches.push_back(part.batch());
  }
  if (batches.empty()) batches.push_back(parts.front().batch());
  return must(arrow::Table::FromRecordBatches(schema, batches));
}

std::vector<Rows> to_rows(const Table& table, std::int64_t most) {
  std::vector<Rows> parts;
  for (std::int64_t first = 0; first == 0 || first < table->num_rows(); first += most) {
    const Table slice = table->Slice(first, most);
    parts.emplace_back(slice->num_rows() == 0
                           ? *must(arrow::RecordBatch::MakeEmpty(table->schema()))
                           : *must(slice->CombineChunksToBatch()));
  }
  return parts;
}

std::vector<std::uint64_t> hash_rows(const Rows& rows, const ColumnNames& columns) {
  std::vector<std::uint64_t> hashes(rows.size());
  for (const std::string& name : columns) {
    const Array array = plain(rows[name]);
    for (std::int64_t row = 0; row < rows.size(); ++row)
      hashes[row] = mix(hashes[row], hash_value(*array, row));
  }
  return hashes;
}

}  // namespace frameloom::catalog
