#include "transform/mapping.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/input_limits.h"
#include "base/random.h"

namespace frameloom {
namespace {

AxisMap whole(int length) { return {0, static_cast<double>(length), length, 0, length}; }

void flip_output(AxisMap& axis) {
  axis.origin += axis.span;
  axis.span = -axis.span;
}

void flip_source(AxisMap& axis, int length) {
  axis = {length - axis.origin, -axis.span, axis.count, length - axis.window_end,
          length - axis.window_begin};
}

/// Applies steps to the axes of the picture as shown.
class Folder {
 public:
  Folder(Size shown, std::uint64_t draws, const std::string& source)
      : x(whole(shown.width)), y(whole(shown.height)), random_({draws}), source_(source) {}

  void operator()(const Crop& crop) {
    const Box& box = crop.box;
    if (box.x1 < 0 || box.y1 < 0 || box.x2 > x.count || box.y2 > y.count) {
      throw std::invalid_argument(
          fmt::format("{}: the crop ({}, {}, {}, {}) is outside a picture {} high and {} wide",
                      source_, box.x1, box.y1, box.x2, box.y2, y.count, x.count));
    }
    narrow(x, box.x1, box.x2);
    narrow(y, box.y1, box.y2);
  }

  void operator()(const CenterCrop& crop) {
    // Halves round to even, as torchvision's do.
    const double left = std::nearbyint((x.count - crop.size.width) / 2.0);
    const double top = std::nearbyint((y.count - crop.size.height) / 2.0);
    (*this)(Crop{{left, top, left + crop.size.width, top + crop.size.height}});
  }

  void operator()(const AspectCrop& crop) {
    const auto at_most = [](double length, int most) {
      return static_cast<int>(std::clamp<double>(std::round(length), 1, most));
    };
    (*this)(CenterCrop{
        {at_most(x.count / crop.ratio, y.count), at_most(y.count * crop.ratio, x.count)}});
  }

  /// Draws as torchvision does: ten tries, and then the centre.
  void operator()(const RandomResizedCrop& crop) {
    const auto draw = [&](double low, double high) {
      return low + (high - low) * random_.uniform();
    };
    for (int tries = 0; tries < 10; ++tries) {
      const double area = draw(crop.scale[0], crop.scale[1]) * x.count * y.count;
      const double ratio = std::exp(draw(std::log(crop.ratio[0]), std::log(crop.ratio[1])));
      const double width = std::round(std::sqrt(area * ratio));
      const double height = std::round(std::sqrt(area / ratio));
      if (width < 1 || width > x.count || height < 1 || height > y.count) continue;
      const double left = std::floor(draw(0, x.count - width + 1));
      const double top = std::floor(draw(0, y.count - height + 1));
      (*this)(Crop{{left, top, left + width, top + height}});
      return (*this)(Resize{crop.size});
    }
    (*this)(AspectCrop{std::clamp(double{1} * x.count / y.count, crop.ratio[0], crop.ratio[1])});
    (*this)(Resize{crop.size});
  }

  void operator()(const Resize& resize) {
    x.count = resize.size.width;
    y.count = resize.size.height;
    resized_ = true;
  }

  void operator()(const ResizeShortSide& resize) {
    const int shorter = std::min(x.count, y.count);
    const Size size{resize.length * y.count / shorter, resize.length * x.count / shorter};
    if (std::max(size.height, size.width) > kMaxSide) {
      throw std::invalid_argument(fmt::format(
          "{}: the resized picture is over the limit of {} pixels a side", source_, kMaxSide));
    }
    (*this)(Resize{size});
  }

  void operator()(const Flip& flip) {
    if (random_.uniform() < flip.x) flip_output(x);
    if (random_.uniform() < flip.y) flip_output(y);
  }

  AxisMap x;
  AxisMap y;

 private:
  void narrow(AxisMap& axis, double from, double to) const {
    const double step = axis.span / axis.count;
    axis.origin += from * step;
    axis.span = (to - from) * step;
    axis.count = std::max(1, static_cast<int>(std::lround(to - from)));
    if (resized_) return;
    const double low = std::min(axis.origin, axis.origin + axis.span);
    const double high = low + std::abs(axis.span);
    axis.window_begin = std::clamp(static_cast<int>(low), axis.window_begin, axis.window_end - 1);
    axis.window_end =
        std::clamp(static_cast<int>(std::ceil(high)), axis.window_begin + 1, axis.window_end);
  }

  Random random_;
  const std::string& source_;
  bool resized_ = false;
};

std::string name(const Crop& crop) {
  return fmt::format("crop({}, {}, {}, {})", crop.box.x1, crop.box.y1, crop.box.x2, crop.box.y2);
}
std::string name(const CenterCrop& crop) {
  return fmt::format("center crop({}, {})", crop.size.height, crop.size.width);
}
std::string name(const AspectCrop& crop) { return fmt::format("aspect crop({:.4g})", crop.ratio); }
std::string name(const RandomResizedCrop& crop) {
  return fmt::format("random resized crop({}, {})", crop.size.height, crop.size.width);
}
std::string name(const Resize& resize) {
  return fmt::format("resize({}, {})", resize.size.height, resize.size.width);
}
std::string name(const ResizeShortSide& resize) {
  return fmt::format("resize(short side {})", resize.length);
}
std::string name(const Flip& flip) { return fmt::format("flip(x {}, y {})", flip.x, flip.y); }

}  // namespace

Mapping fold(const Transform& transform, Size stored, Orientation orientation, std::uint64_t draws,
             const std::string& source) {
  const Size shown = orientation.apply(stored);
  Folder folder(shown, draws, source);
  for (const Step& step : transform.steps) std::visit(folder, step);
  if (orientation.flip_x) flip_source(folder.x, shown.width);
  if (orientation.flip_y) flip_source(folder.y, shown.height);
  if (orientation.transpose) std::swap(folder.x, folder.y);
  return {folder.x, folder.y, orientation.transpose, transform.interpolation};
}

AxisMap within(const AxisMap& axis, int shift, int offset, int length) {
  const double scale = 1 << shift;
  return {axis.origin / scale - offset, axis.span / scale, axis.count,
          std::max(0, (axis.window_begin >> shift) - offset),
          std::min(length, -(-axis.window_end >> shift) - offset)};
}

std::string describe(const Transform& transform) {
  std::string text;
  for (const Step& step : transform.steps) {
    text += std::visit([](const auto& one) { return name(one); }, step) + " > ";
  }
  text += transform.normalize ? "RGB > normalize" : "RGB";
  return text + (transform.interpolation == Interpolation::kBicubic ? " (bicubic)" : " (bilinear)");
}

}  // namespace frameloom
