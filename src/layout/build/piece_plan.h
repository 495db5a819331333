// Cuts a source's layout into pieces, which can be made side by side. Nothing is read.
#pragma once

#include "frameloom/layout.h"
#include "plan/stand_in.h"

namespace frameloom::layout {

/// In the source as shown.
struct LabelledBox {
  FrameNumber frame;
  std::optional<std::int64_t> track;
  Box box;
};

struct PiecePlan {
  /// Ascending. No two pieces of a source overlap.
  std::vector<FrameNumber> frames;
  /// Only their frames and geometry. Empty unless the layout is coded.
  std::vector<Strip> strips;
};

/// `recipe` is settled. `boxes` are for crops, and ascend by frame.
std::vector<PiecePlan> plan_pieces(const Layout& recipe, const VideoIndex& source,
                                   std::span<const LabelledBox> boxes = {});

/// The size at which a layout of whole pictures stores those of `size`.
Size stored_size(const Layout& recipe, Size size);
/// Whether a layout at this rate keeps the frame.
bool is_on_grid(const VideoIndex& source, FrameNumber frame, double fps);

}  // namespace frameloom::layout
