#include "formats/records.h"

#include <arrow/array/builder_binary.h>
#include <fmt/core.h>

#include <unordered_set>

#include "catalog/tables/collections.h"
#include "catalog/tables/table_editor.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

constexpr std::size_t kMostColumns = 1000;

Flags filled(const std::vector<std::int32_t>& offsets) {
  Flags valid(offsets.size() - 1);
  for (std::size_t row = 0; row < valid.size(); ++row)
    valid[row] = offsets[row + 1] > offsets[row] ? 1 : 0;
  return valid;
}

bool is_ours(const std::string& name) {
  if (hint::is_hint(name) || name == "external_id" || name == "category_id" || name == "image_id")
    return true;
  return name != "score" && name != "quality" && name != "kind" &&
         (collection_named("outputs").has(name) || collection_named("frames").has(name));
}

}  // namespace

void LooseColumn::put(std::int64_t row, std::string_view value) {
  place(row, kText, std::ssize(texts_));
  texts_.append(value).push_back('\0');
}

Array LooseColumn::finish_text(const Flags& valid) const {
  arrow::StringBuilder builder;
  for (std::size_t row = 0; row < valid.size(); ++row) {
    const std::int64_t bits = bits_[row];
    must(kinds_[row] == kNull   ? builder.AppendNull()
         : kinds_[row] == kText ? builder.Append(std::string_view(&texts_[bits]))
         : kinds_[row] == kReal ? builder.Append(fmt::format("{}", std::bit_cast<double>(bits)))
         : kinds_[row] == kBool ? builder.Append(std::string_view(bits != 0 ? "true" : "false"))
                                : builder.Append(std::to_string(bits)));
  }
  return must(builder.Finish());
}

Array LooseColumn::finish(std::int64_t rows) {
  kinds_.resize(rows, kNull), bits_.resize(rows);
  if (widest_ == kText) return finish_text(kinds_);
  if (widest_ == kBool) return booleans_of(Flags(bits_.begin(), bits_.end()), kinds_);
  if (widest_ != kReal) return array_of(std::move(bits_), kinds_);
  std::vector<double> reals(rows);
  for (std::int64_t row = 0; row < rows; ++row)
    reals[row] =
        kinds_[row] == kReal ? std::bit_cast<double>(bits_[row]) : static_cast<double>(bits_[row]);
  return array_of(std::move(reals), kinds_);
}

LooseColumn& Records::find(std::string_view name, bool is_attribute) {
  // Records tend to name their values in the same order.
  for (std::size_t tried = 0; tried < entries_.size(); ++tried) {
    Entry& entry = entries_[next_ < entries_.size() ? next_ : next_ = 0];
    ++next_;
    if (entry.given == name && entry.is_attribute == is_attribute) return entry.column;
  }
  if (entries_.size() == kMostColumns)
    throw std::invalid_argument("there are over 1000 kinds of attribute");
  return entries_.emplace_back(Entry{std::string(name), is_attribute}).column;
}

void Records::set_size(Size size) {
  if (size.height <= 0 || size.width <= 0) return;
  set(hint::kHeight, std::int64_t{size.height});
  set(hint::kWidth, std::int64_t{size.width});
}

Rows Records::finish() {
  Rows rows(size_);
  std::ranges::stable_sort(entries_, {}, &Entry::is_attribute);
  for (; !entries_.empty(); entries_.pop_front()) {
    auto& [name, is_attribute, column] = entries_.front();
    const Array values = column.finish(size_);
    const bool is_no_measure =
        (name == "score" || name == "quality") && !arrow::is_numeric(values->type_id());
    if (is_attribute && is_no_measure) name.insert(0, "attribute_");
    while (is_attribute && (is_ours(name) || rows.find(name))) name.insert(0, "attribute_");
    rows.set(name, values);
  }
  return rows;
}

void Objects::set_box(const Box& box) {
  set("x1", box.x1), set("y1", box.y1), set("x2", box.x2), set("y2", box.y2);
}

void Objects::close_rows(std::vector<std::int32_t>& offsets, std::size_t end) const {
  offsets.resize(size() + 1, offsets.back());
  offsets.back() = static_cast<std::int32_t>(end);
}

void Objects::end_polygon() {
  if (std::ssize(corners_) == polygon_ends_.back()) return;
  polygon_ends_.push_back(static_cast<std::int32_t>(corners_.size()));
  close_rows(mask_ends_, polygon_ends_.size() - 1);
}

void Objects::set_keypoints(std::span<const double> xy, std::span<const std::int8_t> visible) {
  if (xy.size() != 2 * visible.size())
    throw std::invalid_argument("its points need an x and a y each");
  xy_.insert(xy_.end(), xy.begin(), xy.end());
  visible_.insert(visible_.end(), visible.begin(), visible.end());
  close_rows(keypoint_ends_, visible_.size());
}

Rows Objects::finish() {
  close_rows(mask_ends_, polygon_ends_.size() - 1);
  close_rows(keypoint_ends_, visible_.size());
  Rows rows = Records::finish();
  if (!corners_.empty()) {
    rows.set("polygons",
             lists_of(mask_ends_, lists_of(std::move(polygon_ends_), array_of(std::move(corners_))),
                      filled(mask_ends_)));
  }
  if (xy_.empty()) return rows;
  const Flags valid = filled(keypoint_ends_);
  rows.set("visible", lists_of(keypoint_ends_, array_of(std::move(visible_)), valid));
  for (std::int32_t& end : keypoint_ends_) end *= 2;
  return rows.set("xy", lists_of(std::move(keypoint_ends_), array_of(std::move(xy_)), valid));
}

void add_input(Inputs& inputs, const std::string& collection, const Origin& origin,
               const Rows& rows) {
  if (rows.empty()) return;
  Input& input = inputs.emplace_back(Input{collection, origin});
  // Several parts, so that large files are checked and written side by side.
  constexpr std::int64_t kLeastRowsShared = 1 << 13;
  const std::int64_t most = std::clamp((rows.size() + 3) / 4, kLeastRowsShared, kRowsPerFile);
  for (std::int64_t first = 0; first < rows.size(); first += most)
    input.parts.push_back(rows.slice(first, most));
}

void add_emptied(Inputs& inputs, const LabelFile& file, const std::string& collection,
                 const std::vector<std::string>& sources) {
  if (!file.options.replace || sources.empty()) return;
  if (std::ranges::count(inputs, collection, &Input::collection) == 0)
    inputs.push_back({collection, file.origin()});
  Records named;
  for (const std::string& source : sources)
    named.add(1), named.set("media", std::string_view(source));
  add_input(inputs, "media", file.origin(), named.finish());
}

void add_objects(Inputs& inputs, const Origin& origin, Rows rows, const std::string& space) {
  const std::vector<std::pair<std::string, ColumnNames>> kinds{
      {"boxes", {"x1", "y1", "x2", "y2"}},
      {"masks", {"polygons", "rle"}},
      {"keypoints", {"xy", "visible", "num_keypoints"}},
      {"captions", {"text", "start", "end"}}};
  const Rows all = rows.set(hint::kObject, array_of(other_positions({}, rows.size())));
  for (const auto& [collection, columns] : kinds) {
    for (const std::string& name : columns) rows.remove(name);
  }
  for (const auto& [collection, columns] : kinds) {
    Rows own = rows;
    Flags present(all.size());
    for (const std::string& name : columns) {
      const Array column = all.find(name);
      if (!column) continue;
      own.set(name, column);
      for (std::int64_t row = 0; name != "num_keypoints" && row < all.size(); ++row)
        present[row] |= column->IsValid(row) ? 1 : 0;
    }
    const Positions kept = true_positions(*booleans_of(present));
    if (kept.empty()) continue;
    if (std::ssize(kept) < own.size()) own = own.take(kept);
    for (const std::string& name : own.names()) {
      if (own[name]->null_count() == own.size()) own.remove(name);
    }
    add_input(inputs, collection, origin, own);
    inputs.back().space = space;
  }
}

void add_class_names(Inputs& inputs, const Origin& origin, const std::vector<std::string>& names,
                     std::int64_t first) {
  Records labels;
  std::unordered_set<std::string_view> seen;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (name->empty() || !seen.insert(*name).second) continue;
    labels.add(name - names.begin() + 1);
    labels.set("label", std::string_view(*name));
    labels.set("category_id", first + (name - names.begin()));
  }
  add_input(inputs, "labels", origin, labels.finish());
}

}  // namespace frameloom::formats
