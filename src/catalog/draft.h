#pragma once

#include "catalog/tables/stored_table.h"

namespace frameloom::catalog {

/// The datasets of a revision, or of one in the making, with what has been done to them.
struct Draft {
  Draft(std::shared_ptr<Repository> own, const Datasets& records);

  /// Throws std::invalid_argument with the nearest names.
  const Dataset& dataset(const std::string& name) const;
  Dataset& dataset(const std::string& name);
  /// Makes an empty one if there is none.
  Dataset& ensure(const std::string& name);
  /// Adds to the report, unless there are no rows.
  void note(const std::string& action, const Dataset& dataset, const std::string& table,
            std::int64_t rows);

  std::shared_ptr<Repository> repository;
  std::map<std::string, Dataset> datasets;
  Commit report;
};

/// Throws std::invalid_argument unless `name` is UTF-8 and more than white space.
void check_name(const std::string& name, const char* what);
bool is_utf8(std::string_view text);

}  // namespace frameloom::catalog
