// From planes to pixels, whole or patch by patch; and copies of planes.
#include <numeric>

#include "cuda/fill_tile.cuh"
#include "cuda/launch.cuh"

namespace frameloom::gpu {
namespace {

constexpr int kBlocks = 3;

/// Where a tile's rows go. A whole frame counts as one patch.
struct Scatter {
  TileShape tile;
  std::uint8_t* data;
  /// The patches of a sample.
  int slabs, rows, columns;
  /// Frames in a patch.
  int depth;
  Divider patch_height;
  /// The bytes of one copy.
  int unit;
  /// Units: in a patch, in the zeros that end it, in its row, and in a row of the tile.
  std::int64_t pitch;
  int zeros;
  Divider run;
  Divider line;
};

/// A thread keeps its column of units, and goes down the rows.
template <class Unit>
__device__ void write_tile(const Scatter& to, const Tile& tile, std::int64_t slab, int time) {
  const int planes = tile.order == TileOrder::kPlanar ? 3 : 1;
  const int height = to.patch_height.divisor, run = to.run.divisor, line = to.line.divisor;
  const int together = to.line.quotient(blockDim.x), first_row = to.line.quotient(threadIdx.x);
  const int column = threadIdx.x - first_row * line, x = blockIdx.x * line + column;
  const int across = to.columns == 1 ? x >= run : to.run.quotient(x);
  if (first_row >= together || across >= to.columns) return;
  const int rows = min(tile.height, to.rows * height - tile.top);
  // In units, from the end of a patch's last row to the patch below it.
  const std::int64_t gap = to.columns * to.pitch - height * run;

  Unit* top = reinterpret_cast<Unit*>(to.data) + (slab * to.rows * to.columns + across) * to.pitch +
              (time * height * run + x - across * run);
  const auto row_at = [&](int y) { return top + to.patch_height.quotient(y) * gap + y * run; };
#pragma unroll 1
  for (int plane = 0; plane < planes; ++plane) {
    const Unit* from = shared_at<Unit>(0) + plane * tile.height * line + column;
#pragma unroll 4
    for (int row = first_row; row < rows; row += together)
      row_at(tile.top + row)[plane * height * run] = from[row * line];
  }
  if (to.zeros == 0 || time + 1 < to.depth || x + 1 < (across + 1) * run || first_row > 0) return;
#pragma unroll 1
  for (int y = (to.patch_height.quotient(tile.top) + 1) * height - 1; y < tile.top + rows;
       y += height) {
#pragma unroll 1
    for (int zero = 1; zero <= to.zeros; ++zero) row_at(y)[zero] = {};
  }
}

template <SourceKind kKernel>
__global__ void __launch_bounds__(threads_for(kKernel, kBlocks), kBlocks)
    sample_tiles(int first_frame, const __grid_constant__ KernelInput input,
                 const __grid_constant__ Scatter to) {
  const BlockPlace place(first_frame, {to.tile.height, to.tile.width});
  const FramePass& pass = input.passes[place.frame];
  const Tile tile{to.tile, place.left, place.top};
  fill_tile<kKernel>(tile, pass, input.data, static_cast<int>(tile.bytes()));
  int slab = static_cast<int>(pass.slot), time = 0;
  __syncthreads();
  if (input.frames > 1) {
    const int frame = slab % input.frames;
    if (frame / to.depth >= to.slabs) return;
    slab = slab / input.frames * to.slabs + frame / to.depth;
    time = frame % to.depth;
  }
  const auto write = [&](auto unit) { write_tile<decltype(unit)>(to, tile, slab, time); };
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
  const bool planar = pixels.layout == ChannelOrder::kFirst;
  const Size patch = patching.pitch > 0 ? patching.size : input.size;
  const auto element = static_cast<int>(size_of(pixels.dtype));
  const int pixel = (planar ? 1 : 3) * element, run = patch.width * pixel;
  const std::int64_t used =
      std::int64_t{3} * element * patching.frames * patch.height * patch.width;
  const std::int64_t pitch = std::max(used, patching.pitch * element);
  const auto address = reinterpret_cast<std::intptr_t>(pixels.data);
  const auto unit = static_cast<int>(std::gcd(std::gcd(16, run), std::gcd(pitch, address)));

  const SourceKind kernel = kernel_for(input.kind, pixels.dtype);
  // A row of the tile must have at most one unit for each thread.
  // A square suits pictures that are stored on their side as well as upright ones.
  Size part = {32, 32};
  int threads = threads_for(kernel, kBlocks);
  // Where there are blocks to spare, two squares for each warp halve the cost of starting one.
  if (kernel == SourceKind::kUsual && input.samples * input.frames >= 32 && 32 * pixel <= 64 * unit)
    threads /= 2;
  if (kernel == SourceKind::kUnscaled) {
    part.width = even_share(input.size.width, std::min(threads * unit / pixel / 16 * 16, 256), 16);
  }
  const TileShape tile(part, planar ? TileOrder::kPlanar : TileOrder::kRgb, pixels.dtype);
  const Scatter to{tile,
                   static_cast<std::uint8_t*>(pixels.data),
                   input.frames / patching.frames,
                   input.size.height / patch.height,
                   input.size.width / patch.width,
                   patching.frames,
                   Divider(patch.height),
                   unit,
                   pitch / unit,
                   static_cast<int>((pitch - used) / unit),
                   Divider(run / unit),
                   Divider(tile.row_pitch() * element / unit)};
  launch_tiles(FRAMELOOM_KERNEL_FOR(sample_tiles, kernel),
               {input.samples * input.frames, input.size, part,
                tile.bytes() + scratch_bytes(kernel, threads), threads},
               stream, input, to);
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
  launched();
}

}  // namespace frameloom::gpu
