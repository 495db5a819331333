#include "catalog/sources/fingerprint.h"

#include "base/hash.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

constexpr std::int64_t kMostWholeBytes = 4 << 20;
constexpr std::int64_t kSamples = 8;
constexpr std::int64_t kSampleBytes = 4 << 10;

std::string hash_if_any(const std::string& text) { return text.empty() ? text : hash_text(text); }

/// The first and the last are at the ends, where containers keep their tables.
std::vector<ByteRange> samples(std::int64_t size, std::span<const ByteRange> images) {
  std::vector<ByteRange> ranges;
  for (std::int64_t i = 0; i < kSamples; ++i) {
    const ByteRange piece =
        images.empty() ? ByteRange{0, size} : images[(std::ssize(images) - 1) * i / (kSamples - 1)];
    const std::int64_t bytes = std::min(piece.size, kSampleBytes);
    ranges.push_back({piece.offset + (piece.size - bytes) * i / (kSamples - 1), bytes});
  }
  return ranges;
}

std::string hash_of(const Source& source, std::span<const ByteRange> images, bool whole) {
  const std::vector<ByteRange> ranges = !whole ? samples(source.size(), images)
                                        : images.empty()
                                            ? std::vector<ByteRange>{{0, source.size()}}
                                            : std::vector(images.begin(), images.end());
  std::string sizes = std::to_string(source.size());
  for (const ByteRange& image : images) sizes += " " + std::to_string(image.size);
  std::size_t total = 0;
  for (const ByteRange& range : ranges) total += range.size;
  const auto content = std::make_unique_for_overwrite<std::uint8_t[]>(total);
  std::vector<ReadRequest> requests;
  for (std::uint8_t* into = content.get(); const ByteRange& range : ranges) {
    requests.push_back({range.offset, {into, static_cast<std::size_t>(range.size)}});
    into += range.size;
  }
  source.read(requests);
  return hash_text(sizes + " " + hash_text(text_of({content.get(), total})));
}

}  // namespace

Fingerprint Fingerprint::of(const Source& source, std::span<const ByteRange> images) {
  const bool small = !source.remote() && source.size() <= kMostWholeBytes;
  return {hash_of(source, images, false), small ? hash_of(source, images, true) : "",
          hash_if_any(source.identity()), hash_if_any(source.version())};
}

void Fingerprint::check(const Source& source, std::span<const ByteRange> images,
                        bool trusting) const {
  if (!identity.empty() && identity == hash_text(source.identity())) return;
  if (hash_of(source, images, false) != sampled ||
      (!whole.empty() && hash_of(source, images, true) != whole)) {
    throw IoError(source.name(), "the source changed after it was added to the project");
  }
  if (whole.empty() && !trusting && version != hash_if_any(source.version())) {
    throw IoError(source.name(),
                  "the source was written again after it was added to the project, and may have "
                  "changed; if it is only a copy, relink its folder to accept it");
  }
}

}  // namespace frameloom::catalog
