// Ties the record of requests to a revision's sources, for the advisor.
#include <cmath>

#include "base/require.h"
#include "catalog/draft.h"
#include "catalog/sources/stored_source.h"
#include "exec/decoder_choice.h"
#include "frameloom/error.h"
#include "frameloom/project.h"
#include "layout/advisor.h"
#include "layout/chooser.h"
#include "project/layouts/boxes.h"
#include "project/layouts/project_shelf.h"

namespace frameloom {

using namespace catalog;
using layout::Example;
using layout::RequestShape;
using layout::Workload;

namespace {

using Indexes = std::map<std::int32_t, std::shared_ptr<const VideoIndex>>;

/// The requests were perhaps made where there was a GPU.
Output usable(Output output) {
  try {
    worker_count(output);
  } catch (const DeviceError&) {
    output.device = {};
  }
  if (output.device.kind == Device::kPinned) output.device = {};
  return output;
}

/// Examples of sources that have since gone or changed are left out.
Workload workload_of(const RequestShape& shape, const Dataset& dataset, Indexes& indexes) {
  Workload workload{
      dataset.name, shape,
      static_cast<double>(shape.samples) / static_cast<double>(shape.examples.size())};
  workload.shape.examples.clear();
  workload.shape.output = usable(shape.output);
  const auto sources = std::make_shared<std::vector<layouts::ShelvedSource>>();
  for (const Example& example : shape.examples) sources->push_back({0, example.origin.media});
  layout::Chooser chooser(layouts::open_shelf({dataset}, sources), shape.transform,
                          {.output = workload.shape.output, .lossy = 0});
  const Media media(dataset);
  const SourceOpener opener(dataset);
  for (std::size_t i = 0; i < shape.examples.size(); ++i) {
    const Example& example = shape.examples[i];
    const std::int32_t id = example.origin.media;
    if (example.origin.dataset != dataset.name || media.row(id) < 0) continue;
    try {
      if (!indexes.contains(id)) indexes.emplace(id, opener.open(id));
      const Request request{indexes[id], example.frames, example.draws, example.subjects};
      request.index->frame(std::ranges::max(request.frames).value);
      const layout::Choice choice = chooser.choose(i, request, example.sharing, true);
      double cost = choice.source_cost;
      for (const layout::Offer& offer : choice.offers) {
        if (offer.stand_in) cost = std::min(cost, offer.cost);
      }
      workload.samples.push_back({request, example.sharing, cost});
    } catch (const IoError&) {
    } catch (const std::logic_error&) {  // Of an earlier project in this place.
    }
  }
  return workload;
}

/// Boxes are read for the `cropped` sources alone.
layout::DatasetFacts facts_of(const Dataset& dataset, const Indexes& cropped) {
  const Media media(dataset);
  MediaFacts facts(media);
  layout::DatasetFacts all;
  for (const std::int32_t id : media.ids())
    all.sources.push_back({facts.size(id), facts.frames(id), facts.timeline(id).duration()});
  if (cropped.empty()) return all;
  std::vector<std::int32_t> ids;
  for (const auto& [id, index] : cropped) ids.push_back(id);
  auto boxes = layouts::read_boxes(dataset, ids);
  double count = 0;
  for (const auto& [id, index] : cropped) {
    count += static_cast<double>(boxes[id].size());
    all.labelled.emplace_back(index, std::move(boxes[id]));
  }
  all.labelled_share = count / std::max<double>(1, StoredTable(dataset, "boxes").size());
  return all;
}

}  // namespace

std::vector<Advice> Project::advise(std::optional<std::int64_t> budget,
                                    const std::string& dataset) const {
  require(budget.value_or(0) >= 0, "a budget cannot be negative");
  const Snapshot now = latest();
  std::vector<Workload> workloads;
  std::map<std::string, layout::DatasetFacts> facts;
  const std::vector<RequestShape> shapes = layout::recorded_requests(location());
  for (const std::string& name : dataset.empty() ? now.datasets() : std::vector{dataset}) {
    const Dataset& own = now.content_->dataset(name);
    Indexes indexes;
    bool crops = false;
    for (const RequestShape& shape : shapes) {
      Workload workload = workload_of(shape, own, indexes);
      if (workload.samples.empty()) continue;
      crops |= shape.transform.find<TrackCrop>() != nullptr;
      workloads.push_back(std::move(workload));
    }
    if (!indexes.empty()) facts[name] = facts_of(own, crops ? indexes : Indexes());
  }
  return layout::advise(workloads, facts, budget.value_or(INT64_MAX));
}

void Project::forget_requests() const { layout::forget_requests(location()); }

}  // namespace frameloom
