#include "catalog/history/repository.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/hash.h"
#include "base/process.h"
#include "base/random.h"
#include "catalog/history/time_text.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom::catalog {
namespace {

/// A record takes several times its text in memory.
constexpr std::size_t kBytesPerCharacter = 4;

Ancestor as_ancestor(const RevisionRecord& revision) {
  return {revision.number, revision.microseconds, revision.hash};
}

}  // namespace

std::string Repository::log_key(std::int64_t position) {
  return fmt::format("log/{:012}.json", position);
}

int Repository::reading_threads() const {
  constexpr int kRemoteThreads = 16;
  return is_url(location()) ? std::max(kRemoteThreads, usable_cores()) : usable_cores();
}

std::string Repository::hash_of(const State& state) { return hash_text(encode(state)); }

std::string Repository::read_checked(const std::string& key) const {
  auto content = store_->get(key);
  if (!content) throw DataError(store_->path(key), "the project lacks this file");
  if (hash_text(*content) != std::filesystem::path(key).stem())
    throw DataError(store_->path(key), "the file is damaged: it does not match its hash");
  return std::move(*content);
}

template <class Record>
std::shared_ptr<const Record> Repository::object(const std::string& hash) const {
  const std::string key = object_key(hash);
  return cached<Record>(key, [&] {
    const std::string text = read_checked(key);
    return std::pair(decode<Record>(text, store_->path(key)), kBytesPerCharacter * text.size());
  });
}

std::shared_ptr<const TableManifest> Repository::manifest(const std::string& hash) const {
  return object<TableManifest>(hash);
}

RevisionPointer Repository::revision(const std::string& hash) const {
  const std::string key = revision_key(hash);
  return cached<RevisionRecord>(key, [&] {
    const std::string text = read_checked(key);
    auto record = decode<RevisionRecord>(text, store_->path(key));
    record.hash = hash;
    for (auto& [name, dataset] : record.datasets) {
      for (auto& [collection, table] : dataset.tables) {
        if (table.revision.empty()) table.revision = hash;
      }
    }
    return std::pair(std::move(record), kBytesPerCharacter * text.size());
  });
}

Head Repository::head() const {
  // The entries have no gaps, so the last is found by doubling steps and then halving them.
  std::int64_t present = -1;
  std::string text;
  const auto exists = [&](std::int64_t position) {
    auto found = store_->get(log_key(position));
    if (found) present = position, text = std::move(*found);
    return found.has_value();
  };
  const std::int64_t seen = seen_position_;
  const std::int64_t hint = seen >= 0 ? seen : store_->log_hint();
  if (!exists(hint) && (hint == 0 || !exists(0))) return {};
  std::int64_t step = 1;
  while (exists(present + step)) step *= 2;
  while ((step /= 2) > 0) exists(present + step);
  // A lost entry would pass for the end, and the next commit would hide behind the later ones.
  if (seen < 0 && store_->get(log_key(present + 2)) && !exists(present + 1))
    throw DataError(store_->path(log_key(present + 1)),
                    "the project lacks this file, and has later ones");
  seen_position_ = present;
  const auto entry = decode<LogRecord>(text, store_->path(log_key(present)));
  return {present, revision(entry.revision), *object<State>(entry.state)};
}

bool Repository::advance(const Head& seen, const std::string& revision, const State& state) {
  const std::string state_hash = hash_of(state);
  if (seen.position < 0 || state_hash != hash_of(seen.state))
    store_->put(object_key(state_hash), bytes_of(encode(state)));
  const std::int64_t position = seen.position + 1;
  if (!store_->claim(log_key(position), encode(LogRecord{revision, state_hash, unique_name()})))
    return false;
  store_->set_log_hint(position);
  seen_position_ = position;
  return true;
}

std::string Repository::put(const TableManifest& manifest) {
  const std::string text = encode(manifest);
  std::string hash = hash_text(text);
  store_->put(object_key(hash), bytes_of(text));
  return hash;
}

std::string Repository::put_revision(const RevisionPointer& parent, std::string message,
                                     std::vector<Change> changes, Datasets datasets) {
  RevisionRecord record{.microseconds = microseconds_now(),
                        .message = std::move(message),
                        .changes = std::move(changes),
                        .datasets = std::move(datasets)};
  if (parent) {
    record.number = parent->number + 1;
    // Times ascend, whatever the writers' clocks say.
    record.microseconds = std::max(record.microseconds, parent->microseconds + 1);
    record.ancestors.push_back(as_ancestor(*parent));
    for (const Ancestor& older : parent->ancestors) {
      const std::int64_t last = record.ancestors.back().number;
      if (older.number == (last & (last - 1))) record.ancestors.push_back(older);
    }
  }
  const std::string text = encode(record);
  std::string hash = hash_text(text);
  store_->put(revision_key(hash), bytes_of(text));
  return hash;
}

StoredFile Repository::put_data(ByteView content, std::string_view extension) {
  StoredFile file{hash_text(text_of(content)).append(extension), std::ssize(content)};
  store_->put(file.key(), content);
  return file;
}

RevisionPointer Repository::newest_except(
    RevisionPointer from, const std::function<bool(const Ancestor&)>& too_new) const {
  while (from && too_new(as_ancestor(*from))) {
    const auto& ancestors = from->ancestors;
    const auto first_old = std::ranges::partition_point(ancestors, too_new);
    from = first_old == ancestors.begin() ? parent(*from) : revision((first_old - 1)->hash);
  }
  return from;
}

RevisionPointer Repository::parent(const RevisionRecord& revision) const {
  return revision.ancestors.empty() ? nullptr : this->revision(revision.ancestors.front().hash);
}

bool Repository::descends(const RevisionPointer& from, const RevisionRecord& ancestor) const {
  const RevisionPointer found =
      newest_except(from, [&](const Ancestor& one) { return one.number > ancestor.number; });
  return found && found->hash == ancestor.hash;
}

}  // namespace frameloom::catalog
