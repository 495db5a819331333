#include "project/layouts/project_shelf.h"

#include "catalog/tables/layout_table.h"
#include "frameloom/error.h"
#include "layout/recipe.h"

namespace frameloom::layouts {
namespace {

using namespace catalog;
using layout::NamedLayout;
using layout::Piece;

std::vector<NamedLayout> layouts_of(const Dataset& dataset) {
  std::vector<NamedLayout> all;
  for (const std::string& id : layout_ids(dataset)) {
    NamedLayout& named = all.emplace_back(NamedLayout{id, dataset.name});
    try {
      named.recipe = layout::settled(parse_layout(stored_recipe(dataset, id)));
    } catch (const Error& error) {
      named.fault = error.what();
    } catch (const std::invalid_argument& error) {
      named.fault = error.what();
    }
  }
  return all;
}

class ProjectShelf final : public layout::Shelf {
 public:
  ProjectShelf(std::vector<Dataset> datasets,
               std::shared_ptr<const std::vector<ShelvedSource>> sources)
      : datasets_(std::move(datasets)), sources_(std::move(sources)) {
    for (const Dataset& dataset : datasets_) layouts_.push_back(layouts_of(dataset));
  }

  const std::string& project() const override { return datasets_.front().repository->location(); }

  layout::Origin origin(std::size_t source) const override {
    return {datasets_[at(source).dataset].name, at(source).media};
  }

  std::span<const NamedLayout> layouts(std::size_t source) const override {
    return layouts_[at(source).dataset];
  }

  bool has(const NamedLayout& layout, std::size_t source) const override {
    return !table_of(layout, source).pieces_of(at(source).media).empty();
  }

  std::shared_ptr<const Piece> piece(const NamedLayout& layout, std::size_t source,
                                     FrameNumber frame) const override {
    const LayoutTable& table = table_of(layout, source);
    const auto own = table.pieces_of(at(source).media);
    const auto row = std::ranges::lower_bound(own, frame.value, {}, &PieceRow::last_frame);
    if (row == own.end() || row->first_frame > frame.value) return nullptr;
    if (auto open = open_.find(&*row)) return open;
    const std::string path = table.path(*row);
    const auto made = std::make_shared<const Piece>(layout::PieceMap::decode(table.map(*row), path),
                                                    path, row->bytes);
    return open_.keep(&*row, made, made->memory_bytes());
  }

 private:
  struct Opened {
    std::optional<LayoutTable> table;
    std::exception_ptr failure;
  };

  const ShelvedSource& at(std::size_t source) const { return (*sources_)[source]; }

  const LayoutTable& table_of(const NamedLayout& layout, std::size_t source) const {
    const std::lock_guard lock(mutex_);
    Opened& opened = tables_[&layout];
    try {
      if (!opened.table && !opened.failure)
        opened.table.emplace(datasets_[at(source).dataset], layout.id);
    } catch (const Error&) {
      opened.failure = std::current_exception();
    }
    if (opened.failure) std::rethrow_exception(opened.failure);
    return *opened.table;
  }

  const std::vector<Dataset> datasets_;
  const std::shared_ptr<const std::vector<ShelvedSource>> sources_;
  std::vector<std::vector<NamedLayout>> layouts_;
  mutable std::mutex mutex_;
  mutable std::map<const NamedLayout*, Opened> tables_;
  mutable Recent<const PieceRow*, Piece> open_{128 << 20};
};

}  // namespace

std::shared_ptr<const layout::Shelf> open_shelf(
    std::vector<Dataset> datasets, std::shared_ptr<const std::vector<ShelvedSource>> sources) {
  return std::make_shared<ProjectShelf>(std::move(datasets), std::move(sources));
}

}  // namespace frameloom::layouts
