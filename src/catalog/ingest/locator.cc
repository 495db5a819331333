#include "catalog/ingest/locator.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <filesystem>

#include "base/names.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom::catalog {
namespace {

/// A column of numbers that may be missing in whole or in part.
template <class T>
struct Optional {
  std::optional<T> operator[](std::int64_t row) const {
    return array && array->IsValid(row) ? std::optional(values<T>(array)[row]) : std::nullopt;
  }
  Array array;
};

/// Text as a number for each distinct value.
class Coded {
 public:
  explicit Coded(const Array& text) : array_(text ? coded(text) : nullptr) {
    if (array_) codes_.array = static_cast<const arrow::DictionaryArray&>(*array_).indices();
  }
  std::uint64_t code(std::int64_t row) const { return codes_[row].value_or(-1) + 1; }
  std::string_view text(std::int64_t row) const { return array_ ? text_at(*array_, row) : ""; }

 private:
  Array array_;
  Optional<std::int32_t> codes_;
};

/// CVAT names the pictures of a video so, from 0.
std::int32_t numbered_frame(std::string_view image) {
  constexpr std::string_view kPrefix = "frame_";
  const std::string_view name = without_extension(file_name(image));
  std::int32_t frame = -1;
  if (!name.starts_with(kPrefix)) return frame;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data() + kPrefix.size(), end, frame).ptr == end ? frame : -1;
}

}  // namespace

Locator::Locator(const Media& media, const std::string& given, const std::string& folder)
    : media_(media), facts_(media), names_(media, {folder, std::filesystem::current_path()}) {
  if (given.empty() || (given_ = source_named(given)) >= 0) return;
  const std::string within = absolute_location(given);
  const auto is_inside = [&](std::int32_t id) { return facts_.uri(id).starts_with(within + "/"); };
  if (std::ranges::none_of(media.ids(), is_inside)) {
    throw DataError(media.dataset().name, fmt::format("the dataset has no source {}; add it first",
                                                      names_.why_not(given)));
  }
  names_.fall_back_on(within);
}

std::int32_t Locator::source_named(std::string_view name) const {
  const MediaNames::Found found = names_.find(name);
  if (found.ambiguous) throw std::invalid_argument(names_.why_not(name));
  return found.id;
}

std::int32_t Locator::frame_of_image(std::int32_t id, std::string_view image) {
  if (text_at(*media_.column("kind"), media_.row(id)) != "sequence") return -1;
  const auto [entry, fresh] = images_.try_emplace(id);
  const auto key = [](std::string_view name) {
    return folded_name(without_extension(file_name(name)));
  };
  if (fresh) {
    if (!opener_) opener_.emplace(media_.dataset());
    for (std::int32_t frame = 0; const std::string& name : opener_->stored(id).image_names())
      entry->second[key(name)] = frame++;
  }
  const auto found = entry->second.find(key(image));
  return found == entry->second.end() ? -1 : found->second;
}

Locator::Place Locator::resolve(std::string_view name, std::string_view image) {
  const bool is_one_picture = given_ >= 0 && facts_.frames(given_) == 1;
  if (const std::string_view own = name.empty() && is_one_picture ? image : name;
      given_ >= 0 && !own.empty()) {
    const std::string source(source_named(own) == given_ ? facts_.uri(given_) : own);
    if (std::exchange(replaced_name_, source).value_or(source) != source)
      throw std::invalid_argument("media= names one source, and the rows are of several");
  }
  const std::int32_t id = given_ >= 0 ? given_ : name.empty() ? -1 : source_named(name);
  const std::string picture = with_forward_slashes(image.empty() && id < 0 ? name : image);
  if (picture.empty()) return {id};
  if (id >= 0) {
    if (text_at(*media_.column("kind"), media_.row(id)) != "sequence") return {id};
    const std::int32_t frame = frame_of_image(id, picture);
    // Its images may be numbered in another way than the names of a video's frames.
    return {frame < 0 && name.empty() ? -1 : id, frame};
  }
  if (const std::int32_t own = source_named(picture); own >= 0) return {own, 0};
  const std::size_t slash = picture.rfind('/');
  const std::int32_t folder = slash == picture.npos ? -1 : source_named(picture.substr(0, slash));
  const std::int32_t frame = folder < 0 ? -1 : frame_of_image(folder, picture);
  return {frame < 0 ? -1 : folder, frame};
}

void Locator::leave_out(const Input& input, const Rows& rows, std::int64_t row,
                        const std::string& reason, const std::function<std::string()>& detail) {
  for (LeftOut& known : left_out_) {
    if (known.collection == input.collection && known.reason == reason) {
      ++known.rows;
      return;
    }
  }
  left_out_.push_back({input.origin.source, input.collection, reason, 1,
                       input.origin.place_of(rows, row) + ": " + detail()});
}

std::vector<Locator::Place> Locator::places(const Rows& rows, const Input& input) {
  const Origin& origin = input.origin;
  const std::string absent = "their media is not in the dataset";
  std::vector<Place> found(rows.size());
  const bool named = rows.find("media") || rows.find(hint::kImage);
  if (!named && rows.find("media_id")) {
    const Array ids = origin.required(rows, "media_id", arrow::int32());
    for (std::int64_t row = 0; const std::int32_t id : values<std::int32_t>(ids)) {
      found[row].id = id >= 0 && media_.row(id) >= 0 ? id : -1;
      if (found[row++].id < 0)
        leave_out(input, rows, row - 1, absent,
                  [id = id] { return fmt::format("media_id {}", id); });
    }
    return found;
  }
  if (!named && given_ < 0)
    origin.fail(
        "its rows do not say which source they are of; give a column 'media', or media= of one "
        "source, such as a video or a folder that was added with sequence=True");
  const Array given = rows.find("media");
  const bool is_text = !given || value_type(given)->id() == arrow::Type::STRING;
  const Coded names(is_text ? given : origin.typed(rows, "media", arrow::utf8()));
  const Coded images(rows.find(hint::kImage));
  std::unordered_map<std::uint64_t, Place> by_code;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto [entry, fresh] = by_code.try_emplace(names.code(row) << 32 | images.code(row));
    if (fresh) {
      const std::string_view name = names.text(row);
      const std::string_view image = images.text(row);
      if (name.empty() && image.empty() && given_ < 0) origin.fail(rows, row, "media is empty");
      const auto [known, unseen] = known_.try_emplace(fmt::format("{}\n{}", name, image));
      try {
        entry->second = unseen ? known->second = resolve(name, image) : known->second;
      } catch (const std::invalid_argument& error) {
        origin.fail(rows, row, error.what());
      }
    }
    if ((found[row] = entry->second).id >= 0) continue;
    leave_out(input, rows, row, absent, [&] {
      return names_.why_not(names.text(row).empty() ? images.text(row) : names.text(row));
    });
  }
  return found;
}

void Locator::find_frames(Rows& rows, const Input& input, std::vector<Place>& places) {
  const Origin& origin = input.origin;
  const Collection& collection = collection_named(input.collection);
  const bool spans = collection.has("last_frame");
  const Optional<std::int64_t> frames{origin.typed(rows, "frame", arrow::int64())};
  const Optional<std::int64_t> last_frames{spans ? origin.typed(rows, "last_frame", arrow::int64())
                                                 : nullptr};
  const Optional<std::int64_t> lengths{origin.typed(rows, hint::kLength, arrow::int64())};
  const bool times_are_ours = collection.has("time") || (!frames.array && !rows.find("start"));
  const Optional<double> times{times_are_ours ? origin.seconds(rows, "time") : nullptr};
  const Optional<double> starts{spans ? origin.seconds(rows, "start") : nullptr};
  Optional<double> ends{spans ? origin.seconds(rows, "end") : nullptr};
  if (starts.array && !ends.array && rows.find("duration"))
    ends.array = call("add", {starts.array, origin.seconds(rows, "duration")}).make_array();
  for (const std::string& name :
       spans && !starts.array && !frames.array && !times.array ? rows.names() : ColumnNames()) {
    const std::string own = lowercase(name);
    const bool is_offset = own.starts_with("timestamp") &&
                           !arrow::is_temporal(rows[name]->type_id()) &&
                           std::ranges::any_of(places, [&](Place at) {
                             return at.id >= 0 && at.frame < 0 && facts_.frames(at.id) > 1;
                           });
    if (own.starts_with("start") || own.starts_with("begin") || is_offset)
      origin.fail(
          fmt::format("'{}' may say when rows begin; name such columns start and end, in seconds, "
                      "or frame and last_frame, from 0",
                      name));
  }
  const Array images = rows.find(hint::kImage);
  std::vector<std::int32_t> firsts(rows.size()), lasts(rows.size());
  std::vector<double> from(spans ? rows.size() : 0), until(from.size());
  Flags timed(from.size());

  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto [id, named] = places[row];
    if (id < 0) continue;
    const std::int32_t count = facts_.frames(id);
    const auto fail = [&](const std::string& cause) { origin.fail(rows, row, cause); };
    const auto checked = [&](std::optional<double> time) {
      if (time && !(*time >= 0 && std::isfinite(*time)))
        fail(fmt::format("{} is not a time", *time));
      return time;
    };
    const auto [time, start, end] =
        std::array{checked(times[row]), checked(starts[row]), checked(ends[row])};
    std::optional<std::int64_t> first = named >= 0 ? named : frames[row];
    if (named < 0 && lengths[row].value_or(count) != count) {
      fail(fmt::format("it numbers {} pictures, and {} has {} frames", *lengths[row],
                       facts_.uri(id), count));
    }
    if (time) {
      const std::int32_t shown = facts_.timeline(id).frame_at(*time);
      if (first && *first < count && std::abs(*first - shown) > 1)
        fail(fmt::format("time {} is frame {}, not {}; drop or rename one of the two", *time, shown,
                         *first));
      first = first.value_or(shown);
    }
    if (!first && images && count > 1) {
      const std::int32_t number = numbered_frame(with_forward_slashes(text_at(*images, row)));
      if (number < 0)
        fail(fmt::format("'{}' does not say which frame it is", text_at(*images, row)));
      first = number;
    }
    std::int64_t last = last_frames[row].value_or(first.value_or(count - 1));
    if (start || end) {
      const Timeline& timeline = facts_.timeline(id);
      if (start && end && *end < *start)
        fail(fmt::format("it ends at {} s, before its start", *end));
      first = timeline.frame_at(start.value_or(0));
      last = *first < count
                 ? timeline.frames_during(start.value_or(0), end.value_or(timeline.duration())).last
                 : *first;
    }
    if (!first && !spans && count > 1)
      fail(fmt::format("{} has {} frames; a column 'frame' or 'time' says which", facts_.uri(id),
                       count));
    if (first.value_or(0) < 0) fail(fmt::format("frame {} is before the first", *first));
    if (last < first.value_or(0) && first < count) fail("its last_frame is before its frame");
    if (std::max(last, first.value_or(0)) >= count) {
      leave_out(input, rows, row, "their frames are past the end",
                [&, id = id, at = start ? start : time] {
                  return fmt::format(
                      "{} of {}, which has {} frames in {:.6g} s",
                      at ? fmt::format("{} s", *at) : fmt::format("frame {} (from 0)", last),
                      facts_.uri(id), count, facts_.timeline(id).duration());
                });
      places[row].id = -1;
      continue;
    }
    firsts[row] = static_cast<std::int32_t>(first.value_or(0));
    lasts[row] = static_cast<std::int32_t>(last);
    if (!collection.has("start") || (collection.name != "captions" && !start && !end)) continue;
    timed[row] = 1;
    from[row] = start.value_or(facts_.timeline(id).seconds(firsts[row]));
    until[row] = end.value_or(facts_.timeline(id).seconds(lasts[row] + 1));
  }
  if (times_are_ours) rows.remove("time");
  rows.set("frame", array_of(std::move(firsts)));
  if (!spans) return;
  rows.set("last_frame", array_of(std::move(lasts)));
  for (const char* name : {"start", "end"}) rows.remove(name);
  if (std::ranges::count(timed, 1) > 0)
    rows.set("start", array_of(std::move(from), timed))
        .set("end", array_of(std::move(until), timed));
}

Rows Locator::locate(Rows rows, const Input& input, bool changing) {
  const Collection& collection = collection_named(input.collection);
  if (!collection.has("media_id")) return rows;
  std::vector<Place> found = places(rows, input);
  if (changing && collection.name == "captions" && !(rows.find("start") && rows.find("end"))) {
    if (rows.find("start") || rows.find("end"))
      input.origin.fail("give both start and end, or neither");
    for (const char* name : {"frame", "last_frame"}) rows.remove(name);
  } else if (collection.has("frame")) {
    find_frames(rows, input, found);
  }
  std::vector<std::int32_t> ids(found.size());
  std::ranges::transform(found, ids.begin(), &Place::id);
  Positions absent;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    if (ids[row] < 0) absent.push_back(row);
  }
  for (const char* name : {"media", hint::kImage, hint::kLength}) rows.remove(name);
  rows.set("media_id", array_of(std::move(ids)));
  return absent.empty() ? rows : rows.take(other_positions(absent, rows.size()));
}

}  // namespace frameloom::catalog
