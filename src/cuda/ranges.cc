#include "base/gpu.h"

// Small toolkits lack the header.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

void frameloom::gpu::push_range(const char* name) { nvtxRangePushA(name); }
void frameloom::gpu::pop_range() { nvtxRangePop(); }
#else
void frameloom::gpu::push_range(const char*) {}
void frameloom::gpu::pop_range() {}
#endif
