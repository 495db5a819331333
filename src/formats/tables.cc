// CSV, JSON Lines and Parquet.
#include <arrow/compute/api_scalar.h>
#include <arrow/csv/api.h>
#include <arrow/io/memory.h>
#include <arrow/json/api.h>
#include <arrow/table.h>
#include <fmt/core.h>

#include "base/names.h"
#include "catalog/draft.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/parquet_file.h"
#include "formats/formats.h"
#include "formats/text.h"
#include "io/glob.h"
#include "io/read.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

/// No record may be longer.
constexpr std::int32_t kBlockBytes = 16 << 20;

auto stream_of(std::string_view text) {
  return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(text));
}

struct Header {
  std::int64_t line = 0;
  std::size_t offset = 0;
  char separator = ',';
  std::vector<std::string> names;
  /// Whether a quotation mark encloses a value, or is part of it.
  bool quoting = true;
};

/// The first line that names a column of ours. Those before it are titles.
Header find_header(const LabelFile& file, std::string_view text) {
  constexpr std::size_t kSearchedBytes = 1 << 20;
  constexpr std::int64_t kSearchedLines = 50;
  const ColumnNames ours{"media", "media_id", "frame",       "time", "start",
                         "x1",    "track_id", "category_id", "text"};
  std::optional<Header> lone;
  for (std::int64_t line = 0;
       const std::string_view content : lines_of(text.substr(0, kSearchedBytes))) {
    if (++line > kSearchedLines) break;
    Header best;
    for (const char separator : {',', ';', '\t', '|'}) {
      Header header{line, static_cast<std::size_t>(content.data() - text.data()), separator};
      for (const std::string_view field : fields_of(content, {&separator, 1}))
        header.names.emplace_back(unquoted(field));
      const auto is_ours = [&](const std::string& name) {
        return has_name(ours, usual_name(name));
      };
      if (std::ranges::any_of(header.names, is_ours) && header.names.size() > best.names.size())
        best = std::move(header);
    }
    if (best.names.size() > 1) return best;
    if (!best.names.empty() && !lone) lone = std::move(best);
  }
  if (lone) return *lone;
  file.fail(
      "it needs a line of column names, with 'media' (or path, file, video or image) among them, "
      "or format='mot' or 'yolo'");
}

bool is_well_quoted(std::string_view value) {
  if (value.size() < 2 || !value.ends_with('"')) return false;
  for (std::size_t at = 1; (at = value.find('"', at)) < value.size() - 1; at += 2) {
    if (value[at + 1] != '"' || at + 2 == value.size()) return false;
  }
  return true;
}

/// Transcripts are often saved with tabs and no quoting. A whole row with a stray quotation mark
/// shows that, unless a line without tabs continues it.
bool has_bare_quotes(std::string_view text, const Header& header) {
  if (header.separator != '\t' || text.find('"') == text.npos) return false;
  const std::vector<std::string_view> lines = lines_of(text.substr(header.offset));
  const auto columns = std::ranges::count(lines.front(), '\t');
  bool found = false;
  for (const std::string_view line : lines) {
    const auto tabs = std::ranges::count(line, '\t');
    if (tabs == 0 && !trimmed(line).empty()) return false;
    for (const std::string_view field : fields_of(line, "\t"))
      found =
          found || (tabs == columns && field.starts_with('"') && !is_well_quoted(trimmed(field)));
  }
  return found;
}

/// Empties the records that hold only separators and space, and returns the line of each other one.
Positions tidy_records(std::string& text, const Header& header) {
  Positions lines;
  bool quoted = false;
  bool closed = false;
  bool filled = false;
  bool at_field = true;
  std::size_t start = header.offset;
  for (std::int64_t line = header.line, first_line = line, at = static_cast<std::int64_t>(start);
       at <= std::ssize(text); ++at) {
    const char c = at < std::ssize(text) ? text[at] : '\n';
    const bool ends_line = c == '\n' || c == '\r';
    const bool is_mark =
        header.quoting && c == '"' && (at_field || quoted || (closed && text[at - 1] == '"'));
    at_field = !(quoted ^= is_mark) && (ends_line || c == header.separator);
    if (closed && !is_mark && !at_field && c != ' ' && c != '\t') {
      throw std::invalid_argument(fmt::format(
          "line {}: a value goes on after its closing quotation mark; put all of it in marks, and "
          "double those inside",
          line));
    }
    closed = !quoted && !at_field && (closed || is_mark);
    filled = filled || !(at_field || c == ' ' || c == '\t');
    if (c == '\n' || (c == '\r' && text[at + 1] != '\n')) ++line;
    if (!ends_line || (quoted && at < std::ssize(text))) continue;
    if (filled) lines.push_back(first_line);
    if (!filled)
      std::fill(text.begin() + static_cast<std::int64_t>(start), text.begin() + at, '\n');
    filled = false, start = at + 1, first_line = line;
  }
  if (quoted)
    throw std::invalid_argument(
        fmt::format("line {}: a quotation mark is never closed", lines.back()));
  lines.erase(lines.begin());
  return lines;
}

Positions matching(const Array& texts, const std::string& pattern) {
  const arrow::compute::MatchSubstringOptions options(pattern);
  return true_positions(*call("match_substring_regex", {texts}, &options).make_array());
}

/// "1,250" is 1.25 only in a file that surely has decimal commas, and "1.250" is not in one that
/// surely has only those.
void refuse_thousands(const arrow::Table& table, const Positions& lines) {
  std::vector<std::pair<std::string, Array>> columns;
  for (int i = 0; i < table.num_columns() && table.num_rows() > 0; ++i) {
    const std::string& name = table.field(i)->name();
    if (!has_name({"media", "text", "rle", "model", "version", "label"}, usual_name(name)))
      columns.emplace_back(name, concatenate(table.column(i)->chunks()));
  }
  const auto surely_has = [&](char mark) {
    const std::string pattern =
        fmt::format(R"(^ *-?((0|\d{{4,}})[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}})) *$)", mark);
    return std::ranges::any_of(
        columns, [&](const auto& column) { return !matching(column.second, pattern).empty(); });
  };
  const char doubtful = surely_has(',') ? '.' : ',';
  if (doubtful == '.' && surely_has('.')) return;
  for (const auto& [name, texts] : columns) {
    const Positions rows =
        matching(texts, fmt::format(R"(^ *-?[1-9]\d?\d?[{}]\d{{3}} *$)", doubtful));
    if (rows.empty()) continue;
    throw std::invalid_argument(fmt::format(
        "line {}: {} is '{}', which may have thousands or decimals; save the file with decimal "
        "points, and no marks between thousands",
        lines[std::min(rows.front(), std::ssize(lines) - 1)], name, text_at(*texts, rows.front())));
  }
}

Array without(const Array& texts, const std::vector<std::string>& blanks) {
  const arrow::compute::SetLookupOptions options(strings_of(blanks));
  return call("if_else",
              {call("is_in", {texts}, &options), arrow::MakeNullScalar(arrow::utf8()), texts})
      .make_array();
}

/// Null if a value does not convert. Arrow describes each that does not, so a few are tried first.
Array converted_to(const Array& texts, const Type& type) {
  return try_cast(texts->Slice(0, 64), type).ok() ? try_cast(texts, type).ValueOr(nullptr)
                                                  : nullptr;
}

/// A column takes another type than text only where that loses nothing, so "007" stays as it is.
Array typed_column(const Array& given, const std::string& name, bool decimal_commas) {
  Array texts = without(call("utf8_trim_whitespace", {given}).make_array(), {""});
  if (has_name({"media", "text", "rle", "model", "version", "revision", "start", "end", "time"},
               name))
    return texts;
  if (texts->null_count() == texts->length()) return nulls(arrow::null(), texts->length());
  if (!matching(texts, R"(^(0[0-9x]|-?[0-9]{20,}$))").empty()) return texts;
  if (name == "label") {
    const Array numbers = converted_to(texts, arrow::int64());
    return numbers ? numbers : texts;
  }
  Array values = without(texts, {"NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A"});
  if (values->null_count() == values->length()) return texts;
  const arrow::compute::ReplaceSubstringOptions points(",", ".");
  if (decimal_commas) values = call("replace_substring", {values}, &points).make_array();
  for (const Type& type : {arrow::int64(), arrow::float64(), arrow::boolean(), arrow::date32(),
                           arrow::timestamp(arrow::TimeUnit::MICRO),
                           arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")}) {
    if (Array converted = converted_to(values, type)) return converted;
  }
  return texts;
}

Table parse_csv(std::string_view text, const Header& header, const Positions& lines) {
  auto reading = arrow::csv::ReadOptions::Defaults();
  reading.use_threads = false;
  reading.block_size = kBlockBytes;
  auto parsing = arrow::csv::ParseOptions::Defaults();
  parsing.delimiter = header.separator;
  parsing.quoting = parsing.newlines_in_values = header.quoting;
  std::string fault;
  parsing.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    fault = fmt::format("line {}: it has {} values, and the header {}",
                        lines[std::clamp<std::int64_t>(row.number - 2, 0, std::ssize(lines) - 1)],
                        row.actual_columns, row.expected_columns);
    return arrow::csv::InvalidRowResult::Error;
  };
  auto converting = arrow::csv::ConvertOptions::Defaults();
  converting.default_column_type = arrow::utf8();
  auto table = must(arrow::csv::TableReader::Make(arrow::io::default_io_context(), stream_of(text),
                                                  reading, parsing, converting))
                   ->Read();
  if (!fault.empty()) throw std::invalid_argument(fault);
  const bool decimal_commas = header.separator != ',' && text.find(',') != text.npos;
  if (decimal_commas) refuse_thousands(*must(table), lines);
  arrow::FieldVector fields;
  arrow::ChunkedArrayVector columns;
  for (int i = 0; i < must(table)->num_columns(); ++i) {
    std::string name(trimmed((*table)->field(i)->name()));
    auto column = (*table)->column(i);
    if (column->length() > 0)
      column = std::make_shared<arrow::ChunkedArray>(
          typed_column(concatenate(column->chunks()), usual_name(name), decimal_commas));
    if (name.empty() && column->null_count() == column->length()) continue;
    fields.push_back(
        arrow::field(name.empty() ? fmt::format("column_{}", i + 1) : name, column->type()));
    columns.push_back(std::move(column));
  }
  return arrow::Table::Make(arrow::schema(fields), columns, (*table)->num_rows());
}

/// Arrow crashes on a record that is null, and recurses into lists and objects without a limit.
void check_outline(const LabelFile& file, std::span<const std::string_view> lines) {
  constexpr int kDeepest = 64;
  int depth = 0;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (bool quoted = false, escaped = false; const char c : lines[line]) {
      if (std::exchange(escaped, c == '\\' && !escaped)) continue;
      if (depth == 0 && c != '{' && c != ' ' && c != '\t')
        file.fail(fmt::format("line {}: each line must be one JSON object", line + 1));
      quoted ^= c == '"';
      depth += quoted ? 0 : c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      if (depth > kDeepest)
        file.fail(fmt::format("line {}: it is nested over {} deep", line + 1, kDeepest));
    }
  }
}

/// Arrow takes JSON text that looks like a date for a time, and drops its zone.
Type with_times_as_text(const Type& type) {
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(with_times_as_text(field->type()));
  return type->id() == arrow::Type::TIMESTAMP ? arrow::utf8()
         : type->id() == arrow::Type::LIST    ? arrow::list(fields.front())
         : type->id() == arrow::Type::STRUCT  ? arrow::struct_(fields)
                                              : type;
}

Inputs with_lines(const LabelFile& file, const Table& table, Positions lines) {
  if (table->num_rows() != std::ssize(lines))
    file.fail("its records do not end where its lines do");
  return {input_of(table, file.options.collection, file.origin(), array_of(std::move(lines)))};
}

}  // namespace

Inputs read_csv(const LabelFile& file) {
  std::string text = read_text(file.location) + "\n";
  Header header = find_header(file, text);
  header.quoting = !has_bare_quotes(text, header);
  Positions lines;
  Table table;
  try {
    lines = tidy_records(text, header);
    table = parse_csv(std::string_view(text).substr(header.offset), header, lines);
  } catch (const std::invalid_argument& error) {
    file.fail(error.what());
  }
  return with_lines(file, table, std::move(lines));
}

Inputs read_json_lines(const LabelFile& file) {
  const std::string text = read_text(file.location);
  const std::vector<std::string_view> all = lines_of(text);
  Positions lines;
  for (std::int64_t line = 1; line <= std::ssize(all); ++line) {
    if (!trimmed(all[line - 1]).empty()) lines.push_back(line);
  }
  if (lines.empty()) return {};
  check_outline(file, all);
  auto parsing = arrow::json::ParseOptions::Defaults();
  const auto read_until = [&](std::int64_t line) {
    auto reading = arrow::json::ReadOptions::Defaults();
    reading.use_threads = false;
    reading.block_size = kBlockBytes;
    const std::string_view part(text.data(), all[line - 1].data() + all[line - 1].size());
    return must(arrow::json::TableReader::Make(arrow::default_memory_pool(), stream_of(part),
                                               reading, parsing))
        ->Read();
  };
  auto table = read_until(lines.back());
  arrow::FieldVector texts;
  for (const auto& field : table.ok() ? (*table)->fields() : arrow::FieldVector()) {
    if (const Type type = with_times_as_text(field->type()); !type->Equals(field->type()))
      texts.push_back(field->WithType(type));
  }
  parsing.explicit_schema = arrow::schema(texts);
  if (!texts.empty()) table = read_until(lines.back());
  if (table.ok()) return with_lines(file, *table, std::move(lines));
  const std::int64_t bad = *std::ranges::partition_point(
      lines, [&](std::int64_t line) { return read_until(line).ok(); });
  const std::string cause = read_until(bad).status().message();
  file.fail(fmt::format("line {}: {}", bad, cause.substr(0, cause.rfind(" in row "))));
}

Table read_parquet_file(const std::string& location, const std::string& name) {
  try {
    Table table = read_parquet(arrow::Buffer::FromString(read_all(*open_source(location))));
    must(table->ValidateFull());
    if (!is_utf8(table->schema()->ToString()))
      throw std::invalid_argument("a column's name is not UTF-8");
    return table;
  } catch (const std::invalid_argument& error) {
    throw DataError(name, std::string("it cannot be read as Parquet: ") + error.what());
  }
}

Inputs read_parquet_table(const LabelFile& file) {
  if (is_folder(file.location)) {
    Inputs inputs;
    for (const Listed& listed : glob(file.location, in_any_case("*.parquet"))) {
      ImportOptions options = file.options;
      const std::string name = lowercase(without_extension(file_name(listed.location)));
      if (std::ranges::count(collections(), name, &Collection::name) > 0) options.collection = name;
      inputs.push_back(
          read_parquet_table({listed.location, listed.location, options, file.media}).front());
      // An export's own account of its files, which may have been moved or copied since.
      for (Rows& rows : inputs.back().parts) {
        if (name != "media" || !rows.find("fingerprint")) continue;
        for (const char* fact : {"uri", "name", "fingerprint", "bytes", "codec"}) rows.remove(fact);
      }
    }
    return inputs;
  }
  const Table table = read_parquet_file(file.location, file.name);
  return {input_of(table, file.options.collection, {file.name})};
}

}  // namespace frameloom::formats
