#include "formats/json_values.h"

#include <fmt/core.h>

#include <charconv>

#include "base/hash.h"
#include "base/json.h"
#include "formats/text.h"

namespace frameloom::formats {

Element parse_json(const LabelFile& file, simdjson::dom::document& document) {
  const std::string text = read_text(file.location, simdjson::SIMDJSON_PADDING);
  Element root;
  simdjson::dom::parser parser;
  const auto error = parser.parse_into_document(document, text).get(root);
  if (error == simdjson::SUCCESS) return root;
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::CAPACITY) file.fail("it is over the limit of 4 GiB for one JSON file");
  std::string cause = simdjson::error_message(error);
  try {  // This parser is slower, and knows where it is.
    const auto keep_nothing = [](int, Json::parse_event_t, Json&) { return false; };
    if (error != simdjson::DEPTH_ERROR) std::ignore = Json::parse(text, keep_nothing);
  } catch (const Json::exception& located) {
    cause = located.what();
    cause.erase(0, cause.find("] ") + 2);
  }
  file.fail(fmt::format("it is not JSON: {:.300}", cause));
}

void refuse_value(std::string_view what, Element value, const char* wanted) {
  throw std::invalid_argument(
      fmt::format("{} has {:.60}, and needs {}", what, simdjson::minify(value), wanted));
}

double quoted_number(Element value, std::string_view what) {
  const auto number = value.is_string() ? parse_number(as_text(value, what)) : std::nullopt;
  if (!number) refuse_value(what, value, "a number");
  return *number;
}

std::int64_t as_whole(Element value, const char* what) {
  std::int64_t number = 0;
  return value.get(number) == simdjson::SUCCESS ? number
                                                : whole_number(as_number(value, what), what);
}

std::optional<std::int64_t> whole_id(Element id) {
  const std::int64_t key = as_key(id, "id");
  return id.is_string() && std::to_string(key) != as_text(id, "id") ? std::nullopt
                                                                    : std::optional(key);
}

std::int64_t as_key(Element value, const char* what) {
  return value.is_string() ? key_of_text(as_text(value, what)) : as_whole(value, what);
}

std::int64_t key_of_text(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? number
                                        : static_cast<std::int64_t>(hash64(bytes_of(text)));
}

std::optional<Element> field(simdjson::dom::object object, std::string_view name) {
  Element value;
  if (object.at_key(name).get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

void set_value(Records& records, std::string_view name, Element value, bool is_attribute) {
  const auto set = [&](auto plain) {
    is_attribute ? records.set_attribute(name, plain) : records.set(name, plain);
  };
  using enum simdjson::dom::element_type;
  switch (value.type()) {
    case NULL_VALUE:
      return;
    case BOOL:
      return set(value.get_bool().value_unsafe());
    case INT64:
      return set(value.get_int64().value_unsafe());
    case DOUBLE:
      return set(value.get_double().value_unsafe());
    case STRING:
      return set(value.get_string().value_unsafe());
    default:
      return set(std::string_view(simdjson::minify(value)));
  }
}

}  // namespace frameloom::formats
