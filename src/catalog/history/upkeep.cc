#include "catalog/history/upkeep.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/process.h"
#include "base/progress_bar.h"
#include "catalog/history/time_text.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

constexpr const char* kMarkerKey = "frameloom.json";
constexpr std::array kCollectedFolders{"data", "objects", "revisions", "incoming"};
constexpr int kCopyingThreads = 8;

/// Returns how many revisions it expired.
std::int64_t expire(Repository& repository, std::int64_t keep) {
  const Lock writing = repository.store().begin_writing();
  const Lock turn = repository.store().take_turn();
  for (;;) {
    const Head head = repository.head();
    State state = head.state;
    std::int64_t from = 0;
    for (const Expiry& expiry : state.expiries)
      from = expiry.first <= from ? std::max(from, expiry.before) : from;
    const std::int64_t before = head.revision->number + 1 - keep;
    if (before <= from) return 0;
    state.expiries.push_back({from, before, microseconds_now()});
    std::set<std::int64_t> tagged;
    for (const auto& [tag, hash] : state.tags) tagged.insert(repository.revision(hash)->number);
    if (repository.advance(head, head.revision->hash, state))
      return before - from - std::distance(tagged.lower_bound(from), tagged.lower_bound(before));
  }
}

/// Adds what the revisions of `head` need, back to the first that `keys` already has.
void mark(const Repository& repository, const Head& head, std::int64_t expired_by,
          std::set<std::string>& keys) {
  State state = head.state;
  keys.insert(Repository::object_key(Repository::hash_of(state)));
  std::erase_if(state.expiries, [&](Expiry expiry) { return expiry.microseconds > expired_by; });
  for (auto revision = head.revision;
       revision && keys.insert(Repository::revision_key(revision->hash)).second;
       revision = repository.parent(*revision)) {
    Cancel::check_current();
    if (state.keeps(*revision)) add_table_keys(repository, *revision, keys);
  }
}

/// A reader may be about to follow any entry of the log to its state.
void mark_states(const Repository& repository, std::int64_t first, std::int64_t last,
                 std::set<std::string>& keys) {
  for (std::int64_t position = first; position <= last; ++position) {
    const std::string key = Repository::log_key(position);
    const auto text = repository.store().get(key);
    if (!text) throw DataError(repository.store().path(key), "the project lacks this file");
    keys.insert(
        Repository::object_key(decode<LogRecord>(*text, repository.store().path(key)).state));
  }
}

/// Throws unless the log's last file is the head, so that no revision hides behind a gap.
void check_log(const Repository& repository, const Head& head) {
  const auto names = repository.store().list("log");
  if (!names || names->empty()) return;
  const std::string last = "log/" + std::ranges::max(*names);
  if (last > Repository::log_key(head.position) && last.ends_with(".json") &&
      repository.head().position == head.position) {
    throw DataError(repository.store().path(Repository::log_key(head.position + 1)),
                    "the project lacks this file, and has later ones");
  }
}

Lock wait_for_no_writers(Store& store) {
  constexpr int kAttempts = 2000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (Lock lock = store.exclude_writers()) return lock;
    Cancel::check_current();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return nullptr;
}

State merged_state(const Head& own, const Head& theirs, const std::string& location) {
  State state = theirs.state;
  for (const auto& [tag, revision] : own.state.tags) {
    if (state.tags.try_emplace(tag, revision).first->second != revision)
      throw DataError(location, fmt::format("its tag '{}' names another revision", tag));
  }
  // What is expired here has no files to send.
  const std::int64_t unsent = theirs.revision ? theirs.revision->number + 1 : 0;
  for (const Expiry& expiry : own.state.expiries) {
    if (expiry.before > unsent)
      state.expiries.push_back({std::max(expiry.first, unsent), expiry.before, microseconds_now()});
  }
  return state;
}

}  // namespace

void add_table_keys(const Repository& repository, const RevisionRecord& revision,
                    std::set<std::string>& keys) {
  for (const auto& [name, dataset] : revision.datasets) {
    for (const auto& [collection, table] : dataset.tables) {
      if (!keys.insert(Repository::object_key(table.manifest)).second) continue;
      const auto manifest = repository.manifest(table.manifest);
      for (const DataFile& file : manifest->files) {
        keys.insert(file.parquet.key());
        for (const auto& [purpose, companion] : file.companions) keys.insert(companion.key());
      }
    }
  }
}

Collected collect_garbage(Repository& repository, std::optional<std::int64_t> keep,
                          double grace_seconds) {
  Store& store = repository.store();
  store.exclude_writers();  // Refuses a remote project before anything changes.
  Collected result{.expired_revisions = keep ? expire(repository, *keep) : 0};
  const auto expired_by = microseconds_now() - static_cast<std::int64_t>(grace_seconds * 1e6);
  // Most of the marking is done before writers are made to wait.
  std::set<std::string> needed;
  const Head early = repository.head();
  mark(repository, early, expired_by, needed);
  mark_states(repository, 0, early.position, needed);
  const Lock alone = wait_for_no_writers(store);
  result.postponed = !alone;
  if (result.postponed) return result;
  const Head head = repository.head();
  check_log(repository, head);
  mark(repository, head, expired_by, needed);
  mark_states(repository, early.position + 1, head.position, needed);
  for (const auto& [tag, hash] : head.state.tags)
    add_table_keys(repository, *repository.revision(hash), needed);

  for (const std::string folder : kCollectedFolders) {
    const auto names = store.list(folder);
    for (const std::string& name : *names) {
      const std::string key = fmt::format("{}/{}", folder, name);
      const bool ours = std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == 32;
      if (!ours || needed.contains(key)) continue;
      result.removed_bytes += store.remove(key);
      ++result.removed_files;
    }
  }
  return result;
}

Pushed push(const Repository& from, Repository& to) {
  const Head own = from.head();
  if (!to.head().revision) reserve_for_project(to.store());
  const Lock writing = to.store().begin_writing();
  Pushed result;
  std::set<std::string> sent;
  for (;; Cancel::check_current()) {
    const Head theirs = to.head();
    const bool ahead = !theirs.revision || from.descends(own.revision, *theirs.revision);
    if (!ahead && !to.descends(theirs.revision, *own.revision)) {
      throw DataError(to.location(),
                      fmt::format("it has revisions, up to {}, that are not in {}; nothing was "
                                  "changed. Open it by its own location to commit there",
                                  theirs.revision->hash, from.location()));
    }
    const State state = merged_state(own, theirs, to.location());
    result.revision = (ahead ? own : theirs).revision->hash;
    const std::int64_t known = theirs.revision ? theirs.revision->number : -1;
    result.revisions = std::max<std::int64_t>(0, own.revision->number - known);
    if (result.revisions == 0 && state.tags == theirs.state.tags) return result;

    if (theirs.revision) add_table_keys(to, *theirs.revision, sent);
    std::set<std::string> wanted = sent;
    for (auto revision = own.revision; revision && revision->number > known;
         revision = from.parent(*revision)) {
      wanted.insert(Repository::revision_key(revision->hash));
      if (own.state.keeps(*revision)) add_table_keys(from, *revision, wanted);
    }
    for (const auto& [tag, hash] : own.state.tags) {
      const RevisionPointer tagged = from.revision(hash);
      if (!theirs.state.keeps(*tagged)) add_table_keys(from, *tagged, wanted);
    }
    std::vector<std::string> keys;
    std::ranges::set_difference(wanted, sent, std::back_inserter(keys));
    ProgressBar progress("pushing files", std::ssize(keys));
    std::atomic<std::int64_t> bytes = 0;
    parallel_for(keys.size(), kCopyingThreads, Cancel::current(), [&](std::size_t i) {
      const std::string content = from.read_checked(keys[i]);
      to.store().put(keys[i], bytes_of(content));
      bytes += std::ssize(content);
      progress.advance();
    });
    result.files += std::ssize(keys);
    result.bytes += bytes;
    sent = std::move(wanted);
    if (to.advance(theirs, result.revision, state)) return result;
  }
}

void verify_files(const Repository& repository, const Head& head, Verification& result) {
  std::mutex mutex;
  std::set<std::string> problems;
  const auto attempt = [&](const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      problems.insert(error.what());
    }
  };
  std::set<std::string> needed;
  attempt([&] { check_log(repository, head); });
  attempt([&] { mark_states(repository, 0, head.position, needed); });
  attempt([&] {
    for (auto revision = head.revision; revision; revision = repository.parent(*revision)) {
      Cancel::check_current();
      ++result.revisions;
      needed.insert(Repository::revision_key(revision->hash));
      if (head.state.keeps(*revision))
        attempt([&] { add_table_keys(repository, *revision, needed); });
    }
  });
  const std::vector keys(needed.begin(), needed.end());
  ProgressBar progress("checking files", result.files = std::ssize(keys));
  parallel_for(keys.size(), [&](std::size_t i) {
    attempt([&] { repository.read_checked(keys[i]); });
    progress.advance();
  });
  result.problems.insert(result.problems.end(), problems.begin(), problems.end());
}

void reserve_for_project(Store& store) {
  if (store.get(kMarkerKey)) return;
  for (const char* folder : {"data", "objects", "revisions", "log"}) {
    const auto names = store.list(folder);
    // Another creator writes the marker before anything else.
    if (names && !names->empty() && !store.get(kMarkerKey)) {
      throw DataError(store.location(),
                      fmt::format("it has a folder '{}' of its own; choose another place", folder));
    }
  }
  store.put(kMarkerKey, bytes_of(fmt::format("{{\"format\":{}}}\n", kFormatVersion)));
}

}  // namespace frameloom::catalog
