#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "decode/decoder.h"
#include "frameloom/error.h"
#include "layout/build/container.h"
#include "layout/build/make_piece.h"
#include "layout/build/source_pictures.h"

namespace frameloom::layout {
namespace {

/// What x264 gives up for each step of its quantizer, and the step at which ordinary footage is
/// left with 40 dB. Small pictures have more detail to lose.
constexpr double kDecibelsPerStep = 0.65;
constexpr int kStepAt40Decibels = 24;
constexpr int kStepAt40DecibelsIfLarge = 27;
constexpr int kLargeSide = 720;
constexpr int kCoarsestStep = 51;
constexpr std::int64_t kMostBytesPerSourceByte = 2;

int first_quantizer(const Strip& strip, double psnr) {
  if (std::isinf(psnr)) return 0;
  const bool large = std::min(strip.content.height, strip.content.width) >= kLargeSide;
  const double step =
      (large ? kStepAt40DecibelsIfLarge : kStepAt40Decibels) - (psnr - 40) / kDecibelsPerStep;
  return std::clamp(static_cast<int>(step), 1, kCoarsestStep);
}

/// Codes the strips of a piece, each again more finely until it has the quality asked for.
class PieceCoder {
 public:
  PieceCoder(const PieceWork& work, bool plainly)
      : work_(work),
        reading_{plainly ? 1 : work.threads, plainly,
                 work.recipe.short_side && !std::isinf(*work.recipe.psnr)},
        coded_(work.plan.strips.size()) {
    for (const Strip& strip : work.plan.strips)
      quantizers_.push_back(first_quantizer(strip, *work.recipe.psnr));
  }

  std::vector<CodedStrip> run() {
    std::vector<std::size_t> left(coded_.size());
    std::iota(left.begin(), left.end(), 0);
    for (bool first = !reading_.keep_all; !left.empty(); first = false) {
      code(left, first);
      std::erase_if(left, [&](std::size_t strip) { return !refine(strip); });
    }
    if (work_.recipe.kind == LayoutKind::kVideo) economize();
    return std::move(coded_);
  }

 private:
  bool refine(std::size_t strip) {
    const double lack = *work_.recipe.psnr - coded_[strip].least_coding_psnr;
    int& quantizer = quantizers_[strip];
    if (lack <= 0 || quantizer == 0) return false;
    quantizer = std::max(0, quantizer - static_cast<int>(std::ceil(lack / kDecibelsPerStep)));
    return true;
  }

  /// Trades spare quality for size, where the copy is much larger than its source.
  void economize() {
    const double spare = coded_.front().least_coding_psnr - *work_.recipe.psnr;
    if (spare < 2 * kDecibelsPerStep) return;
    std::int64_t room = 0;
    for (FrameNumber frame = work_.plan.frames.front(); frame <= work_.plan.frames.back(); ++frame)
      room += kMostBytesPerSourceByte * work_.source->packet(work_.source->pos(frame)).size;
    for (const Bytes& packet : coded_.front().packets) room -= std::ssize(packet);
    if (room >= 0) return;
    CodedStrip fine = std::move(coded_.front());
    const int steps = static_cast<int>(spare / kDecibelsPerStep) - 1;
    quantizers_.front() = std::min(kCoarsestStep, quantizers_.front() + steps);
    code(std::array<std::size_t, 1>{0}, false);
    if (coded_.front().least_coding_psnr < *work_.recipe.psnr) coded_.front() = std::move(fine);
  }

  /// One pass over the source. An encoder lives only from its strip's first frame to its last.
  void code(std::span<const std::size_t> strips, bool reports) {
    std::vector<std::pair<FrameNumber, std::size_t>> uses;
    for (const std::size_t strip : strips) {
      for (const FrameNumber frame : work_.plan.strips[strip].frames)
        uses.emplace_back(frame, strip);
    }
    std::ranges::sort(uses);
    std::vector<FrameNumber> frames;
    for (const auto& [frame, strip] : uses) {
      if (frames.empty() || frames.back() != frame) frames.push_back(frame);
    }
    std::vector<std::unique_ptr<StripEncoder>> encoders(coded_.size());
    auto next = uses.begin();
    read_pictures(work_.source, frames, reading_, [&](FrameNumber frame, const Surface& surface) {
      if (next == uses.end() || next->first != frame)
        throw DecodeFailure("its pictures come out of order");
      if (!format_) format_ = surface.format;
      if (surface.format != *format_ || format_->size != work_.source->format.size)
        throw DecodeFailure(fmt::format("its size or colours change at frame {}", frame.value));
      for (; next != uses.end() && next->first == frame; ++next)
        add(next->second, encoders[next->second], surface);
      if (reports) work_.advance(1);
    });
  }

  void add(std::size_t number, std::unique_ptr<StripEncoder>& encoder, const Surface& surface) {
    const Strip& planned = work_.plan.strips[number];
    if (!encoder) {
      encoder = std::make_unique<StripEncoder>(planned, *format_, work_.source->pixel_aspect,
                                               Coding{*work_.recipe.gop, quantizers_[number]});
    }
    encoder->add(surface);
    if (!encoder->has_all()) return;
    coded_[number] = std::exchange(encoder, nullptr)->finish();
    StripMap& map = coded_[number].map;
    PictureFormat unpadded = map.format;
    unpadded.size = planned.content;
    map.strip.software_only |= quantizers_[number] == 0 || work_.source->frame_count() == 1;
    // A loader decodes a JPEG at a scale that suits its transform.
    map.strip.exact = std::isinf(*work_.recipe.psnr) && planned.corners.empty() &&
                      unpadded == *format_ && !work_.source->first_image &&
                      coded_[number].least_coding_psnr == kHighestPsnr;
  }

  const PieceWork& work_;
  const PictureReading reading_;
  std::vector<int> quantizers_;
  std::vector<CodedStrip> coded_;
  std::optional<PictureFormat> format_;
};

}  // namespace

MadePiece code_piece(const PieceWork& work) {
  MadePiece made{.encoder = encoder_name()};
  try {
    std::vector<CodedStrip> strips;
    try {
      strips = PieceCoder(work, false).run();
    } catch (const DecodeFailure&) {
      strips = PieceCoder(work, true).run();
    }
    const bool crops = work.recipe.kind == LayoutKind::kCrops;
    made.file = crops ? as_byte_stream(strips) : as_mp4(strips.front(), *work.source);
    made.extension = crops ? ".h264" : ".mp4";
    for (CodedStrip& strip : strips) made.map.strips.push_back(std::move(strip.map));
  } catch (const DecodeFailure& failure) {
    throw MediaError(
        work.source->name(),
        fmt::format("frames {} to {} cannot be stored in this layout: {}",
                    work.plan.frames.front().value, work.plan.frames.back().value, failure.what()));
  }
  return made;
}

}  // namespace frameloom::layout
