#include "layout/build/quality.h"

#include <cmath>

#include "decode/decoder.h"
#include "media/libav/codec_context.h"

namespace frameloom::layout {
namespace {

template <class Sample>
std::int64_t squared_error(const AVFrame& a, const AVFrame& b, Size size) {
  // Blocks of a fixed length are what the compiler vectorizes.
  constexpr int kBlock = 32;
  std::int64_t total = 0;
  for (std::ptrdiff_t y = 0; y < size.height; ++y) {
    const auto* left = reinterpret_cast<const Sample*>(a.data[0] + y * a.linesize[0]);
    const auto* right = reinterpret_cast<const Sample*>(b.data[0] + y * b.linesize[0]);
    const auto square = [&](std::ptrdiff_t at) {
      const auto difference = static_cast<std::int16_t>(left[at] - right[at]);
      return difference * difference;
    };
    std::ptrdiff_t x = 0;
    for (; x + kBlock <= size.width; x += kBlock) {
      std::int32_t block = 0;
      for (int i = 0; i < kBlock; ++i) block += square(x + i);
      total += block;
    }
    for (; x < size.width; ++x) total += square(x);
  }
  return total;
}

float psnr_between(const AVFrame& a, const AVFrame& b, Size size, int bit_depth) {
  const std::int64_t error = bit_depth > 8 ? squared_error<std::uint16_t>(a, b, size)
                                           : squared_error<std::uint8_t>(a, b, size);
  if (error == 0) return kHighestPsnr;
  const double peak = (1 << bit_depth) - 1;
  const double ratio = peak * peak * size.height * size.width / static_cast<double>(error);
  return std::min(kHighestPsnr - 1, static_cast<float>(10 * std::log10(ratio)));
}

void check_decoding(int status) {
  if (status < 0) throw DecodeFailure("its copy cannot be decoded: " + libav::error_text(status));
}

}  // namespace

QualityMeter::QualityMeter(const PictureFormat& source, const Strip& strip, ByteView parameter_sets)
    : content_(strip.content),
      resized_{std::max(1, static_cast<int>(content_.height * kMeasuredScale)),
               std::max(1, static_cast<int>(content_.width * kMeasuredScale))},
      source_bytes_(source.sample_bytes()),
      bit_depth_(coded_format(source, content_).bit_depth) {
  if (strip.region != content_ || source.bit_depth != bit_depth_) {
    constexpr auto kFilter = PlaneScaler::Filter::kBilinear;
    from_source_.emplace(strip.region, source.bit_depth, resized_, bit_depth_, kFilter);
    from_strip_.emplace(content_, bit_depth_, resized_, bit_depth_, kFilter);
  }
  const AVCodec* codec = avcodec_find_decoder(AV_CODEC_ID_H264);
  check_decoding(codec == nullptr ? AVERROR_DECODER_NOT_FOUND : 0);
  decoder_ = libav::own(avcodec_alloc_context3(codec));
  libav::set_extradata(*decoder_, parameter_sets);
  check_decoding(avcodec_open2(decoder_.get(), codec, nullptr));
}

void QualityMeter::expect(libav::Owned<AVFrame> input, const Surface& source, Corner corner) {
  Expected& expected = expected_.emplace_back(Expected{std::move(input)});
  if (!from_source_) return;
  expected.resized = make_frame(grey_format(bit_depth_), resized_);
  Plane luma = source.planes[0];
  luma.data += corner.top * luma.stride + std::ptrdiff_t{corner.left} * luma.step * source_bytes_;
  from_source_->scale(luma, expected.resized->data[0], expected.resized->linesize[0]);
}

void QualityMeter::decode(const AVPacket* packet) {
  check_decoding(avcodec_send_packet(decoder_.get(), packet));
  const auto frame = libav::own(av_frame_alloc());
  int status = 0;
  while ((status = avcodec_receive_frame(decoder_.get(), frame.get())) == 0) measure(*frame);
  if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check_decoding(status);
  if (packet == nullptr && !expected_.empty()) throw DecodeFailure("its copy lacks pictures");
}

void QualityMeter::measure(const AVFrame& decoded) {
  if (expected_.empty() || decoded.pts != expected_.front().input->pts)
    throw DecodeFailure("the pictures of its copy are out of order");
  const Expected expected = std::move(expected_.front());
  expected_.pop_front();
  float psnr = psnr_between(*expected.input, decoded, content_, bit_depth_);
  least_coding_psnr_ = std::min(least_coding_psnr_, psnr);
  if (from_strip_) {
    const auto seen = make_frame(grey_format(bit_depth_), resized_);
    from_strip_->scale({decoded.data[0], decoded.linesize[0]}, seen->data[0], seen->linesize[0]);
    psnr = std::min(psnr, psnr_between(*expected.resized, *seen, resized_, bit_depth_));
  }
  psnr_.push_back(psnr);
}

}  // namespace frameloom::layout
