#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/names.h"
#include "catalog/ingest/input.h"
#include "frameloom/error.h"
#include "frameloom/sampling.h"

namespace frameloom::catalog {
namespace {

std::string in_words(const arrow::DataType& type) {
  if (arrow::is_list(type.id())) return "a list, each item " + in_words(*type.field(0)->type());
  if (arrow::is_integer(type.id()))
    return fmt::format("a whole number of {} bits", type.bit_width());
  if (arrow::is_floating(type.id())) return "a number";
  return type.id() == arrow::Type::BOOL ? "true or false" : "text";
}

double ticks_per_second(arrow::TimeUnit::type unit) {
  return std::array{1.0, 1e3, 1e6, 1e9}[static_cast<int>(unit)];
}

}  // namespace

std::optional<double> parse_clock(std::string_view text) {
  std::string rest(trimmed(text));
  std::ranges::replace(rest, ',', '.');
  double minutes = 0;
  const char* next = rest.data();
  const char* end = next + rest.size();
  for (int field = 0; field < 3 && next != end && *next >= '0' && *next <= '9'; ++field) {
    double value = 0;
    const auto [after, error] = std::from_chars(next, end, value, std::chars_format::fixed);
    if (error != std::errc() || (after != end && *after != ':')) break;
    // Rounded, so that "01:01.1" is the same number as 61.1.
    if (after == end) return field == 0 ? value : std::round((minutes * 60 + value) * 1e9) / 1e9;
    minutes = minutes * 60 + value;
    next = after + 1;
  }
  return std::nullopt;
}

std::string Origin::place_of(const Rows& rows, std::int64_t row) const {
  const std::string own =
      fmt::format(fmt::runtime(place), rows.view<std::int64_t>(hint::kRow)[row]);
  const Array file = rows.find(hint::kFile);
  return file ? fmt::format("{}, {}", text_at(*file, row), own) : own;
}

void Origin::fail(const std::string& cause) const { throw DataError(source, cause); }

void Origin::fail(const Rows& rows, std::int64_t row, const std::string& cause) const {
  fail(place_of(rows, row) + ": " + cause);
}

Array Origin::typed(const Rows& rows, const std::string& column, const Type& type) const {
  if (!rows.find(column)) return nullptr;
  const Array given = plain(rows[column]);
  if (auto converted = try_cast(given, type); converted.ok()) return *converted;
  std::int64_t first = 0;
  for (std::int64_t count = given->length(); count > 1;) {
    const std::int64_t half = count / 2;
    const bool first_half_is_good = try_cast(given->Slice(first, half), type).ok();
    first += first_half_is_good ? half : 0;
    count = first_half_is_good ? count - half : half;
  }
  fail(rows, first,
       fmt::format("{} is '{:.60}', and must be {}", column, display_at(*given, first),
                   in_words(*type)));
}

Array Origin::required(const Rows& rows, const std::string& column, const Type& type) const {
  Array array = typed(rows, column, type);
  if (!array) {
    ColumnNames names = rows.names();
    std::erase_if(names, hint::is_hint);
    fail(fmt::format("it needs a column '{}'{}", column, suggestion(column, names)));
  }
  for (std::int64_t row = 0; array->null_count() > 0; ++row) {
    if (array->IsNull(row)) fail(rows, row, column + " is empty");
  }
  return array;
}

Array Origin::seconds(const Rows& rows, const std::string& column) const {
  const Array given = rows.find(column);
  if (!given) return nullptr;
  const arrow::DataType& type = *given->type();
  if (type.id() == arrow::Type::DURATION || arrow::is_time(type.id())) {
    const auto unit = arrow::is_time(type.id())
                          ? static_cast<const arrow::TimeType&>(type).unit()
                          : static_cast<const arrow::DurationType&>(type).unit();
    const Array ticks = must(given->View(type.bit_width() == 32 ? arrow::int32() : arrow::int64()));
    return call("divide", {cast(ticks, arrow::float64()), arrow::Datum(ticks_per_second(unit))})
        .make_array();
  }
  if (type.id() == arrow::Type::FLOAT && column == "time") {
    // A frame's time may have been rounded down to the frame before.
    return call("multiply", {cast(given, arrow::float64()), arrow::Datum(1 + 0x1p-23)})
        .make_array();
  }
  if (type.id() != arrow::Type::STRING) return typed(rows, column, arrow::float64());
  std::vector<double> times(rows.size());
  Flags valid(rows.size());
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::string_view text = trimmed(text_at(*given, row));
    if (text.empty()) continue;
    valid[row] = 1;
    try {
      const std::optional<double> clock = parse_clock(text);
      times[row] = clock ? *clock : parse_duration(text);
    } catch (const std::invalid_argument&) {
      fail(rows, row, fmt::format("{} is '{:.60}', and must be a time", column, text));
    }
  }
  return array_of(std::move(times), valid);
}

}  // namespace frameloom::catalog
