#include <mutex>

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

/// Whether two changes of one dataset touched the same table, or both gave out ids.
bool overlap(const DatasetRecord& base, const DatasetRecord& a, const DatasetRecord& b) {
  const auto changes = [&](const DatasetRecord& own, const std::string& table) {
    return own.tables.contains(table) &&
           (!base.tables.contains(table) || own.tables.at(table) != base.tables.at(table));
  };
  return (a.next_id != base.next_id && b.next_id != base.next_id) ||
         std::ranges::any_of(a.tables, [&](const auto& table) {
           return changes(a, table.first) && changes(b, table.first);
         });
}

}  // namespace

struct Transaction::State {
  std::unique_lock<std::mutex> enter() {
    std::unique_lock lock(mutex);
    require(draft.has_value(), "the transaction has ended");
    return lock;
  }

  /// Moves the changes onto a newer revision.
  void rebase(const RevisionPointer& onto) {
    const Datasets own = records_of(*draft);
    Draft moved(draft->repository, onto->datasets);
    moved.report = draft->report;
    bool collides = false;
    for (const auto& [name, record] : own) {
      if (agree_on(own, base->datasets, name)) continue;
      moved.datasets[name] = draft->datasets.at(name);
      if (agree_on(onto->datasets, base->datasets, name)) continue;
      collides = true;
      const DatasetRecord before =
          base->datasets.contains(name) ? base->datasets.at(name) : DatasetRecord();
      if (rests_on_reading && overlap(before, record, onto->datasets.at(name))) {
        throw DataError(name,
                        "another writer changed it while this commit read and changed its rows; "
                        "nothing was committed, so run it again");
      }
    }
    if (collides) {
      moved = Draft(draft->repository, onto->datasets);
      for (const Edit& edit : edits) edit(moved);
    }
    draft = std::move(moved);
    base = onto;
  }

  bool has_changes() const { return records_of(*draft) != base->datasets; }
  void end() { draft.reset(), edits.clear(), writing.reset(); }

  std::mutex mutex;
  Lock writing;
  RevisionPointer base;
  std::optional<Draft> draft;
  std::string message;
  std::vector<Edit> edits;
  bool was_read = false;
  /// An edit may name rows by what was read, which running it again would not make true.
  bool rests_on_reading = false;
};

Transaction::Transaction(std::shared_ptr<Repository> repository, std::string message)
    : state_(std::make_shared<State>()) {
  state_->writing = repository->store().begin_writing();
  state_->base = repository->head().revision;
  if (!state_->base) throw NotFound(repository->location(), "the project is gone");
  state_->draft.emplace(std::move(repository), state_->base->datasets);
  state_->message = std::move(message);
}

Snapshot Transaction::latest() const {
  const auto lock = state_->enter();
  state_->was_read = true;
  return {std::make_shared<Draft>(*state_->draft), state_->has_changes() ? "" : state_->base->hash};
}

Commit Transaction::apply(const std::string& message, Effect effect, const Edit& edit) {
  State& own = *state_;
  const auto lock = own.enter();
  Draft changed = *own.draft;
  changed.report = {};
  edit(changed);
  Commit step = std::exchange(changed.report, own.draft->report);
  for (const Change& change : step.changes)
    changed.note(change.action, changed.dataset(change.dataset), change.collection, change.rows);
  std::ranges::copy(step.left_out, std::back_inserter(changed.report.left_out));
  own.draft = std::move(changed);
  own.edits.push_back(edit);
  own.rests_on_reading |= own.was_read && effect == Effect::kChanges;
  if (own.message.empty()) own.message = message;
  return step;
}

Commit Transaction::commit() {
  State& own = *state_;
  const auto lock = own.enter();
  const std::shared_ptr<void> ends_here(nullptr, [&](void*) { own.end(); });
  const std::shared_ptr<Repository> repository = own.draft->repository;
  const Lock turn = own.has_changes() ? repository->store().take_turn() : nullptr;
  for (;; Cancel::check_current()) {
    const Head head = repository->head();
    if (own.has_changes() && head.revision->hash != own.base->hash) own.rebase(head.revision);
    Commit& report = own.draft->report;
    if (!own.has_changes()) return {head.revision->hash, {}, report.left_out};
    report.revision = repository->put_revision(head.revision, own.message, report.changes,
                                               records_of(*own.draft));
    if (repository->advance(head, report.revision, head.state)) return report;
  }
}

void Transaction::abandon() {
  const std::lock_guard lock(state_->mutex);
  state_->end();
}

}  // namespace frameloom
