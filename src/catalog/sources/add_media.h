#pragma once

#include "catalog/draft.h"
#include "catalog/sources/stored_source.h"
#include "catalog/tasks.h"
#include "frameloom/project_options.h"

namespace frameloom::catalog {

/// The rate of the images in a folder, where something beside it says.
using FolderRate = std::function<std::optional<double>(const std::string& folder)>;

/// Sources that are being added. Each is opened once, however often they are added to a draft.
class NewMedia {
 public:
  NewMedia(const std::vector<std::string>& locations, MediaOptions options, FolderRate rate);

  /// A source that the dataset has is checked to be unchanged, and gets the options' columns.
  void add_to(Draft& draft, Dataset& dataset);
  /// The workers' side.
  static std::string run_task(TaskReader& task, int threads, FolderRate rate);

 private:
  NewMedia(MediaOptions options, FolderRate rate)
      : options_(std::move(options)), rate_(std::move(rate)) {}

  struct Candidate {
    Listed file;
    /// Not empty if `file` is a folder of numbered images.
    std::vector<Listed> images;
    std::string kind, codec, timeline;
    std::int32_t frames = 0;
    std::int64_t bytes = 0;
    Size size{};
    Orientation orientation{};
    double duration = 0;
    StoredSource stored{};
    /// Why a worker could not describe it.
    std::string failure;

    /// Passes what describe() finds to a TaskWriter or TaskReader.
    void findings(auto&& carry);
  };
  void describe(Candidate& source) const;
  void describe_on_workers(const std::vector<Candidate*>& sources) const;
  bool any_remote() const;
  static Rows media_rows(std::span<Candidate* const> sources);

  MediaOptions options_;
  FolderRate rate_;
  std::vector<Candidate> candidates_;
};

/// Points the sources at or under `from` to the same names under `to`. Returns their number.
std::int64_t relink(Draft& draft, Dataset& dataset, const std::string& from, const std::string& to);

}  // namespace frameloom::catalog
