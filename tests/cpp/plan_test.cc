// The planner on made-up streams, against a model that looks at each frame alone.
#include "plan/plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/random.h"

namespace frameloom {
namespace {

constexpr int kStreams = 200;

/// Groups of one anchor and the B-frames before it. An anchor that is a keyframe opens its GOP.
std::shared_ptr<VideoIndex> random_stream(Random& random) {
  auto index = std::make_shared<VideoIndex>();
  index->source = memory_source({}, nullptr);
  const std::uint64_t groups_per_gop = 1 + random.below(40);
  std::int64_t offset = 0;
  const auto add = [&](std::int64_t time, bool sync) {
    offset += random.below(10) == 0 ? static_cast<std::int64_t>(random.below(80'000)) : 0;
    if (sync) index->syncs.push_back(index->end_pos());
    index->frames[time] = index->end_pos();
    index->packets.push_back(
        {offset, {time}, static_cast<std::int32_t>(1 + random.below(200'000))});
    offset += index->packets.back().size;
  };
  for (int group = 0; group < 100; ++group) {
    const std::int64_t first = index->frame_count();
    const auto anchor = first + static_cast<std::int64_t>(group == 0 ? 0 : random.below(4));
    index->frames.resize(anchor + 1);
    add(anchor, group % groups_per_gop == 0);
    for (std::int64_t time = first; time < anchor; ++time) add(time, false);
  }
  index->learnt = std::vector<std::atomic<Learnt>>(index->packets.size());
  return index;
}

std::vector<Request> random_requests(Random& random) {
  const std::array sources{random_stream(random), random_stream(random)};
  std::vector<Request> requests(1 + random.below(6));
  for (Request& request : requests) {
    request.index = sources[random.below(2)];
    request.frames.resize(1 + random.below(20));
    for (FrameNumber& frame : request.frames)
      frame = {static_cast<std::int32_t>(random.below(request.index->frame_count()))};
  }
  return requests;
}

/// The last keyframe that comes no later than the picture, both in decode order and on screen.
DecodePos model_entry(const VideoIndex& index, DecodePos pos) {
  DecodePos entry;
  for (const DecodePos sync : index.syncs) {
    if (sync <= pos && index.packet(sync).time <= index.packet(pos).time) entry = sync;
  }
  return entry;
}

TEST(Plan, RunsCoverEachClosureOnceAndNothingElse) {
  for (std::uint64_t seed = 0; seed < kStreams; ++seed) {
    SCOPED_TRACE(seed);
    Random random({seed});
    const std::vector<Request> requests = random_requests(random);
    std::set<std::pair<int, int>> placed;
    std::set<std::pair<const VideoIndex*, DecodePos>> entries_of_other_runs;
    for (const frameloom::Run& run : plan_runs(requests)) {
      std::set<DecodePos> needed;
      std::set<std::pair<const VideoIndex*, DecodePos>> entries;
      for (const Wanted& wanted : run.wanted) {
        const Request& request = requests[wanted.sample];
        ASSERT_EQ(run.index, request.index);
        ASSERT_EQ(wanted.pos, request.index->pos(request.frames[wanted.frame]));
        ASSERT_TRUE(placed.emplace(wanted.sample, wanted.frame).second);
        const DecodePos entry = model_entry(*run.index, wanted.pos);
        entries.emplace(run.index.get(), entry);
        for (DecodePos pos = entry; pos <= wanted.pos; ++pos) needed.insert(pos);
      }
      EXPECT_EQ(*needed.begin(), run.first);
      EXPECT_EQ(*needed.rbegin(), run.last);
      EXPECT_EQ(std::ssize(needed), run.packets());
      for (const auto& entry : entries) EXPECT_TRUE(entries_of_other_runs.insert(entry).second);
    }
    std::size_t frames = 0;
    for (const Request& request : requests) frames += request.frames.size();
    EXPECT_EQ(placed.size(), frames);
  }
}

TEST(Plan, ReadsHoldEveryNeededPacketAndNoWideGap) {
  for (std::uint64_t seed = 0; seed < kStreams; ++seed) {
    SCOPED_TRACE(seed);
    Random random({seed});
    for (const frameloom::Run& run : plan_runs(random_requests(random))) {
      const VideoIndex& index = *run.index;
      for (auto& learnt : index.learnt)
        learnt = random.below(3) == 0 ? Learnt::kDisposable : Learnt::kNothing;
      for (DecodePos pos = run.first; pos <= run.last;) {
        const PlannedRead read = plan_read(run, pos, run.last);
        ASSERT_GT(read.next, pos);
        EXPECT_LE(read.range.size, 4 << 20);
        std::int64_t covered = index.packet(pos).bytes().end();
        for (++pos; pos < read.next; ++pos) {
          if (index.learnt[pos.value] == Learnt::kDisposable && run.wanted_at(pos).empty())
            continue;
          EXPECT_LE(index.packet(pos).offset - covered, index.source->coalescing_gap());
          covered = index.packet(pos).bytes().end();
        }
        EXPECT_EQ(read.range.end(), covered);
      }
    }
  }
}

}  // namespace
}  // namespace frameloom
