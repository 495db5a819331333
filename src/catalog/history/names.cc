#include "catalog/history/names.h"

#include <fmt/core.h>

#include "base/cancel.h"
#include "base/names.h"
#include "base/require.h"
#include "catalog/history/time_text.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

constexpr std::size_t kShortestPrefix = 4;
constexpr std::size_t kHashDigits = 32;

bool may_be_a_hash(const std::string& name) {
  return name.size() >= kShortestPrefix && name.size() <= kHashDigits &&
         name.find_first_not_of("0123456789abcdefABCDEF") == name.npos;
}

std::vector<RevisionPointer> with_prefix(const Repository& repository, const Head& head,
                                         const std::string& prefix) {
  std::vector<RevisionPointer> found;
  std::optional<std::vector<std::string>> files{std::in_place};
  if (prefix.size() < kHashDigits) {
    files = repository.store().list("revisions");
  } else if (repository.store().get(Repository::revision_key(prefix))) {
    files->push_back(prefix);
  }
  if (!files) {
    for (auto revision = head.revision; revision; revision = repository.parent(*revision)) {
      Cancel::check_current();
      if (revision->hash.starts_with(prefix)) found.push_back(revision);
    }
    return found;
  }
  for (const std::string& file : *files) {
    if (!file.starts_with(prefix)) continue;
    // A writer that died, or lost a race, leaves a file that is in no history.
    RevisionPointer revision = repository.revision(file.substr(0, kHashDigits));
    if (repository.descends(head.revision, *revision)) found.push_back(std::move(revision));
  }
  return found;
}

RevisionPointer find(const Repository& repository, const Head& head, const std::string& name) {
  const auto fail = [&](const std::string& cause) {
    return DataError(repository.location(), cause);
  };
  if (head.state.tags.contains(name)) return repository.revision(head.state.tags.at(name));
  if (const auto time = parse_time(name)) {
    if (*time > std::max(microseconds_now(), head.revision->microseconds))
      throw fail(fmt::format("{} is in the future, so its revision is not settled", name));
    const auto later = [&](const Ancestor& one) { return one.microseconds > *time; };
    if (auto revision = repository.newest_except(head.revision, later)) return revision;
    throw fail(fmt::format("it did not exist yet at {}", name));
  }
  const auto found = may_be_a_hash(name) ? with_prefix(repository, head, lowercase(name))
                                         : std::vector<RevisionPointer>();
  if (found.size() > 1)
    throw fail(fmt::format("{} revisions begin with '{}'; give more digits", found.size(), name));
  if (found.size() == 1) return found.front();
  std::vector<std::string> tags;
  tags.reserve(head.state.tags.size());
  for (const auto& [tag, revision] : head.state.tags) tags.push_back(tag);
  throw fail(fmt::format("'{}' is no revision, time or tag{}", name, suggestion(name, tags)));
}

}  // namespace

RevisionPointer resolve(const Repository& repository, const Head& head, const std::string& name) {
  RevisionPointer revision = find(repository, head, name);
  if (!head.state.keeps(*revision)) {
    throw DataError(repository.location(),
                    fmt::format("revision {} was expired by gc", revision->hash));
  }
  return revision;
}

std::string add_tag(Repository& repository, const std::string& tag, const std::string& revision) {
  require(!parse_time(tag), "a tag cannot look like a time");
  const Lock writing = repository.store().begin_writing();
  const Lock turn = repository.store().take_turn();
  for (;; Cancel::check_current()) {
    const Head head = repository.head();
    require(!may_be_a_hash(tag) || with_prefix(repository, head, lowercase(tag)).empty(),
            "a tag cannot be the beginning of a revision's hash");
    std::string hash =
        (revision.empty() ? head.revision : resolve(repository, head, revision))->hash;
    State state = head.state;
    const auto [entry, fresh] = state.tags.try_emplace(tag, hash);
    if (entry->second != hash) {
      throw DataError(
          repository.location(),
          fmt::format("'{}' already names revision {}, and a tag never moves", tag, entry->second));
    }
    if (!fresh || repository.advance(head, head.revision->hash, state)) return hash;
  }
}

}  // namespace frameloom::catalog
