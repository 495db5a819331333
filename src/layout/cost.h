// What it takes to make a sample from a stream. Costs are seconds of one worker on the machines of
// docs/performance.md, and never measured while planning, so that a plan is the same everywhere.
#pragma once

#include <span>

#include "plan/stand_in.h"

namespace frameloom::layout {

/// What the cost of a source's or a strip's pictures depends on.
struct StreamTraits {
  /// Its pictures for each frame of the source.
  double density = 1;
  /// The length of the GOP that a picture is in, on average.
  double gop = 1;
  /// The share of pictures that others depend on.
  double references = 1;
  /// The mean size of a packet of each sort.
  double key_bytes = 0, reference_bytes = 0, disposable_bytes = 0;
  /// Of a decoded picture; 0 for shards.
  double picture_bytes = 0;
  /// The work on each coded byte, against that of H.264.
  double effort = 1;
  bool remote = false;
};
StreamTraits traits_of(const VideoIndex& source);
StreamTraits traits_of(const Strip& strip);

/// The other samples of a source that a sample shares decoding with.
struct Sharing {
  /// The mean distance between their starts, in the source's frames. 0 if there are none.
  double spacing = 0;
  /// They follow each other evenly, instead of falling at random.
  bool in_order = false;
  /// In order: the share of samples that must start anew all the same.
  double restarts = 0;
};

/// What a sample asks of a stream.
struct Demand {
  /// The source's, ascending and without repeats.
  std::vector<FrameNumber> frames;
  /// The share of a stored picture that the sampling pass reads, and the pixels that it writes.
  double read_share = 1;
  double output_pixels = 0;
  Sharing sharing;
};

enum class Engine : std::uint8_t {
  kCpu,
  kUpload,  ///< The CPU decodes or reads, and a GPU samples.
  kNvdec,
};
Engine engine_for(const VideoIndex& index, const Output& output);

/// The mean over the places where such a sample could lie in a GOP. That keeps the samples of a
/// source on one stream, where they can share its decoding.
double expected_cost(const StreamTraits& stream, const Demand& demand, Engine engine);
/// The part of that which the sampling pass takes.
double sampling_cost(double picture_bytes, const Demand& demand, Engine engine);
/// Of one frame where it really lies, with the sampling pass left out.
double closure_cost(const VideoIndex& source, FrameNumber frame, Engine engine);

}  // namespace frameloom::layout
