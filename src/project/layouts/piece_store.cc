#include "project/layouts/piece_store.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <filesystem>

#include "base/hash.h"
#include "base/varint.h"
#include "frameloom/error.h"
#include "frameloom/report.h"
#include "io/location.h"

namespace frameloom::layouts {

using namespace catalog;

namespace {

constexpr int kNoteVersion = 1;
constexpr std::size_t kHashDigits = 32;

std::string note_for(const PieceRow& row) {
  VarintWriter writer;
  for (const std::string* text : {&row.file, &row.encoder, &row.map}) writer.text(*text);
  for (const std::int64_t number : {row.frames, row.bytes, std::bit_cast<std::int64_t>(row.psnr),
                                    std::bit_cast<std::int64_t>(row.least_psnr)})
    writer.number(number);
  return hash_text(writer.bytes) + writer.bytes;
}

}  // namespace

std::string PieceStore::note_key(const PieceRow& row) const {
  return fmt::format("incoming/{}.piece",
                     hash_text(fmt::format("{} {} {} {} {} {} {} {}", kNoteVersion, id_, row.media,
                                           row.fingerprint, row.labels, row.first_frame,
                                           row.last_frame, dataset_)));
}

bool PieceStore::resume(PieceRow& row) const {
  const auto note = repository_.store().get(note_key(row));
  if (!note || note->size() < kHashDigits) return false;
  const std::string_view content = std::string_view(*note).substr(kHashDigits);
  if (!note->starts_with(hash_text(content))) return false;
  VarintReader reader(content);
  for (std::string* text : {&row.file, &row.encoder, &row.map}) *text = reader.text();
  row.frames = reader.number();
  row.bytes = reader.number();
  row.psnr = std::bit_cast<double>(reader.number());
  row.least_psnr = std::bit_cast<double>(reader.number());
  return is_whole(row, false);
}

void PieceStore::put(PieceRow& row, const layout::MadePiece& made) const {
  row.map = made.map.encode();
  row.encoder = made.encoder.empty() ? "Frameloom " + version() : made.encoder;
  row.file = made.file.empty() ? "" : hash_text(text_of(made.file)) + made.extension;
  row.bytes = made.file.empty() ? std::ssize(row.map) : std::ssize(made.file);
  row.frames = made.file.empty() ? row.last_frame - row.first_frame + 1 : 0;
  double sum = 0;
  row.least_psnr = NAN;
  for (const layout::StripMap& map : made.map.strips) {
    row.frames += std::ssize(map.strip.frames);
    for (const double psnr : map.strip.psnr) {
      sum += psnr;
      row.least_psnr = std::fmin(row.least_psnr, psnr);
    }
  }
  row.psnr = std::isnan(row.least_psnr) ? NAN : sum / static_cast<double>(row.frames);
  if (!row.file.empty()) repository_.store().put(StoredFile{row.file}.key(), made.file);
  repository_.store().put(note_key(row), bytes_of(note_for(row)));
}

void PieceStore::forget(const PieceRow& row) const {
  try {
    if (!is_url(repository_.location())) repository_.store().remove(note_key(row));
  } catch (const IoError&) {  // The commit stands, and gc removes the note.
  }
}

bool PieceStore::is_whole(const PieceRow& row, bool at_a_glance) const {
  if (row.file.empty()) return true;
  const std::string key = StoredFile{row.file}.key();
  if (at_a_glance) {
    std::error_code missing;
    return is_url(repository_.location()) ||
           std::cmp_equal(std::filesystem::file_size(repository_.store().path(key), missing),
                          row.bytes);
  }
  try {
    repository_.read_checked(key);
    return true;
  } catch (const DataError&) {
    return false;
  }
}

}  // namespace frameloom::layouts
