// What readers of text formats share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace frameloom::formats {

/// Without a byte-order mark, and with `spare` bytes of capacity after it. Throws DataError unless
/// it is UTF-8.
std::string read_text(const std::string& location, std::size_t spare = 0);
/// Nothing if there is no such file.
std::optional<std::string> read_text_if_present(const std::string& location);

/// Those of `names` that a folder has, spelled as "name.txt", "Name.txt" or "NAME.TXT".
std::vector<std::string> files_named(const std::string& folder,
                                     const std::vector<std::string>& names);
/// A glob pattern that matches what this one does, in any letter case.
std::string in_any_case(std::string_view pattern);

/// Lines end in LF, CRLF or CR. Element `i` is line `i + 1`.
std::vector<std::string_view> lines_of(std::string_view text);
/// Those that are not blank, trimmed.
std::vector<std::string> filled_lines(std::string_view text);
/// The pieces between runs of `separators`.
std::vector<std::string_view> fields_of(std::string_view text, std::string_view separators);
/// Trimmed, and without quotation marks around it.
std::string_view unquoted(std::string_view text);
/// A finite number, with a decimal point or comma.
std::optional<double> parse_number(std::string_view text);
/// A row of numbers with commas, semicolons or white space between. Throws std::invalid_argument.
void parse_numbers(std::string_view line, std::vector<double>& numbers);
/// Throws std::invalid_argument, naming `what`, for a fraction or a huge number.
std::int64_t whole_number(double number, const char* what);

/// The folder that holds a file or folder.
std::string parent_of(const std::string& location);
/// In lower case, with its dot.
std::string extension_of(const std::string& location);
bool is_folder(const std::string& location);

}  // namespace frameloom::formats
