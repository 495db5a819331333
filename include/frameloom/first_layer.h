// From kept planes to the activations of a model's first layer. See docs/first-layer.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frameloom/convolution.h"
#include "frameloom/output.h"
#include "frameloom/planes.h"

namespace frameloom {

/// How general a kernel some frames need. Each kind includes those before it.
enum class SourceKind : std::uint8_t {
  kUnscaled,  ///< 8-bit 4:2:0 that needs only its colours converted.
  kUsual,     ///< 8-bit 4:2:0 with repeated chroma and a plain matrix, and no warp.
  kAny,
};

/// What kernels and plans depend on, of a batch.
struct InputShape {
  std::int64_t samples = 0;
  /// Of each sample; 0 if samples are single frames and have no such dimension.
  std::int64_t frames = 0;
  /// Of the pixels that the layer sees.
  Size size;
  SourceKind kind = SourceKind::kAny;
  /// The base-2 logarithm of the source pixels that an average frame reads, rounded.
  int source_scale = 0;

  std::int64_t frame_count() const { return samples * (frames > 0 ? frames : 1); }
};

/// How each frame of a batch becomes pixels. The rows are good for this process only.
struct FrameTable {
  /// `more` follows the frames' own transform, and may have no random step. Throws ShapeError if
  /// the frames would differ in size.
  FrameTable(const KeptFrames& frames, const Transform& more);

  InputShape shape;
  std::vector<std::uint8_t> rows;
};

/// A batch as kernels take it. On a GPU they are only queued, on `stream`.
struct LayerInput {
  InputShape shape;
  const void* planes = nullptr;
  /// FrameTable::rows, in the same kind of memory.
  const void* table = nullptr;
  Device device;
  Stream stream = nullptr;
  /// On the CPU. 0 suits the machine.
  int threads = 0;
};

/// Writes the pixels that a loader would: [frames, 3, H, W] or [frames, H, W, 3].
void sample_pixels(const LayerInput& input, DType dtype, ChannelOrder layout, void* pixels);
/// For a convolution that takes patches: writes a row of `pitch` elements for each, which has its
/// pixels by time, row, column and colour, and then zeros.
void sample_patches(const LayerInput& input, const Convolution& convolution, DType dtype,
                    std::int64_t pitch, void* patches);

enum class LayerPlan : std::uint8_t {
  kComposed,  ///< Pixels, then a library's convolution.
  kSplit,     ///< Pixels in the layout of the next kernel, then our convolution or a product.
  kFused,     ///< One kernel, with no pixels in between.
};
std::string_view to_string(LayerPlan plan);
LayerPlan parse_layer_plan(std::string_view name);

struct PlanChoice {
  LayerPlan plan = LayerPlan::kFused;
  /// Empty unless the plans were timed.
  std::map<LayerPlan, double> milliseconds;
  /// Whether the timings are from an earlier call or process.
  bool cached = false;
};

/// A convolution bound to its output. Thread-safe.
class FirstLayer {
 public:
  FirstLayer(const Convolution& convolution, DType dtype, ChannelOrder layout);

  /// The batch's own dimensions and then [C, H, W] or [H, W, C]. A temporal convolution gives
  /// [B, C, T, H, W] or [B, T, H, W, C]. Throws std::invalid_argument if the input is too small.
  TensorSpec output(const InputShape& input, Device device) const;

  /// Why run() cannot follow this plan on the device; empty if it can.
  std::string refusal(LayerPlan plan, const InputShape& input, Device device) const;
  std::size_t workspace_bytes(LayerPlan plan, const InputShape& input, Device device) const;
  /// `workspace` and `activations` are aligned to 16 bytes, and on the input's device.
  void run(LayerPlan plan, const LayerInput& input, const Weights& weights, void* workspace,
           void* activations) const;

  /// Runs one plan, and returns false if it cannot.
  using Candidates = std::map<LayerPlan, std::function<bool()>>;
  /// What an earlier choose() found for this shape and device, in any process.
  /// `libraries` names whatever else the candidates' speed depends on.
  std::optional<PlanChoice> chosen(const InputShape& input, Device device,
                                   const std::string& libraries = {}) const;
  /// That, or else the result of timing the candidates, which waits for the input's stream.
  PlanChoice choose(const LayerInput& input, const Candidates& candidates,
                    const std::string& libraries = {}) const;

  struct Result {
    Tensor activations;
    PlanChoice choice;
  };
  /// All of the above in one call, for a batch of BatchFormat::kYuv, by the faster of the split and
  /// the fused plan unless one is `pinned`. The result is complete when it returns.
  Result operator()(const Tensor& planes, const KeptFrames& frames, const Transform& more,
                    const Weights& weights, std::optional<LayerPlan> pinned = {}) const;

 private:
  std::string key(const InputShape& input, Device device, const std::string& libraries) const;

  Convolution convolution_;
  DType dtype_;
  ChannelOrder layout_;
};

}  // namespace frameloom
