#include "frameloom/color.h"

#include "base/names.h"

namespace frameloom {
namespace {

const Names<Matrix> kMatrices = {{"bt601", Matrix::kBt601},
                                 {"bt709", Matrix::kBt709},
                                 {"bt2020", Matrix::kBt2020},
                                 {"bt470bg", Matrix::kBt470bg},
                                 {"smpte170m", Matrix::kBt601},
                                 {"bt2020nc", Matrix::kBt2020},
                                 {"smpte240m", Matrix::kSmpte240},
                                 {"fcc", Matrix::kFcc},
                                 {"bt2020c", Matrix::kBt2020Constant},
                                 {"ictcp", Matrix::kIctcp},
                                 {"chroma-derived-nc", Matrix::kFromPrimaries},
                                 {"chroma-derived-c", Matrix::kFromPrimariesConstant},
                                 {"ycgco", Matrix::kYcgco},
                                 {"rgb", Matrix::kRgb},
                                 {"unspecified", Matrix::kUnspecified}};
const Names<Range> kRanges = {{"limited", Range::kLimited},
                              {"full", Range::kFull},
                              {"tv", Range::kLimited},
                              {"pc", Range::kFull},
                              {"unspecified", Range::kUnspecified}};

template <class Tag>
Tag first_specified(Tag first, Tag second) {
  return first == Tag::kUnspecified ? second : first;
}

}  // namespace

Color Color::completed_by(const Color& other) const {
  return {first_specified(matrix, other.matrix), first_specified(range, other.range),
          first_specified(transfer, other.transfer), first_specified(primaries, other.primaries)};
}

std::string_view to_string(Matrix matrix) { return name_of(kMatrices, matrix); }
std::string_view to_string(Range range) { return name_of(kRanges, range); }

std::string_view to_string(Transfer transfer) {
  if (transfer == Transfer::kUnspecified) return "unspecified";
  if (transfer == Transfer::kPq) return "pq";
  return transfer == Transfer::kHlg ? "hlg" : "sdr";
}

std::string_view to_string(Primaries primaries) {
  return name_of<Primaries>({{"bt709", Primaries::kBt709},
                             {"bt470bg", Primaries{5}},
                             {"smpte170m", Primaries{6}},
                             {"bt2020", Primaries::kBt2020},
                             {"display-p3", Primaries{12}},
                             {"unspecified", Primaries::kUnspecified}},
                            primaries);
}

Matrix parse_matrix(std::string_view name) { return value_named(kMatrices, "matrix", name); }
Range parse_range(std::string_view name) { return value_named(kRanges, "range", name); }

}  // namespace frameloom
