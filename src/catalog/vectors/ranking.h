#pragma once

#include "catalog/match/frame_set.h"
#include "catalog/vectors/graph.h"

namespace frameloom::catalog {

struct Hit {
  /// In its table.
  std::int64_t row = 0;
  /// Its subject is a media id.
  FrameSet::Run place;
  /// Cosine similarity.
  float score = 0;
};

/// One model's embeddings by their likeness to a vector.
class Ranking {
 public:
  /// With `allowed`, only embeddings that share a frame with it take part.
  Ranking(const Media& media, const std::string& table, std::span<const float> vector,
          const FrameSet* allowed, bool approximate);

  /// The best first, and equals in the order of their places. Fewer only if there are no more.
  std::vector<Hit> best(std::int64_t count);

 private:
  struct File {
    const DataFile* data;
    std::int64_t first_row;
    std::shared_ptr<const Codes> codes;
    /// Empty until the file has been scanned; -infinity for rows that take no part.
    std::vector<float> estimates;
  };
  bool takes_part(const Codes& codes, std::int64_t row) const;
  void scan(const std::vector<File*>& files) const;
  /// For each file, the rows that may be among the best.
  std::vector<Positions> shortlist(std::int64_t count);
  std::optional<Positions> follow_graph(const File& file, std::int64_t count) const;
  std::vector<Hit> score(const File& file, const Positions& rows) const;

  const Repository& repository_;
  const StoredTable table_;
  const Probe probe_;
  const FrameSet* allowed_;
  const bool approximate_;
  std::vector<File> files_;
};

std::shared_ptr<const Codes> open_codes(const Repository& repository, const DataFile& file);

}  // namespace frameloom::catalog
