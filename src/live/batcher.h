#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "base/turns.h"
#include "live/compositor.h"
#include "live/output/outputs.h"
#include "live/stage.h"

namespace frameloom::live {

/// Turns the board's frames into batches, and hands those to the outputs.
class Batcher {
 public:
  /// `outputs` may be null. A GPU needs a gpu::Scope.
  Batcher(Stage& stage, Outputs* outputs);

  /// Nothing if there is no batch to wait for. Callers take turns.
  std::optional<LiveBatch> next(Cancel& cancel);

  /// Whether the calling thread is inside the user's step.
  bool is_in_step() const { return stepping_ == std::this_thread::get_id(); }

  /// Gives a channel the first free cell of the mosaic, if there is a mosaic. Throws
  /// std::invalid_argument if it is full.
  void seat(int channel);
  void unseat(int channel);

 private:
  Tensor allocate(std::int64_t rows, Size size);
  std::vector<Compositor::Item> cells(std::vector<Board::Pick>& picks, const Tensor& tensor,
                                      const PixelLayout& layout);

  Stage& stage_;
  Outputs* outputs_;
  Turns callers_{1};
  std::atomic<std::thread::id> stepping_;
  Compositor compositor_;
  /// Batches are the caller's, and so outside the budget.
  BlockPool results_;
  /// The rows that a batch has memory for.
  std::int64_t room_ = 0;
  std::mutex seating_;
  std::map<int, int> seats_;
};

}  // namespace frameloom::live
