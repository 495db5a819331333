// Arrow arrays as the catalog uses them: contiguous, typed and checked.
#pragma once

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/datum.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace arrow::compute {
class FunctionOptions;
}

namespace frameloom::catalog {

using Array = std::shared_ptr<arrow::Array>;
using Type = std::shared_ptr<arrow::DataType>;
/// Row numbers, or one flag for each row.
using Positions = std::vector<std::int64_t>;
using Flags = std::vector<std::uint8_t>;

/// Throws std::bad_alloc, or std::invalid_argument with the status's text.
void must(const arrow::Status& status);
template <class T>
T must(arrow::Result<T> result) {
  must(result.status());
  return std::move(result).ValueUnsafe();
}

/// One of Arrow's compute functions, on the calling thread.
arrow::Datum call(const std::string& function, const std::vector<arrow::Datum>& arguments,
                  const arrow::compute::FunctionOptions* options = nullptr);
/// Fails where a value would change, except by rounding to a floating-point type.
arrow::Result<Array> try_cast(const Array& array, const Type& type);
inline Array cast(const Array& array, const Type& type) { return must(try_cast(array, type)); }
/// The values of a dictionary array, or else the array itself.
Array plain(const Array& array);
Array dictionary_of(const Array& codes, const Array& words);
/// A dictionary array with int32 codes.
Array coded(const Array& array);
/// The type that plain() would give.
Type value_type(const Array& array);
/// A negative position gives null.
Array take(const Array& array, const Positions& positions);
Array concatenate(const std::vector<Array>& arrays);
Array nulls(const Type& type, std::int64_t count);
Array repeated(std::string_view text, std::int64_t count);
/// `first`, with its nulls filled from `second`.
Array coalesce(const Array& first, const Array& second);
/// The rows at which a boolean array is true.
Positions true_positions(const arrow::Array& flags);
/// Those of `count` rows that are not among `positions`, which ascend.
Positions other_positions(const Positions& positions, std::int64_t count);

/// Null slots hold any value.
template <class T>
std::span<const T> values(const Array& array) {
  return {array->data()->GetValues<T>(1), static_cast<std::size_t>(array->length())};
}

/// Empty for null. The array holds strings, bytes or a dictionary of them.
std::string_view text_at(const arrow::Array& array, std::int64_t row);
/// Any value, for a message.
std::string display_at(const arrow::Array& array, std::int64_t row);

/// Null if `valid` is empty or has no zero.
std::shared_ptr<arrow::Buffer> validity(const Flags& valid);

/// Takes over the numbers' memory.
template <class T>
Array array_of(std::vector<T> numbers, const Flags& valid = {}) {
  const auto length = std::ssize(numbers);
  return arrow::MakeArray(
      arrow::ArrayData::Make(arrow::CTypeTraits<T>::type_singleton(), length,
                             {validity(valid), arrow::Buffer::FromVector(std::move(numbers))}));
}
Array booleans_of(const Flags& flags, const Flags& valid = {});
Array strings_of(std::span<const std::string> texts, const Type& type = arrow::utf8());
/// Row `i` holds the items from `offsets[i]` to `offsets[i + 1]`.
Array lists_of(std::vector<std::int32_t> offsets, const Array& items, const Flags& valid = {});

}  // namespace frameloom::catalog
