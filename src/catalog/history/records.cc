#include "catalog/history/records.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "catalog/arrays.h"
#include "catalog/history/time_text.h"
#include "frameloom/error.h"

using Json = nlohmann::json;

template <>
struct nlohmann::adl_serializer<std::shared_ptr<arrow::Schema>> {
  static void to_json(Json& json, const std::shared_ptr<arrow::Schema>& schema) {
    using frameloom::catalog::must;
    json = arrow::util::base64_encode(must(arrow::ipc::SerializeSchema(*schema))->ToString());
  }
  static void from_json(const Json& json, std::shared_ptr<arrow::Schema>& schema) {
    using frameloom::catalog::must;
    arrow::io::BufferReader reader(
        arrow::Buffer::FromString(must(arrow::util::base64_decode(json.get<std::string>()))));
    arrow::ipc::DictionaryMemo dictionaries;
    schema = must(arrow::ipc::ReadSchema(&reader, &dictionaries));
  }
};

namespace frameloom {
namespace {

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Change, action, dataset, collection, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut, source, collection, reason, rows, first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Commit, revision, changes, left_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, dataset, collection, added, removed, changed,
                                   added_columns, removed_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verification, revisions, files, sources, problems)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Collected, expired_revisions, removed_files, removed_bytes,
                                   postponed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pushed, revision, revisions, files, bytes)

std::string to_json(const Commit& commit) { return dump(commit); }
std::string to_json(const Difference& difference) { return dump(difference); }
std::string to_json(const Verification& verification) { return dump(verification); }
std::string to_json(const Collected& collected) { return dump(collected); }
std::string to_json(const Pushed& pushed) { return dump(pushed); }

std::string to_json(const Revision& revision) {
  return dump({{"revision", revision.hash},
               {"parent", revision.parent.empty() ? Json() : Json(revision.parent)},
               {"number", revision.number},
               {"time", catalog::time_text(revision.time.time_since_epoch().count())},
               {"message", revision.message},
               {"changes", revision.changes},
               {"tags", revision.tags},
               {"expired", revision.expired}});
}

namespace catalog {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredFile, name, bytes, footer_bytes, footer_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, parquet, rows, first_media, last_media, revision,
                                   companions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableManifest, schema, files, properties)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableRef, manifest, revision)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DatasetRecord, next_media_id, next_id, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ancestor, number, microseconds, hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RevisionRecord, number, microseconds, message, changes,
                                   ancestors, datasets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expiry, first, before, microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, tags, expiries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LogRecord, revision, state, writer)

bool State::is_tagged(const std::string& revision) const {
  return std::ranges::any_of(tags, [&](const auto& tag) { return tag.second == revision; });
}

bool State::keeps(const RevisionRecord& revision) const {
  const auto covers = [&](Expiry expiry) {
    return revision.number >= expiry.first && revision.number < expiry.before;
  };
  return std::ranges::none_of(expiries, covers) || is_tagged(revision.hash);
}

template <class Record>
std::string encode(const Record& record) {
  Json json = record;
  json["format"] = kFormatVersion;
  return dump(json) + "\n";
}

template <class Record>
Record decode(const std::string& text, const std::string& path) {
  try {
    const Json json = Json::parse(text);
    if (const int format = json.at("format"); format != kFormatVersion) {
      throw DataError(path, fmt::format("it has format {}, and this Frameloom reads {}; upgrade",
                                        format, kFormatVersion));
    }
    auto record = json.get<Record>();
    // No hash covers an entry of the log, and its own go into paths.
    if constexpr (std::is_same_v<Record, LogRecord>) {
      if ((record.revision + record.state).find_first_not_of("0123456789abcdef") != text.npos)
        throw DataError(path, "the file is damaged: its hashes are not hexadecimal");
    }
    return record;
  } catch (const Json::exception& error) {
    throw DataError(path, std::string("the file is damaged: ") + error.what());
  }
}

template std::string encode(const TableManifest&);
template std::string encode(const RevisionRecord&);
template std::string encode(const State&);
template std::string encode(const LogRecord&);
template TableManifest decode(const std::string&, const std::string&);
template RevisionRecord decode(const std::string&, const std::string&);
template State decode(const std::string&, const std::string&);
template LogRecord decode(const std::string&, const std::string&);

}  // namespace catalog
}  // namespace frameloom
