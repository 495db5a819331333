#include "frameloom/tensor.h"

#include <charconv>
#include <new>

#include "base/gpu.h"
#include "base/names.h"

namespace frameloom {
namespace {

const Names<DType> kPixelTypes = {{"uint8", DType::kUint8},
                                  {"float16", DType::kFloat16},
                                  {"bfloat16", DType::kBfloat16},
                                  {"float32", DType::kFloat32}};

}  // namespace

std::size_t size_of(DType dtype) {
  if (dtype == DType::kUint8) return 1;
  return dtype == DType::kFloat32 ? 4 : 2;
}

std::string_view to_string(DType dtype) {
  return dtype == DType::kUint16 ? "uint16" : name_of(kPixelTypes, dtype);
}

DType parse_dtype(std::string_view name) { return value_named(kPixelTypes, "dtype", name); }

std::string to_string(Device device) {
  if (device.kind == Device::kCuda) return "cuda:" + std::to_string(device.index);
  return device.kind == Device::kPinned ? "pinned" : "cpu";
}

Device parse_device(std::string_view name) {
  if (name == "cpu") return {};
  if (name == "pinned") return {Device::kPinned, gpu::current_device()};
  if (name == "cuda") return {Device::kCuda, gpu::current_device()};
  if (constexpr std::string_view kPrefix = "cuda:"; name.starts_with(kPrefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    const bool whole = std::from_chars(name.data() + kPrefix.size(), end, index).ptr == end;
    if (whole && index >= 0) return {Device::kCuda, index};
  }
  throw std::invalid_argument("device must be 'cpu', 'pinned', 'cuda' or 'cuda:N', not '" +
                              std::string(name) + "'");
}

std::size_t TensorSpec::bytes() const {
  auto total = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(total, extent, &total)) throw std::bad_alloc();
  }
  return total;
}

}  // namespace frameloom
