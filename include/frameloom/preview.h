#pragma once

#include <cstdint>
#include <string>

#include "frameloom/annotations.h"
#include "frameloom/output.h"

namespace frameloom {

struct PreviewOptions {
  int samples = 4;
  /// Evenly spaced ones of each clip.
  int frames = 4;
  bool shuffle = false;
  std::uint64_t seed = 0;
  AnnotationOptions annotations;
  Interrupt interrupt;
};

/// A row for each sample: its source, and then its frames, all with their annotations.
struct Preview {
  /// The bytes of a PNG file.
  std::string png;

  /// The name must end in ".png". It replaces no picture but an earlier preview.
  void save(const std::string& path) const;
};

}  // namespace frameloom
