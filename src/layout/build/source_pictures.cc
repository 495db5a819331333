#include "layout/build/source_pictures.h"

#include "decode/cursor.h"
#include "decode/still.h"
#include "exec/task.h"
#include "io/read.h"

namespace frameloom::layout {
namespace {

/// Full-range BT.601, as in JPEG, with 16 bits of fraction.
Surface as_yuv(const Surface& rgb, Bytes& storage) {
  Surface yuv{{.size = rgb.format.size, .color = rgb.format.color}};
  yuv.format.color.matrix = Matrix::kBt601;
  yuv.format.color.range = Range::kFull;
  const Size size = yuv.format.size, half = yuv.format.chroma_size();
  storage.resize(yuv.format.bytes());
  std::uint8_t* luma = storage.data();
  std::uint8_t* blue = luma + std::ptrdiff_t{size.height} * size.width;
  std::uint8_t* red = blue + std::ptrdiff_t{half.height} * half.width;
  yuv.planes = {{{luma, size.width}, {blue, half.width}, {red, half.width}}};
  const auto level = [](int value, int shift) {
    return static_cast<std::uint8_t>(std::min(255, (value + (1 << (shift - 1))) >> shift));
  };
  for (int top = 0; top < size.height; top += 2) {
    for (int left = 0; left < size.width; left += 2) {
      int u = 128 << 18, v = 128 << 18;
      for (const std::ptrdiff_t y : {top, std::min(top + 1, size.height - 1)}) {
        for (const std::ptrdiff_t x : {left, std::min(left + 1, size.width - 1)}) {
          const auto at = [&](const Plane& plane) {
            return plane.data[y * plane.stride + x * plane.step];
          };
          const int g = at(rgb.planes[0]), b = at(rgb.planes[1]), r = at(rgb.planes[2]);
          luma[y * size.width + x] = level(19595 * r + 38470 * g + 7471 * b, 16);
          u += 32768 * b - 11059 * r - 21709 * g;
          v += 32768 * r - 27439 * g - 5329 * b;
        }
      }
      *blue++ = level(u, 18);
      *red++ = level(v, 18);
    }
  }
  return yuv;
}

void read_image(const VideoIndex& index, FrameNumber frame, bool wants_yuv, const UsePicture& use) {
  const std::string& name = index.image_names[index.pos(frame).value];
  Bytes file;
  read_range(*index.source, index.packet(index.pos(frame)).bytes(), file);
  const auto header = read_image_header(peek_into(file), name);
  if (!header) throw MediaError(name, "not a still JPEG, PNG or WebP image");
  if (header->orientation != index.orientation) throw DecodeFailure("its orientation changes");
  const auto whole = [&](const Surface& surface, const Region&) {
    const PictureFormat& format = surface.format;
    const bool rgb = format.color.matrix == Matrix::kRgb && !format.grey && format.bit_depth == 8;
    Bytes storage;
    use(frame, rgb && wants_yuv ? as_yuv(surface, storage) : surface);
  };
  if (header->type != ImageType::kJpeg) return decode_whole_image(file, *header, whole);
  decode_jpeg(file, header->format.size, {.size = header->format.size}, whole);
}

}  // namespace

void read_pictures(const std::shared_ptr<const VideoIndex>& source,
                   std::span<const FrameNumber> frames, const PictureReading& how,
                   const UsePicture& use) {
  const VideoIndex& index = *source;
  std::vector<Wanted> wanted;
  for (const FrameNumber frame : frames) {
    Cancel::check_current();
    index.first_image ? read_image(index, frame, how.images_as_yuv, use)
                      : wanted.push_back({index.pos(frame), 0, frame.value});
  }
  const Delivery delivery{[&](std::span<const Wanted> places, const Surface& surface) {
    use({places.front().frame}, surface);
  }};
  Stats unused;
  for (const Run& run : closures(source, std::move(wanted))) {
    const int threads = threads_per_run(index.format, run.packets(), run.packets(), how.threads);
    Cursor(source, index.source, {.threads = threads, .keep_all = how.keep_all})
        .decode(run, false, delivery, Cancel::current(), unused);
  }
}

}  // namespace frameloom::layout
