// JPEG on the hardware engines of A100 and later cards. The library loads at first use.
#include <dlfcn.h>
#include <fmt/core.h>
#include <nvjpeg.h>

#include <map>
#include <mutex>
#include <vector>

#include "base/gpu.h"
#include "base/pool.h"
#include "base/process.h"
#include "decode/decoder.h"
#include "decode/still.h"

namespace frameloom::nvjpeg {
namespace {

constexpr int kPitchAlignment = 128;

struct Library {
  template <class Function>
  Function* find(const char* name) {
    auto* function = handle == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle, name));
    complete = complete && function != nullptr;
    return function;
  }

  void* handle = dlopen(fmt::format("libnvjpeg.so.{}", NVJPEG_VER_MAJOR).c_str(), RTLD_NOW);
  bool complete = true;
  decltype(&nvjpegCreateEx) create = find<decltype(nvjpegCreateEx)>("nvjpegCreateEx");
  decltype(&nvjpegJpegStateCreate) create_state =
      find<decltype(nvjpegJpegStateCreate)>("nvjpegJpegStateCreate");
  decltype(&nvjpegJpegStateDestroy) destroy_state =
      find<decltype(nvjpegJpegStateDestroy)>("nvjpegJpegStateDestroy");
  decltype(&nvjpegDecodeBatchedInitialize) prepare =
      find<decltype(nvjpegDecodeBatchedInitialize)>("nvjpegDecodeBatchedInitialize");
  decltype(&nvjpegDecodeBatched) decode =
      find<decltype(nvjpegDecodeBatched)>("nvjpegDecodeBatched");
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

void check_nvjpeg(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS)
    throw DecodeFailure(fmt::format("status {}", static_cast<int>(status)));
}

/// Null if the device has no JPEG engine.
nvjpegHandle_t engines_of(int device) {
  struct Handles {
    std::mutex mutex;
    std::map<int, nvjpegHandle_t> by_device;
  };
  Handles& handles = per_process<Handles>();
  const std::lock_guard lock(handles.mutex);
  if (const auto known = handles.by_device.find(device); known != handles.by_device.end())
    return known->second;
  const gpu::Scope scope(device);
  nvjpegHandle_t handle = nullptr;
  const bool created = library().create(NVJPEG_BACKEND_HARDWARE, nullptr, nullptr,
                                        NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION,
                                        &handle) == NVJPEG_STATUS_SUCCESS;
  return handles.by_device[device] = created ? handle : nullptr;
}

/// A decoder's state and the memory of its pictures.
struct Session {
  explicit Session(int on) : device(on) {
    check_nvjpeg(library().create_state(engines_of(device), &state));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { library().destroy_state(state); }

  int device;
  nvjpegJpegState_t state = nullptr;
  std::size_t prepared_for = 0;
  std::shared_ptr<Buffer> pictures;
  std::size_t capacity = 0;
};

struct IdleSessions : Pool<Session> {
  static constexpr std::size_t kBudget = 512 << 20;
  IdleSessions() : Pool(kBudget) {}
};

std::size_t pitch_of(Size plane) {
  return std::size_t{kPitchAlignment} * ((plane.width + kPitchAlignment - 1) / kPitchAlignment);
}

}  // namespace

std::string refusal(int device, const ImageHeader& header) {
  if (header.type != ImageType::kJpeg) return "PNG and WebP are decoded in software";
  if (!header.plain_jpeg) return "the JPEG engines take only baseline grey and YCbCr files";
  if (!library().complete) return "libnvjpeg is not installed";
  return engines_of(device) == nullptr ? "this GPU has no JPEG engine" : "";
}

void decode(int device, std::span<const Image> images, Stream stream,
            const std::function<void(std::size_t, const Surface&)>& use) {
  IdleSessions& idle = per_process<IdleSessions>();
  auto session = idle.take([&](const Session& one) { return one.device == device; });
  if (!session) session = std::make_unique<Session>(device);

  std::size_t bytes = 0;
  for (const Image& image : images) bytes += 3 * pitch_of(image.size) * image.size.height;
  if (bytes > session->capacity) {
    session->pictures = gpu::allocate(device, bytes + bytes / 2);
    session->pictures->used_on(stream);
    session->capacity = bytes + bytes / 2;
  }

  std::vector<const std::uint8_t*> files;
  std::vector<std::size_t> sizes;
  std::vector<nvjpegImage_t> outputs(images.size());
  std::vector<Surface> surfaces;
  auto* next = static_cast<std::uint8_t*>(session->pictures->data());
  for (const Image& image : images) {
    nvjpegImage_t& output = outputs[files.size()];
    Surface& surface = surfaces.emplace_back(Surface{
        .format = {image.size, 8, 0, 0, false, {Matrix::kRgb, Range::kFull}}, .on_gpu = true});
    for (int channel = 0; channel < 3; ++channel) {
      output.channel[channel] = next;
      output.pitch[channel] = pitch_of(image.size);
      surface.planes[(channel + 2) % 3] = {next,
                                           static_cast<std::ptrdiff_t>(output.pitch[channel])};
      next += output.pitch[channel] * image.size.height;
    }
    files.push_back(image.file.data());
    sizes.push_back(image.file.size());
  }

  nvjpegHandle_t engines = engines_of(device);
  if (session->prepared_for != images.size()) {
    check_nvjpeg(library().prepare(engines, session->state, static_cast<int>(images.size()), 1,
                                   NVJPEG_OUTPUT_RGB));
    session->prepared_for = images.size();
  }
  check_nvjpeg(library().decode(engines, session->state, files.data(), sizes.data(), outputs.data(),
                                static_cast<cudaStream_t>(stream)));
  for (std::size_t i = 0; i < surfaces.size(); ++i) use(i, surfaces[i]);
  const std::size_t cost = std::max<std::size_t>(session->capacity, 16 << 20);
  idle.put(std::move(session), cost);
}

}  // namespace frameloom::nvjpeg
