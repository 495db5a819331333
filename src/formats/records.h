// Builds columns from a file that is read one record after another.
#pragma once

#include <bit>
#include <deque>

#include "formats/formats.h"
#include "frameloom/geometry.h"

namespace frameloom::formats {

/// Takes values of any kind, and gives them the narrowest type that holds all.
class LooseColumn {
 public:
  /// Rows ascend; those that are passed over are null.
  void put(std::int64_t row, bool value) { place(row, kBool, value ? 1 : 0); }
  void put(std::int64_t row, std::int64_t value) { place(row, kWhole, value); }
  void put(std::int64_t row, double value) {
    place(row, kReal, std::bit_cast<std::int64_t>(value));
  }
  void put(std::int64_t row, std::string_view value);
  catalog::Array finish(std::int64_t rows);

 private:
  enum Kind : std::uint8_t { kNull, kBool, kWhole, kReal, kText };
  void place(std::int64_t row, Kind kind, std::int64_t bits) {
    kinds_.resize(row, kNull), bits_.resize(row);
    kinds_.push_back(kind), bits_.push_back(bits);
    widest_ = std::max(widest_, kind);
  }
  catalog::Array finish_text(const catalog::Flags& valid) const;

  catalog::Flags kinds_;
  std::vector<std::int64_t> bits_;
  /// Each ends in a zero byte.
  std::string texts_;
  Kind widest_ = kNull;
};

class Records {
 public:
  /// Begins a row, which messages call by `number`.
  void add(std::int64_t number) { ++size_, set(catalog::hint::kRow, number); }
  std::int64_t size() const { return size_; }

  /// These set a value of the latest row.
  template <class T>
  void set(std::string_view column, T value) {
    find(column, false).put(size_ - 1, value);
  }
  /// For a name that the file chose, which gets a prefix if it is one of ours.
  template <class T>
  void set_attribute(std::string_view name, T value) {
    find(name, true).put(size_ - 1, value);
  }
  void set_size(Size size);

  catalog::Rows finish();

 private:
  struct Entry {
    std::string given;
    bool is_attribute;
    LooseColumn column;
  };
  LooseColumn& find(std::string_view name, bool is_attribute);

  std::int64_t size_ = 0;
  std::deque<Entry> entries_;
  std::size_t next_ = 0;
};

/// Records that may each have a box, a mask, keypoints and a caption, which is the column `text`.
class Objects : public Records {
 public:
  void set_box(const Box& box);
  /// A row's polygons are given number by number.
  void add_coordinate(double value) { corners_.push_back(value); }
  void end_polygon();
  void set_keypoints(std::span<const double> xy, std::span<const std::int8_t> visible);

  /// With the geometry in columns.
  catalog::Rows finish();

 private:
  void close_rows(std::vector<std::int32_t>& offsets, std::size_t end) const;

  std::vector<double> corners_, xy_;
  std::vector<std::int8_t> visible_;
  std::vector<std::int32_t> polygon_ends_{0}, mask_ends_{0}, keypoint_ends_{0};
};

/// Adds an input for one collection, unless there are no rows.
void add_input(Inputs& inputs, const std::string& collection, const catalog::Origin& origin,
               const catalog::Rows& rows);
/// For replace=True: has the `sources`, which are names, lose their rows of the collection.
void add_emptied(Inputs& inputs, const LabelFile& file, const std::string& collection,
                 const std::vector<std::string>& sources);
/// Sorts the rows of Objects::finish() into their collections.
void add_objects(Inputs& inputs, const catalog::Origin& origin, catalog::Rows rows,
                 const std::string& space = {});
/// The labels that a format numbers from `first`.
void add_class_names(Inputs& inputs, const catalog::Origin& origin,
                     const std::vector<std::string>& names, std::int64_t first);

}  // namespace frameloom::formats
