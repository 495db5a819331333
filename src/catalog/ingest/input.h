// Rows on their way into a dataset.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "catalog/rows.h"

namespace frameloom::catalog {

/// Columns by which a file's reader tells the rest what it knows. None is stored.
namespace hint {
/// int64: the number that names the row in a message.
inline constexpr const char* kRow = "__row";
/// The file that it came from, where there are several.
inline constexpr const char* kFile = "__file";
/// int64: the same in the box, mask and keypoints of one object.
inline constexpr const char* kObject = "__object";
/// The file of its picture, which may be a source or one image of a sequence.
inline constexpr const char* kImage = "__image";
/// The size of the picture that was labelled, and the number of frames of its video.
inline constexpr const char* kHeight = "__height";
inline constexpr const char* kWidth = "__width";
inline constexpr const char* kLength = "__length";
/// A size that is the picture's only if the user says so.
inline constexpr const char* kPossibleHeight = "__possible_height";
inline constexpr const char* kPossibleWidth = "__possible_width";

inline bool is_hint(std::string_view column) { return column.starts_with("__"); }
}  // namespace hint

/// Where rows came from.
struct Origin {
  std::string source;
  /// How a message names a row; "{}" stands for its number.
  std::string place = "row {} (counting from 0)";

  std::string place_of(const Rows& rows, std::int64_t row) const;
  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail(const Rows& rows, std::int64_t row, const std::string& cause) const;

  /// Throws for the first row whose value does not convert. A missing column gives null.
  Array typed(const Rows& rows, const std::string& column, const Type& type) const;
  /// The same, and throws if the column or any of its values is missing.
  Array required(const Rows& rows, const std::string& column, const Type& type) const;
  /// From numbers, durations, or text such as "90", "1.5min" and "00:01:30,5".
  Array seconds(const Rows& rows, const std::string& column) const;
};

struct Input {
  std::string collection;
  Origin origin;
  /// Each has hint::kRow.
  std::vector<Rows> parts;
  /// The space of its coordinates, where the format fixes that.
  std::string space;
};

inline bool has_no_rows(const Input& input) {
  return std::ranges::all_of(input.parts, &Rows::empty);
}

/// Checked rows, by the table that they go to.
using Bound = std::map<std::string, Input>;

/// A user's table, with ordinary types and the collection's spelling of its columns. Without a
/// collection, the columns decide. Rows with no values at all are left out.
Input input_of(const Table& table, const std::string& collection, Origin origin,
               const Array& row_numbers = nullptr);

/// The name that a collection has for a user's column, or else that one in lower case.
std::string usual_name(std::string_view column);

/// Hours and minutes are optional, and the fraction follows a point or a comma.
std::optional<double> parse_clock(std::string_view text);

}  // namespace frameloom::catalog
