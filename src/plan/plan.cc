#include "plan/plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "plan/stand_in.h"

namespace frameloom {
namespace {

/// Runs of neighbouring GOPs are joined up to these many packets: a short one is not worth a
/// decoder's start, and an open GOP shares its keyframe with the run before. Longer ones stay
/// apart, to be decoded side by side.
constexpr int kJoinAdjacentUpTo = 16;
constexpr int kJoinOverlappingUpTo = 128;
constexpr std::int64_t kLargestRead = 4 << 20;
constexpr std::int64_t kFreeWaste = 2 << 10;
constexpr std::int64_t kUsefulPerWastedByte = 5;
constexpr std::int64_t kMostFetchedAhead = 8 << 20;
/// A demuxer reads blocks around the packets that it is after.
constexpr std::int64_t kDemuxerSlack = 128 << 10;

void absorb(Run& run, const Run& later) {
  run.last = std::max(run.last, later.last);
  run.earliest = std::min(run.earliest, later.earliest);
  run.latest = std::max(run.latest, later.latest);
  const auto joint = run.wanted.insert(run.wanted.end(), later.wanted.begin(), later.wanted.end());
  std::ranges::inplace_merge(run.wanted, joint, {}, &Wanted::pos);
}

bool worth_joining(const Run& run, const Run& later) {
  if (run.index->first_image || later.first > run.last + 1) return false;
  const int joined = std::max(run.last, later.last) - run.first + 1;
  return joined <= (later.first <= run.last ? kJoinOverlappingUpTo : kJoinAdjacentUpTo);
}

}  // namespace

std::span<const Wanted> Run::wanted_at(DecodePos pos) const {
  return {std::ranges::lower_bound(wanted, pos, {}, &Wanted::pos),
          std::ranges::upper_bound(wanted, pos, {}, &Wanted::pos)};
}

bool Run::continues(const Run& before) const {
  return index == before.index && !index->first_image && !index->is_shard() &&
         earliest >= before.latest && first >= before.first && first <= before.last;
}

std::vector<Run> closures(const std::shared_ptr<const VideoIndex>& index,
                          std::vector<Wanted> wanted) {
  std::ranges::stable_sort(wanted, {}, &Wanted::pos);
  std::map<DecodePos, Run> by_entry;
  for (const Wanted& one : wanted) {
    const DecodePos entry = index->entry_for(one.pos);
    const Ticks time = index->packet(one.pos).time;
    Run& run = by_entry[entry];
    if (run.wanted.empty()) run = {index, entry, one.pos, {}, time, time};
    run.last = one.pos;
    run.earliest = std::min(run.earliest, time);
    run.latest = std::max(run.latest, time);
    run.wanted.push_back(one);
  }
  std::vector<Run> runs;
  for (auto& [entry, run] : by_entry) {
    while (run.last + 1 < index->end_pos() && index->packet(run.last + 1).completes_previous)
      ++run.last;
    runs.push_back(std::move(run));
  }
  return runs;
}

std::vector<Run> plan_runs(std::span<const Request> requests) {
  std::vector<std::pair<std::shared_ptr<const VideoIndex>, std::vector<Wanted>>> streams;
  std::unordered_map<const VideoIndex*, std::size_t> places;
  for (std::int32_t sample = 0; sample < std::ssize(requests); ++sample) {
    const Request& request = requests[sample];
    for (std::int32_t frame = 0; frame < std::ssize(request.frames); ++frame) {
      const StandIn::Picture* stored =
          request.stand_in ? &request.stand_in->pictures[frame] : nullptr;
      const auto& index = stored != nullptr ? stored->strip->index : request.index;
      const auto [place, fresh] = places.try_emplace(index.get(), streams.size());
      if (fresh) streams.emplace_back(index, std::vector<Wanted>());
      streams[place->second].second.push_back(
          {index->pos(stored != nullptr ? stored->number : request.frames[frame]), sample, frame});
    }
  }
  std::vector<Run> runs;
  for (auto& [index, wanted] : streams) {
    const std::size_t others = runs.size();
    for (Run& run : closures(index, std::move(wanted))) {
      if (runs.size() > others && worth_joining(runs.back(), run)) {
        absorb(runs.back(), run);
      } else {
        runs.push_back(std::move(run));
      }
    }
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::packets);
  return runs;
}

bool known_unneeded(const Run& run, DecodePos pos) {
  return run.index->packet(pos).size == 0 ||
         (run.index->learnt[pos.value] == Learnt::kDisposable && run.wanted_at(pos).empty());
}

PlannedRead plan_read(const Run& run, DecodePos from, DecodePos last) {
  const VideoIndex& index = *run.index;
  const std::int64_t widest_gap = index.source->coalescing_gap();
  PlannedRead read{index.packet(from).bytes(), from + 1};
  const bool remote = index.source->remote();
  std::int64_t useful = read.range.size;
  for (; read.next <= last; ++read.next) {
    if (known_unneeded(run, read.next)) continue;
    const ByteRange bytes = index.packet(read.next).bytes();
    const std::int64_t size = std::max(bytes.end(), read.range.end()) - read.range.offset;
    if (bytes.offset < read.range.offset || bytes.offset - read.range.end() > widest_gap ||
        size > kLargestRead) {
      break;
    }
    useful += bytes.size;
    // Requests run side by side, so gaps that are each worth bridging may together not be.
    if (remote && size - useful > std::max(kFreeWaste, useful / kUsefulPerWastedByte)) break;
    read.range.size = size;
  }
  return read;
}

DecodePos read_horizon(const Run& run, bool stay_open) {
  // An open decoder gives up a picture only after some later packets.
  const int ahead = stay_open ? 2 * run.index->reorder_depth + 4 : 0;
  return std::min(run.last + ahead, run.index->end_pos() - 1);
}

std::vector<ByteRange> first_reads(const Run& run, bool stay_open) {
  const VideoIndex& index = *run.index;
  const DecodePos last = read_horizon(run, stay_open);
  if (index.demuxer != nullptr) {
    const std::int64_t size = index.source->size();
    const std::int64_t start =
        std::clamp<std::int64_t>(index.packet(std::max(run.first - 2, {})).offset, 0, size - 1);
    const std::int64_t end = index.packet(last).bytes().end() + kDemuxerSlack;
    return {{start,
             std::clamp<std::int64_t>(end - start, 1, std::min(kMostFetchedAhead, size - start))}};
  }
  std::vector<ByteRange> ranges;
  std::int64_t total = 0;
  for (DecodePos pos = run.first; pos <= last && total < kMostFetchedAhead;) {
    const PlannedRead read = plan_read(run, pos, last);
    ranges.push_back(read.range);
    total += read.range.size;
    pos = read.next;
  }
  return ranges;
}

}  // namespace frameloom
