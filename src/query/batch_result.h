// The tensor of a batch in each of its forms: pixels, planes or a first layer's activations.
#pragma once

#include "exec/job.h"
#include "query/batch_planner.h"

namespace frameloom {

/// What the caller will get for these requests.
TensorSpec result_spec(const LoaderState& state, std::span<const Request> requests,
                       Size frame_size);

/// The tensor that workers fill, and how. Call it on the caller's thread, as finish_result().
std::pair<Tensor, Destination> begin_result(const LoaderState& state, const PlannedBatch& planned);

/// Makes `batch.data` the result for the `kept` samples of a job that is done.
void finish_result(const LoaderState& state, const Job& job, std::span<const std::size_t> kept,
                   Size frame_size, Batch& batch);

}  // namespace frameloom
