// The back end of a build without the CUDA toolkit.
#include "base/gpu.h"
#include "decode/decoder.h"
#include "decode/still.h"
#include "frameloom/error.h"
#include "kernels/effect_pass.h"
#include "kernels/sampler.h"

namespace frameloom {
namespace {

[[noreturn]] void unavailable() {
  throw DeviceError(
      "CUDA is not available: Frameloom was built without it; put nvcc on the PATH and build "
      "again");
}

}  // namespace

int gpu::device_count() { unavailable(); }
std::string gpu::device_name(int) { unavailable(); }
int gpu::current_device() { unavailable(); }
void gpu::push_range(const char*) {}
void gpu::pop_range() {}
gpu::Memory gpu::memory() { unavailable(); }
gpu::Scope::Scope(int) { unavailable(); }
gpu::Scope::~Scope() = default;
std::unique_ptr<gpu::Event> gpu::make_event() { unavailable(); }
std::shared_ptr<void> gpu::make_stream() { unavailable(); }
std::shared_ptr<Buffer> gpu::allocate(int, std::size_t) { unavailable(); }
std::shared_ptr<Buffer> gpu::allocate_pinned(std::size_t) { unavailable(); }
void gpu::copy(void*, const void*, std::size_t, Stream) { unavailable(); }
void gpu::download(void*, const void*, std::size_t, Stream) { unavailable(); }
double gpu::milliseconds(Stream, const std::function<void()>&) { unavailable(); }

void gpu::sample(const KernelInput&, const KernelOutput&, const Patching&, Stream) {
  unavailable();
}
bool gpu::can_convolve(const Convolution&, DType, SourceKind) { unavailable(); }
std::size_t gpu::convolution_workspace(const Convolution&, DType) { unavailable(); }
void gpu::convolve(const Convolution&, const Weights&, const KernelInput&, const KernelOutput&,
                   void*, Stream) {
  unavailable();
}

void gpu::average_squares(const EffectPass&, const FrameJob*, int, Stream) { unavailable(); }
void gpu::apply_effects(const EffectPass&, const FrameJob*, int, Stream) { unavailable(); }
void gpu::to_yuv(const YuvPass&, const FrameJob*, int, Stream) { unavailable(); }

std::string nvdec::refusal(int, Codec, std::string_view, const PictureFormat&) { unavailable(); }
int nvdec::engine_count(int) { unavailable(); }
std::unique_ptr<Decoder> nvdec::open_decoder(int, const VideoIndex&, Offering) { unavailable(); }

std::string nvjpeg::refusal(int, const ImageHeader&) { unavailable(); }
void nvjpeg::decode(int, std::span<const Image>, Stream,
                    const std::function<void(std::size_t, const Surface&)>&) {
  unavailable();
}

std::unique_ptr<Sampler> make_gpu_sampler(int) { unavailable(); }

}  // namespace frameloom
