#include "io/listing.h"

#include <algorithm>
#include <filesystem>

#include "base/names.h"
#include "base/process.h"
#include "frameloom/error.h"
#include "io/glob.h"
#include "io/location.h"

namespace frameloom {
namespace {

constexpr int kArchivesAtOnce = 16;

std::filesystem::file_status local_status(const std::string& location) {
  std::error_code unreadable;
  return std::filesystem::status(is_url(location) ? "" : location, unreadable);
}

bool is_glob(const std::string& entry) {
  return !is_http(entry) && has_wildcard(entry) && !exists(local_status(entry));
}

std::vector<Listed> media_in(const std::string& folder) {
  std::vector<Listed> files = glob(folder, "**");
  std::erase_if(files,
                [](const Listed& file) { return kind_of(file.location) == FileKind::kOther; });
  return files;
}

/// Nothing if the entry is to be taken as one file.
std::vector<Listed> find(const std::string& entry) {
  if (is_glob(entry)) {
    const std::size_t start = entry.rfind('/', entry.find_first_of("*?[")) + 1;
    std::vector<Listed> files = glob(entry.substr(0, start), entry.substr(start));
    // A key may really hold brackets.
    const bool may_be_a_name = is_url(entry) && entry.find('*') == entry.npos;
    if (files.empty() && !may_be_a_name) throw IoError(display_name(entry), "no file matches");
    return files;
  }
  const bool may_be_a_prefix =
      is_url(entry) && !is_http(entry) && kind_of(entry) == FileKind::kOther;
  if (!may_be_a_prefix && !is_directory(local_status(entry))) return {};
  std::vector<Listed> files = media_in(entry);
  if (files.empty() && names_many(entry))
    throw IoError(display_name(entry), "the folder holds no videos or images");
  return files;
}

bool is_hidden(std::string_view member) {
  return member.starts_with('.') || member.find("/.") != member.npos;
}

/// A member of an archive behind a signed URL is named before the query.
std::size_t query_start(const std::string& location) {
  return is_http(location) ? std::min(location.find('?'), location.size()) : location.size();
}

std::vector<Listed> media_members(const std::string& location) {
  const auto archive = open_object(location);
  std::vector<Listed> media;
  for (const TarMember& member : list_tar(*archive)) {
    const FileKind kind = kind_of(member.name);
    if (is_hidden(member.name) || (kind != FileKind::kImage && kind != FileKind::kVideo)) continue;
    media.push_back({std::string(location).insert(query_start(location), "/" + member.name),
                     member.bytes.size, open_member(archive, member)});
  }
  if (media.empty()) throw IoError(display_name(location), "the archive holds no videos or images");
  return media;
}

}  // namespace

bool names_many(const std::string& location) {
  if (is_url(location))
    return !is_http(location) && (location.ends_with('/') || location.find('*') != location.npos);
  return is_directory(local_status(location)) ||
         (is_glob(location) && location.find('*') != location.npos);
}

std::shared_ptr<const Source> Listed::open() const {
  return source ? source : open_object(location, kind_of(location) == FileKind::kImage);
}

const Lister::Archive& Lister::archive(const std::string& location) {
  if (const auto known = archives_.find(location); known != archives_.end()) return known->second;
  const auto source = open_object(location);
  Archive& read = archives_[location] = {source, list_tar(*source), {}};
  for (const TarMember& member : read.members) read.by_name[member.name] = &member;
  return read;
}

Listed Lister::resolve(const std::string& location) {
  const std::size_t query = query_start(location);
  const std::size_t found = lowercase(location).rfind(".tar/", query);
  if (found == location.npos) return {location};
  const std::size_t end = found + 4;
  const std::string outer = location.substr(0, end) + location.substr(query);
  if (!is_url(outer) && !is_regular_file(local_status(outer))) return {location};
  const Archive* read = nullptr;
  try {
    read = &archive(outer);
  } catch (const IoError&) {
    if (is_url(outer)) return {location};  // A prefix may be named like an archive.
    throw;
  }
  const auto member =
      read->by_name.find(std::string_view(location).substr(end + 1, query - end - 1));
  if (member == read->by_name.end())
    throw IoError(display_name(location), "the archive has no such member");
  return {location, member->second->bytes.size, open_member(read->source, *member->second)};
}

std::vector<Listed> Lister::list(const std::string& entry) {
  if (Listed member = resolve(entry); member.source) return {std::move(member)};
  std::vector<Listed> files = find(entry);
  if (files.empty()) files.push_back({entry});
  // Each remote archive takes many requests in a row, so several are read at a time.
  const auto is_tar = [](const Listed& file) { return kind_of(file.location) == FileKind::kTar; };
  if (std::ranges::none_of(files, is_tar)) return files;
  std::vector<std::vector<Listed>> members(files.size());
  Cancel cancel(Cancel::check_current);
  parallel_for(files.size(), kArchivesAtOnce, cancel, [&](std::size_t i) {
    members[i] = is_tar(files[i]) ? media_members(files[i].location) : std::vector{files[i]};
  });
  std::vector<Listed> all;
  for (auto& some : members) std::ranges::move(some, std::back_inserter(all));
  return all;
}

std::map<std::string, std::vector<Listed>> Lister::list_image_folders(const std::string& entry) {
  const bool matches_folders =
      is_glob(entry) && kind_of(entry) == FileKind::kOther && !entry.ends_with("**");
  std::vector<Listed> files;
  try {
    files = list(entry);
  } catch (const IoError&) {
    if (!matches_folders) throw;
    files = list(entry + (entry.ends_with('/') ? "*" : "/*"));
  }
  std::map<std::string, std::vector<Listed>> folders;
  for (Listed& file : files) {
    if (kind_of(file.location) != FileKind::kImage) continue;
    const std::string name = display_name(file.location);
    const std::size_t slash = name.rfind('/');
    folders[slash == name.npos ? "." : name.substr(0, slash)].push_back(std::move(file));
  }
  if (folders.empty()) throw IoError(display_name(entry), "there is no folder of images here");
  return folders;
}

std::shared_ptr<const Source> open_source(const std::string& location) {
  return Lister().resolve(location).open();
}

}  // namespace frameloom
