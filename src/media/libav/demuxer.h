#pragma once

#include <exception>

#include "frameloom/source.h"
#include "io/block_reader.h"
#include "media/libav/libav.h"
#include "media/libav/log.h"

namespace frameloom::libav {

/// libavformat over a Source. The content cannot make it open anything else.
class Demuxer {
 public:
  /// Probes the format if `format` is null. Throws MediaError for what is not a media file.
  Demuxer(const Source& source, const AVInputFormat* format);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer() = default;

  AVFormatContext& context() { return *context_; }
  BlockReader& bytes() { return bytes_; }

  /// Reads some packets ahead, for containers whose header does not describe their streams.
  void find_streams();
  /// The next packet, valid until the next call; null at the end or after a failure.
  const AVPacket* next();
  /// The first error that was met in reading packets, or empty.
  const std::string& error() const { return error_; }
  /// The first that opening stepped over, which need not concern any packet.
  const std::string& header_error() const { return header_error_; }
  /// As av_seek_frame.
  bool seek(int stream, std::int64_t target, int flags);

 private:
  struct Close {
    void operator()(AVIOContext* io) const;
    void operator()(AVFormatContext* context) const { avformat_close_input(&context); }
  };
  static int read_bytes(void* self, std::uint8_t* into, int size) noexcept;
  static std::int64_t seek_bytes(void* self, std::int64_t offset, int whence) noexcept;
  /// Runs a libavformat call, and rethrows what its callbacks could not throw.
  template <class Call>
  int guarded(const Call& call);

  const Source& source_;
  BlockReader bytes_;
  std::int64_t position_ = 0;
  std::exception_ptr callback_failure_;
  std::string error_;
  std::string header_error_;
  Log log_;
  std::unique_ptr<AVIOContext, Close> io_;
  std::unique_ptr<AVFormatContext, Close> context_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
};

}  // namespace frameloom::libav
