#include "catalog/vectors/ranking.h"

#include <cmath>
#include <limits>
#include <queue>

#include "base/hash.h"
#include "base/process.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom::catalog {
namespace {

constexpr float kAbsent = -std::numeric_limits<float>::infinity();
constexpr std::int64_t kRowsPerStep = 1 << 13;
/// Beyond this share of a file, scanning it is quicker than following its graph.
constexpr std::int64_t kGraphShare = 32;

FrameSet::Run place_of(const Codes& codes, std::int64_t row) {
  return {codes.media[row], {codes.first_frames[row], codes.last_frames[row]}};
}

/// Keeps the `count` largest numbers that it is offered.
class Largest {
 public:
  explicit Largest(std::int64_t count) : count_(count) {}

  /// The least of them, once there are enough.
  float bar() const { return std::ssize(kept_) < count_ ? kAbsent : kept_.top(); }
  void offer(float value) {
    if (value <= bar()) return;
    kept_.push(value);
    if (std::ssize(kept_) > count_) kept_.pop();
  }

 private:
  std::int64_t count_;
  std::priority_queue<float, std::vector<float>, std::greater<>> kept_;
};

}  // namespace

std::shared_ptr<const Codes> open_codes(const Repository& repository, const DataFile& file) {
  const StoredFile& stored = file.companions.at("codes");
  const std::string key = stored.key();
  return repository.cached<Codes>(key, [&] {
    Codes codes(repository.store().map(key), repository.store().path(key));
    if (!stored.name.starts_with(hash_text(text_of(codes.mapped.bytes))))
      throw DataError(repository.store().path(key),
                      "the file is damaged: it does not match its hash");
    // Mapped pages are the system's to drop, but each mapping takes one of a limited number.
    const std::size_t bytes = is_url(repository.location()) ? codes.mapped.bytes.size() : 64 << 10;
    return std::pair(std::move(codes), bytes);
  });
}

Ranking::Ranking(const Media& media, const std::string& table, std::span<const float> vector,
                 const FrameSet* allowed, bool approximate)
    : repository_(*media.dataset().repository),
      table_(media.dataset(), table),
      probe_(vector),
      allowed_(allowed),
      approximate_(approximate) {
  const MediaSet wanted = allowed != nullptr ? MediaSet::of(allowed->subjects()) : MediaSet();
  for (std::size_t i = 0; const DataFile& data : table_.manifest().files) {
    if (wanted.any_in(data.first_media, data.last_media))
      files_.push_back({&data, table_.first_row(i)});
    ++i;
  }
  parallel_for(files_.size(), repository_.reading_threads(), Cancel::current(), [&](std::size_t i) {
    const Codes& codes = *(files_[i].codes = open_codes(repository_, *files_[i].data));
    if (codes.width != std::ssize(vector) || codes.size() != files_[i].data->rows)
      throw DataError(repository_.store().path(files_[i].data->companions.at("codes").key()),
                      "the file is damaged: it does not match its table");
  });
}

bool Ranking::takes_part(const Codes& codes, std::int64_t row) const {
  return allowed_ == nullptr || !allowed_->touching(place_of(codes, row)).empty();
}

void Ranking::scan(const std::vector<File*>& files) const {
  std::vector<std::pair<File*, std::int64_t>> steps;
  for (File* file : files) {
    if (!file->estimates.empty()) continue;
    file->estimates.assign(file->codes->size(), kAbsent);
    for (std::int64_t row = 0; row < file->codes->size(); row += kRowsPerStep)
      steps.emplace_back(file, row);
  }
  parallel_for(steps.size(), [&](std::size_t i) {
    const auto [file, begin] = steps[i];
    const Codes& codes = *file->codes;
    const std::int64_t end = std::min(begin + kRowsPerStep, codes.size());
    for (std::int64_t first = begin, last = begin; first < end; first = ++last) {
      while (last < end && takes_part(codes, last)) ++last;
      codes.estimate(probe_, first, std::span(file->estimates).subspan(first, last - first));
    }
  });
}

std::optional<Positions> Ranking::follow_graph(const File& file, std::int64_t count) const {
  const auto stored = file.data->companions.find("graph");
  if (!approximate_ || stored == file.data->companions.end()) return std::nullopt;
  const Codes& codes = *file.codes;
  // A filter may reject most of the nearest.
  for (std::int64_t asked = count; asked <= codes.size() / kGraphShare; asked *= 4) {
    const std::string key = stored->second.key();
    const auto graph = *repository_.cached<std::shared_ptr<const Graph>>(key, [&] {
      const std::string content = repository_.read_checked(key);
      return std::pair(load_graph(content, repository_.store().path(key)), 2 * content.size());
    });
    Positions rows = graph->nearest(codes, probe_, static_cast<int>(asked));
    std::erase_if(rows, [&](std::int64_t row) { return !takes_part(codes, row); });
    if (std::ssize(rows) >= count) return rows;
  }
  return std::nullopt;
}

std::vector<Positions> Ranking::shortlist(std::int64_t count) {
  std::vector<std::optional<Positions>> near(files_.size());
  parallel_for(approximate_ ? files_.size() : 0,
               [&](std::size_t i) { near[i] = follow_graph(files_[i], count); });
  std::vector<File*> unlisted;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!near[i]) unlisted.push_back(&files_[i]);
  }
  scan(unlisted);

  // A row is out once `count` others are surely better.
  Largest surely(count);
  std::vector<std::vector<std::pair<std::int64_t, float>>> hopeful(files_.size());
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const Codes& codes = *files_[i].codes;
    float bar = surely.bar();
    const auto consider = [&](std::int64_t row, float estimate) {
      const float error = codes.error(row, probe_);
      if (estimate + error < bar || estimate == kAbsent) return;
      hopeful[i].emplace_back(row, estimate + error);
      surely.offer(estimate - error);
      bar = surely.bar();
    };
    for (const std::int64_t row : near[i].value_or(Positions())) {
      float estimate = 0;
      codes.estimate(probe_, row, {&estimate, 1});
      consider(row, estimate);
    }
    for (std::int64_t row = 0; !near[i] && row < codes.size(); ++row)
      consider(row, files_[i].estimates[row]);
  }
  std::vector<Positions> rows(files_.size());
  for (std::size_t i = 0; i < files_.size(); ++i) {
    for (const auto& [row, at_best] : hopeful[i]) {
      if (at_best >= surely.bar()) rows[i].push_back(row);
    }
    std::ranges::sort(rows[i]);
  }
  return rows;
}

std::vector<Hit> Ranking::score(const File& file, const Positions& rows) const {
  const Codes& codes = *file.codes;
  const auto source = repository_.store().open(file.data->parquet.key());
  const auto damaged = [&] {
    return DataError(source->name(), "the file is damaged: it does not match its codes");
  };
  const std::int64_t bytes = codes.width * std::int64_t{sizeof(float)};
  std::vector<float> vectors(rows.size() * codes.width);
  std::vector<ReadRequest> requests;
  for (auto* into = reinterpret_cast<std::uint8_t*>(vectors.data());
       const std::int64_t row : rows) {
    if (codes.offsets[row] < 0 || codes.offsets[row] > source->size() - bytes) throw damaged();
    requests.push_back({codes.offsets[row], {into, static_cast<std::size_t>(bytes)}});
    into += bytes;
  }
  source->read(requests);

  std::vector<Hit> hits;
  for (const float* vector = vectors.data(); const std::int64_t row : rows) {
    if (!codes.are_of(row, {vector, probe_.exact.size()})) throw damaged();
    double product = 0;
    double squares = 0;
    for (const double wanted : probe_.exact) {
      const double value = *vector++;
      product += value * wanted;
      squares += value * value;
    }
    const auto exact = static_cast<float>(squares == 0 ? 0 : product / std::sqrt(squares));
    hits.push_back({file.first_row + row, place_of(codes, row), exact});
  }
  return hits;
}

std::vector<Hit> Ranking::best(std::int64_t count) {
  std::vector<std::pair<const File*, Positions>> steps;
  for (std::size_t i = 0; const Positions& rows : shortlist(count)) {
    for (auto next = rows.begin(); next != rows.end(); next += std::ssize(steps.back().second))
      steps.emplace_back(&files_[i],
                         Positions(next, next + std::min(kRowsPerStep, rows.end() - next)));
    ++i;
  }
  std::vector<std::vector<Hit>> scored(steps.size());
  parallel_for(steps.size(), repository_.reading_threads(), Cancel::current(),
               [&](std::size_t i) { scored[i] = score(*steps[i].first, steps[i].second); });
  std::vector<Hit> hits;
  for (const auto& some : scored) hits.insert(hits.end(), some.begin(), some.end());
  std::ranges::sort(hits, {}, [](const Hit& hit) {
    return std::tuple(-hit.score, hit.place.first_key(), hit.row);
  });
  hits.resize(std::min(count, std::ssize(hits)));
  return hits;
}

}  // namespace frameloom::catalog
