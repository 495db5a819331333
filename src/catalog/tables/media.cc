#include "catalog/tables/media.h"

#include <fmt/core.h>

#include <map>

namespace frameloom::catalog {

Media::Media(Dataset dataset) : dataset_(std::move(dataset)), ids_(column("media_id")) {
  rows_ = dataset_.repository->cached<Positions>(dataset_.cache_key("rows", {"media"}), [&] {
    Positions rows(ids().empty() ? 0 : ids().back() + 1, -1);
    for (std::int64_t row = 0; const std::int32_t id : ids()) rows[id] = row++;
    return std::pair(rows, rows.size() * sizeof rows[0]);
  });
}

Array Media::column(const std::string& name) const {
  if (name == "media") return column("uri");
  return *dataset_.repository->cached<Array>(dataset_.cache_key("column " + name, {"media"}), [&] {
    const Rows rows = StoredTable(dataset_, "media").read_all({name});
    return std::pair(rows[name], rows.bytes());
  });
}

Array Media::spread(const Array& by_row, std::span<const std::int32_t> ids) const {
  Positions rows;
  if (by_row->type_id() != arrow::Type::STRING || by_row->null_count() > 0) {
    rows.reserve(ids.size());
    for (const std::int32_t id : ids) rows.push_back(row(id));
    return take(by_row, rows);
  }
  std::vector<std::int32_t> codes(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i == 0 || ids[i] != ids[i - 1]) rows.push_back(row(ids[i]));
    codes[i] = static_cast<std::int32_t>(rows.size() - 1);
  }
  const Array words = take(by_row, rows);
  return rows.size() == ids.size() ? words : dictionary_of(array_of(std::move(codes)), words);
}

Array Media::column(const std::string& name, std::span<const std::int32_t> ids) const {
  return spread(column(name), ids);
}

Array Media::spaces(std::span<const std::int32_t> ids) const {
  MediaFacts facts(*this);
  std::map<std::pair<int, int>, std::int32_t> known;
  std::vector<std::string> words;
  std::vector<std::int32_t> codes(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i > 0 && ids[i] == ids[i - 1]) {
      codes[i] = codes[i - 1];
      continue;
    }
    const Size size = facts.size(ids[i]);
    const auto [entry, fresh] = known.try_emplace({size.height, size.width}, known.size());
    if (fresh) words.push_back(fmt::format("{}x{}", size.height, size.width));
    codes[i] = entry->second;
  }
  return dictionary_of(array_of(std::move(codes)), strings_of(words));
}

Array Media::times(std::span<const std::int32_t> ids, const Array& frames, int later) const {
  MediaFacts facts(*this);
  const auto numbers = values<std::int32_t>(frames);
  std::vector<double> seconds(ids.size());
  Flags valid(ids.size());
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
    valid[i] = frames->IsValid(i) ? 1 : 0;
    if (valid[i] != 0) seconds[i] = facts.timeline(ids[i]).seconds(numbers[i] + later);
  }
  return array_of(std::move(seconds), valid);
}

std::int32_t MediaFacts::encode(Orientation orientation) {
  return int{orientation.transpose} | int{orientation.flip_x} << 1 | int{orientation.flip_y} << 2;
}

Orientation MediaFacts::orientation(std::int32_t id) {
  const std::int32_t bits = number(orientations_, "__orientation", id);
  return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
}

const Timeline& MediaFacts::timeline(std::int32_t id) {
  if (std::exchange(timed_id_, id) != id)
    timeline_.emplace(text_at(*column(timelines_, "__timeline"), media_.row(id)));
  return *timeline_;
}

}  // namespace frameloom::catalog
