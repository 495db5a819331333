#include "catalog/draft.h"
#include "catalog/match/read_table.h"
#include "catalog/tables/collections.h"
#include "formats/export.h"
#include "frameloom/project.h"
#include "project/selection/selector.h"

namespace frameloom {

using namespace catalog;

std::vector<std::string> Snapshot::datasets() const {
  std::vector<std::string> names;
  for (const auto& [name, dataset] : content_->datasets) names.push_back(name);
  return names;
}

Query Snapshot::visual() const {
  selection::Plan plan{.location = content_->repository->location(), .revision = revision_};
  for (const auto& [name, dataset] : content_->datasets) plan.datasets.push_back(dataset);
  return Query(std::make_shared<selection::ProjectSelector>(std::move(plan)));
}

Query Snapshot::visual(const std::string& dataset) const {
  return Query(std::make_shared<selection::ProjectSelector>(
      selection::Plan{.datasets = {content_->dataset(dataset)},
                      .location = content_->repository->location(),
                      .revision = revision_}));
}

Table Snapshot::table(const std::string& dataset, const std::string& collection,
                      const TableOptions& options) const {
  return read_table(Media(content_->dataset(dataset)), collection, options.columns, options.where);
}

std::vector<std::string> Snapshot::files(const std::string& dataset,
                                         const std::string& collection) const {
  const Dataset& own = content_->dataset(dataset);
  std::vector<std::string> paths;
  for (const std::string& name : own.tables_of(collection_named(collection).name)) {
    for (const StoredTable table(own, name); const DataFile& file : table.manifest().files)
      paths.push_back(own.repository->store().path(file.parquet.key()));
  }
  return paths;
}

std::vector<std::string> Snapshot::export_annotations(const std::string& dataset,
                                                      const std::string& path,
                                                      const ExportOptions& options) const {
  return formats::export_labels(Media(content_->dataset(dataset)), path, options);
}

}  // namespace frameloom
