// Devices and their primary contexts. The driver API binds them, since cudaSetDevice cannot restore
// "no device" and would create a context on the GPU that it goes back to.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <vector>

#include "base/gpu.h"
#include "base/process.h"
#include "cuda/check.h"

namespace frameloom::gpu {
namespace {

constexpr const char* kAfterFork =
    "CUDA is not available: it was started before this process was forked. Start workers with "
    "'spawn', "
    "or use the loader's own threads";

class Driver {
 public:
  /// Throws if CUDA cannot be used in this process.
  static Driver& get() {
    static auto* const driver = new Driver;  // Outlives every static that holds GPU resources.
    if (driver->generation_ != fork_generation()) throw DeviceError(kAfterFork);
    return *driver;
  }

  int count() const { return static_cast<int>(contexts_.size()); }

  void push(int device) {
    if (device < 0 || device >= count()) {
      throw DeviceError(
          fmt::format("cuda:{} is not available: this process sees {} GPUs", device, count()));
    }
    const std::lock_guard lock(mutex_);
    CUresult status =
        contexts_[device] != nullptr ? CUDA_SUCCESS : retain_(&contexts_[device], device);
    if (status == CUDA_SUCCESS) status = push_(contexts_[device]);
    if (status != CUDA_SUCCESS) {
      throw DeviceError(fmt::format("cuda:{} is not available: {}", device,
                                    cudaGetErrorString(static_cast<cudaError_t>(status))));
    }
  }

  void pop() {
    CUcontext popped = nullptr;
    pop_(&popped);
  }

 private:
  Driver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr)
      throw DeviceError("CUDA is not available: no NVIDIA driver (libcuda.so.1) is installed");
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaErrorInitializationError) throw DeviceError(kAfterFork);
    if (status != cudaSuccess)
      throw DeviceError(std::string("CUDA is not available: ") + cudaGetErrorString(status));
    contexts_.resize(devices);
    retain_ = reinterpret_cast<decltype(retain_)>(dlsym(library, "cuDevicePrimaryCtxRetain"));
    push_ = reinterpret_cast<decltype(push_)>(dlsym(library, "cuCtxPushCurrent_v2"));
    pop_ = reinterpret_cast<decltype(pop_)>(dlsym(library, "cuCtxPopCurrent_v2"));
  }

  const int generation_ = fork_generation();
  decltype(&cuDevicePrimaryCtxRetain) retain_ = nullptr;
  decltype(&cuCtxPushCurrent) push_ = nullptr;
  decltype(&cuCtxPopCurrent) pop_ = nullptr;
  std::mutex mutex_;
  std::vector<CUcontext> contexts_;
};

}  // namespace

int device_count() { return Driver::get().count(); }

std::string device_name(int device) {
  // Asking takes milliseconds, and plans are looked up by the name.
  static thread_local std::map<int, std::string> names;
  if (const auto known = names.find(device); known != names.end()) return known->second;
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe a GPU");
  return names[device] = properties.name;
}

int current_device() {
  Driver::get();
  int device = 0;
  check(cudaGetDevice(&device), "find the current GPU");
  return device;
}

Scope::Scope(int device) { Driver::get().push(device); }
// NOLINTNEXTLINE(bugprone-exception-escape): get() has succeeded in the constructor.
Scope::~Scope() { Driver::get().pop(); }

}  // namespace frameloom::gpu
