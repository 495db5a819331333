#include "catalog/vectors/graph.h"

#include <faiss/impl/AuxIndexStructures.h>
#include <faiss/impl/DistanceComputer.h>
#include <faiss/impl/HNSW.h>

#include <numeric>

#include "base/cancel.h"
#include "base/random.h"
#include "base/varint.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kNeighbours = 16;
constexpr int kBuildingBeam = 80;
constexpr int kLeastBeam = 64;

/// From a probe, or else from one of the rows.
struct Distances final : faiss::DistanceComputer {
  Distances(const Codes& all, const Probe* from) : codes(all), probe(from) {}

  void set_query(const float*) override {}
  float operator()(std::int64_t to) override {
    if (probe == nullptr) return symmetric_dis(row, to);
    float similarity = 0;
    codes.estimate(*probe, to, {&similarity, 1});
    return 1 - similarity;
  }
  float symmetric_dis(std::int64_t a, std::int64_t b) override {
    return 1 - codes.similarity(a, b);
  }

  const Codes& codes;
  const Probe* probe;
  std::int64_t row = 0;
};

struct FaissGraph final : Graph {
  Positions nearest(const Codes& codes, const Probe& probe, int count) const override {
    Distances distances(codes, &probe);
    faiss::VisitedTable visited(static_cast<int>(codes.size()));
    faiss::SearchParametersHNSW parameters;
    parameters.efSearch = std::max(count, kLeastBeam);
    Positions rows(count);
    std::vector<float> found(count);
    faiss::maxheap_heapify(count, found.data(), rows.data());
    hnsw.search(distances, count, rows.data(), found.data(), visited, &parameters);
    std::erase(rows, -1);
    return rows;
  }

  faiss::HNSW hnsw{kNeighbours};
};

}  // namespace

std::string build_graph(const Codes& codes) {
  faiss::HNSW hnsw(kNeighbours);
  hnsw.efConstruction = kBuildingBeam;
  hnsw.prepare_level_tab(codes.size());
  // Upper levels first, and each in a shuffled order: neighbouring frames are alike.
  std::vector<int> order(codes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int row) {
    return std::pair(-hnsw.levels[row], Random({static_cast<std::uint64_t>(row)}).next());
  });
  std::vector<omp_lock_t> locks(codes.size());
  for (omp_lock_t& lock : locks) omp_init_lock(&lock);
  faiss::VisitedTable visited(static_cast<int>(codes.size()));
  Distances distances(codes, nullptr);
  for (const int row : order) {
    Cancel::check_current();
    distances.row = row;
    hnsw.add_with_locks(distances, hnsw.levels[row] - 1, row, locks, visited);
  }
  for (omp_lock_t& lock : locks) omp_destroy_lock(&lock);

  VarintWriter writer;
  for (const int field : {kFormatVersion, hnsw.entry_point, hnsw.max_level}) writer.number(field);
  writer.number(codes.size());
  for (const auto* list : {&hnsw.levels, &hnsw.neighbors}) {
    for (const int value : *list) writer.number(value);
  }
  return std::move(writer.bytes);
}

std::shared_ptr<const Graph> load_graph(std::string_view stored, const std::string& path) {
  VarintReader reader(stored);
  const auto next = [&] { return static_cast<int>(reader.number()); };
  if (next() != kFormatVersion) throw DataError(path, "it has a later format; upgrade Frameloom");
  auto graph = std::make_shared<FaissGraph>();
  faiss::HNSW& hnsw = graph->hnsw;
  hnsw.entry_point = next();
  hnsw.max_level = next();
  hnsw.levels.resize(reader.count());
  std::ranges::generate(hnsw.levels, next);
  hnsw.prepare_level_tab(hnsw.levels.size(), true);
  std::ranges::generate(hnsw.neighbors, next);
  return graph;
}

}  // namespace frameloom::catalog
