#pragma once

#include <cstdint>
#include <string_view>

namespace frameloom {

/// Matrix, Transfer and Primaries hold the code points of ITU-T H.273, named here or not.
enum class Matrix : std::uint8_t {
  kRgb = 0,
  kBt709 = 1,
  kUnspecified = 2,
  kFcc = 4,
  kBt470bg = 5,
  kBt601 = 6,
  kSmpte240 = 7,
  kYcgco = 8,
  kBt2020 = 9,
  kBt2020Constant = 10,
  kFromPrimaries = 12,
  kFromPrimariesConstant = 13,
  kIctcp = 14,
};
enum class Transfer : std::uint8_t { kBt709 = 1, kUnspecified = 2, kPq = 16, kHlg = 18 };
enum class Primaries : std::uint8_t { kBt709 = 1, kUnspecified = 2, kBt2020 = 9 };
enum class Range : std::uint8_t { kUnspecified, kLimited, kFull };

struct Color {
  Matrix matrix = Matrix::kUnspecified;
  Range range = Range::kUnspecified;
  Transfer transfer = Transfer::kUnspecified;
  Primaries primaries = Primaries::kUnspecified;

  /// These tags, with each unspecified one taken from `other`.
  Color completed_by(const Color& other) const;
  bool operator==(const Color&) const = default;
};

std::string_view to_string(Matrix matrix);
std::string_view to_string(Range range);
std::string_view to_string(Transfer transfer);
std::string_view to_string(Primaries primaries);
Matrix parse_matrix(std::string_view name);
Range parse_range(std::string_view name);

}  // namespace frameloom
