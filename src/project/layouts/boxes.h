#pragma once

#include "catalog/tables/stored_table.h"
#include "layout/build/piece_plan.h"

namespace frameloom::layouts {

/// The boxes of these sources, and perhaps of others: by source, and then by frame.
std::map<std::int32_t, std::vector<layout::LabelledBox>> read_boxes(
    const catalog::Dataset& dataset, std::span<const std::int32_t> media);

/// Empty for none.
std::string hash_of(std::span<const layout::LabelledBox> boxes);

}  // namespace frameloom::layouts
