#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frameloom/annotations.h"
#include "frameloom/convolution.h"
#include "frameloom/explanation.h"
#include "frameloom/output.h"
#include "frameloom/planes.h"
#include "frameloom/table.h"

namespace frameloom {

enum class OnError : std::uint8_t { kRaise, kSkip };
OnError parse_on_error(std::string_view name);

/// kYuv keeps the decoder's planes, and leaves the transform to whoever reads them.
enum class BatchFormat : std::uint8_t { kRgb, kYuv };
BatchFormat parse_batch_format(std::string_view name);

struct LoaderOptions {
  int batch = 1;
  Output output;
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Batches in the making while the caller holds one. 0 means two, and more while they are too
  /// small to occupy the threads and together under 256 MiB. Frames in order may take 1/32 of a
  /// GPU's free memory.
  int prefetch = 0;
  OnError on_error = OnError::kRaise;
  /// If positive, it shuffles groups of up to this many neighbouring samples, which share decoding.
  int shuffle_window = 0;
  AnnotationOptions annotations;
  BatchFormat format = BatchFormat::kRgb;
  /// Makes the batches its activations, in the output's dtype and layout.
  std::shared_ptr<const FixedLayer> first_layer;
  /// Allows layouts that change pixels, for frames with at least this PSNR in dB; 0 allows all.
  std::optional<double> lossy;
  /// Leaves out the last samples of an epoch, if they do not fill a batch on every rank.
  bool drop_last = false;
};

/// Which batches of each epoch one process takes. See docs/distributed.md.
struct Share {
  /// All ranks take as many steps, and together each sample once. A step that has no sample for a
  /// rank gives it a batch of none.
  int rank = 0;
  int world_size = 1;
  /// The processes that load for one rank take its steps in turn, and divide the default threads.
  int worker = 0;
  int workers = 1;

  /// From RANK and WORLD_SIZE, which torchrun sets; without both, everything.
  static Share from_environment();
};

/// Some of a query's distinct sources, which are numbered as they first come.
struct SourceRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

struct BatchDetails;

struct Batch {
  /// [B, T, 3, H, W], or [B, 3, H, W] when samples are single frames. With a first layer it
  /// is as FirstLayer::output says, and with BatchFormat::kYuv the bytes that `planes` describes.
  Tensor data;
  /// [B, T], or [B] for single frames.
  std::vector<std::int64_t> shape;
  std::shared_ptr<const KeptFrames> planes;
  /// The source of each sample.
  std::vector<std::string> media;
  /// The position of each sample's item in the selection.
  std::vector<std::int64_t> items;
  /// The track of each sample, or -1. Empty unless the items are tracks or their objects.
  std::vector<std::int64_t> track_ids;
  /// A row for each sample with what Query::select() named, and a search's score. May be null.
  Table columns;
  /// The sources' own frame numbers and times, B x T in row order.
  std::vector<std::int64_t> indices;
  std::vector<double> times;
  Stats stats;
  /// What was left out since the batch before.
  std::vector<Skipped> skipped;
  /// How far its epoch has come on all ranks, for Loader::epoch() to go on from on any number.
  std::int64_t position = 0;
  std::shared_ptr<const BatchDetails> details;

  // These work their results out when they are called, on any thread.

  Boxes boxes() const;
  Masks masks() const;
  Keypoints keypoints() const;
  Captions captions() const;
  SourcePredictions to_source(const Predictions& predictions) const;
  /// JSON, from which replay() makes this batch again.
  std::string manifest() const;
};

/// One pass over a query. Use it from one thread at a time. Destroying it stops its threads.
class Epoch {
 public:
  class Impl;
  explicit Epoch(std::unique_ptr<Impl> impl);
  Epoch(Epoch&&) noexcept;
  Epoch& operator=(Epoch&&) = delete;
  ~Epoch();

  /// Waits for the next batch; nothing after the last. An exception ends the epoch.
  std::optional<Batch> next();
  /// Everything left out so far.
  const std::vector<Skipped>& skipped() const;
  /// The sum over the batches returned so far.
  const Stats& stats() const;
  void close();

 private:
  std::unique_ptr<Impl> impl_;
};

struct LoaderState;

/// A query bound to a batch size and an output. Thread-safe.
class Loader {
 public:
  explicit Loader(std::shared_ptr<LoaderState> state) : state_(std::move(state)) {}

  /// The seed and `number` decide the order and every random choice.
  /// It begins after the Batch::position `from`, and decodes nothing before that.
  Epoch epoch(std::uint64_t number = 0, std::int64_t from = 0) const;
  /// Equal for loaders whose epochs have the same samples in the same order.
  std::string signature() const;
  /// Equal on ranks whose shares of this epoch fit together.
  std::string pass_signature(std::uint64_t number, std::int64_t from) const;
  /// Its batches in an epoch, if nothing is skipped while it runs.
  std::int64_t size() const;
  /// The samples in an epoch, over all ranks.
  std::int64_t samples() const;
  Explanation explain(std::uint64_t epoch = 0) const;

  /// One whose epochs are that share of the whole, in the order that they have with any other.
  Loader share(const Share& share) const;
  /// These samples as one batch, whatever the share. They are numbered as without a shuffle.
  Batch take(std::vector<std::int64_t> samples, std::uint64_t epoch = 0) const;

  /// At most so many ranges, with about as many items each. It opens nothing.
  std::vector<SourceRange> cut(std::int64_t parts) const;
  /// One with only the samples of these sources, by source and then by time. It sizes its own
  /// batches, and ends them where shapes change and where that repeats no decoding.
  Loader part(SourceRange sources) const;

 private:
  std::shared_ptr<LoaderState> state_;
  Share share_;
};

}  // namespace frameloom
