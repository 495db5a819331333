#include "frameloom/project.h"

#include "base/process.h"
#include "base/progress_bar.h"
#include "base/require.h"
#include "catalog/edits/diff.h"
#include "catalog/history/names.h"
#include "catalog/history/upkeep.h"
#include "catalog/sources/stored_source.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "media/open_index.h"

namespace frameloom {

using namespace catalog;

namespace {

Head head_of(const Repository& repository) {
  Head head = repository.head();
  if (!head.revision) throw NotFound(repository.location(), "there is no project here");
  return head;
}

Snapshot snapshot_of(const std::shared_ptr<Repository>& repository,
                     const RevisionRecord& revision) {
  return {std::make_shared<Draft>(repository, revision.datasets), revision.hash};
}

void verify_sources(const Dataset& dataset, Verification& result) {
  const Media media(dataset);
  const SourceOpener opener(dataset);
  const auto ids = media.ids();
  std::vector<std::string> problems(ids.size());
  ProgressBar progress("checking the media of " + dataset.name, std::ssize(ids));
  const bool remote = !ids.empty() && is_url(MediaFacts(media).uri(ids.front()));
  parallel_for(ids.size(), threads_for_opening(remote), Cancel::current(), [&](std::size_t i) {
    try {
      opener.check(ids[i]);
    } catch (const Error& error) {
      problems[i] = error.what();
    }
    progress.advance();
  });
  result.sources += std::ssize(ids);
  std::erase(problems, "");
  result.problems.insert(result.problems.end(), problems.begin(), problems.end());
}

}  // namespace

Project Project::create(const std::string& location, bool exist_ok) {
  const auto repository = std::make_shared<Repository>(open_store(location));
  bool made = false;
  if (const Head head = repository->head(); !head.revision) {
    reserve_for_project(repository->store());
    const Lock writing = repository->store().begin_writing();
    made = repository->advance(head,
                               repository->put_revision(nullptr, "create the project", {}, {}), {});
  }
  if (!made && !exist_ok)
    throw DataError(repository->location(), "there is a project here already");
  return Project(repository);
}

Project Project::open(const std::string& location) {
  const auto repository = std::make_shared<Repository>(open_store(location));
  head_of(*repository);
  return Project(repository);
}

const std::string& Project::location() const { return repository_->location(); }

Snapshot Project::latest() const {
  return snapshot_of(repository_, *head_of(*repository_).revision);
}

Snapshot Project::asof(const std::string& revision) const {
  return snapshot_of(repository_, *resolve(*repository_, head_of(*repository_), revision));
}

Transaction Project::transaction(const std::string& message) const {
  return {repository_, message};
}

Commit Project::apply(const std::string& message, Effect effect, const Edit& edit) {
  Transaction single = transaction(message);
  single.apply(message, effect, edit);
  return single.commit();
}

std::vector<Revision> Project::log(std::optional<std::int64_t> limit) const {
  require(limit.value_or(0) >= 0, "a limit cannot be negative");
  const Head head = head_of(*repository_);
  std::map<std::string, std::vector<std::string>> tags;
  for (const auto& [tag, hash] : head.state.tags) tags[hash].push_back(tag);
  std::vector<Revision> all;
  for (auto one = head.revision; one && std::ssize(all) != limit; one = repository_->parent(*one)) {
    Cancel::check_current();
    all.push_back({one->hash, one->ancestors.empty() ? "" : one->ancestors.front().hash,
                   one->number,
                   decltype(Revision::time)(std::chrono::microseconds(one->microseconds)),
                   one->message, one->changes, tags[one->hash], !head.state.keeps(*one)});
  }
  return all;
}

std::vector<Difference> Project::diff(const std::string& before, const std::string& after,
                                      bool rows) const {
  return differences(*asof(before).content_, *(after.empty() ? latest() : asof(after)).content_,
                     rows);
}

std::string Project::tag(const std::string& name, const std::string& revision) {
  check_name(name, "a tag");
  return add_tag(*repository_, name, revision);
}

Verification Project::verify(bool sources) const {
  // Not through the caches, which would answer for files that have since been damaged.
  const auto fresh = std::make_shared<Repository>(open_store(location()));
  Verification result;
  try {
    const Head head = head_of(*fresh);
    verify_files(*fresh, head, result);
    if (!sources || !result.problems.empty()) return result;
    for (const auto& [name, record] : head.revision->datasets)
      verify_sources({fresh, name, record}, result);
  } catch (const Error& error) {
    result.problems.emplace_back(error.what());
  }
  return result;
}

Collected Project::gc(const GcOptions& options) {
  require(options.keep.value_or(1) >= 1, "keep must be at least 1");
  require(options.grace_seconds >= 0 && options.grace_seconds <= 1e10,
          "grace must be a time from 0 to 300 years");
  head_of(*repository_);
  return collect_garbage(*repository_, options.keep, options.grace_seconds);
}

Pushed Project::push(const std::string& location) const {
  head_of(*repository_);
  Repository there(open_store(location));
  return catalog::push(*repository_, there);
}

}  // namespace frameloom
