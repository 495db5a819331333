#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "base/tracing.h"
#include "frameloom/error.h"

namespace frameloom::gpu {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Lets later calls succeed after an error that is not fatal.
  throw DeviceError(std::string("CUDA cannot ") + action + ": " + cudaGetErrorString(status));
}

/// Follows each launch of a kernel.
inline void launched() {
  tracing::mark(tracing::Kind::kLaunch);
  check(cudaGetLastError(), "launch a kernel");
}

inline cudaStream_t native(void* stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace frameloom::gpu
