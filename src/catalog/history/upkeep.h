// Work on all of a project's files.
#pragma once

#include <set>

#include "catalog/history/repository.h"

namespace frameloom::catalog {

/// Adds the keys of the manifests and data that a revision's tables need. A manifest that is
/// already among `keys` is taken as done.
void add_table_keys(const Repository& repository, const RevisionRecord& revision,
                    std::set<std::string>& keys);

/// `keep` is a number of latest revisions. Files outlive their revisions by `grace_seconds`.
Collected collect_garbage(Repository& repository, std::optional<std::int64_t> keep,
                          double grace_seconds);

/// Brings `to` up to the head of `from`, whose history must continue its own.
Pushed push(const Repository& from, Repository& to);

/// Checks the log, and every file of the kept revisions against its hash.
void verify_files(const Repository& repository, const Head& head, Verification& result);

/// Throws unless the store has no files where a project keeps its own, but for a project's.
void reserve_for_project(Store& store);

}  // namespace frameloom::catalog
