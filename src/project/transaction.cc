#include "base/cancel.h"
#include "base/require.h"
#include "catalog/draft.h"
#include "frameloom/error.h"
#include "frameloom/project.h"

namespace frameloom {

using namespace catalog;

namespace {

Datasets records_of(const Draft& draft) {
  Datasets records;
  for (const auto& [name, dataset] : draft.datasets) records[name] = dataset.record;
  return records;
}

bool agree_on(const Datasets& a, const Datasets& b, const std::string& name) {
  return a.contains(name) == b.contains(name) && (!a.contains(name) || a.at(name) == b.at(name));
}

}  // namespace

struct Transaction::State {
  /// Moves the changes onto a newer revision.
  void rebase(const RevisionPointer& onto) {
    const Datasets own = records_of(draft);
    Draft moved(draft.repository, onto->datasets);
    const bool collides = std::ranges::any_of(own, [&](const auto& entry) {
      return !agree_on(own, base->datasets, entry.first) &&
             !agree_on(onto->datasets, base->datasets, entry.first);
    });
    if (collides) {
      for (const Edit& edit : edits) edit(moved);
    } else {
      moved.report = draft.report;
      for (const auto& [name, dataset] : draft.datasets) {
        if (!agree_on(own, base->datasets, name)) moved.datasets[name] = dataset;
      }
    }
    draft = std::move(moved);
    base = onto;
  }

  bool has_changes() const { return records_of(draft) != base->datasets; }

  Lock writing;
  RevisionPointer base;
  Draft draft;
  std::string message;
  std::vector<Edit> edits{};
};

Transaction::Transaction(std::shared_ptr<Repository> repository, std::string message) {
  Lock writing = repository->store().begin_writing();
  const RevisionPointer base = repository->head().revision;
  if (!base) throw NotFound(repository->location(), "the project is gone");
  state_ = std::make_shared<State>(
      State{std::move(writing), base, {std::move(repository), base->datasets}, std::move(message)});
}

Transaction::State& Transaction::state() const {
  require(state_ != nullptr, "the transaction has ended");
  return *state_;
}

Snapshot Transaction::latest() const {
  return {std::make_shared<Draft>(state().draft), state().has_changes() ? "" : state().base->hash};
}

Commit Transaction::apply(const std::string& message, const Edit& edit) {
  State& own = state();
  Draft changed = own.draft;
  changed.report = {};
  edit(changed);
  Commit step = std::exchange(changed.report, own.draft.report);
  for (const Change& change : step.changes)
    changed.note(change.action, changed.dataset(change.dataset), change.collection, change.rows);
  std::ranges::copy(step.left_out, std::back_inserter(changed.report.left_out));
  own.draft = std::move(changed);
  own.edits.push_back(edit);
  if (own.message.empty()) own.message = message;
  return step;
}

Commit Transaction::commit() {
  State& own = state();
  const std::shared_ptr<State> ends_here = std::move(state_);
  const std::shared_ptr<Repository> repository = own.draft.repository;
  const Lock turn = own.has_changes() ? repository->store().take_turn() : nullptr;
  for (;; Cancel::check_current()) {
    const Head head = repository->head();
    if (own.has_changes() && head.revision->hash != own.base->hash) own.rebase(head.revision);
    Commit& report = own.draft.report;
    if (!own.has_changes()) return {head.revision->hash, {}, report.left_out};
    report.revision =
        repository->put_revision(head.revision, own.message, report.changes, records_of(own.draft));
    if (repository->advance(head, report.revision, head.state)) return report;
  }
}

}  // namespace frameloom
