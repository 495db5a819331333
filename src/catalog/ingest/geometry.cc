#include "catalog/ingest/geometry.h"

#include <arrow/array/builder_binary.h>
#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/input_limits.h"
#include "base/names.h"
#include "frameloom/mask.h"
#include "transform/mask_runs.h"

namespace frameloom::catalog {
namespace {

struct Space {
  enum Kind : std::uint8_t { kShown, kStored, kStated, kScaled } kind = kShown;
  Size size;
};

Space parse_space(std::string_view text) {
  const std::string name = lowercase(trimmed(text));
  if (name.empty() || name == "pixels") return {};
  if (name == "stored" || name == "stated")
    return {name == "stored" ? Space::kStored : Space::kStated};
  if (name == "normalized" || name == "normalised") return {Space::kScaled, {1, 1}};
  Size size;
  const char* end = name.data() + name.size();
  const char* middle = std::from_chars(name.data(), end, size.height).ptr;
  if (*middle == 'x' && std::from_chars(middle + 1, end, size.width).ptr == end &&
      std::min(size.height, size.width) > 0 && std::max(size.height, size.width) <= kMaxSide) {
    return {Space::kScaled, size};
  }
  throw std::invalid_argument(fmt::format(
      "space must be 'pixels', 'stored', 'normalized', 'stated' or 'HxW', not '{:.60}'", text));
}

/// From the picture that was labelled to the one that is shown.
struct Move {
  Size from;
  Orientation turn;
  Size to;

  bool is_none() const { return from == to && turn == Orientation(); }
  void apply(double& x, double& y) const {
    if (is_none()) return;
    if (turn.transpose) std::swap(x, y);
    const Size turned = turn.apply(from);
    x = (turn.flip_x ? turned.width - x : x) * to.width / turned.width;
    y = (turn.flip_y ? turned.height - y : y) * to.height / turned.height;
  }
  Move inverse() const {
    const auto [transpose, x, y] = turn;
    return {to, {transpose, transpose ? y : x, transpose ? x : y}, from};
  }
};

std::string moved_mask(std::string_view rle, const Move& move) {
  const std::vector<std::uint8_t> before = mask_pixels({}, rle, move.from);
  const Move back = move.inverse();
  std::vector<std::uint8_t> after;
  for (int row = 0; row < move.to.height; ++row) {
    for (int column = 0; column < move.to.width; ++column) {
      double x = column + 0.5;
      double y = row + 0.5;
      back.apply(x, y);
      after.push_back(
          before[static_cast<std::size_t>(y) * move.from.width + static_cast<std::size_t>(x)]);
    }
  }
  return encode_runs(runs_of(after, move.to));
}

class Geometry {
 public:
  Geometry(Rows& rows, const Origin& origin, const Media& media, const std::string& space)
      : rows_(rows), origin_(origin), moves_(rows.size()) {
    MediaFacts facts(media);
    const auto ids = rows.view<std::int32_t>("media_id");
    const Array own = space.empty() ? origin.typed(rows, "space", arrow::utf8()) : nullptr;
    Space given = parse_space(space);
    const bool asked = given.kind == Space::kStated;
    const auto side = [&](const char* sure, const char* possible) {
      return origin.typed(rows, asked && !rows.find(sure) ? possible : sure, arrow::int32());
    };
    const Array heights = side(hint::kHeight, hint::kPossibleHeight);
    const Array widths = side(hint::kWidth, hint::kPossibleWidth);
    if (asked && !heights && rows.find("x1"))
      origin.fail("space='stated' needs the size of its pictures, as image_width and image_height");
    for_each_row([&](std::int64_t row) {
      if (own && (row == 0 || text_at(*own, row) != text_at(*own, row - 1)))
        given = parse_space(text_at(*own, row));
      const Size shown = facts.size(ids[row]);
      const bool states = heights && widths && heights->IsValid(row) && widths->IsValid(row);
      Size stated = states ? Size{values<int>(heights)[row], values<int>(widths)[row]} : Size();
      if (std::min(stated.height, stated.width) <= 0) stated = Size();
      Move& move = moves_[row] = {shown, {}, shown};
      if (given.kind == Space::kScaled) {
        move.from = given.size;
      } else if (given.kind == Space::kStored || (stated != Size() && stated != shown)) {
        const Orientation turn = facts.orientation(ids[row]);
        if (stated == Size() || stated == turn.apply(shown)) {
          move = {turn.apply(shown), turn, shown};
        } else if (given.kind == Space::kStated &&
                   std::max(stated.height, stated.width) <= kMaxSide) {
          move.from = stated;
        } else {
          throw std::invalid_argument(fmt::format(
              "it labels a picture of {}x{}, and {} is {}x{}; if that is a resized copy, "
              "space='stated' scales the labels",
              stated.height, stated.width, facts.uri(ids[row]), shown.height, shown.width));
        }
      }
      any_moves_ = any_moves_ || !move.is_none();
    });
  }

  void boxes() {
    const ColumnNames names{"x1", "y1", "x2", "y2"};
    std::array<std::vector<double>, 4> sides;
    Flags present(rows_.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const Array column = rows_.find(names[side]);
      sides[side].assign(rows_.size(), NAN);
      for (std::int64_t row = 0; column && row < rows_.size(); ++row) {
        if (column->IsValid(row)) sides[side][row] = values<double>(column)[row], present[row] = 1;
      }
    }
    for_each_row([&](std::int64_t row) {
      if (present[row] == 0) return;
      Box box{sides[0][row], sides[1][row], sides[2][row], sides[3][row]};
      if (!std::isfinite(box.x1 + box.y1 + box.x2 + box.y2) || box.x2 < box.x1 || box.y2 < box.y1) {
        throw std::invalid_argument(
            fmt::format("the box ({}, {}, {}, {}) needs finite x1 <= x2 and y1 <= y2", box.x1,
                        box.y1, box.x2, box.y2));
      }
      moves_[row].apply(box.x1, box.y1);
      moves_[row].apply(box.x2, box.y2);
      std::tie(sides[0][row], sides[2][row]) = std::minmax(box.x1, box.x2);
      std::tie(sides[1][row], sides[3][row]) = std::minmax(box.y1, box.y2);
    });
    for (std::size_t side = 0; any_moves_ && side < sides.size(); ++side)
      rows_.set(names[side], array_of(std::move(sides[side]), present));
  }

  void polygons() {
    const auto& outer = static_cast<const arrow::ListArray&>(*rows_["polygons"]);
    const auto& inner = static_cast<const arrow::ListArray&>(*outer.values());
    Points points(inner, any_moves_);
    for_each_row([&](std::int64_t row) {
      for (std::int32_t i = 0; outer.IsValid(row) && i < outer.value_length(row); ++i)
        points.move(outer.value_offset(row) + i, moves_[row], [](std::int32_t) { return true; });
    });
    if (any_moves_) rows_.set("polygons", with_values(outer, points.finish()));
  }

  void keypoints() {
    const auto& xy = static_cast<const arrow::ListArray&>(*rows_["xy"]);
    const auto flags = std::static_pointer_cast<arrow::ListArray>(rows_.find("visible"));
    Points points(xy, any_moves_);
    std::vector<std::int32_t> offsets{0};
    std::vector<std::int8_t> visible;
    Flags present;
    for_each_row([&](std::int64_t row) {
      const std::int32_t count =
          present.emplace_back(xy.IsValid(row)) != 0 ? xy.value_length(row) / 2 : 0;
      const bool flagged = flags && flags->IsValid(row);
      if (flagged && flags->value_length(row) != count)
        throw std::invalid_argument("visible needs one value for each x and y");
      for (std::int32_t i = 0; i < count; ++i) {
        visible.push_back(flagged
                              ? values<std::int8_t>(flags->values())[flags->value_offset(row) + i]
                              : std::int8_t{2});
        if (visible.back() < 0 || visible.back() > 2)
          throw std::invalid_argument("visible is 0 for unlabelled, 1 for hidden or 2 for seen");
      }
      if (xy.IsValid(row))
        points.move(row, moves_[row],
                    [&](std::int32_t i) { return visible[offsets.back() + i] != 0; });
      offsets.push_back(offsets.back() + count);
    });
    rows_.set("visible", lists_of(std::move(offsets), array_of(std::move(visible)), present));
    if (any_moves_) rows_.set("xy", points.finish());
  }

  /// COCO's, which its evaluation relies on.
  void areas() {
    const auto given = try_cast(rows_["area"], arrow::float64());
    if (!given.ok() || std::ranges::all_of(moves_, &Move::is_none)) return;
    std::vector<double> factors;
    factors.reserve(moves_.size());
    for (const auto& [from, turn, to] : moves_)
      factors.push_back(1.0 * to.height * to.width / from.height / from.width);
    rows_.set("area", call("multiply", {*given, array_of(std::move(factors))}).make_array());
  }

  void run_lengths() {
    const Array given = rows_["rle"];
    arrow::StringBuilder moved;
    for_each_row([&](std::int64_t row) {
      if (given->IsNull(row)) return must(moved.AppendNull());
      const std::string_view text = text_at(*given, row);
      Move move = moves_[row];
      // Runs count pixels, also beside normalized boxes.
      if (move.from == Size{1, 1}) move.from = move.to;
      decode_runs(text, move.from);
      must(moved.Append(move.is_none() ? std::string(text) : moved_mask(text, move)));
    });
    rows_.set("rle", must(moved.Finish()));
  }

 private:
  static Array with_values(const arrow::ListArray& lists, const Array& items) {
    const auto data = lists.data()->Copy();
    data->child_data = {items->data()};
    return arrow::MakeArray(data);
  }

  /// Lists of x and y in turn.
  class Points {
   public:
    Points(const arrow::ListArray& lists, bool changes)
        : lists_(lists), given_(values<double>(lists.values())) {
      if (changes) moved_.assign(given_.begin(), given_.end());
    }
    void move(std::int64_t list, const Move& move, const auto& is_placed) {
      const std::int32_t first = lists_.value_offset(list);
      const auto xy = given_.subspan(first, lists_.value_length(list));
      bool sound =
          xy.size() % 2 == 0 && lists_.IsValid(list) &&
          (lists_.values()->null_count() == 0 || lists_.value_slice(list)->null_count() == 0);
      for (const double at : xy) sound &= std::abs(at) <= kMaxCoordinate;
      if (!sound)
        throw std::invalid_argument(
            "its points need an x and a y each, finite and within a million");
      for (std::int32_t i = 0; !move.is_none() && i < std::ssize(xy); i += 2) {
        if (is_placed(i / 2)) move.apply(moved_[first + i], moved_[first + i + 1]);
      }
    }
    Array finish() { return with_values(lists_, array_of(std::move(moved_))); }

   private:
    const arrow::ListArray& lists_;
    std::span<const double> given_;
    std::vector<double> moved_;
  };

  void for_each_row(const auto& visit) const {
    std::int64_t row = 0;
    try {
      for (; row < rows_.size(); ++row) visit(row);
    } catch (const std::invalid_argument& error) {
      origin_.fail(rows_, row, error.what());
    }
  }

  Rows& rows_;
  const Origin& origin_;
  std::vector<Move> moves_;
  bool any_moves_ = false;
};

/// No real set of boxes lies within its pictures' first pixel.
void refuse_shares(const Rows& rows, const Origin& origin) {
  constexpr double kMostShare = 1.5;  // Detectors overshoot.
  bool fractions = false;
  for (const char* name : {"x2", "y2"}) {
    const Array side = rows.find(name);
    for (std::int64_t row = 0; side && row < rows.size(); ++row) {
      const double at = side->IsValid(row) ? values<double>(side)[row] : 0;
      if (at > kMostShare) return;
      fractions = fractions || (at > 0 && at < 1);
    }
  }
  if (fractions)
    origin.fail(
        "its corners are all about 0 to 1; space= says if they are 'normalized' or 'pixels'");
}

}  // namespace

void conform_geometry(Rows& rows, const Collection& collection, const Origin& origin,
                      const Media& media, const std::string& space) {
  Geometry geometry(rows, origin, media, space);
  const auto has = [&](const char* name) { return collection.has(name) && rows.find(name); };
  if (has("x1") || has("y1") || has("x2") || has("y2")) geometry.boxes();
  if (has("x1") && space.empty() && !rows.find("space")) refuse_shares(rows, origin);
  if (has("polygons")) geometry.polygons();
  if (has("xy")) geometry.keypoints();
  if (has("rle")) geometry.run_lengths();
  if (rows.find("area") && space == "stated") geometry.areas();
}

}  // namespace frameloom::catalog
