#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace frameloom {

/// kUint16 is only for native planes deeper than 8 bits.
enum class DType : std::uint8_t { kUint8, kFloat16, kBfloat16, kFloat32, kUint16 };

std::size_t size_of(DType dtype);
std::string_view to_string(DType dtype);
DType parse_dtype(std::string_view name);

struct Device {
  enum Kind : std::uint8_t { kCpu, kPinned, kCuda };
  Kind kind = kCpu;
  int index = 0;
  bool operator==(const Device&) const = default;
};

std::string to_string(Device device);
/// "cpu", "pinned", "cuda" (the calling thread's current GPU) or "cuda:N".
Device parse_device(std::string_view name);

/// A cudaStream_t. Null is the legacy default stream.
using Stream = void*;

struct TensorSpec {
  std::vector<std::int64_t> shape;
  DType dtype = DType::kUint8;
  Device device;

  std::size_t bytes() const;
};

/// Memory for one result.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  virtual void* data() = 0;
  /// GPU memory: the stream on which earlier uses of this memory may still be queued. The engine
  /// writes only after the work that is on it when the allocator returns.
  virtual Stream stream() const { return nullptr; }
  /// GPU memory: declares a stream that uses the buffer, so that the memory is not reused before
  /// the work that is on it when the buffer is destroyed. The stream must outlive the buffer.
  virtual void used_on(Stream /*stream*/) {}
};

/// A contiguous array. Its content is complete when the engine returns it, so any stream may read
/// it at once.
struct Tensor : TensorSpec {
  std::shared_ptr<Buffer> buffer;

  template <class T>
  T* data() const {
    return static_cast<T*>(buffer->data());
  }
};

/// Supplies the memory of results. Called only on the thread that asks for them.
using Allocator = std::function<std::shared_ptr<Buffer>(const TensorSpec&)>;

}  // namespace frameloom
