#include "project/selection/labels.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/names.h"
#include "base/require.h"
#include "catalog/match/column_names.h"
#include "catalog/tables/view.h"
#include "frameloom/error.h"
#include "project/selection/label_store.h"
#include "transform/plane_map.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

using Row = LabelStore::Row;
using Track = LabelStore::Track;

const ColumnNames kKinds{"boxes", "masks", "keypoints", "captions"};
constexpr int kPositionBits = 40;

Box between(const Box& a, const Box& b, double share) {
  return {std::lerp(a.x1, b.x1, share), std::lerp(a.y1, b.y1, share), std::lerp(a.x2, b.x2, share),
          std::lerp(a.y2, b.y2, share)};
}

/// A track's box in any frame, with the row before it. Beyond its ends it stays where it was.
std::pair<Box, const Row*> box_at(const Track& track, std::int32_t frame, const VideoIndex& index) {
  const auto next =
      std::ranges::lower_bound(track, frame, {}, [](const Row* row) { return row->frames.first; });
  if (next == track.end()) return {track.back()->box, track.back()};
  if (next == track.begin() || (*next)->frames.first == frame) return {(*next)->box, *next};
  const Row& before = *next[-1];
  const double from = index.seconds({before.frames.first});
  const double length = index.seconds({(*next)->frames.first}) - from;
  return {
      between(before.box, (*next)->box, length > 0 ? (index.seconds({frame}) - from) / length : 0),
      &before};
}

/// The mean over a window that stays centred, so that steady motion is not made to lag.
Box smoothed(const Track& track, std::int32_t frame, double seconds, const VideoIndex& index) {
  const auto wanted =
      static_cast<std::int32_t>(seconds / 2 * index.frame_count() / index.duration());
  const std::int32_t reach = std::max(0, std::min({wanted, frame - track.front()->frames.first,
                                                   track.back()->frames.first - frame}));
  Box mean;
  for (std::int32_t i = 0; i <= 2 * reach; ++i)
    mean = between(mean, box_at(track, frame - reach + i, index).first, 1.0 / (i + 1));
  return mean;
}

/// Pairs names that differ only in "left" and "right", or in an "l" and an "r" that stand alone.
std::vector<int> mirrored_names(const std::vector<std::string>& names) {
  const auto mirrored = [](std::string name) {
    for (const auto& [own, other] :
         {std::pair<std::string_view, const char*>("left", "right"), {"right", "left"}}) {
      if (const std::size_t at = name.find(own); at != name.npos)
        return name.replace(at, own.size(), other);
    }
    const auto is_side = [&](std::size_t at, std::size_t beside) {
      return (name[at] == 'l' || name[at] == 'r') &&
             (at == 0 || std::isalpha(static_cast<unsigned char>(name[beside])) == 0);
    };
    const std::size_t at = name.size() < 2                             ? name.npos
                           : is_side(name.size() - 1, name.size() - 2) ? name.size() - 1
                           : is_side(0, 1)                             ? 0
                                                                       : name.npos;
    if (at != name.npos) name[at] = name[at] == 'l' ? 'r' : 'l';
    return name;
  };
  std::vector<int> order;
  for (const std::string& name : names) {
    const auto other = std::ranges::find(names, mirrored(name));
    order.push_back(
        static_cast<int>(other == names.end() ? std::ssize(order) : other - names.begin()));
  }
  return order;
}

class ProjectLabels final : public ItemLabels {
 public:
  ProjectLabels(std::shared_ptr<const Context> context, std::shared_ptr<const Picks> picks,
                AnnotationOptions options, bool interpolates)
      : context_(std::move(context)),
        picks_(std::move(picks)),
        options_(std::move(options)),
        interpolates_(interpolates) {
    for (const std::string& kind : options_.kinds.value_or(ColumnNames())) {
      if (!has_name(kKinds, kind))
        throw std::invalid_argument(
            fmt::format("a batch has no '{}'{}", kind, suggestion(kind, kKinds)));
    }
    const std::string& each = context_->plan.each;
    require(!options_.own || each == "tracks" || each == "captions" || holds_objects(each),
            "only tracks, objects and captions have annotations of their own");
    if (options_.where)
      condition_ = qualify(*options_.where, context_->plan.datasets,
                           {"boxes", "masks", "keypoints", "captions"});
  }

  std::vector<Box> subjects(std::size_t item, const VideoIndex& index,
                            std::span<const FrameNumber> frames,
                            const TrackCrop& crop) const override {
    const Pick& pick = picks_->all[item];
    const std::string& each = context_->plan.each;
    const auto boxes = source(each == "outputs" ? "outputs" : "boxes", pick);
    const Row* own = nullptr;
    for (const Row& row :
         each == "tracks" ? std::span<const Row>() : boxes->in_frame(pick.anchor)) {
      if (row.id == pick.key && !std::isnan(row.box.x1)) own = &row;
    }
    const auto id =
        each == "outputs" || (own != nullptr && !crop.follow) ? std::nullopt : track_of(pick);
    const auto track = id ? boxes->tracks.find(*id) : boxes->tracks.end();
    if (own == nullptr && track == boxes->tracks.end())
      throw MediaError(index.name(), fmt::format("{} {} has no box to crop to",
                                                 each == "tracks" ? "track" : "object", pick.key));
    std::vector<Box> subjects;
    for (const FrameNumber frame : frames) {
      const bool is_own = own != nullptr && (track == boxes->tracks.end() ||
                                             (frame.value == pick.anchor && crop.smooth == 0));
      subjects.push_back(is_own ? own->box
                                : smoothed(track->second, frame.value, crop.smooth, index));
    }
    if (!crop.follow)
      std::ranges::fill(subjects,
                        std::accumulate(subjects.begin(), subjects.end(), subjects.front(), hull));
    return subjects;
  }

  void visit(const std::string& kind, std::size_t item, const VideoIndex& index,
             std::span<const FrameNumber> frames,
             const std::function<void(const Label&)>& visit) const override {
    if (options_.kinds && !has_name(*options_.kinds, kind)) return;
    const Pick& pick = picks_->all[item];
    const Held& held = held_for(kind, pick.dataset);
    const auto all = held.store.of(pick.media);
    if (all->rows.empty()) return;
    const std::optional<std::int64_t> own_track = track_of(pick);
    const auto offer = [&](const Row& row, Label label) {
      const bool is_own = kind == "captions"
                              ? context_->plan.each != "captions" || row.id == pick.key
                          : own_track ? row.track == own_track
                                      : context_->plan.each == "captions" ||
                                            (row.id == pick.key && row.frames.first == pick.anchor);
      if ((options_.own && !is_own) ||
          (held.allowed && !std::ranges::binary_search(*held.allowed, row.position)))
        return;
      label.handle = std::int64_t{pick.dataset} << kPositionBits | row.position;
      label.id = label.interpolated ? -1 : row.id;
      label.track_id = row.track.value_or(-1);
      if (kind == "masks" || kind == "keypoints") add_shape(held.store, kind, row.position, label);
      visit(label);
    };
    if (kind == "captions") return visit_captions(*all, frames, offer);
    const auto [first, last] = std::ranges::minmax(frames);
    const auto gapped = kind == "boxes" && interpolates_
                            ? all->tracks_across(first.value, last.value)
                            : std::vector<const Track*>();
    for (std::int32_t at = 0; at < std::ssize(frames); ++at) {
      const std::int32_t frame = frames[at].value;
      const auto here = all->in_frame(frame);
      for (const Row& row : here) offer(row, {.frame = at, .box = row.box});
      for (const Track* track : gapped) {
        // Where somebody drew other boxes and not this track's, it was not to be seen.
        if ((!here.empty() && track->front()->track != own_track) ||
            frame <= track->front()->frames.first || frame >= track->back()->frames.first)
          continue;
        const auto [box, row] = box_at(*track, frame, index);
        if (row->frames.first != frame)
          offer(*row, {.frame = at, .box = box, .interpolated = true});
      }
    }
  }

  Table columns(const std::string& kind, std::span<const std::int64_t> handles,
                const ColumnNames& given) const override {
    ColumnNames names;
    for (const std::string& name : given) {
      names.push_back(qualify(column(kind, name), context_->plan.datasets, {}).name());
      require(!collection_named(kind).is(names.back(), Role::kDerived),
              "a batch has its own media and times");
    }
    std::map<std::int32_t, std::pair<Positions, Positions>> by_dataset;
    if (handles.empty()) by_dataset[0];
    for (std::int64_t i = 0; const std::int64_t handle : handles) {
      auto& [rows, places] = by_dataset[static_cast<std::int32_t>(handle >> kPositionBits)];
      rows.push_back(handle & ((std::int64_t{1} << kPositionBits) - 1)), places.push_back(i++);
    }
    std::vector<Rows> parts;
    Positions back(handles.size());
    for (std::int64_t next = 0; const auto& [dataset, wanted] : by_dataset) {
      parts.push_back(held_for(kind, dataset).store.take(wanted.first, names));
      for (const std::int64_t place : wanted.second) back[place] = next++;
    }
    return to_table({parts.size() == 1 ? parts.front() : concatenate(std::move(parts)).take(back)});
  }

  std::vector<int> mirror_order(std::size_t item, int points,
                                std::optional<std::int64_t> handle) const override {
    const std::int32_t dataset = picks_->all[item].dataset;
    const Held& held = held_for("keypoints", dataset);
    std::string label;
    if (handle) {
      const auto [labels, row] =
          held.store.cell(*handle & ((std::int64_t{1} << kPositionBits) - 1), "label");
      if (labels.IsValid(row))
        label = value_type(arrow::MakeArray(labels.data()))->id() == arrow::Type::STRING
                    ? std::string(text_at(labels, row))
                    : display_at(labels, row);
    }
    const std::vector<int>* found = nullptr;
    for (const auto& [name, order] : held.mirrors) {
      if (std::ssize(order) == points && (name == label || (found == nullptr && label.empty())))
        found = &order;
    }
    if (found != nullptr) return *found;
    constexpr int kCocoPoints = 17;
    if (points != kCocoPoints || (!label.empty() && lowercase(label) != "person")) return {};
    return {0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15};
  }

 private:
  struct Held {
    LabelStore store;
    /// The positions that meet the options' condition.
    std::optional<Positions> allowed;
    /// Of keypoints, by label.
    std::map<std::string, std::vector<int>> mirrors;
  };

  const Held& held_for(const std::string& kind, std::int32_t dataset) const {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Held>& held = held_[{kind, dataset}];
    if (held) return *held;
    const Media& media = context_->media[dataset];
    std::unique_ptr<Held> fresh(new Held{{media.dataset(), kind}});
    if (condition_ && kind != "outputs" &&
        has_name(collections_in(*condition_), "captions") == (kind == "captions")) {
      // What is said of an object's label or score holds for its box, mask and keypoints alike.
      fresh->allowed = matching_rows(
          media, kind, map_columns(*condition_, [&](const Expression& one) {
            const bool shared = holds_objects(one.collection()) && holds_objects(kind) &&
                                stored_spelling(media.dataset(), kind, one.name());
            return shared ? column(kind, one.name()) : one;
          }));
    }
    if (kind == "keypoints") fresh->mirrors = mirrors_in(media.dataset());
    return *(held = std::move(fresh));
  }

  static std::map<std::string, std::vector<int>> mirrors_in(const Dataset& dataset) {
    std::map<std::string, std::vector<int>> mirrors;
    const Rows labels = StoredTable(dataset, "labels").read_all({"label", "keypoints"});
    const auto& lists = static_cast<const arrow::ListArray&>(*labels["keypoints"]);
    for (std::int64_t row = 0; row < labels.size(); ++row) {
      std::vector<std::string> names;
      for (std::int32_t i = 0; lists.IsValid(row) && i < lists.value_length(row); ++i)
        names.push_back(lowercase(text_at(*lists.values(), lists.value_offset(row) + i)));
      if (!names.empty()) mirrors[display_at(*labels["label"], row)] = mirrored_names(names);
    }
    return mirrors;
  }

  std::shared_ptr<const LabelStore::OfSource> source(const std::string& kind,
                                                     const Pick& pick) const {
    return held_for(kind, pick.dataset).store.of(pick.media);
  }

  std::optional<std::int64_t> track_of(const Pick& pick) const {
    const std::string& each = context_->plan.each;
    if (each == "tracks") return pick.key;
    if (!holds_objects(each)) return std::nullopt;
    const auto [tracks, row] = held_for(each, pick.dataset).store.cell(pick.row, "track_id");
    return tracks.IsValid(row) ? std::optional(tracks.data()->GetValues<std::int64_t>(1)[row])
                               : std::nullopt;
  }

  template <class T>
  static std::span<const T> items_at(const arrow::Array& array, std::int64_t row) {
    const auto& lists = static_cast<const arrow::ListArray&>(array);
    return values<T>(lists.values()).subspan(lists.value_offset(row), lists.value_length(row));
  }

  static void add_shape(const LabelStore& store, const std::string& kind, std::int64_t position,
                        Label& label) {
    const auto [first, row] = store.cell(position, kind == "masks" ? "polygons" : "xy");
    const arrow::Array& second = store.cell(position, kind == "masks" ? "rle" : "visible").first;
    if (kind == "keypoints") {
      label.xy = items_at<double>(first, row), label.visible = items_at<std::int8_t>(second, row);
      return;
    }
    const auto& polygons = static_cast<const arrow::ListArray&>(first);
    for (std::int32_t i = 0; polygons.IsValid(row) && i < polygons.value_length(row); ++i)
      label.polygons.push_back(
          items_at<double>(*polygons.values(), polygons.value_offset(row) + i));
    label.rle = text_at(second, row);
  }

  static void visit_captions(const LabelStore::OfSource& all, std::span<const FrameNumber> frames,
                             const auto& offer) {
    const auto [earliest, latest] = std::ranges::minmax(frames);
    for (const Row& row : all.rows) {
      if (row.frames.first > latest.value) break;
      Label label{.frame = -1};
      for (std::int32_t at = 0; row.frames.last >= earliest.value && at < std::ssize(frames);
           ++at) {
        if (frames[at].value < row.frames.first || frames[at].value > row.frames.last) continue;
        if (label.frame < 0) label.frame = at;
        label.last_frame = at;
      }
      if (label.frame >= 0) offer(row, label);
    }
  }

  const std::shared_ptr<const Context> context_;
  const std::shared_ptr<const Picks> picks_;
  const AnnotationOptions options_;
  const bool interpolates_;
  std::optional<Expression> condition_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::int32_t>, std::unique_ptr<Held>> held_;
};

}  // namespace

std::shared_ptr<const ItemLabels> labels_of(std::shared_ptr<const Context> context,
                                            std::shared_ptr<const Picks> picks,
                                            const AnnotationOptions& options, bool interpolates) {
  return std::make_shared<ProjectLabels>(std::move(context), std::move(picks), options,
                                         interpolates);
}

}  // namespace frameloom::selection
