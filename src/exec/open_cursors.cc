#include "exec/open_cursors.h"

#include "base/pool.h"
#include "base/process.h"

namespace frameloom::open_cursors {
namespace {

struct Open {
  std::unique_ptr<Cursor> cursor;
  const Chain* chain;
};

struct OpenCursors : Pool<Open> {
  static constexpr std::size_t kBudget = 512 << 20;
  OpenCursors() : Pool(kBudget) {}
};

}  // namespace

std::unique_ptr<Cursor> take(const Task& task, std::optional<int> nvdec_device) {
  const auto found = per_process<OpenCursors>().take([&](const Open& open) {
    return open.chain == task.chain.get() && open.cursor->mode().nvdec_device == nvdec_device &&
           open.cursor->can_continue(task.run);
  });
  return found ? std::move(found->cursor) : nullptr;
}

void put(std::unique_ptr<Cursor> cursor, const Chain* chain) {
  constexpr std::size_t kLeastCost = 16 << 20;
  const std::size_t pictures = 10 + 2 * cursor->mode().threads;
  // Chains of very large pictures would otherwise close each other's cursors at every batch.
  const std::size_t cost =
      std::clamp(pictures * cursor->index().format.bytes(), kLeastCost, OpenCursors::kBudget / 4);
  per_process<OpenCursors>().put(std::make_unique<Open>(Open{std::move(cursor), chain}), cost);
}

void close(const VideoIndex& index) {
  while (per_process<OpenCursors>().take(
      [&](const Open& open) { return &open.cursor->index() == &index; })) {
  }
}

}  // namespace frameloom::open_cursors

frameloom::Chain::~Chain() {
  while (per_process<open_cursors::OpenCursors>().take(
      [this](const open_cursors::Open& open) { return open.chain == this; })) {
  }
}
