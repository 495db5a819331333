#include "exec/allocate.h"

#include <fmt/format.h>

#include "base/gpu.h"
#include "base/host_memory.h"
#include "base/tracing.h"

namespace frameloom {
namespace {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(std::shared_ptr<HostBlock> block) : block_(std::move(block)) {}
  void* data() override { return block_->data(); }

 private:
  std::shared_ptr<HostBlock> block_;
};

class TooLarge final : public std::bad_alloc {
 public:
  explicit TooLarge(const TensorSpec& spec)
      : message_(fmt::format("no memory for a [{}] {} result; ask for fewer or smaller frames",
                             fmt::join(spec.shape, ", "), to_string(spec.dtype))) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

std::shared_ptr<Buffer> own_memory(const TensorSpec& spec, const BlockRecycler& host) {
  const Device device = spec.device;
  if (device.kind == Device::kCpu) return std::make_shared<HostBuffer>(host.block(spec.bytes()));
  const gpu::Scope scope(device.index);
  if (device.kind == Device::kPinned) return gpu::allocate_pinned(spec.bytes());
  return gpu::allocate(device.index, spec.bytes());
}

std::shared_ptr<Buffer> from_allocator(const TensorSpec& spec, const Allocator& allocator) {
  const tracing::Span span(tracing::Kind::kAllocate, static_cast<std::int64_t>(spec.bytes()));
  return allocator(spec);
}

}  // namespace

Tensor allocate(TensorSpec spec, const Allocator& allocator, const BlockRecycler& host) {
  try {
    auto buffer = allocator ? from_allocator(spec, allocator) : own_memory(spec, host);
    return {std::move(spec), std::move(buffer)};
  } catch (const std::bad_alloc&) {
    throw TooLarge(spec);
  }
}

}  // namespace frameloom
