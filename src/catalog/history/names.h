// From what users call a revision to its record.
#pragma once

#include "catalog/history/repository.h"

namespace frameloom::catalog {

/// `name` is a tag, a hash, a prefix of one with at least 4 digits, or a time. Throws DataError
/// unless that is one revision of this history, and it is kept.
RevisionPointer resolve(const Repository& repository, const Head& head, const std::string& name);

/// Tags never move. Returns the revision's hash.
std::string add_tag(Repository& repository, const std::string& tag, const std::string& revision);

}  // namespace frameloom::catalog
