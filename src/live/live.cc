#include "frameloom/live.h"

#include "base/process.h"
#include "base/require.h"
#include "frameloom/error.h"
#include "live/channel.h"
#include "live/pump.h"
#include "live/snapshots.h"
#include "media/open_index.h"

namespace frameloom {

using live::Channel;
using live::Stage;

class Live::Impl {
 public:
  explicit Impl(LiveOptions options, std::size_t channel_count)
      : stage(std::move(options)),
        outputs(stage.options.encoding.to.empty()
                    ? nullptr
                    : std::make_unique<live::Outputs>(stage, channel_count)),
        batcher(stage, outputs.get()),
        snapshots(stage) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    try {
      close();
    } catch (const std::exception&) {  // Those who care call close() themselves.
    }
  }

  /// Returns the first of their numbers.
  int add(const std::vector<std::string>& sources) {
    const std::lock_guard lock(changing_);
    require(!stage.board.over(), "the channels are closed, or their time is up");
    std::erase_if(channels_, [&](const auto& channel) {
      const bool finished = stage.board.has_finished(channel.first);
      if (finished) batcher.unseat(channel.first);
      return finished;
    });
    require(channels_.size() + sources.size() <= kMostChannels,
            "there can be at most 4096 channels");
    const int first = next_id_;
    std::vector<std::unique_ptr<Channel>> opened(sources.size());
    Cancel cancel(stage.options.output.interrupt);
    parallel_for(sources.size(), threads_for_opening(false), cancel, [&](std::size_t i) {
      opened[i] = std::make_unique<Channel>(stage, outputs.get(), first + static_cast<int>(i),
                                            sources[i], cancel);
    });
    const Stage::Scope scope(stage);
    stage.channel_count = static_cast<int>(channels_.size() + sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i, ++next_id_) {
      cancel.check();
      batcher.seat(next_id_);
      try {
        if (outputs) outputs->add(next_id_, sources[i]);
        opened[i]->reserve_if_known();
      } catch (...) {
        batcher.unseat(next_id_);
        if (outputs) outputs->remove(next_id_);
        throw;
      }
      opened[i]->start();
      channels_[next_id_] = std::move(opened[i]);
    }
    return first;
  }

  void remove(int channel) {
    const std::lock_guard lock(changing_);
    stage.board.remove(channel);
    channels_.erase(channel);
    stage.warm_up();
    stage.channel_count = static_cast<int>(channels_.size());
    batcher.unseat(channel);
    if (outputs) outputs->remove(channel);
  }

  /// From the pump's own thread it only begins to.
  void close() {
    stage.board.close();
    if (pump && pump->is_this_thread()) return;
    const std::lock_guard lock(closing_);
    snapshots.stop();
    {
      // The step may be waiting for this lock, so it is not held while the pump ends.
      const std::lock_guard changing(changing_);
      for (const auto& [id, channel] : channels_) channel->request_stop();
      channels_.clear();
    }
    if (pump) pump->join();
    if (outputs) outputs->throw_new_failure();
  }

  Stage stage;
  const std::unique_ptr<live::Outputs> outputs;
  live::Batcher batcher;
  live::Snapshots snapshots;
  std::optional<live::Pump> pump;
  const int generation = fork_generation();

 private:
  static constexpr std::size_t kMostChannels = 4096;

  std::mutex changing_, closing_;
  std::map<int, std::unique_ptr<Channel>> channels_;
  int next_id_ = 0;
};

Live::Live(const std::vector<std::string>& sources, LiveOptions options) {
  const auto scope = gpu::scope_of(options.output.device);
  impl_ = std::make_unique<Impl>(std::move(options), sources.size());
  impl_->add(sources);
  if (impl_->outputs) impl_->pump.emplace(impl_->stage, impl_->batcher, *impl_->outputs);
}

Live::~Live() {
  if (impl_->generation != fork_generation()) {
    // A forked child has none of the threads, and the outputs are its parent's.
    static_cast<void>(impl_.release());  // NOLINT(bugprone-unused-return-value)
  } else if (impl_->pump && impl_->pump->is_this_thread()) {
    // A garbage collector may run inside the step or the allocator.
    std::thread([last = std::move(impl_)] {}).detach();
  }
}

Live::Impl& Live::impl() const {
  if (impl_->generation != fork_generation())
    throw Error("live channels cannot be used after a fork");
  return *impl_;
}

std::optional<LiveBatch> Live::next() {
  Impl& self = impl();
  Cancel cancel(self.stage.options.output.interrupt);
  require(!self.batcher.is_in_step(), "the step cannot ask for a batch");
  if (self.outputs) self.outputs->throw_new_failure();
  std::optional<LiveBatch> batch = self.pump ? self.pump->next(cancel) : self.batcher.next(cancel);
  if (!batch && self.outputs) self.outputs->throw_new_failure();
  if (!batch) self.stage.board.throw_if_hopeless();
  return batch;
}

int Live::add(const std::string& source) { return impl().add({source}); }
void Live::remove(int channel) { impl().remove(channel); }
std::optional<Tensor> Live::snapshot(int channel) { return impl().snapshots.take(channel); }

void Live::close() {
  if (impl_->generation == fork_generation()) impl_->close();
}

void Live::set_boxes(int channel, std::vector<Box> boxes) {
  Stage& stage = impl().stage;
  require(stage.effects.boxes() != nullptr, "boxes need a BlurBoxes among the effects");
  live::check_boxes(boxes);
  stage.board.set_boxes(channel, std::move(boxes));
}

LiveStats Live::stats() const {
  Stage& stage = impl().stage;
  LiveStats stats = stage.board.stats();
  if (impl_->outputs) stats.outputs = impl_->outputs->stats();
  stats.allocations_after_warmup = stage.allocations_after_warmup();
  stats.allocations = stage.tally.allocations;
  stats.launches = stage.tally.launches;
  stats.bytes_to_device = stage.tally.bytes_to_device;
  stats.bytes_to_host = stage.tally.bytes_to_host;
  stats.memory_bytes = stage.pool.bytes();
  stats.memory_budget = stage.pool.budget();
  return stats;
}

}  // namespace frameloom
