#include "exec/open_cursors.h"

#include "base/pool.h"
#include "base/process.h"

namespace frameloom::open_cursors {
namespace {

struct OpenCursors : Pool<Cursor> {
  static constexpr std::size_t kBudget = 512 << 20;
  OpenCursors() : Pool(kBudget) {}
};

}  // namespace

std::unique_ptr<Cursor> take(const Run& run, std::optional<int> nvdec_device) {
  return per_process<OpenCursors>().take([&](const Cursor& cursor) {
    return cursor.mode().nvdec_device == nvdec_device && cursor.can_continue(run);
  });
}

void put(std::unique_ptr<Cursor> cursor) {
  constexpr std::size_t kLeastCost = 16 << 20;
  const std::size_t pictures = 10 + 2 * cursor->mode().threads;
  const std::size_t cost = std::max(kLeastCost, pictures * cursor->index().format.bytes());
  per_process<OpenCursors>().put(std::move(cursor), cost);
}

void close(const VideoIndex& index) {
  while (per_process<OpenCursors>().take(
      [&](const Cursor& cursor) { return &cursor.index() == &index; })) {
  }
}

}  // namespace frameloom::open_cursors
