#include "picture/encode.h"

extern "C" {
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}

#include "frameloom/error.h"
#include "media/libav/libav.h"
#include "media/libav/log.h"

namespace frameloom {
namespace {

void check(int status, const std::string& path) {
  if (status < 0) throw IoError(path, "cannot write: " + libav::error_text(status));
}

/// Encodes images of one size.
class Encoder {
 public:
  Encoder(const std::string& path, const AVCodec* codec, AVPixelFormat format, Size size, int fps)
      : path_(path) {
    check(codec == nullptr ? AVERROR_ENCODER_NOT_FOUND : 0, path);
    context_ = libav::own(avcodec_alloc_context3(codec));
    context_->width = frame_->width = size.width;
    context_->height = frame_->height = size.height;
    frame_->format = context_->pix_fmt = format;
    context_->time_base = {1, fps};
    if (codec->id != AV_CODEC_ID_PNG) {
      context_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
      context_->gop_size = 2 * fps;
      context_->max_b_frames = 3;
      context_->bit_rate = 1'000'000;
      context_->thread_count = 0;
      av_opt_set(context_.get(), "preset", "veryfast", AV_OPT_SEARCH_CHILDREN);
    }
    check(avcodec_open2(context_.get(), codec, nullptr), path);
    check(av_frame_get_buffer(frame_.get(), 0), path);
    scaler_.reset(sws_getContext(size.width, size.height, AV_PIX_FMT_RGB24, size.width, size.height,
                                 format, SWS_BILINEAR, nullptr, nullptr, nullptr));
    if (!scaler_) throw std::bad_alloc();
  }

  const AVCodecContext& context() const { return *context_; }

  /// Null ends the stream.
  void encode(const Image* image, const std::function<void(AVPacket&)>& write) {
    if (image != nullptr) {
      check(av_frame_make_writable(frame_.get()), path_);
      const std::array<const std::uint8_t*, 4> planes{image->pixels.front().data()};
      const std::array<int, 4> strides{3 * image->size.width};
      sws_scale(scaler_.get(), planes.data(), strides.data(), 0, image->size.height, frame_->data,
                frame_->linesize);
      frame_->pts = count_++;
    }
    check(avcodec_send_frame(context_.get(), image != nullptr ? frame_.get() : nullptr), path_);
    const auto packet = libav::own(av_packet_alloc());
    int status = 0;
    while ((status = avcodec_receive_packet(context_.get(), packet.get())) == 0) write(*packet);
    if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check(status, path_);
  }

 private:
  const std::string& path_;
  libav::Log log_;
  libav::Log::Capture quiet_{log_};
  libav::Owned<AVCodecContext> context_;
  libav::Owned<AVFrame> frame_ = libav::own(av_frame_alloc());
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> scaler_{nullptr, sws_freeContext};
  std::int64_t count_ = 0;
};

}  // namespace

std::string encode_png(const Image& image) {
  const std::string name = "a picture";
  std::string bytes;
  Encoder encoder(name, avcodec_find_encoder(AV_CODEC_ID_PNG), AV_PIX_FMT_RGB24, image.size, 1);
  const auto write = [&](AVPacket& packet) {
    bytes.append(reinterpret_cast<char*>(packet.data), packet.size);
  };
  encoder.encode(&image, write);
  encoder.encode(nullptr, write);
  return bytes;
}

void write_video(const std::string& path, int frames, int fps,
                 const std::function<Image(int)>& draw) {
  const AVCodec* x264 = avcodec_find_encoder_by_name("libx264");
  Encoder encoder(path, x264 != nullptr ? x264 : avcodec_find_encoder(AV_CODEC_ID_MPEG4),
                  AV_PIX_FMT_YUV420P, draw(0).size, fps);
  AVFormatContext* allocated = nullptr;
  check(avformat_alloc_output_context2(&allocated, nullptr, "mp4", nullptr), path);
  const auto close = [](AVFormatContext* context) {
    avio_closep(&context->pb);
    avformat_free_context(context);
  };
  const std::unique_ptr<AVFormatContext, decltype(close)> muxer(allocated, close);
  AVStream* stream = avformat_new_stream(muxer.get(), nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  check(avcodec_parameters_from_context(stream->codecpar, &encoder.context()), path);
  check(avio_open(&muxer->pb, ("file:" + path).c_str(), AVIO_FLAG_WRITE), path);
  check(avformat_write_header(muxer.get(), nullptr), path);
  const auto write = [&](AVPacket& packet) {
    packet.duration = 1;
    av_packet_rescale_ts(&packet, encoder.context().time_base, stream->time_base);
    check(av_interleaved_write_frame(muxer.get(), &packet), path);
  };
  for (int frame = 0; frame < frames; ++frame) {
    const Image image = draw(frame);
    encoder.encode(&image, write);
  }
  encoder.encode(nullptr, write);
  check(av_write_trailer(muxer.get()), path);
}

}  // namespace frameloom
