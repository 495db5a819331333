#include "catalog/match/match.h"

#include "base/require.h"
#include "catalog/expression/evaluate.h"
#include "catalog/match/clauses.h"
#include "catalog/match/column_names.h"
#include "catalog/match/frame_match.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

using Condition = std::optional<Expression>;

FrameSet match_within(const Media& media, const std::string& collection, const Condition& condition,
                      const MediaSet& wanted, Detail detail);

/// The positions of the rows that meet the condition, and whose media and frame pass `test`.
Positions kept_rows(const View& view, const MediaSet& wanted, const Condition& condition,
                    const std::function<bool(std::int32_t, std::int32_t)>& test = {}) {
  const auto visit = [&](const View::Found& found) {
    Positions kept = found.kept;
    if (test) {
      const auto ids = found.stored.view<std::int32_t>("media_id");
      const auto frames = found.stored.view<std::int32_t>("frame");
      std::erase_if(kept, [&](std::int64_t row) { return !test(ids[row], frames[row]); });
    }
    for (std::int64_t& row : kept) row += found.first_row;
    return kept;
  };
  Positions all;
  for (const Positions& some : view.scan<Positions>(
           wanted, condition, test ? ColumnNames{"media_id", "frame"} : ColumnNames(), visit))
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

/// What the frames of a row are filed under.
enum class Subject : std::uint8_t { kSource, kTrack, kRow };

/// Narrows the sources, then the tracks, then the frames, each step reading less than it would
/// alone.
class ClauseMatcher {
 public:
  ClauseMatcher(const Media& media, std::string collection, Clause clause, MediaSet wanted)
      : media_(media),
        collection_(std::move(collection)),
        clause_(std::move(clause)),
        wanted_(std::move(wanted)) {}

  FrameSet run(Detail detail) {
    require(!clause_.rows.contains("labels"), "labels are a list of classes, tied to no frames");
    if (const Condition condition = clause_.take("media")) narrow_sources(*condition);
    if (const Condition condition = clause_.take("tracks")) choose_tracks(condition);
    const bool of_sources = collection_ == "media" || collection_ == "frames";
    const bool of_tracks = collection_ == "tracks";
    const Condition own = of_sources ? std::nullopt : clause_.take(collection_);
    std::map<std::string, Condition> objects;
    for (const std::string& name : kObjectCollections) {
      if (Condition condition = clause_.take(name)) objects[name] = std::move(condition);
    }
    if (!of_tracks) {
      for (const auto& [name, condition] : objects) keep(scan(name, condition, Subject::kSource));
      if (tracks_ && objects.empty() && !holds_objects(collection_))
        keep(scan_all_objects(Subject::kSource));
    }
    narrow_frames();
    if (of_sources) return frames_ ? std::move(*frames_) : all_frames(media_, wanted_);
    if (!of_tracks) return scan(collection_, own, Subject::kRow);

    if (!tracks_) choose_tracks(std::nullopt);
    if (objects.empty()) return frames_ ? scan_all_objects(Subject::kTrack) : whole_tracks();
    ignores_frames_ = detail == Detail::kSubjects && objects.size() == 1 && !frames_;
    std::optional<FrameSet> all;
    for (const auto& [name, condition] : objects) {
      FrameSet found = scan(name, condition, Subject::kTrack);
      all = all ? *all & found : std::move(found);
    }
    return std::move(*all);
  }

 private:
  void narrow_sources(const Expression& condition) {
    Rows rows(std::ssize(media_.ids()));
    for (const std::string& name : columns_of(condition, "media"))
      rows.set(name, media_.column(name));
    Flags members(media_.id_limit());
    for (const std::int64_t row : rows_meeting(condition, rows, "media", media_))
      members[media_.ids()[row]] = wanted_.contains(media_.ids()[row]) ? 1 : 0;
    wanted_ = MediaSet(members);
  }

  void choose_tracks(const Condition& condition) {
    tracks_ = Tracks::of(media_.dataset());
    chosen_.assign(tracks_->size(), condition ? 0 : 1);
    if (!condition) return;
    for (const std::int64_t row : kept_rows(View(media_, "tracks"), wanted_, condition))
      chosen_[row] = 1;
    const auto owners = tracks_->rows().view<std::int32_t>("media_id");
    Flags members(media_.id_limit());
    for (std::size_t row = 0; row < owners.size(); ++row) members[owners[row]] |= chosen_[row];
    wanted_ = MediaSet(members);
    only_tracked_ = true;
  }

  void narrow_frames() {
    const Condition on_frames = clause_.take("frames");
    for (const auto& [name, condition] : clause_.rows)
      keep(scan(name, condition, Subject::kSource));
    for (const Expression& condition : clause_.present) keep(frames_with(condition));
    if (on_frames) keep(frames_meeting(media_, *on_frames, wanted_, frames_));
    for (const Expression& condition : clause_.absent) {
      // That no object is there is known only where somebody looked.
      const auto about_objects = [](const auto& name) {
        return holds_objects(name) || name == "tracks";
      };
      if (std::ranges::any_of(collections_in(condition), about_objects))
        keep(frames_meeting(media_, column("frames", "labelled"), wanted_, frames_));
      const FrameSet taken = frames_with(condition);
      keep(frames_ ? *frames_ - taken : all_frames(media_, wanted_) - taken);
    }
  }

  /// Among sources, any() and none() speak of the whole source.
  FrameSet frames_with(const Expression& condition) const {
    FrameSet found = match_within(media_, "frames", condition, wanted_, Detail::kFrames);
    return collection_ == "media" ? all_frames(media_, MediaSet::of(found.subjects()))
                                  : std::move(found);
  }

  void keep(FrameSet frames) {
    frames_ = frames_ ? *frames_ & frames : std::move(frames);
    wanted_ = MediaSet::of(frames_->subjects());
  }

  FrameSet whole_tracks() const {
    const Rows& all = tracks_->rows();
    const auto owners = all.view<std::int32_t>("media_id");
    const auto firsts = all.view<std::int32_t>("first_frame");
    const auto lasts = all.view<std::int32_t>("last_frame");
    const Array& has_objects = all["first_frame"];
    std::vector<FrameSet::Run> runs;
    for (std::int32_t row = 0; row < all.size(); ++row) {
      if (chosen_[row] != 0 && wanted_.contains(owners[row]) && has_objects->IsValid(row))
        runs.push_back({row, {firsts[row], lasts[row]}});
    }
    return FrameSet(std::move(runs));
  }

  FrameSet scan_all_objects(Subject subject) const {
    std::vector<FrameSet> sets;
    sets.reserve(kObjectCollections.size());
    for (const std::string& name : kObjectCollections)
      sets.push_back(scan(name, std::nullopt, subject));
    return FrameSet::unite(std::move(sets));
  }

  /// The frames, among those kept so far, of the rows that meet the condition.
  FrameSet scan(const std::string& collection, const Condition& condition, Subject subject) const {
    const View view(media_, collection);
    const bool tracked = holds_objects(collection) && (only_tracked_ || subject == Subject::kTrack);
    const char* last = view.collection().has("last_frame") ? "last_frame" : "frame";
    ColumnNames columns{"media_id"};
    if (!ignores_frames_) add_names(columns, {"frame", last});
    if (tracked) columns.emplace_back("track_id");
    const auto visit = [&](const View::Found& found) {
      const Rows& rows = found.stored;
      const auto ids = rows.view<std::int32_t>("media_id");
      const auto firsts = rows.view<std::int32_t>(ignores_frames_ ? "media_id" : "frame");
      const auto lasts = rows.view<std::int32_t>(ignores_frames_ ? "media_id" : last);
      const Array track_ids = rows.find("track_id");
      const auto tracks =
          tracked ? values<std::int64_t>(track_ids) : std::span<const std::int64_t>();
      const bool some_untracked = tracked && track_ids->null_count() > 0;
      FrameSet::Builder set;
      for (const std::int64_t i : found.kept) {
        if (some_untracked && track_ids->IsNull(i)) continue;
        const std::int64_t track = tracked ? tracks_->find(ids[i], tracks[i]) : 0;
        if (tracked && chosen_[track] == 0) continue;
        const auto owner =
            static_cast<std::int32_t>(subject == Subject::kSource  ? ids[i]
                                      : subject == Subject::kTrack ? track
                                                                   : found.first_row + i);
        const FrameRun frames = ignores_frames_ ? FrameRun() : FrameRun{firsts[i], lasts[i]};
        if (!frames_) {
          set.add(owner, frames);
          continue;
        }
        for (const FrameSet::Run& kept : frames_->touching({ids[i], frames}))
          set.add(owner, overlap(frames, kept.frames));
      }
      return set.finish();
    };
    return FrameSet::unite(view.scan<FrameSet>(wanted_, condition, columns, visit));
  }

  const Media& media_;
  const std::string collection_;
  Clause clause_;
  MediaSet wanted_;
  std::optional<FrameSet> frames_;
  std::shared_ptr<const Tracks> tracks_;
  Flags chosen_;
  bool only_tracked_ = false;
  bool ignores_frames_ = false;
};

FrameSet match_within(const Media& media, const std::string& collection, const Condition& condition,
                      const MediaSet& wanted, Detail detail) {
  std::vector<FrameSet> sets;
  for (Clause& clause : condition ? clauses_of(*condition) : std::vector<Clause>(1))
    sets.push_back(ClauseMatcher(media, collection, std::move(clause), wanted).run(detail));
  return FrameSet::unite(std::move(sets));
}

}  // namespace

FrameSet match(const Media& media, const std::string& collection, const Condition& condition,
               Detail detail) {
  return match_within(media, collection, condition, {}, detail);
}

Positions matching_rows(const Media& media, const std::string& collection,
                        const Condition& condition) {
  const View view(media, collection);
  if (!condition) return other_positions({}, view.size());
  const bool alone = stands_alone(*condition, collection);
  require(alone || collection != "labels", "labels are a list of classes, tied to no frames");
  if (alone) return kept_rows(view, {}, condition);
  const FrameSet matched = match(media, collection, condition, Detail::kSubjects);
  if (collection == "frames") {
    return kept_rows(view, MediaSet::of(matched.subjects()), std::nullopt,
                     [&](std::int32_t id, std::int32_t frame) {
                       return !matched.touching({id, {frame, frame}}).empty();
                     });
  }
  Positions rows;
  for (const std::int32_t subject : matched.subjects())
    rows.push_back(collection == "media" ? media.row(subject) : subject);
  return rows;
}

}  // namespace frameloom::catalog
