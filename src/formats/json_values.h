// Checked access to parsed JSON. Wrong values throw std::invalid_argument.
#pragma once

#include <simdjson.h>

#include "formats/records.h"

namespace frameloom::formats {

using Element = simdjson::dom::element;

/// Throws DataError with the line and column of any fault.
Element parse_json(const LabelFile& file, simdjson::dom::document& document);

[[noreturn]] void refuse_value(std::string_view what, Element value, const char* wanted);

template <class T>
T as(Element value, std::string_view what, const char* wanted) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS) refuse_value(what, value, wanted);
  return result;
}
inline simdjson::dom::array as_list(Element value, std::string_view what) {
  return as<simdjson::dom::array>(value, what, "a list");
}
inline simdjson::dom::object as_object(Element value, std::string_view what) {
  return as<simdjson::dom::object>(value, what, "an object");
}
inline std::string_view as_text(Element value, std::string_view what) {
  return as<std::string_view>(value, what, "text");
}
double quoted_number(Element value, std::string_view what);
inline double as_number(Element value, std::string_view what) {
  double number = 0;
  return value.get(number) == simdjson::SUCCESS ? number : quoted_number(value, what);
}
std::int64_t as_whole(Element value, const char* what);
/// The number that an id stands for, if it is whole, also where that is written as 7.0 or "7".
std::optional<std::int64_t> whole_id(Element id);
/// An id, which may be a number or text, as a number to look things up by.
std::int64_t as_key(Element value, const char* what);
std::int64_t key_of_text(std::string_view text);

/// Nothing where the field is missing or null.
std::optional<Element> field(simdjson::dom::object object, std::string_view name);

/// Lists and objects become JSON text, and null nothing.
void set_value(Records& records, std::string_view name, Element value, bool is_attribute = true);

}  // namespace frameloom::formats
