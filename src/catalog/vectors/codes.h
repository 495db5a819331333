// Embeddings as 8-bit codes of their directions: a quarter of the bytes to scan, with a bound on
// the error that says which few vectors must be looked at exactly.
#pragma once

#include "catalog/rows.h"
#include "catalog/store/store.h"

namespace frameloom::catalog {

/// `rows` are embeddings, and `parquet` is the file that holds them.
Bytes encode_codes(const Rows& rows, ByteView parquet);

/// A unit vector, ready to be compared with codes.
struct Probe {
  explicit Probe(std::span<const float> vector);

  std::vector<double> exact;
  std::vector<std::int16_t> coded;
  /// The length of what coding lost, with room for rounding.
  float error = 0;
};

/// A view of one file of codes.
struct Codes {
  /// Throws DataError, naming `path`, for a file of the wrong size or version.
  Codes(Mapped file, const std::string& path);

  std::int64_t size() const { return std::ssize(scales); }
  /// The similarities of rows from `first` on, each within `error(row, probe)` of the true one.
  void estimate(const Probe& probe, std::int64_t first, std::span<float> similarities) const;
  float error(std::int64_t row, const Probe& probe) const {
    return errors[row] + probe.error * (1 + errors[row]);
  }
  /// Whether a row's code, scale and error are those of `vector`, which together show any damage to
  /// it that would move a score by more than rounding does.
  bool are_of(std::int64_t row, std::span<const float> vector) const;
  /// An estimate for two rows.
  float similarity(std::int64_t a, std::int64_t b) const;
  const std::int8_t* code(std::int64_t row) const { return codes + row * stride; }

  std::int32_t width = 0;
  std::int32_t stride = 0;
  /// Where each row's float32 values are in the Parquet file.
  std::span<const std::int64_t> offsets;
  std::span<const std::int32_t> media, first_frames, last_frames;
  std::span<const float> scales, errors;
  const std::int8_t* codes = nullptr;
  Mapped mapped;
};

}  // namespace frameloom::catalog
