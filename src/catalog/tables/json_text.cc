#include "catalog/tables/json_text.h"

#include <fmt/core.h>

namespace frameloom::catalog {

Json json_at(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return nullptr;
  const auto items = [&](const auto& lists) {
    Json list = Json::array();
    for (std::int64_t i = 0; i < lists.value_length(row); ++i)
      list.push_back(json_at(*lists.values(), lists.value_offset(row) + i));
    return list;
  };
  using enum arrow::Type::type;
  switch (array.type_id()) {
    case BOOL:
      return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case INT64:
      return array.data()->GetValues<std::int64_t>(1)[row];
    case DOUBLE:
      return array.data()->GetValues<double>(1)[row];
    case FLOAT:  // With the digits that it was written with.
      return std::strtod(fmt::format("{}", array.data()->GetValues<float>(1)[row]).c_str(),
                         nullptr);
    case STRING:
      return text_at(array, row);
    case LIST:
      return items(static_cast<const arrow::ListArray&>(array));
    case FIXED_SIZE_LIST:
      return items(static_cast<const arrow::FixedSizeListArray&>(array));
    case STRUCT: {
      Json object = Json::object();
      for (int i = 0; i < array.num_fields(); ++i)
        object[array.type()->field(i)->name()] =
            json_at(*static_cast<const arrow::StructArray&>(array).field(i), row);
      return object;
    }
    default:
      return arrow::is_integer(array.type_id()) ? Json::parse(display_at(array, row))
                                                : Json(display_at(array, row));
  }
}

}  // namespace frameloom::catalog
