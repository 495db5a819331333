#include "catalog/ingest/media_names.h"

#include <arrow/compute/api_scalar.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/hash.h"
#include "base/names.h"
#include "catalog/draft.h"
#include "io/location.h"

namespace frameloom::catalog {
namespace {

/// Few enough to compare one by one.
constexpr std::size_t kFewCandidates = 8;

std::string_view last_components(std::string_view path, int count) {
  std::size_t start = path.size();
  while (count-- > 0 && start != path.npos)
    start = start == 0 ? path.npos : path.rfind('/', start - 1);
  return path.substr(start + 1);
}

/// Only a video's or an image's extension is one: "take.2" is a name.
std::string_view stem(std::string_view path) {
  return kind_of(file_name(path)) == FileKind::kOther ? path : without_extension(path);
}

std::uint64_t key_of(std::string_view path, int components) {
  return hash64(bytes_of(folded_name(stem(last_components(path, components)))));
}

bool is_absolute(std::string_view path) {
  return path.starts_with('/') || path.starts_with("../") || path.find(":/") != path.npos;
}

int component_count(std::string_view path) {
  return static_cast<int>(std::ranges::count(path, '/')) + 1;
}

/// The number of last components that are equal.
int shared_components(std::string_view a, std::string_view b) {
  int count = 0;
  for (; !a.empty() && !b.empty() && file_name(a) == file_name(b); ++count) {
    for (std::string_view* path : {&a, &b})
      path->remove_suffix(std::min(path->size(), file_name(*path).size() + 1));
  }
  return count;
}

}  // namespace

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_extension(std::string_view path) {
  const std::size_t dot = file_name(path).rfind('.');
  return dot == path.npos ? path : path.substr(0, path.size() - file_name(path).size() + dot);
}

std::string with_forward_slashes(std::string_view path) {
  std::string changed(path);
  std::ranges::replace(changed, '\\', '/');
  return changed;
}

std::string folded_name(std::string_view name) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  if (std::ranges::all_of(name, is_ascii) || !is_utf8(name)) return lowercase(name);
  const arrow::compute::Utf8NormalizeOptions composed;
  const arrow::Datum whole = call("utf8_normalize", {repeated(name, 1)}, &composed);
  return std::string(text_at(*call("utf8_lower", {whole}).make_array(), 0));
}

MediaNames::MediaNames(const Media& media, std::vector<std::string> folders)
    : media_(media), uris_(media.column("uri")), folders_(std::move(folders)) {}

const MediaNames::Index& MediaNames::index(int components) const {
  const std::lock_guard lock(mutex_);
  auto& kept = indexes_[components];
  if (kept) return *kept;
  const Dataset& dataset = media_.dataset();
  const std::string key = dataset.cache_key(fmt::format("names {}", components), {"media"});
  kept = dataset.repository->cached<Index>(key, [&] {
    Index index(uris_->length());
    for (std::int32_t row = 0; row < uris_->length(); ++row)
      index[row] = {key_of(text_at(*uris_, row), components), row};
    std::ranges::sort(index);
    const std::size_t bytes = index.size() * sizeof index[0];
    return std::pair(std::move(index), bytes);
  });
  return *kept;
}

std::vector<std::int32_t> MediaNames::candidates(std::string_view path) const {
  std::span<const Index::value_type> best;
  for (int components = 1; components <= component_count(path); ++components) {
    const Index& all = index(components);
    const std::uint64_t key = key_of(path, components);
    const auto first = std::ranges::lower_bound(all, key, {}, &Index::value_type::first);
    const auto last = std::ranges::upper_bound(all, key, {}, &Index::value_type::first);
    if (first == last) break;
    best = {first, last};
    if (best.size() <= kFewCandidates) break;
  }
  std::vector<std::int32_t> rows;
  for (const auto& [key, row] : best) rows.push_back(row);
  return rows;
}

std::vector<std::int32_t> MediaNames::matches(std::string_view name) const {
  const auto exactly = [&](std::string_view uri) {
    std::vector<std::int32_t> rows = candidates(uri);
    std::erase_if(rows, [&](std::int32_t row) { return text_at(*uris_, row) != uri; });
    return rows;
  };
  if (name.starts_with("file://")) name.remove_prefix(std::string_view("file://").size());
  if (auto rows = is_absolute(name) ? exactly(name) : std::vector<std::int32_t>(); !rows.empty())
    return rows;
  std::string path = display_name(with_forward_slashes(trimmed(name)));
  if (!is_url(path)) path = std::filesystem::path(path).lexically_normal();
  while (path.ends_with('/')) path.pop_back();

  const bool bare = stem(path).size() == path.size();
  const auto best_fits = [&](std::string_view wanted, int least_shared) {
    std::vector<std::int32_t> fits;
    std::pair best(least_shared, false);
    const std::string folded = folded_name(wanted);
    for (const std::int32_t row : candidates(folded)) {
      const std::string_view uri = bare ? stem(text_at(*uris_, row)) : text_at(*uris_, row);
      const int shared = shared_components(folded_name(uri), folded);
      const std::pair fit(shared, shared_components(uri, wanted) == shared);
      if (fit > best) fits.clear(), best = fit;
      if (fit == best) fits.push_back(row);
    }
    return fits;
  };
  std::vector<std::int32_t> rows = best_fits(path, is_absolute(path) ? 2 : component_count(path));
  if (rows.size() == 1 && fallback_.empty() && !path.starts_with("../")) return rows;
  for (const std::string& folder : folders_) {
    const std::string joined =
        is_url(folder) ? fmt::format("{}/{}", folder, path)
                       : (folder / std::filesystem::path(path)).lexically_normal().string();
    if (auto within = exactly(joined); !within.empty()) return within;
  }
  if (fallback_.empty()) return rows;
  const auto is_outside = [&](std::int32_t row) {
    return !text_at(*uris_, row).starts_with(fallback_ + "/");
  };
  for (const std::string_view part : {std::string_view(path), file_name(path)}) {
    const std::string wanted = fmt::format("{}/{}", fallback_, part);
    // The root of a path is no component that two share.
    std::vector<std::int32_t> within =
        best_fits(wanted, component_count(wanted) - (wanted.starts_with('/') ? 1 : 0));
    std::erase_if(within, is_outside);
    if (!within.empty()) return within;
  }
  std::erase_if(rows, is_outside);
  return rows;
}

MediaNames::Found MediaNames::find(std::string_view name) const {
  const std::vector<std::int32_t> rows = matches(name);
  return rows.size() == 1 ? Found{media_.ids()[rows.front()]} : Found{-1, rows.size() > 1};
}

std::string MediaNames::why_not(std::string_view name) const {
  const std::string shown = display_name(name);
  if (const auto rows = matches(name); rows.size() > 1) {
    return fmt::format("'{}' may mean {} sources, such as {} and {}; give more of its path", shown,
                       rows.size(), text_at(*uris_, rows[0]), text_at(*uris_, rows[1]));
  }
  const auto near = candidates(file_name(with_forward_slashes(shown)));
  if (near.empty()) return fmt::format("'{}'", shown);
  return fmt::format("'{}' (the nearest is {}; media= can name the folder to look in)", shown,
                     text_at(*uris_, near.front()));
}

}  // namespace frameloom::catalog
