#pragma once

#include <memory>

namespace arrow {
class Table;
}

namespace frameloom {

/// Include <arrow/table.h> to look inside.
using Table = std::shared_ptr<arrow::Table>;

}  // namespace frameloom
