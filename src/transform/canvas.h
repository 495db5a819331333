#pragma once

#include "transform/mapping.h"
#include "transform/plane_map.h"

namespace frameloom {

/// A picture after crops, pads, resizes, flips and quarter turns, as a view of the one before them.
class Canvas {
 public:
  explicit Canvas(Size size) : x_(size.width), y_(size.height) {}

  Size size() const { return {y_.map.count, x_.map.count}; }

  /// The box may reach outside, which pads.
  void crop(const Box& box);
  void resize(Size size);
  void flip_x() { x_.flip(); }
  void flip_y() { y_.flip(); }
  /// Counter-clockwise.
  void turn();

  PlaneMap to_source() const;
  /// What of the picture before is still seen, in its own coordinates.
  Box seen() const;
  /// The pixels of the picture before that filters may read.
  Box window() const;
  /// For a picture before that was stored in this orientation and size.
  Mapping mapping(Orientation orientation, Size shown) const;

 private:
  struct Axis {
    explicit Axis(int length)
        : map{0, static_cast<double>(length), length, 0, length}, high(length) {}

    void narrow(double from, double to, bool hides);
    void flip() { map.origin += map.span, map.span = -map.span; }
    /// Leaves only the outputs whose centres see picture, and returns the first of them.
    int trim();

    AxisMap map;
    double low = 0;
    double high;
  };
  const Axis& along_source_x() const { return turned_ ? y_ : x_; }
  const Axis& along_source_y() const { return turned_ ? x_ : y_; }

  Axis x_;
  Axis y_;
  /// `x_` runs along the y axis of the picture before.
  bool turned_ = false;
  bool resized_ = false;
};

}  // namespace frameloom
