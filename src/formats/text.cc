#include "formats/text.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <filesystem>

#include "base/names.h"
#include "io/location.h"
#include "io/read.h"

namespace frameloom::formats {

std::string read_text(const std::string& location, std::size_t spare) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  const auto source = open_source(location);
  std::string text = read_all(*source, spare);
  if (text.starts_with(kMark)) text.erase(0, kMark.size());
  if (!simdjson::validate_utf8(text) || text.find('\0') != text.npos)
    throw DataError(source->name(), "it is not text in UTF-8; save it in that encoding");
  return text;
}

std::optional<std::string> read_text_if_present(const std::string& location) {
  // A signature is for one file, and says nothing of its neighbours.
  if (display_name(location) != location) return std::nullopt;
  std::error_code unreadable;
  if (!is_url(location) && !std::filesystem::is_regular_file(location, unreadable))
    return std::nullopt;
  try {
    return read_text(location);
  } catch (const NotFound&) {
    return std::nullopt;
  }
}

std::vector<std::string> files_named(const std::string& folder,
                                     const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  for (std::string name : names) {
    // Listing the folder instead would make one file's import as slow as the folder is large.
    for (const std::size_t capitals : {std::size_t{0}, std::size_t{1}, name.size()}) {
      for (char& c : std::span(name).first(capitals)) c = static_cast<char>(std::toupper(c));
      if (std::string path = fmt::format("{}/{}", folder, name); read_text_if_present(path)) {
        paths.push_back(std::move(path));
        break;
      }
    }
  }
  return paths;
}

std::string in_any_case(std::string_view pattern) {
  std::string either;
  for (const char c : pattern) {
    either += c >= 'a' && c <= 'z' ? std::string{'[', c, static_cast<char>(c - 'a' + 'A'), ']'}
                                   : std::string{c};
  }
  return either;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  while (!text.empty()) {
    text.remove_prefix(
        lines.emplace_back(text.begin(), std::ranges::find_if(text, ends_line)).size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::vector<std::string> filled_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : lines_of(text)) {
    if (!trimmed(line).empty()) lines.emplace_back(trimmed(line));
  }
  return lines;
}

std::vector<std::string_view> fields_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != text.npos;)
    start += fields.emplace_back(text.substr(start, text.find_first_of(separators, start) - start))
                 .size();
  return fields;
}

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  if (end == text.data() + text.size()) return number;
  const std::size_t at = end - text.data();
  if (*end != ',' || text.find_first_of(".,", at + 1) != text.npos) return std::nullopt;
  return parse_number(std::string(text).replace(at, 1, "."));
}

void parse_numbers(std::string_view line, std::vector<double>& numbers) {
  numbers.clear();
  line = trimmed(line);
  const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
  const bool spaced = has(" ") && !has(", ") && !has(" ,") && !line.ends_with(',');
  const char separator = has(";")                   ? ';'
                         : has("\t") && !has(",\t") ? '\t'
                         : spaced || !has(",")      ? ' '
                                                    : ',';
  while (!line.empty() && line.find_first_not_of(",; \t") != line.npos) {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    if (separator == ' ' && field.empty()) continue;
    const std::optional<double> number = parse_number(unquoted(field));
    if (!number) {
      throw std::invalid_argument(fmt::format("value {} is '{:.40}', and must be a number",
                                              numbers.size() + 1, trimmed(field)));
    }
    numbers.push_back(*number);
  }
}

std::int64_t whole_number(double number, const char* what) {
  if (number != std::floor(number) || std::abs(number) > 0x1p53)
    throw std::invalid_argument(
        fmt::format("its {} is {}, and must be a whole number", what, number));
  return static_cast<std::int64_t>(number);
}

std::string parent_of(const std::string& location) {
  const std::string name = absolute_location(display_name(location));
  return name.substr(0, name.rfind('/'));
}

std::string extension_of(const std::string& location) {
  return lowercase(std::filesystem::path(display_name(location)).extension().string());
}

bool is_folder(const std::string& location) {
  std::error_code unreadable;
  return is_url(location) ? location.ends_with('/')
                          : std::filesystem::is_directory(location, unreadable);
}

}  // namespace frameloom::formats
