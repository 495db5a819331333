#pragma once

#include "catalog/tables/stored_table.h"
#include "layout/shelf.h"

namespace frameloom::layouts {

struct ShelvedSource {
  /// Its position among the datasets.
  std::size_t dataset = 0;
  std::int32_t media = 0;
};

/// It keeps the pieces used most recently open, 128 MiB of their maps at most.
std::shared_ptr<const layout::Shelf> open_shelf(
    std::vector<catalog::Dataset> datasets,
    std::shared_ptr<const std::vector<ShelvedSource>> sources);

}  // namespace frameloom::layouts
