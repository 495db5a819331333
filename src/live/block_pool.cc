#include "live/block_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/gpu.h"
#include "base/host_memory.h"
#include "base/pool.h"
#include "base/process.h"
#include "exec/allocate.h"
#include "frameloom/error.h"

namespace frameloom::live {

/// Work that its users left on other streams is put before its next use.
class Block final : public Buffer {
 public:
  Block(Device where, std::size_t size, std::shared_ptr<std::atomic<std::int64_t>> total)
      : device(where),
        bytes(size),
        memory_(allocate({{static_cast<std::int64_t>(size)}, DType::kUint8, where}, {}).buffer),
        total_(std::move(total)) {}
  ~Block() override { *total_ -= static_cast<std::int64_t>(bytes); }

  void* data() override { return memory_->data(); }
  Stream stream() const override { return order_.get(); }
  void used_on(Stream stream) override {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(users_, stream) == 0) users_.push_back(stream);
  }

  void release() {
    if (device.kind != Device::kCuda || users_.empty()) return;
    const gpu::Scope scope(device.index);
    if (!order_) order_ = gpu::make_stream(), left_ = gpu::make_event();
    for (Stream user : std::exchange(users_, {})) {
      left_->record(user);
      left_->hold_back(order_.get());
    }
    memory_->used_on(order_.get());
  }

  const Device device;
  const std::size_t bytes;

 private:
  std::shared_ptr<void> order_;
  std::unique_ptr<gpu::Event> left_;
  std::shared_ptr<Buffer> memory_;
  std::shared_ptr<std::atomic<std::int64_t>> total_;
  std::mutex mutex_;
  std::vector<Stream> users_;
};

struct BlockPool::State {
  State(std::int64_t most_bytes, std::size_t most_idle) : budget(most_bytes), idle(most_idle) {}

  std::unique_ptr<Block> make(Device device, std::size_t bytes, const std::string& user) {
    const auto size = static_cast<std::int64_t>(bytes);
    *total += size;
    try {
      while (*total > budget) {
        if (idle.take([](const Block&) { return true; })) continue;
        throw Error(
            fmt::format("{}: its frames do not fit in the memory budget of {:.0f} MB; raise "
                        "memory=, or make the frames smaller",
                        user, static_cast<double>(budget) / 1e6));
      }
      return std::make_unique<Block>(device, bytes, total);
    } catch (...) {
      *total -= size;
      throw;
    }
  }

  const std::int64_t budget;
  const int generation = fork_generation();
  Pool<Block> idle;
  const std::shared_ptr<std::atomic<std::int64_t>> total =
      std::make_shared<std::atomic<std::int64_t>>();
};

BlockPool::BlockPool(std::int64_t budget, std::size_t most_idle)
    : state_(std::make_shared<State>(budget, most_idle)) {}

std::int64_t BlockPool::bytes() const { return *state_->total; }
std::int64_t BlockPool::budget() const { return state_->budget; }

std::shared_ptr<Buffer> BlockPool::take(Device device, std::size_t bytes,
                                        const std::string& user) const {
  const std::size_t rounded = size_class(bytes);
  auto block = state_->idle.take(
      [&](const Block& idle) { return idle.device == device && idle.bytes == rounded; });
  if (!block) block = state_->make(device, rounded, user);
  return {block.release(), [weak = std::weak_ptr(state_)](Block* released) {
            std::unique_ptr<Block> owned(released);
            try {
              owned->release();
              const auto state = weak.lock();
              if (state && state->generation == fork_generation())
                state->idle.put(std::move(owned), 1);
            } catch (const std::exception&) {  // A block that is in doubt is not used again.
            }
          }};
}

struct Slots::State {
  std::mutex mutex;
  std::vector<std::shared_ptr<Buffer>> free;
};

Slots::Slots(const BlockPool& pool, Device device, std::size_t bytes, int count,
             const std::string& user)
    : state_(std::make_shared<State>()) {
  for (int i = 0; i < count; ++i) {
    Buffer& block = *state_->free.emplace_back(pool.take(device, bytes, user));
    // Page faults belong to the warm-up too.
    if (device.kind == Device::kCpu) std::fill_n(static_cast<char*>(block.data()), bytes, 0);
  }
}

std::shared_ptr<Buffer> Slots::take() const {
  std::unique_lock lock(state_->mutex);
  if (state_->free.empty()) return nullptr;
  const std::shared_ptr<Buffer> block = std::move(state_->free.back());
  state_->free.pop_back();
  lock.unlock();
  return {block.get(), [state = state_, block](Buffer*) {
            const std::lock_guard returning(state->mutex);
            state->free.push_back(block);
          }};
}

}  // namespace frameloom::live
