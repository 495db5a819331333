// How a project knows that a source still has the bytes that were added.
#pragma once

#include "media/video_index.h"

namespace frameloom::catalog {

struct Fingerprint {
  /// Of its size and of samples from all over it.
  std::string sampled;
  /// Of all its bytes, if it is small and local.
  std::string whole;
  /// Hashes of Source::identity() and version(); empty where it has none.
  std::string identity;
  std::string version;

  /// `images` are the pieces of a sequence, or none.
  static Fingerprint of(const Source& source, std::span<const ByteRange> images);

  /// Throws IoError unless the source is the same. A large file with another modification time may
  /// have changed between the samples, and passes only with `trusting`.
  void check(const Source& source, std::span<const ByteRange> images, bool trusting = false) const;
};

}  // namespace frameloom::catalog
