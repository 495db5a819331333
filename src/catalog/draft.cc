#include "catalog/draft.h"

#include <arrow/util/utf8.h>
#include <fmt/core.h>

#include "base/names.h"
#include "catalog/tables/collections.h"

namespace frameloom::catalog {

Draft::Draft(std::shared_ptr<Repository> own, const Datasets& records)
    : repository(std::move(own)) {
  for (const auto& [name, record] : records) datasets[name] = {repository, name, record};
}

const Dataset& Draft::dataset(const std::string& name) const {
  if (datasets.contains(name)) return datasets.at(name);
  ColumnNames names;
  for (const auto& [known, dataset] : datasets) names.push_back(known);
  throw std::invalid_argument(
      fmt::format("{} has no dataset '{}'{}", repository->location(), name,
                  names.empty() ? "; adding media makes one" : suggestion(name, names)));
}

Dataset& Draft::dataset(const std::string& name) {
  return datasets.at(std::as_const(*this).dataset(name).name);
}

Dataset& Draft::ensure(const std::string& name) {
  check_name(name, "a dataset");
  return datasets.try_emplace(name, Dataset{repository, name}).first->second;
}

void Draft::note(const std::string& action, const Dataset& dataset, const std::string& table,
                 std::int64_t rows) {
  if (rows == 0 || table == kIndexTable) return;
  const std::string collection = collection_of_table(table);
  for (Change& change : report.changes) {
    if (change.action == action && change.dataset == dataset.name &&
        change.collection == collection) {
      change.rows += rows;
      return;
    }
  }
  report.changes.push_back({action, dataset.name, collection, rows});
}

bool is_utf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

void check_name(const std::string& name, const char* what) {
  if (trimmed(name).empty() || !is_utf8(name))
    throw std::invalid_argument(fmt::format("{} needs a name, in UTF-8", what));
}

}  // namespace frameloom::catalog
