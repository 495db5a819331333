#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frameloom/color.h"
#include "frameloom/geometry.h"
#include "frameloom/output.h"
#include "frameloom/planes.h"
#include "frameloom/sampling.h"
#include "frameloom/source.h"
#include "frameloom/transform.h"

namespace frameloom {

struct VideoInfo {
  std::string source;
  std::string container;
  std::string codec;
  /// "sample tables", "packet scan", "decode scan" or "image header".
  std::string indexed_by;
  int stream = 0;
  std::int64_t bytes = 0;
  std::int64_t frames = 0;
  std::int64_t keyframes = 0;
  double duration = 0;  ///< Seconds until the last frame leaves the screen.
  double fps = 0;       ///< frames / duration.
  Size size;            ///< As shown.
  Orientation orientation;
  double pixel_aspect = 1;  ///< Width over height of a shown pixel.
  int bit_depth = 8;
  std::string chroma;  ///< "4:2:0", "4:2:2", "4:4:4", "grey" and so on.
  Color color;
};

/// The frames on their container's clock, which need not begin at 0.
struct Timestamps {
  /// A tick's seconds, as numerator and denominator.
  std::array<std::int64_t, 2> time_base{1, 1};
  std::vector<std::int64_t> starts;
  /// The one length that the container states, or else the ticks until the next frame.
  std::vector<std::int64_t> durations;
};

/// How a time picks a frame.
struct TimeMatch {
  /// The frame that starts closest to the time, instead of the one on screen.
  bool nearest = false;
  /// Throws std::out_of_range if the frame starts further than this many seconds from the time.
  std::optional<double> tolerance;
};

struct Frames {
  /// [N, 3, H, W] or [N, H, W, 3].
  Tensor data;
  std::vector<std::int64_t> indices;
  std::vector<double> times;
  Stats stats;
};

/// Coded values in stored orientation. Each row of `data` is one frame: Y, then U, then V.
struct Planes : Frames {
  Size luma;
  Size chroma;  ///< Empty for grey video.
  int bit_depth = 8;
  Color color;
  Orientation orientation;
  PictureFormat format;
};

struct OpenOptions {
  /// The track's position in the container. The default is the first video track that is enabled
  /// and is not a cover picture.
  std::optional<int> stream;
  /// The rate of numbered images; 25 by default.
  std::optional<double> fps;
  Interrupt interrupt;
  /// Keeps a local file's descriptor, so that it can be read after it is deleted or replaced.
  bool hold_file = false;
};

/// One video track or image with an exact index. Thread-safe; copies share their state.
class Video {
 public:
  explicit Video(const std::shared_ptr<const Source>& source, const OpenOptions& options = {});
  /// Anything that open_source takes, or a folder, glob or tar file of numbered images.
  explicit Video(const std::string& location, const OpenOptions& options = {});

  const VideoInfo& info() const;
  /// Seconds from the first shown frame, for every frame.
  std::vector<double> times() const;
  std::vector<std::int64_t> indices_at(std::span<const double> times, TimeMatch match = {}) const;
  std::vector<std::int64_t> indices_for(const FrameBudget& budget) const;
  Timestamps timestamps() const;
  /// JSON of what the track's header claims, in FFmpeg's terms. It reads the source again.
  std::string header_json(const Interrupt& interrupt = {}) const;

  /// Any order; repeats are allowed, and negative numbers count from the end.
  Frames read(std::span<const std::int64_t> indices, const Transform& transform = {},
              const Output& output = {}) const;
  /// The decoder's own planes. `output.dtype` and `output.layout` do not apply.
  Planes read_planes(std::span<const std::int64_t> indices, const Output& output = {}) const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace frameloom
