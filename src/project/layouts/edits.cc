// The calls of Editor that change layouts.
#include <fmt/core.h>

#include "base/input_limits.h"
#include "base/require.h"
#include "catalog/match/column_names.h"
#include "catalog/match/match.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/layout_table.h"
#include "catalog/tables/media.h"
#include "frameloom/error.h"
#include "frameloom/project.h"
#include "layout/recipe.h"
#include "project/layouts/builder.h"

namespace frameloom {

using namespace catalog;

Commit Editor::materialize(const std::string& dataset, const Layout& layout,
                           const MaterializeOptions& options) {
  const Layout recipe = layout::settled(layout);
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "threads must be between 0 and 1024");
  const Lock writing = latest().content_->repository->store().begin_writing();
  const Media media(latest().content_->dataset(dataset));
  std::optional<Expression> condition;
  if (options.where) condition = qualify_within(*options.where, media.dataset(), "media");
  std::vector<std::int32_t> ids;
  for (const std::int64_t row : matching_rows(media, "media", condition))
    ids.push_back(media.ids()[row]);
  const std::string message = fmt::format("materialize {} as {}", dataset, describe(recipe));
  return layouts::build_layout(
      media.dataset(), recipe, ids, layouts::Checking::kAtAGlance, options,
      [&](const Edit& edit) { return apply(message, Effect::kAdds, edit); });
}

Commit Editor::rebuild_layout(const std::string& dataset, const std::string& id) {
  require(!id.starts_with(kEmbeddingsPrefix),
          "embeddings need their model; drop them, and embed again");
  const Lock writing = latest().content_->repository->store().begin_writing();
  const Dataset own = latest().content_->dataset(dataset);
  const Layout recipe = layout::settled(parse_layout(stored_recipe(own, id)));
  std::vector<std::int32_t> ids;
  for (const LayoutTable table(own, id); const PieceRow& piece : table.pieces()) {
    if (ids.empty() || ids.back() != piece.media) ids.push_back(piece.media);
  }
  const std::string message = fmt::format("rebuild layout {} of {}", id, dataset);
  return layouts::build_layout(
      own, recipe, ids, layouts::Checking::kByHash, {},
      [&](const Edit& edit) { return apply(message, Effect::kAdds, edit); });
}

Commit Editor::drop_layout(const std::string& dataset, const std::string& id) {
  const std::string name = id.starts_with(kEmbeddingsPrefix) ? id : kLayoutsPrefix + id;
  return apply(fmt::format("drop layout {} of {}", id, dataset), Effect::kChanges,
               [=](Draft& draft) {
                 Dataset& own = draft.dataset(dataset);
                 if (!own.record.tables.contains(name)) stored_recipe(own, id);
                 try {
                   draft.note("delete", own, name, StoredTable(own, name).size());
                 } catch (const DataError&) {  // A damaged layout can be dropped too.
                 }
                 own.record.tables.erase(name);
               });
}

}  // namespace frameloom
