// A NumPy matrix with one embedding in each row.
#include <arrow/table.h>
#include <fmt/core.h>

#include "base/names.h"
#include "formats/formats.h"
#include "formats/text.h"
#include "io/read.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

/// What follows a key of the header, which is a Python dict.
std::string_view after(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  return at == header.npos ? "" : trimmed(header.substr(header.find(':', at) + 1));
}

Array read_matrix(const LabelFile& file) {
  constexpr std::string_view kMagic = "\x93NUMPY";
  const auto source = open_source(file.location);
  Bytes buffer;
  const std::string_view start =
      text_of(read_range(*source, {0, std::min<std::int64_t>(source->size(), 4096)}, buffer));
  if (!start.starts_with(kMagic) || start.size() < 16) file.fail("it is not a .npy file");
  const std::int64_t offset = (buffer[6] == 1 ? 10 : 12) + buffer[8] + 256 * buffer[9];
  const std::string_view header = start.substr(0, offset);
  const std::map<std::string_view, Type> types{
      {"'<f2'", arrow::float16()}, {"'<f4'", arrow::float32()}, {"'<f8'", arrow::float64()}};
  const auto type = types.find(after(header, "'descr'").substr(0, 5));
  if (type == types.end())
    file.fail(fmt::format("its values are {:.5}, and must be float16, float32 or float64",
                          after(header, "'descr'")));
  const std::string_view shape = after(header, "'shape'");
  std::vector<std::int64_t> sides;
  for (const std::string_view side : fields_of(shape.substr(0, shape.find(')')), "(, "))
    sides.push_back(
        static_cast<std::int64_t>(std::clamp(parse_number(side).value_or(0), 0.0, 2e9)));
  if (sides.size() == 1) sides.insert(sides.begin(), 1);
  if (sides.size() != 2 || sides[1] == 0) file.fail("it needs the shape (rows, width)");
  const std::int64_t count = sides[0] * sides[1];
  const int width = type->second->byte_width();
  if ((source->size() - offset) / width != count)
    file.fail("the file is cut off, or longer than its shape");
  const std::shared_ptr<arrow::Buffer> content = must(arrow::AllocateBuffer(count * width));
  const ReadRequest request{offset, content->mutable_span_as<std::uint8_t>()};
  source->read({&request, 1});
  Array flat =
      cast(arrow::MakeArray(arrow::ArrayData::Make(type->second, count, {nullptr, content})),
           arrow::float32());
  if (after(header, "'fortran_order'").starts_with("True")) {
    std::vector<float> by_row(count);
    for (std::int64_t i = 0; i < count; ++i)
      by_row[i] = values<float>(flat)[i % sides[1] * sides[0] + i / sides[1]];
    flat = array_of(std::move(by_row));
  }
  return must(arrow::FixedSizeListArray::FromArrays(flat, static_cast<std::int32_t>(sides[1])));
}

}  // namespace

Inputs read_npy(const LabelFile& file) {
  const Array vectors = read_matrix(file);
  Rows rows(vectors->length());
  rows.set("vector", vectors);
  const bool given = !file.options.media.empty();
  const std::int32_t id =
      MediaNames(file.media, {})
          .find(given ? file.options.media : without_extension(file_name(file.name)))
          .id;
  if (id < 0) {
    const auto ids = file.media.ids();
    if (given)
      file.fail(
          fmt::format("media= is {}", MediaNames(file.media, {}).why_not(file.options.media)));
    if (rows.size() != std::ssize(ids) || file.options.every) {
      file.fail(
          fmt::format("it has {} rows, and the dataset {} sources; give one row for each, or "
                      "media= for the frames of one",
                      rows.size(), ids.size()));
    }
    rows.set("media_id", array_of(std::vector(ids.begin(), ids.end())));
  } else {
    MediaFacts facts(file.media);
    rows.set("media_id", array_of(std::vector(rows.size(), id)));
    const Array numbers = array_of(other_positions({}, rows.size()));
    if (file.options.every) {
      rows.set("time", call("multiply",
                            {cast(numbers, arrow::float64()), arrow::Datum(*file.options.every)})
                           .make_array());
    } else if (rows.size() == facts.frames(id)) {
      rows.set("frame", numbers);
    } else if (rows.size() != 1) {
      file.fail(
          fmt::format("it has {} rows, and {} has {} frames; every= gives the time between rows",
                      rows.size(), facts.uri(id), facts.frames(id)));
    }
  }
  return {input_of(to_table({rows}), "embeddings", {file.name})};
}

}  // namespace frameloom::formats
