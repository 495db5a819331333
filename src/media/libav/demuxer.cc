#include "media/libav/demuxer.h"

#include <utility>

#include "frameloom/error.h"

namespace frameloom::libav {
namespace {

constexpr int kIoBufferBytes = 32 << 10;

int refuse_to_open(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
  return AVERROR(EPERM);
}

}  // namespace

void Demuxer::Close::operator()(AVIOContext* io) const {
  av_freep(&io->buffer);
  avio_context_free(&io);
}

int Demuxer::read_bytes(void* self, std::uint8_t* into, int size) noexcept {
  auto& demuxer = *static_cast<Demuxer*>(self);
  try {
    const auto count = static_cast<int>(
        demuxer.bytes_.read(demuxer.position_, {into, static_cast<std::size_t>(size)}));
    demuxer.position_ += count;
    return count > 0 ? count : AVERROR_EOF;
  } catch (...) {
    demuxer.callback_failure_ = std::current_exception();
    return AVERROR(EIO);
  }
}

std::int64_t Demuxer::seek_bytes(void* self, std::int64_t offset, int whence) noexcept {
  auto& demuxer = *static_cast<Demuxer*>(self);
  if ((whence & AVSEEK_SIZE) != 0) return demuxer.source_.size();
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  return demuxer.position_ = offset;
}

template <class Call>
int Demuxer::guarded(const Call& call) {
  const Log::Capture capture(log_);
  const int status = call();
  if (callback_failure_) std::rethrow_exception(std::exchange(callback_failure_, nullptr));
  return status;
}

Demuxer::Demuxer(const Source& source, const AVInputFormat* format)
    : source_(source), bytes_(source) {
  auto* buffer = static_cast<std::uint8_t*>(av_malloc(kIoBufferBytes));
  io_.reset(avio_alloc_context(buffer, kIoBufferBytes, 0, this, read_bytes, nullptr, seek_bytes));
  context_.reset(avformat_alloc_context());
  if (buffer == nullptr || !io_ || !context_) throw std::bad_alloc();
  context_->pb = io_.get();
  // Playlists open their entries through io_open, and concat lists through the protocols.
  context_->io_open = refuse_to_open;
  context_->protocol_whitelist = av_strdup("none");

  const int status = guarded([&] {
    AVFormatContext* context = context_.release();
    const int result = avformat_open_input(&context, "", format, nullptr);
    context_.reset(context);
    return result;
  });
  const Log::Report report = log_.take();
  const std::string& logged = report.error;
  header_error_ = report.container_error;
  if (status >= 0) return;
  throw MediaError(source.name(), "not a video file, or a damaged or cut-off one (" +
                                      (logged.empty() ? error_text(status) : logged) + ")");
}

void Demuxer::find_streams() {
  // A failure here concerns some stream or other; ours shows its own when it is decoded.
  guarded([&] { return avformat_find_stream_info(context_.get(), nullptr); });
  // next() gives the packets that it read without meeting their damage again.
  error_ = log_.take().container_error;
}

const AVPacket* Demuxer::next() {
  av_packet_unref(packet_.get());
  const int status = guarded([&] { return av_read_frame(context_.get(), packet_.get()); });
  std::string logged = log_.take().container_error;
  if (status < 0 && status != AVERROR_EOF && logged.empty()) logged = error_text(status);
  if (error_.empty()) error_ = std::move(logged);
  return status < 0 ? nullptr : packet_.get();
}

bool Demuxer::seek(int stream, std::int64_t target, int flags) {
  return guarded([&] { return av_seek_frame(context_.get(), stream, target, flags); }) >= 0;
}

}  // namespace frameloom::libav
