#pragma once

#include <cstdint>
#include <memory>

#include "base/cancel.h"
#include "frameloom/output.h"
#include "media/video_index.h"

namespace frameloom {

/// Gets the bytes of an index's packets. Not thread-safe; the index and source must outlive it.
class PacketReader {
 public:
  static std::unique_ptr<PacketReader> open(const VideoIndex& index) {
    return open(index, *index.source);
  }
  static std::unique_ptr<PacketReader> open(const VideoIndex& index, const Source& source);
  virtual ~PacketReader() = default;

  /// Whether get() needs no preload() for this packet.
  virtual bool holds(DecodePos pos) const = 0;
  /// Reads a range in one request, so that the packets in it cost no more.
  virtual void preload(ByteRange range) = 0;
  /// Valid until the next preload() or get() that has to read.
  virtual ByteView get(DecodePos pos, Cancel& cancel) = 0;
  /// Whether the views of packets that it holds stay valid together.
  virtual bool random_access() const = 0;
  /// The bytes and requests since the last call.
  virtual Stats take_stats() = 0;
};

}  // namespace frameloom
