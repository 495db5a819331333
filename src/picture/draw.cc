#include "picture/draw.h"

#include <cctype>
#include <cmath>

namespace frameloom {
namespace {

constexpr std::string_view kCharacters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ .-_/:?";
/// Five rows of three dots, one octal digit each.
constexpr std::array<int, kCharacters.size()> kGlyphs{
    075557, 026227, 071747, 071717, 055711, 074717, 074757, 071222, 075757, 075717, 025755,
    065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152, 055655, 044447,
    057755, 065555, 025552, 065644, 025573, 065655, 034216, 072222, 055557, 055552, 055775,
    055255, 055222, 071247, 0,      000002, 000700, 000007, 011244, 002020, 061202};

void fill(Image& image, int left, int top, int width, int height, Rgb color) {
  for (int y = std::max(top, 0); y < std::min(top + height, image.size.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, image.size.width); ++x)
      image.at(x, y) = color;
  }
}

int rounded(double value) { return static_cast<int>(std::lround(std::clamp(value, -1e6, 1e6))); }

}  // namespace

Rgb distinct_color(std::int64_t number) {
  constexpr std::array<Rgb, 8> kColors{{{255, 214, 10},
                                        {80, 230, 120},
                                        {255, 120, 200},
                                        {90, 210, 255},
                                        {255, 150, 70},
                                        {190, 160, 255},
                                        {200, 250, 90},
                                        {255, 130, 130}}};
  return kColors[static_cast<std::uint64_t>(number) % kColors.size()];
}

Rgb mixed(Rgb a, Rgb b) {
  for (int c = 0; c < 3; ++c) a[c] = (a[c] + b[c]) / 2;
  return a;
}

Image scaled(const Image& image, double factor) {
  Image result({std::max(1, rounded(image.size.height * factor)),
                std::max(1, rounded(image.size.width * factor))});
  for (int y = 0; y < result.size.height; ++y) {
    for (int x = 0; x < result.size.width; ++x) {
      result.at(x, y) = image.at((2 * x + 1) * image.size.width / (2 * result.size.width),
                                 (2 * y + 1) * image.size.height / (2 * result.size.height));
    }
  }
  return result;
}

void paste(Image& image, const Image& part, int left, int top) {
  for (int y = 0; y < part.size.height; ++y) {
    for (int x = 0; x < part.size.width; ++x) fill(image, left + x, top + y, 1, 1, part.at(x, y));
  }
}

void draw_line(Image& image, Point from, Point to, Rgb color, bool dashed) {
  const int steps = std::max(1, rounded(std::hypot(to.x - from.x, to.y - from.y)));
  for (int step = 0; step <= steps; ++step) {
    if (dashed && step % 10 >= 5) continue;
    fill(image, rounded(from.x + (to.x - from.x) * step / steps) - 1,
         rounded(from.y + (to.y - from.y) * step / steps) - 1, 2, 2, color);
  }
}

void draw_box(Image& image, const Box& box, Rgb color, bool dashed) {
  for (const double x : {box.x1, box.x2}) draw_line(image, {x, box.y1}, {x, box.y2}, color, dashed);
  for (const double y : {box.y1, box.y2}) draw_line(image, {box.x1, y}, {box.x2, y}, color, dashed);
}

void draw_dot(Image& image, Point at, Rgb color) {
  fill(image, rounded(at.x) - 3, rounded(at.y) - 3, 6, 6, {220, 30, 30});
  fill(image, rounded(at.x) - 2, rounded(at.y) - 2, 4, 4, color);
}

void draw_text(Image& image, Point at, std::string_view text, Rgb ink, Rgb paper) {
  for (int left = rounded(at.x); const unsigned char character : text) {
    if ((character & 0xc0) == 0x80) continue;  // It continues a character of UTF-8.
    const int glyph = kGlyphs[std::min(kCharacters.find(static_cast<char>(std::toupper(character))),
                                       kGlyphs.size() - 1)];
    fill(image, left, rounded(at.y), kGlyphPitch, 12, paper);
    for (int dot = 0; dot < 15; ++dot) {
      if ((glyph >> (14 - dot) & 1) != 0)
        fill(image, left + 1 + dot % 3 * 2, rounded(at.y) + 1 + dot / 3 * 2, 2, 2, ink);
    }
    left += kGlyphPitch;
  }
}

}  // namespace frameloom
