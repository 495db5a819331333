// Element ids and the layout of a block are those of RFC 8794 and RFC 9559.
#include "media/matroska_blocks.h"

#include <algorithm>
#include <array>
#include <bit>

#include "frameloom/error.h"
#include "media/bitstream/byte_reader.h"

namespace frameloom::matroska {
namespace {

constexpr std::uint64_t kHeader = 0x1A45DFA3, kSegment = 0x18538067, kCluster = 0x1F43B675;
constexpr std::uint64_t kTimestamp = 0xE7, kSimpleBlock = 0xA3, kBlockGroup = 0xA0;
constexpr std::uint64_t kBlock = 0xA1, kBlockDuration = 0x9B;
/// SeekHead, Info, Tracks, Cues, Attachments, Chapters and Tags.
constexpr std::array<std::uint64_t, 7> kBesideClusters{
    0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367};
/// Void, CRC-32, Position, PrevSize, ReferenceBlock, ReferencePriority, BlockAdditions and
/// DiscardPadding.
constexpr std::array<std::uint64_t, 8> kIgnored{0xEC, 0xBF, 0xA7, 0xAB, 0xFB, 0xFA, 0x75A1, 0x75A2};
constexpr std::int64_t kLongestHeader = 12;
constexpr std::uint8_t kLacing = 0x06;

struct Unusual {};

void expect(bool plain) {
  if (!plain) throw Unusual();
}

/// A number whose leading zeros give its length.
struct Number {
  explicit Number(ByteView bytes) : length(bytes.empty() ? 9 : std::countl_zero(bytes[0]) + 1) {
    expect(length <= std::min<std::int64_t>(8, std::ssize(bytes)));
    marked = ByteReader(bytes).number(length);
  }
  std::int64_t value() const { return static_cast<std::int64_t>(marked) & all_ones(); }
  std::int64_t all_ones() const { return (std::int64_t{1} << 7 * length) - 1; }

  int length;
  std::uint64_t marked = 0;
};

struct Element {
  std::uint64_t id;
  /// Without a stated size, all the rest of its parent.
  ByteRange data;
  bool sized;
};

class Walk {
 public:
  Walk(const Source& source, BlockReader& file, Track track,
       const std::function<bool(const Block&)>& take)
      : source_(source),
        file_(file),
        take_(take),
        own_(Number(file.view({track.example, kLongestHeader})).value()),
        highest_(std::max(own_, track.track_count)) {}

  void run() {
    const Element header = element_at(0, source_.size());
    const Element segment = element_at(header.data.end(), source_.size());
    const std::int64_t end = segment.data.end();
    expect(header.id == kHeader && segment.id == kSegment && end == source_.size());
    for (std::int64_t at = segment.data.offset; at < end;) {
      const Element element = element_at(at, end);
      expect(element.id == kCluster ||
             (element.sized && (is_ignored(element) || ends_a_cluster(element))));
      at = element.id == kCluster ? read_cluster(element) : element.data.end();
    }
  }

 private:
  static bool is_ignored(const Element& element) {
    return std::ranges::count(kIgnored, element.id) > 0;
  }
  static bool ends_a_cluster(const Element& element) {
    return element.id == kCluster || std::ranges::count(kBesideClusters, element.id) > 0;
  }

  Element element_at(std::int64_t at, std::int64_t end) {
    const ByteView head = file_.view({at, std::min(kLongestHeader, end - at)});
    const Number id(head), size(head.subspan(id.length));
    const std::int64_t start = at + id.length + size.length;
    const bool sized = size.value() != size.all_ones();
    expect(!sized || size.value() <= end - start);
    return {id.marked, {start, sized ? size.value() : end - start}, sized};
  }

  std::int64_t number_in(const Element& element) {
    expect(element.data.size <= 8);
    const std::uint64_t value =
        ByteReader(file_.view(element.data)).number(static_cast<int>(element.data.size));
    expect(value >> 60 == 0);
    return static_cast<std::int64_t>(value);
  }

  /// Returns where it ends.
  std::int64_t read_cluster(const Element& cluster) {
    cluster_time_.reset();
    std::int64_t at = cluster.data.offset;
    while (at < cluster.data.end()) {
      const Element element = element_at(at, cluster.data.end());
      if (!cluster.sized && ends_a_cluster(element)) break;
      expect(element.sized);
      if (element.id == kSimpleBlock) {
        give(element.data, {});
      } else if (element.id == kBlockGroup) {
        read_group(element.data);
      } else if (element.id == kTimestamp) {
        cluster_time_ = number_in(element);
      } else if (!is_ignored(element)) {
        refuse_unknown(element);
      }
      at = element.data.end();
    }
    return at;
  }

  void read_group(ByteRange group) {
    std::optional<ByteRange> block;
    std::optional<std::int64_t> duration;
    for (std::int64_t at = group.offset; at < group.end();) {
      const Element element = element_at(at, group.end());
      expect(element.sized);
      if (element.id == kBlock && !block) {
        block = element.data;
      } else if (element.id == kBlockDuration) {
        duration = number_in(element);
      } else if (!is_ignored(element)) {
        refuse_unknown(element);
      }
      at = element.data.end();
    }
    expect(block && duration != 0);
    give(*block, duration);
  }

  [[noreturn]] void refuse_unknown(const Element& element) {
    const Number track(file_.view({element.data.offset, kLongestHeader}));
    expect(track.value() == own_ && element.data.size > track.length + 3);
    throw MediaError(source_.name(), "the file is damaged: a block of its video has lost its id");
  }

  /// A block starts with its track, its time in the cluster, and flags.
  void give(ByteRange data, std::optional<std::int64_t> duration) {
    const ByteView head = file_.view({data.offset, std::min(kLongestHeader, data.size)});
    const Number track(head);
    const int skipped = track.length + 3;
    expect(skipped <= std::ssize(head) && track.value() >= 1 && track.value() <= highest_);
    if (track.value() != own_) return;
    expect(cluster_time_ && (head[skipped - 1] & kLacing) == 0 && skipped < data.size);
    const std::int64_t time =
        *cluster_time_ + static_cast<std::int16_t>(ByteReader(head.subspan(track.length)).u16());
    expect(time >= 0 && take_({{data.offset + skipped, data.size - skipped}, time, duration}));
  }

  const Source& source_;
  BlockReader& file_;
  const std::function<bool(const Block&)>& take_;
  const std::int64_t own_;
  const std::int64_t highest_;
  std::optional<std::int64_t> cluster_time_;
};

}  // namespace

bool walk_blocks(const Source& source, BlockReader& file, Track track,
                 const std::function<bool(const Block&)>& take) try {
  Walk(source, file, track, take).run();
  return true;
} catch (const Unusual&) {
  return false;
}

}  // namespace frameloom::matroska
