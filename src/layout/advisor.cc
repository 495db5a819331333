#include "layout/advisor.h"

#include <numeric>
#include <set>

#include "base/progress_bar.h"
#include "exec/decoder_choice.h"
#include "frameloom/error.h"
#include "layout/candidate.h"
#include "layout/recipe.h"

namespace frameloom::layout {
namespace {

/// A layout must save this share of the time that is left, and of that which there was.
constexpr double kLeastGain = 0.1;
constexpr double kLeastShareOfAll = 0.01;
/// The part of the budget that a coded layout takes, for each byte that it is expected to have.
constexpr double kSizeAllowance = 1.25;

/// Measures each codec of each dataset once for each way of decoding it.
class Paces {
 public:
  double of(const Workload& workload, const Workload::Sample& sample) {
    const Output& output = workload.shape.output;
    const auto& source = sample.request.index;
    const auto [pace, fresh] =
        paces_.try_emplace({workload.dataset, std::string(source->codec_name()),
                            to_string(output.device), worker_count(output), output.decoder});
    if (fresh) pace->second = measure_pace(source, output);
    return pace->second;
  }

 private:
  std::map<std::tuple<std::string, std::string, std::string, int, DecoderChoice>, double> paces_;
};

/// The real seconds that each sample of each workload stands for, at these costs.
std::vector<double> seconds_at(std::span<const Workload> workloads, Paces& paces,
                               const auto& cost) {
  std::vector<double> seconds;
  for (const Workload& workload : workloads) {
    for (const Workload::Sample& sample : workload.samples)
      seconds.push_back(cost(workload, sample) * workload.weight * paces.of(workload, sample));
  }
  return seconds;
}

struct Priced {
  Advice advice;
  std::vector<double> seconds;

  double room() const {
    return static_cast<double>(advice.bytes) * (is_coded(advice.layout) ? kSizeAllowance : 1);
  }
  double worth() const { return advice.seconds_saved / (room() + 1); }
};

std::vector<Priced> price_candidates(std::span<const Workload> workloads,
                                     const std::map<std::string, DatasetFacts>& datasets,
                                     Paces& paces) {
  std::vector<Priced> all;
  std::set<std::pair<std::string, std::string>> tried;
  ProgressBar progress("trying layouts", std::ssize(workloads));
  for (const Workload& workload : workloads) {
    for (const Layout& recipe : recipes_for(workload)) {
      try {
        if (!tried.emplace(workload.dataset, layout_id(recipe)).second) continue;
        Candidate candidate(workload, recipe, datasets.at(workload.dataset),
                            paces.of(workload, workload.samples.front()));
        auto seconds =
            seconds_at(workloads, paces, std::bind_front(&Candidate::cost_of, &candidate));
        all.push_back({std::move(candidate.advice), std::move(seconds)});
      } catch (const MediaError&) {             // Some source cannot be stored this way,
      } catch (const std::invalid_argument&) {  // or is too small for its crop.
      }
    }
    progress.advance();
  }
  return all;
}

}  // namespace

std::vector<Advice> advise(std::span<const Workload> workloads,
                           const std::map<std::string, DatasetFacts>& datasets,
                           std::int64_t budget) {
  Paces paces;
  std::vector<double> seconds =
      seconds_at(workloads, paces, [](const auto&, const auto& sample) { return sample.cost; });
  std::vector<Priced> candidates = price_candidates(workloads, datasets, paces);
  const double before = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  std::vector<Advice> chosen;
  for (double left = before, room = static_cast<double>(budget);;) {
    Priced* best = nullptr;
    for (Priced& one : candidates) {
      one.advice.seconds = before;
      double& saved = one.advice.seconds_saved = 0;
      for (std::size_t i = 0; i < seconds.size(); ++i)
        saved += std::max(0.0, seconds[i] - one.seconds[i]);
      if (one.room() <= room && saved > std::max(kLeastGain * left, kLeastShareOfAll * before) &&
          (best == nullptr || one.worth() > best->worth()))
        best = &one;
    }
    if (best == nullptr) return chosen;
    chosen.push_back(best->advice);
    room -= best->room();
    left -= best->advice.seconds_saved;
    for (std::size_t i = 0; i < seconds.size(); ++i)
      seconds[i] = std::min(seconds[i], best->seconds[i]);
  }
}

}  // namespace frameloom::layout
