#include "catalog/vectors/codes.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "catalog/tables/parquet_file.h"
#include "frameloom/error.h"
#include "kernels/dot.h"

namespace frameloom::catalog {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  std::array<char, 8> magic{'F', 'L', 'C', 'O', 'D', 'E', 'S', '\n'};
  std::int32_t version = 1;
  std::int32_t width = 0;
  std::int64_t rows = 0;
};

constexpr float kProbeScale = 32767;
/// Above the rounding of a few float32 operations on values up to 1.
constexpr float kRounding = 1e-6F;
constexpr std::int64_t kBytesBesideCode = 28;

std::int64_t padded(std::int64_t bytes) { return (bytes + kDotBlock - 1) / kDotBlock * kDotBlock; }

std::int64_t codes_offset(const Header& header) {
  return padded(std::int64_t{sizeof header} + header.rows * kBytesBesideCode);
}

double length_of(std::span<const float> vector) {
  double squares = 0;
  for (const double value : vector) squares += value * value;
  return std::sqrt(squares);
}

/// Writes a value of `code` for each of `vector`, and returns their scale and error.
std::pair<float, float> quantize(std::span<const float> vector, std::int8_t* code) {
  double largest = 0;
  for (const double value : vector) largest = std::max(largest, std::abs(value));
  const double length = length_of(vector);
  const double step = largest > 0 ? largest / 127 : 1;
  const double per_step = 1 / step;
  double lost = 0;
  for (const double value : vector) {
    *code = static_cast<std::int8_t>(value * per_step + std::copysign(0.5, value));
    const double rest = value - *code++ * step;
    lost += rest * rest;
  }
  if (length == 0) return {0, 0};
  return {static_cast<float>(step / length), static_cast<float>(std::sqrt(lost) / length)};
}

/// Any place that holds these bytes will do. The likeliest is just after the row before.
std::int64_t locate(std::string_view file, std::string_view wanted, std::size_t from) {
  std::size_t found = file.find(wanted, from);
  if (found == file.npos) found = file.find(wanted);
  if (found == file.npos) throw std::logic_error("Parquet did not store a vector in one piece");
  return static_cast<std::int64_t>(found);
}

}  // namespace

Bytes encode_codes(const Rows& rows, ByteView parquet) {
  const auto& vectors = static_cast<const arrow::FixedSizeListArray&>(*rows[kVectorColumn]);
  const Header header{.width = vectors.value_length(), .rows = rows.size()};
  const std::int64_t stride = padded(header.width);
  Bytes file(codes_offset(header) + header.rows * stride);
  std::vector<std::int64_t> offsets;
  std::vector<float> scales;
  std::vector<float> errors;
  std::size_t next = 0;
  for (std::int64_t row = 0; row < header.rows; ++row) {
    const auto vector =
        values<float>(vectors.values()).subspan(vectors.value_offset(row), header.width);
    const std::string_view bytes(reinterpret_cast<const char*>(vector.data()), vector.size_bytes());
    next = offsets.emplace_back(locate(text_of(parquet), bytes, next)) + bytes.size();
    const auto [scale, error] = quantize(
        vector, reinterpret_cast<std::int8_t*>(&file[codes_offset(header) + row * stride]));
    scales.push_back(scale), errors.push_back(error);
  }
  std::uint8_t* out = file.data();
  const auto put = [&](const auto& list) {
    const auto bytes = std::as_bytes(std::span(list));
    out = std::copy_n(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), out);
  };
  put(std::span(&header, 1));
  put(offsets);
  for (const char* name : {"media_id", "frame", "last_frame"}) put(rows.view<std::int32_t>(name));
  put(scales);
  put(errors);
  return file;
}

Probe::Probe(std::span<const float> vector) : coded(padded(std::ssize(vector))) {
  const double length = length_of(vector);
  double lost = 0;
  for (std::size_t i = 0; i < vector.size(); ++i) {
    coded[i] = static_cast<std::int16_t>(
        std::lround(exact.emplace_back(vector[i] / length) * kProbeScale));
    lost += std::pow(exact[i] - coded[i] / double{kProbeScale}, 2);
  }
  error = static_cast<float>(std::sqrt(lost)) + kRounding;
}

Codes::Codes(Mapped file, const std::string& path) : mapped(std::move(file)) {
  Header header;
  const ByteView bytes = mapped.bytes;
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  width = header.width;
  stride = static_cast<std::int32_t>(padded(width));
  if (header.magic != Header().magic || header.version != Header().version || width <= 0 ||
      header.rows < 0 || header.rows > std::ssize(bytes) ||
      std::ssize(bytes) != codes_offset(header) + header.rows * stride) {
    throw DataError(path, "the file is damaged: it does not match its header");
  }
  const std::uint8_t* next = bytes.data() + sizeof header;
  const auto take = [&]<class T>(std::span<const T>& list) {
    list = {reinterpret_cast<const T*>(next), static_cast<std::size_t>(header.rows)};
    next += list.size_bytes();
  };
  take(offsets);
  for (auto* list : {&media, &first_frames, &last_frames}) take(*list);
  take(scales);
  take(errors);
  codes = reinterpret_cast<const std::int8_t*>(bytes.data() + codes_offset(header));
}

void Codes::estimate(const Probe& probe, std::int64_t first, std::span<float> similarities) const {
  dot_rows(probe.coded, code(first), similarities);
  for (std::size_t i = 0; i < similarities.size(); ++i)
    similarities[i] *= scales[first + i] * (1 / kProbeScale);
}

bool Codes::are_of(std::int64_t row, std::span<const float> vector) const {
  if (!std::ranges::all_of(vector, [](float value) { return std::isfinite(value); })) return false;
  std::vector<std::int8_t> own(vector.size());
  const auto [scale, error] = quantize(vector, own.data());
  // The machine that wrote them may have rounded in another way.
  const auto near = [](float a, float b) { return std::abs(a - b) <= kRounding * (b + kRounding); };
  return near(scale, scales[row]) && near(error, errors[row]) &&
         std::equal(own.begin(), own.end(), code(row),
                    [](int a, int b) { return std::abs(a - b) <= 1; });
}

float Codes::similarity(std::int64_t a, std::int64_t b) const {
  return static_cast<float>(dot_codes(code(a), code(b), stride)) * scales[a] * scales[b];
}

}  // namespace frameloom::catalog
