#include "decode/frame_memory.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <cstring>

#include "base/host_memory.h"
#include "base/out_of_memory.h"

namespace frameloom {
namespace {

constexpr int kAlignment = 64;
/// Motion compensation reads a little past a plane.
constexpr std::size_t kPlanePadding = 128;
constexpr std::array<std::uint8_t, 8> kUnwritten{0xf3, 0x07, 0xb9, 0x5e, 0x01, 0xfd, 0x6a, 0xc4};

/// The last luma bytes of the coded picture, or null if its rows are too short.
std::uint8_t* last_bytes(const AVFrame& frame) {
  const int row_bytes =
      av_image_get_linesize(static_cast<AVPixelFormat>(frame.format), frame.width, 0);
  if (row_bytes < std::ssize(kUnwritten)) return nullptr;
  return frame.data[0] + std::ptrdiff_t{frame.linesize[0]} * (frame.height - 1) + row_bytes -
         kUnwritten.size();
}

void allocate(AVCodecContext& context, AVFrame& frame) {
  const auto format = static_cast<AVPixelFormat>(frame.format);
  int width = frame.width;
  int height = frame.height;
  std::array<int, AV_NUM_DATA_POINTERS> alignments{};
  avcodec_align_dimensions2(&context, &width, &height, alignments.data());
  // Halved chroma rows must be aligned too.
  if (av_image_fill_linesizes(frame.linesize, format, FFALIGN(width, 2 * kAlignment)) < 0)
    throw std::bad_alloc();
  const std::array<std::ptrdiff_t, 4> strides{frame.linesize[0], frame.linesize[1],
                                              frame.linesize[2], frame.linesize[3]};
  std::array<std::size_t, 4> sizes{};
  if (av_image_fill_plane_sizes(sizes.data(), format, height, strides.data()) < 0)
    throw std::bad_alloc();

  std::size_t total = 0;
  for (const std::size_t size : sizes) total += size + kPlanePadding;
  using Holder = std::shared_ptr<HostBlock>;
  auto holder = std::make_unique<Holder>(recycled_block(total));
  std::uint8_t* next = (*holder)->data();
  const auto release = [](void* held, std::uint8_t*) { delete static_cast<Holder*>(held); };
  frame.buf[0] = av_buffer_create(next, total, release, holder.get(), 0);
  if (frame.buf[0] == nullptr) throw std::bad_alloc();
  static_cast<void>(holder.release());  // NOLINT(bugprone-unused-return-value): the buffer owns it.
  for (int plane = 0; plane < 4 && sizes[plane] > 0; ++plane) {
    frame.data[plane] = next;
    next += sizes[plane] + kPlanePadding;
  }
  if (std::uint8_t* mark = last_bytes(frame))
    std::memcpy(mark, kUnwritten.data(), kUnwritten.size());
}

}  // namespace

void use_recycled_frames(AVCodecContext& context) {
  libav::allow_threaded_allocation(context);
  context.get_buffer2 = [](AVCodecContext* decoder, AVFrame* frame, int /*flags*/) {
    prepare_to_throw();
    try {
      allocate(*decoder, *frame);
      return 0;
    } catch (const std::bad_alloc&) {
      return AVERROR(ENOMEM);
    }
  };
}

bool written_to_the_end(const AVFrame& frame) {
  const std::uint8_t* mark = last_bytes(frame);
  return mark == nullptr || std::memcmp(mark, kUnwritten.data(), kUnwritten.size()) != 0;
}

}  // namespace frameloom
