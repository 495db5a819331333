#include "live/batcher.h"

#include <algorithm>
#include <ranges>

#include "base/require.h"
#include "exec/destination.h"

namespace frameloom::live {
namespace {

/// One in the making, and two that a loop holds while it takes the next. With an encoding, two more
/// wait for it.
constexpr int kResults = 3;
constexpr int kResultsWithEncoding = 5;

PixelLayout result_layout(const Stage& stage, Size size) {
  const PixelLayout planar = planar_layout(size, stage.dtype, stage.options.transform.normalize);
  return stage.options.output.layout == ChannelOrder::kLast ? interleaved(planar) : planar;
}

std::vector<Compositor::Item> rows_of(const std::vector<Board::Pick>& picks, const Tensor& tensor) {
  std::vector<Compositor::Item> items;
  for (const Board::Pick& pick : picks) {
    std::uint8_t* row =
        tensor.data<std::uint8_t>() + items.size() * (tensor.bytes() / picks.size());
    items.push_back({pick.frame.pixels->data(), row, pick.frame.box_list()});
  }
  return items;
}

}  // namespace

Batcher::Batcher(Stage& stage, Outputs* outputs)
    : stage_(stage),
      outputs_(outputs),
      compositor_(stage.device, stage.pool),
      results_(INT64_MAX, kResultsWithEncoding) {}

void Batcher::seat(int channel) {
  const auto& mosaic = stage_.options.mosaic;
  if (!mosaic) return;
  const std::lock_guard lock(seating_);
  int cell = 0;
  while (seats_.contains(cell)) ++cell;
  require(cell < mosaic->rows * mosaic->columns, "the mosaic has no free cell");
  seats_[cell] = channel;
}

void Batcher::unseat(int channel) {
  const std::lock_guard lock(seating_);
  std::erase_if(seats_, [&](const auto& seat) { return seat.second == channel; });
}

Tensor Batcher::allocate(std::int64_t rows, Size size) {
  const Output& output = stage_.options.output;
  // The clock starts with the first batch, which may be long after the channels opened.
  if (room_ == 0) stage_.warm_up();
  // Caches keep every size that they were asked for, so the room changes in few steps. It shrinks
  // when channels are removed, and not when they end by themselves.
  const std::int64_t needed = std::max<std::int64_t>(rows, stage_.channel_count);
  const bool resized = rows > room_ || 4 * needed < room_;
  if (resized) room_ = rows > room_ ? std::max(rows, room_ * 3 / 2) : needed;
  const TensorSpec room = pixel_spec({room_}, size, stage_.options.transform, output);
  const auto take = [&] {
    return output.allocator ? output.allocator(room)
                            : results_.take(room.device, room.bytes(), "a batch");
  };
  if (resized) {
    // A caching allocator then has all that it will be asked for.
    std::vector<std::shared_ptr<Buffer>> all(outputs_ != nullptr ? kResultsWithEncoding : kResults);
    std::ranges::generate(all, take);
  }
  return {pixel_spec({rows}, size, stage_.options.transform, output), take()};
}

std::vector<Compositor::Item> Batcher::cells(std::vector<Board::Pick>& picks, const Tensor& tensor,
                                             const PixelLayout& layout) {
  const auto [rows, columns] = *stage_.options.mosaic;
  const Size size = stage_.size();
  const std::lock_guard lock(seating_);
  std::vector<Compositor::Item> items;
  for (int cell = 0; cell < rows * columns; ++cell) {
    const std::int64_t corner =
        layout.at(cell % columns * size.width, cell / columns * size.height);
    Compositor::Item& item = items.emplace_back();
    item.to = tensor.data<std::uint8_t>() + corner * size_of(layout.dtype);
    const auto seat = seats_.find(cell);
    if (seat == seats_.end()) continue;
    const auto pick = std::ranges::find(picks, seat->second,
                                        [](const Board::Pick& one) { return one.info.channel; });
    if (pick != picks.end())
      item.from = pick->frame.pixels->data(), item.boxes = pick->frame.box_list();
  }
  return items;
}

std::optional<LiveBatch> Batcher::next(Cancel& cancel) {
  const Turns::Turn turn = callers_.take(cancel);
  const Stage::Scope scope(stage_);
  const tracing::Span wait(tracing::Kind::kWait);
  std::vector<Board::Pick> picks = stage_.board.pick(cancel);
  if (outputs_ != nullptr) outputs_->finish_others(picks);
  if (picks.empty()) return std::nullopt;

  const auto& mosaic = stage_.options.mosaic;
  const Size size = stage_.size(), whole = stage_.result_size();
  LiveBatch batch{allocate(mosaic ? 1 : std::ssize(picks), whole)};
  const PixelLayout layout = result_layout(stage_, whole);
  for (const Board::Pick& pick : picks) batch.frames.push_back(pick.info);
  const auto items = mosaic ? cells(picks, batch.data, layout) : rows_of(picks, batch.data);
  compositor_.admit(*batch.data.buffer);
  compositor_.compose(items, size, stage_.frame_layout(), layout, stage_.batch_effects());

  if (stage_.options.step) {
    const tracing::Span span(tracing::Kind::kStep);
    stepping_ = std::this_thread::get_id();
    const std::shared_ptr<void> leave(nullptr, [this](void*) { stepping_ = std::thread::id(); });
    stage_.options.step(batch.data);
  }
  if (outputs_ != nullptr) outputs_->write(picks, batch.data, {whole, layout}, compositor_);
  stage_.board.delivered(picks);
  stage_.allocations_after_warmup();
  tracing::delivered(std::ranges::count(batch.frames, true, &LiveFrame::fresh), now(),
                     stage_.device);
  return batch;
}

}  // namespace frameloom::live
