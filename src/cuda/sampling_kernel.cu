// From planes to pixels, whole or patch by patch; and copies of planes.
#include <numeric>

#include "base/environment.h"  // TUNE
#include "cuda/fill_tile.cuh"

namespace frameloom::gpu {
namespace {

/// Where a tile's rows go. A whole frame counts as one patch.
struct Scatter {
  TileShape tile;
  std::uint8_t* data;
  /// The patches of a sample.
  int slabs, rows, columns;
  /// Frames in a patch.
  int depth;
  Divider patch_height;
  /// Bytes: of one copy, of a patch, and of the zeros that end it.
  int unit;
  std::int64_t pitch;
  int zeros;
  /// Units in a row of a patch, and of the tile.
  Divider run;
  Divider line;
};

template <class Unit>
__device__ void write_tile(const Scatter& to, const Tile& tile, std::int64_t slab, int time) {
  const int planes = tile.order == TileOrder::kPlanar ? 3 : 1;
  const int height = to.patch_height.divisor, run = to.run.divisor;
  const int first = tile.left * tile.pixel_pitch() * tile.element_bytes() / sizeof(Unit);
  std::uint8_t* patches = to.data + slab * to.rows * to.columns * to.pitch;
#pragma unroll 1
  for (int plane = 0; plane < planes; ++plane) {
#pragma unroll 1
    for (int i = threadIdx.x; i < to.line.divisor * tile.height; i += kThreads) {
      const int row = to.line.quotient(i);
      const int x = first + i - row * to.line.divisor, y = tile.top + row;
      const int across = to.columns == 1 ? x >= run : to.run.quotient(x);
      const int down = to.patch_height.quotient(y);
      if (across >= to.columns || down >= to.rows) continue;
      const int line = (time + plane) * height + y - down * height;
      Unit* at = reinterpret_cast<Unit*>(patches + (down * to.columns + across) * to.pitch) +
                 std::int64_t{line} * run + (x - across * run);
      *at = shared_at<Unit>(0)[plane * to.line.divisor * tile.height + i];
      if (to.zeros > 0 && line + 1 == to.depth * height && x + 1 == (across + 1) * run) {
#pragma unroll 1
        for (int zero = 1; zero * sizeof(Unit) <= to.zeros; ++zero) at[zero] = {};
      }
    }
  }
}

template <bool kResamples, int kMin = 4>
__global__ void __launch_bounds__(kThreads, kMin)
    sample_tiles(const __grid_constant__ KernelInput input, const __grid_constant__ Scatter to) {
  const BlockPlace place(input.size, {to.tile.height, to.tile.width});
  const FramePass& pass = input.passes[place.frame];
  const Tile tile{to.tile, place.left, place.top};
  fill_tile<kResamples>(tile, pass, input.data, static_cast<int>(tile.bytes()));
  const int slot = static_cast<int>(pass.slot), time = slot % input.frames;
  __syncthreads();
  if (time / to.depth >= to.slabs) return;
  const int slab = slot / input.frames * to.slabs + time / to.depth;
  const auto write = [&](auto unit) {
    write_tile<decltype(unit)>(to, tile, slab, time % to.depth);
  };
  switch (to.unit) {
    case 16:
      return write(uint4());
    case 8:
      return write(uint2());
    case 4:
      return write(std::uint32_t());
    case 2:
      return write(std::uint16_t());
    default:
      return write(std::uint8_t());
  }
}

struct PlaneCopy {
  Plane from[3];
  PlaneLayout to[3];
  Size size[3];
  int padding_bits;
};

template <class Sample>
__global__ void copy_planes(const __grid_constant__ PlaneCopy copy, std::uint8_t* buffer) {
  constexpr int kEach = 4;
  const Plane& from = copy.from[blockIdx.z];
  const PlaneLayout& to = copy.to[blockIdx.z];
  const Size size = copy.size[blockIdx.z];
  if (blockIdx.y >= size.height) return;
  const auto* source = reinterpret_cast<const Sample*>(from.data + blockIdx.y * from.stride);
  auto* target = reinterpret_cast<Sample*>(buffer + to.offset + blockIdx.y * to.stride);
  const int room = static_cast<int>(to.stride / sizeof(Sample));
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const int x = (blockIdx.x * kEach + i) * kThreads + threadIdx.x;
    if (x * to.step < room)
      target[x * to.step] = x < size.width ? __ldg(source + x * from.step) >> copy.padding_bits : 0;
  }
}

}  // namespace

void sample(const KernelInput& input, const KernelOutput& pixels, const Patching& patching,
            Stream stream) {
  // A square suits pictures that are stored on their side as well as upright ones.
  Size part = input.unscaled ? Size{16, 128} : Size{32, 32};
  if (const std::string forced = environment({"FL_STILE"}); !forced.empty())  // TUNE
    part = {atoi(forced.c_str()), atoi(forced.c_str() + forced.find('x') + 1)};  // TUNE
  const bool planar = pixels.layout == ChannelOrder::kFirst;
  const TileShape tile(part, planar ? TileOrder::kPlanar : TileOrder::kRgb, pixels.dtype);
  const Size patch = patching.pitch > 0 ? patching.size : input.size;
  const int element = tile.element_bytes(), run = patch.width * tile.pixel_pitch() * element;
  const std::int64_t used = std::int64_t{3} * element * patching.frames * patch.height * patch.width;
  const std::int64_t pitch = std::max(used, patching.pitch * element);
  const auto address = reinterpret_cast<std::intptr_t>(pixels.data);
  const auto unit = static_cast<int>(std::gcd(std::gcd(16, run), std::gcd(pitch, address)));
  const Scatter to{tile,
                   static_cast<std::uint8_t*>(pixels.data),
                   input.frames / patching.frames,
                   input.size.height / patch.height,
                   input.size.width / patch.width,
                   patching.frames,
                   Divider(patch.height),
                   unit,
                   pitch,
                   static_cast<int>(pitch - used),
                   Divider(run / unit),
                   Divider(tile.row_pitch() * element / unit)};
  launch_tiles(input.unscaled ? sample_tiles<false>
               : !environment({"FL_MIN3"}).empty() ? sample_tiles<true, 3>  // TUNE
               : sample_tiles<true>, input.samples * input.frames,
               input.size, part, tile.bytes() + (input.unscaled ? 0 : kResamplingBytes), stream,
               input, to);
}

void launch_plane_copy(const Surface& surface, const PlaneLayouts& layouts, void* buffer,
                       Stream stream) {
  const PictureFormat& format = surface.format;
  PlaneCopy copy{.padding_bits = surface.padding_bits};
  for (int i = 0; i < format.plane_count(); ++i)
    copy.from[i] = surface.planes[i], copy.to[i] = layouts[i], copy.size[i] = format.plane_size(i);
  const dim3 grid(divide_up(format.size.width + 15, 4 * kThreads), format.size.height,
                  format.plane_count());
  const auto kernel =
      format.sample_bytes() == 1 ? copy_planes<std::uint8_t> : copy_planes<std::uint16_t>;
  kernel<<<grid, kThreads, 0, native(stream)>>>(copy, static_cast<std::uint8_t*>(buffer));
  check(cudaGetLastError(), "launch the plane copy");
}

}  // namespace frameloom::gpu
