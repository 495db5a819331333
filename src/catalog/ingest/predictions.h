#pragma once

#include "catalog/ingest/input.h"
#include "frameloom/project_options.h"

namespace frameloom::catalog {

/// A model's annotations become its outputs, and say nothing of what people have labelled.
void as_predictions(std::vector<Input>& inputs, const RowOptions& options);

}  // namespace frameloom::catalog
