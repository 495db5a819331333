// The annotations of a batch, in its own pixels. docs/annotations.md has the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frameloom/expression.h"
#include "frameloom/geometry.h"
#include "frameloom/table.h"

namespace frameloom {

struct AnnotationOptions {
  /// Among "boxes", "masks", "keypoints" and "captions". By default all.
  std::optional<std::vector<std::string>> kinds;
  /// What an object, or if it names captions a caption, must meet.
  std::optional<Expression> where;
  /// Only the track or object that is the sample's item.
  bool own = false;
  /// Gives tracks boxes between their labelled ones. By default only under a TrackCrop.
  std::optional<bool> interpolate;
};

/// One row for each object in each frame, ordered by sample and frame.
struct Annotations {
  /// Positions in the batch and in the clip.
  std::vector<std::int64_t> sample, frame;
  /// -1 where there is none.
  std::vector<std::int64_t> id, track_id;
  /// Any stored columns of these rows, such as "label". Empty if there can be no rows.
  std::function<Table(const std::vector<std::string>& names)> columns;

  std::size_t size() const { return sample.size(); }
};

struct Boxes : Annotations {
  /// Four for each row, clipped to the picture.
  std::vector<float> xyxy;
  /// The share of the box that is left.
  std::vector<float> visibility;
  std::vector<std::uint8_t> interpolated;
};

struct Masks : Annotations {
  Size extent;
  /// 0 or 1 for each pixel of each row.
  std::vector<std::uint8_t> data;
};

struct Keypoints : Annotations {
  /// The most that any row has. The others end in unlabelled points.
  int points = 0;
  std::vector<float> xy;
  /// 0 for unlabelled or outside, 1 for hidden and 2 for seen.
  std::vector<std::int8_t> visible;
};

/// One row for each caption in each sample; `frame` is the first that it covers.
struct Captions : Annotations {
  std::vector<std::int64_t> last_frame;
  /// Seconds from the start of the clip as it plays.
  std::vector<double> start, end;
};

/// Geometry in the pixels of a batch. Each kind is empty, or has a part for each row.
struct Predictions {
  std::vector<std::int64_t> sample, frame;
  std::vector<double> xyxy;
  std::vector<double> xy;
  /// Go with `xy`, one for each point.
  std::vector<std::int8_t> visible;
  std::vector<std::uint8_t> masks;
};

/// The same in the pixels of the sources as shown, with the sources' own frame numbers.
struct SourcePredictions {
  std::vector<std::string> media;
  std::vector<std::int64_t> frame;
  std::vector<double> xyxy;
  std::vector<double> xy;
  std::vector<std::int8_t> visible;
  std::vector<std::string> rle;
};

}  // namespace frameloom
