// A piece is one file of a layout, for a stretch of one source. Its map says what the file holds.
// docs/format.md specifies both.
#pragma once

#include <functional>

#include "layout/cost.h"
#include "plan/stand_in.h"

namespace frameloom::layout {

struct StoredPacket {
  ByteRange bytes;
  std::uint64_t hash = 0;
  FrameNumber picture;
  bool key = false;
  bool disposable = false;
};

/// A strip as it is stored. `strip.index` is null.
struct StripMap {
  Strip strip;
  PictureFormat format;
  /// With start codes. Empty for shards.
  Bytes parameter_sets;
  int nal_length_size = 0;
  /// In decode order.
  std::vector<StoredPacket> packets;
};

struct PieceMap {
  std::vector<StripMap> strips;
  /// For an index: what each of the source's packets is, and a hash of their sizes.
  std::vector<Learnt> learnt;
  std::uint64_t packet_sizes = 0;

  std::string encode() const;
  /// Throws DataError, naming `file`.
  static PieceMap decode(std::string_view bytes, const std::string& file);
};

std::uint64_t hash_of_packet_sizes(const VideoIndex& index);

/// A piece that is ready to be read. Its strips' sources throw IoError for bytes that are not the
/// ones written. Thread-safe.
class Piece {
 public:
  struct Stream {
    Strip strip;
    StreamTraits traits;
  };

  /// The file is first touched when a packet is read.
  Piece(PieceMap map, const std::string& file, std::int64_t bytes);

  const std::string& file() const { return file_; }
  /// Visits those that have the frame, smallest pictures first, until `visit` returns true.
  bool find(FrameNumber frame, const std::function<bool(const Stream&, FrameNumber)>& visit) const;
  /// Tells the source's index what its packets are. False if it has other packets.
  bool inform(const VideoIndex& source) const;
  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  std::string file_;
  std::vector<Stream> streams_;
  /// A frame and a stream that has it, ascending.
  std::vector<std::pair<FrameNumber, std::int32_t>> by_frame_;
  std::vector<Learnt> learnt_;
  std::uint64_t packet_sizes_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace frameloom::layout
