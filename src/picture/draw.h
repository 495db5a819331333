// Marks on an image. What falls outside it is left out.
#pragma once

#include <string_view>

#include "picture/image.h"
#include "transform/plane_map.h"

namespace frameloom {

inline constexpr int kGlyphPitch = 8;

/// Light, and far from those of neighbouring numbers.
Rgb distinct_color(std::int64_t number);
Rgb mixed(Rgb a, Rgb b);

Image scaled(const Image& image, double factor);
void paste(Image& image, const Image& part, int left, int top);

void draw_line(Image& image, Point from, Point to, Rgb color, bool dashed);
void draw_box(Image& image, const Box& box, Rgb color, bool dashed);
void draw_dot(Image& image, Point at, Rgb color);
/// In capitals, from its top-left corner. A character that the font lacks shows as a question mark.
void draw_text(Image& image, Point at, std::string_view text, Rgb ink, Rgb paper);

}  // namespace frameloom
