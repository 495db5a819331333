#include "catalog/arrays.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/initialize.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/bitmap_ops.h>

#include <bit>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace frameloom::catalog {

void must(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw std::invalid_argument(status.message());
}

arrow::Datum call(const std::string& function, const std::vector<arrow::Datum>& arguments,
                  const arrow::compute::FunctionOptions* options) {
  // The kernels that libarrow itself has need no registration, which takes milliseconds.
  if (function != "take" && function != "filter" && function != "dictionary_encode") {
    static const arrow::Status registered = arrow::compute::Initialize();
    must(registered);
  }
  return must(arrow::compute::CallFunction(function, arguments, options));
}

arrow::Result<Array> try_cast(const Array& array, const Type& type) {
  if (array->type()->Equals(type)) return array;
  if (array->null_count() == array->length()) return arrow::MakeArrayOfNull(type, array->length());
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = arrow::is_floating(type->id());
  return arrow::compute::Cast(*array, type, options);
}

Array plain(const Array& array) {
  if (array->type_id() != arrow::Type::DICTIONARY) return array;
  const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
  Array words = coded.dictionary();
  // Arrow cannot take from views.
  if (words->type_id() == arrow::Type::STRING_VIEW) words = cast(words, arrow::utf8());
  return call("take", {words, coded.indices()}).make_array();
}

Array dictionary_of(const Array& codes, const Array& words) {
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(codes->type(), words->type()),
                                                  codes, words);
}

Array coded(const Array& array) {
  return array->type_id() == arrow::Type::DICTIONARY
             ? array
             : call("dictionary_encode", {array}).make_array();
}

Type value_type(const Array& array) {
  if (array->type_id() != arrow::Type::DICTIONARY) return array->type();
  return static_cast<const arrow::DictionaryType&>(*array->type()).value_type();
}

Array take(const Array& array, const Positions& positions) {
  Flags valid;
  if (std::ranges::any_of(positions, [](std::int64_t position) { return position < 0; })) {
    for (const std::int64_t position : positions) valid.push_back(position >= 0);
  }
  const auto indices = arrow::ArrayData::Make(arrow::int64(), std::ssize(positions),
                                              {validity(valid), arrow::Buffer::Wrap(positions)});
  return call("take", {array, indices}).make_array();
}

Array concatenate(const std::vector<Array>& arrays) {
  return arrays.size() == 1 ? arrays.front() : must(arrow::Concatenate(arrays));
}

Array nulls(const Type& type, std::int64_t count) {
  return must(arrow::MakeArrayOfNull(type, count));
}

Array repeated(std::string_view text, std::int64_t count) {
  return must(arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(text)), count));
}

Array coalesce(const Array& first, const Array& second) {
  if (first->null_count() == 0) return first;
  if (first->null_count() == first->length()) return second;
  return call("coalesce", {first, second}).make_array();
}

Positions true_positions(const arrow::Array& flags) {
  Positions positions;
  if (flags.null_count() == flags.length()) return positions;
  const auto& booleans = static_cast<const arrow::BooleanArray&>(flags);
  const std::int64_t length = flags.length();
  const auto bits = must(arrow::internal::BitmapAnd(
      arrow::default_memory_pool(), booleans.values()->data(), flags.offset(),
      flags.null_count() > 0 ? flags.null_bitmap_data() : booleans.values()->data(), flags.offset(),
      length, 0));
  positions.resize(booleans.true_count());
  std::int64_t* next = positions.data();
  for (std::int64_t first = 0; first < length; first += 64) {
    const std::int64_t count = std::min<std::int64_t>(64, length - first);
    std::uint64_t word = 0;
    std::memcpy(&word, bits->data() + first / 8, (count + 7) / 8);
    for (word &= ~std::uint64_t{0} >> (64 - count); word != 0; word &= word - 1)
      *next++ = first + std::countr_zero(word);
  }
  return positions;
}

Positions other_positions(const Positions& positions, std::int64_t count) {
  Positions others(positions.empty() ? count : 0);
  std::iota(others.begin(), others.end(), 0);
  if (positions.empty()) return others;
  others.reserve(std::max<std::int64_t>(0, count - std::ssize(positions)));
  auto next = positions.begin();
  for (std::int64_t row = 0; row < count; ++row) {
    while (next != positions.end() && *next < row) ++next;
    if (next == positions.end() || *next != row) others.push_back(row);
  }
  return others;
}

std::string_view text_at(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return {};
  if (array.type_id() != arrow::Type::DICTIONARY)
    return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
  return text_at(*coded.dictionary(), coded.GetValueIndex(row));
}

std::string display_at(const arrow::Array& array, std::int64_t row) {
  return must(array.GetScalar(row))->ToString();
}

std::shared_ptr<arrow::Buffer> validity(const Flags& valid) {
  if (std::ranges::find(valid, 0) == valid.end()) return nullptr;
  return must(arrow::internal::BytesToBits(valid));
}

Array booleans_of(const Flags& flags, const Flags& valid) {
  return std::make_shared<arrow::BooleanArray>(
      std::ssize(flags), must(arrow::internal::BytesToBits(flags)), validity(valid));
}

Array strings_of(std::span<const std::string> texts, const Type& type) {
  arrow::BinaryBuilder builder;
  for (const std::string& text : texts) must(builder.Append(text));
  return must(must(builder.Finish())->View(type));
}

Array lists_of(std::vector<std::int32_t> offsets, const Array& items, const Flags& valid) {
  const auto length = std::ssize(offsets) - 1;
  return std::make_shared<arrow::ListArray>(arrow::list(items->type()), length,
                                            arrow::Buffer::FromVector(std::move(offsets)), items,
                                            validity(valid));
}

}  // namespace frameloom::catalog
