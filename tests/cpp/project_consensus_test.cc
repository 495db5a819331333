#include <gtest/gtest.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "base/random.h"
#include "catalog/store/consensus.h"

namespace frameloom::catalog {
namespace {

/// Runs parties one step at a time, in an order that a seed draws, and lets some die.
class Race {
 public:
  explicit Race(std::uint64_t seed) : random_({seed}) {}

  std::set<std::string> decisions(int parties) {
    for (int party = 0; party < parties; ++party) running_.push_back(party);
    std::vector<std::jthread> threads;
    threads.reserve(parties);
    for (int party = 0; party < parties; ++party)
      threads.emplace_back([this, party] { play(party); });
    threads.clear();
    return decided_;
  }

 private:
  struct Died {};

  void pass_turn() {
    if (!running_.empty()) turn_ = running_[random_.below(running_.size())];
    changed_.notify_all();
  }

  void play(int party) {
    std::unique_lock lock(mutex_);
    const auto step = [&] {
      pass_turn();
      changed_.wait(lock, [&] { return turn_ == party; });
      if (party > 0 && random_.below(40) == 0) throw Died();
    };
    // A listing is not a snapshot: it sees each name at a moment of its own.
    const auto list = [&] {
      std::vector<std::string> seen;
      step();
      for (auto name = names_.begin(); name != names_.end(); ++name) {
        seen.push_back(*name);
        if (random_.below(4) == 0) step();
      }
      return seen;
    };
    changed_.wait(lock, [&] { return turn_ == party; });
    try {
      const auto add = [&](const std::string& name) { step(), names_.insert(name); };
      decided_.insert(agree({add, list, [](int) {}}, std::to_string(party)));
    } catch (const Died&) {
    }
    std::erase(running_, party);
    pass_turn();
  }

  Random random_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<int> running_;
  int turn_ = 0;
  std::set<std::string> names_, decided_;
};

TEST(Consensus, AllWhoDecideAgreeInAnyInterleaving) {
  std::set<std::string> winners;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const std::set<std::string> decided = Race(seed).decisions(2 + static_cast<int>(seed % 3));
    ASSERT_EQ(decided.size(), 1) << seed;
    winners.insert(*decided.begin());
  }
  EXPECT_EQ(winners, (std::set<std::string>{"0", "1", "2", "3"}));
}

}  // namespace
}  // namespace frameloom::catalog
