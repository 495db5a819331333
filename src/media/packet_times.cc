#include "media/packet_times.h"

#include <algorithm>

namespace frameloom {
namespace {

constexpr AVRational kAssumedFrameRate{25, 1};
/// Larger times are treated as missing, so that no sum of them overflows.
constexpr std::int64_t kLargestTime = std::int64_t{1} << 60;
constexpr std::int64_t kLongestStep = std::int64_t{1} << 34;

bool known(std::int64_t time) { return time > -kLargestTime && time < kLargestTime; }

void join_restarts(std::span<PacketStamp> stamps, std::int64_t step) {
  std::int64_t shift = 0;
  std::int64_t latest_dts = -kLargestTime;
  std::int64_t latest_pts = -kLargestTime;
  for (PacketStamp& stamp : stamps) {
    if (!known(stamp.dts) || !known(stamp.pts) || !known(shift)) continue;
    if (stamp.dts + shift < latest_dts) shift = latest_pts + step - stamp.pts;
    latest_dts = stamp.dts += shift;
    latest_pts = std::max(latest_pts, stamp.pts += shift);
  }
}

/// A break in a transport stream's counters is harmless at a joint, but not with a gap in time.
void mark_losses(std::span<const PacketStamp> stamps, std::int64_t step,
                 std::vector<Packet>& packets) {
  for (std::size_t i = 1; i < stamps.size(); ++i) {
    const bool near_break =
        stamps[i].corrupt || stamps[i - 1].corrupt || (i > 1 && stamps[i - 2].corrupt);
    const bool gap = known(stamps[i].dts) && known(stamps[i - 1].dts) &&
                     stamps[i].dts - stamps[i - 1].dts > step + step / 2;
    packets[i].follows_loss = near_break && gap;
  }
}

}  // namespace

void assign_packet_times(std::span<PacketStamp> stamps, AVRational frame_rate, bool may_restart,
                         TrackDraft& draft) {
  VideoIndex& index = *draft.index;
  if (frame_rate.num <= 0 || frame_rate.den <= 0) frame_rate = kAssumedFrameRate;
  const std::int64_t step = std::clamp<std::int64_t>(
      av_rescale(index.time_base.den, frame_rate.den, index.time_base.num * frame_rate.num), 1,
      kLongestStep);
  if (may_restart) {
    join_restarts(stamps, step);
    mark_losses(stamps, step, index.packets);
  }
  draft.times_give_order = std::ranges::all_of(stamps, known, &PacketStamp::pts);
  // Decode times stand in for the missing ones, but the container's clock starts with a picture's.
  if (!draft.times_give_order && known(stamps.front().pts)) draft.origin = {stamps.front().pts};
  Ticks next;
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    const std::int64_t time = draft.times_give_order ? stamps[i].pts : stamps[i].dts;
    Packet& packet = index.packets[i];
    packet.time = known(time) ? Ticks{time} : next;
    next = packet.time + step;
  }
  const auto last = std::ranges::max_element(index.packets, {}, &Packet::time);
  draft.last_duration =
      std::clamp<std::int64_t>(stamps[last - index.packets.begin()].duration, 0, kLongestStep);
  if (std::ranges::count(stamps, draft.last_duration, &PacketStamp::duration) == std::ssize(stamps))
    index.stated_duration = draft.last_duration;
  if (stamps.size() == 1 && draft.last_duration == 0) draft.last_duration = step;
}

}  // namespace frameloom
