#include "query/chains.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/process.h"
#include "exec/open_cursors.h"

namespace frameloom {
namespace {

/// A chain ends at an open GOP if that repeats no more than one packet in so many.
int packets_per_repeated(Decoders decoders) { return decoders == Decoders::kIdle ? 2 : 32; }

/// Separate chains can run side by side, so a new GOP starts one where that is cheap.
bool worth_chaining(const Task& before, const Run& run, int per_repeated) {
  const DecodePos start = before.chain ? before.chain->start : before.run.first;
  const int repeated = before.run.last - run.first + 1;
  return run.continues(before.run) &&
         (run.first == before.run.first || repeated * per_repeated > run.first - start);
}

/// About how many packets the chain of this run will have.
int chain_length(const Run& run, int per_repeated) {
  const VideoIndex& index = *run.index;
  const auto next = std::ranges::upper_bound(index.syncs, run.first);
  if (next == index.syncs.end()) return index.end_pos() - run.first;
  const bool open =
      *next + 1 < index.end_pos() && index.packet(*next + 1).time < index.packet(*next).time;
  return std::max(*next - run.first, open ? (index.reorder_depth + 2) * per_repeated : 0);
}

}  // namespace

void chain(PlannedBatch& before, PlannedBatch& batch, Decoders decoders) {
  const int per_repeated = packets_per_repeated(decoders);
  std::multimap<std::pair<const VideoIndex*, DecodePos>, std::size_t> candidates;
  for (std::size_t i = 0; i < before.tasks.size(); ++i)
    candidates.emplace(std::pair(before.tasks[i].run.index.get(), before.tasks[i].run.first), i);
  for (Task& task : batch.tasks) {
    const VideoIndex* index = task.run.index.get();
    const auto latest = std::reverse_iterator(candidates.upper_bound({index, task.run.first}));
    const auto earliest = std::reverse_iterator(candidates.lower_bound({index, {}}));
    const auto found = std::find_if(latest, earliest, [&](const auto& entry) {
      return worth_chaining(before.tasks[entry.second], task.run, per_repeated);
    });
    if (found == earliest) continue;
    Task& previous = before.tasks[found->second];
    if (!previous.chain) previous.chain = std::make_shared<Chain>(previous.run.first);
    task.chain = previous.chain;
    task.after = found->second;
    task.continues = true;
    previous.stay_open = true;
    candidates.erase(std::next(found).base());

    const Request &from = before.requests.back(), &to = batch.requests.back();
    // A batch that reaches into the next source has come about as far as it has frames.
    const auto advance = from.index == to.index
                             ? std::max(1, to.frames.front() - from.frames.front())
                             : static_cast<int>(batch.requests.size() * to.frames.size());
    before.chain_batches = batch.chain_batches =
        std::max(1, chain_length(task.run, per_repeated) / advance);
  }
}

void chain_to_latest_take(PlannedBatch& batch, bool ascending) {
  struct Latest {
    std::mutex mutex;
    Task task;
  };
  auto& [mutex, before] = per_process<Latest>();
  const std::lock_guard lock(mutex);
  bool follows = false;
  Task* last = nullptr;
  const auto place = [](const Task& task) {
    return std::pair(std::ranges::max(task.run.wanted, {}, &Wanted::sample).sample,
                     task.run.latest);
  };
  for (Task& task : batch.tasks) {
    if (ascending && !follows && task.run.continues(before.run)) {
      follows = true;
      task.continues = before.stay_open;
    }
    if (last == nullptr || place(task) > place(*last)) last = &task;
  }
  if (before.stay_open && !follows) open_cursors::close(*before.run.index);
  before = {};
  if (last == nullptr || last->run.index->first_image || last->run.index->is_shard()) return;
  const VideoIndex& index = *last->run.index;
  last->stay_open = follows && last->run.latest != index.packet(index.frames.back()).time;
  before = *last;
}

}  // namespace frameloom
