#include "catalog/match/frame_match.h"

#include "base/process.h"
#include "catalog/expression/evaluate.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

using Runs = std::vector<FrameSet::Run>;

/// Whether a frame with no stored row is sure to fail.
bool needs_a_stored_row(const Expression& condition, const View& view, const Media& media) {
  if (condition.is_call("and")) {
    return std::ranges::any_of(condition.arguments(), [&](const Expression& part) {
      return needs_a_stored_row(part, view, media);
    });
  }
  const ColumnNames columns = columns_of(condition, "frames");
  const bool all_stored = std::ranges::all_of(columns, [&](const std::string& name) {
    return !view.collection().has(name) || view.collection().is(name, Role::kOpen);
  });
  return all_stored && columns_of(condition, "media").empty() &&
         rows_meeting(condition, view.empty(columns).take({-1}), "frames", media).empty();
}

std::vector<Runs> in_parts(const FrameSet& frames) {
  constexpr std::int32_t kFramesPerPart = 1 << 16;
  std::vector<Runs> parts;
  std::int32_t room = 0;
  for (FrameSet::Run run : frames.runs()) {
    while (run.frames.size() > 0) {
      if (room == 0) parts.emplace_back(), room = kFramesPerPart;
      const std::int32_t taken = std::min(room, run.frames.size());
      parts.back().push_back({run.subject, {run.frames.first, run.frames.first + taken - 1}});
      run.frames.first += taken;
      room -= taken;
    }
  }
  return parts;
}

Rows rows_of(const Runs& runs) {
  std::vector<std::int32_t> ids;
  std::vector<std::int32_t> numbers;
  for (const auto& [id, frames] : runs) {
    ids.insert(ids.end(), frames.size(), id);
    for (std::int32_t frame = frames.first; frame <= frames.last; ++frame) numbers.push_back(frame);
  }
  Rows rows(std::ssize(ids));
  return rows.set("media_id", array_of(std::move(ids))).set("frame", array_of(std::move(numbers)));
}

}  // namespace

FrameSet all_frames(const Media& media, const MediaSet& wanted) {
  MediaFacts facts(media);
  Runs runs;
  for (const std::int32_t id : media.ids()) {
    if (wanted.contains(id)) runs.push_back({id, {0, facts.frames(id) - 1}});
  }
  return FrameSet(std::move(runs));
}

FrameSet frames_meeting(const Media& media, const Expression& condition, const MediaSet& wanted,
                        const std::optional<FrameSet>& candidates) {
  const View view(media, "frames");
  if (needs_a_stored_row(condition, view, media)) {
    FrameSet found = FrameSet::unite(
        view.scan<FrameSet>(wanted, condition, {"media_id", "frame"},
                            [](const View::Found& some) { return frames_of(some.rows()); }));
    return candidates ? found & *candidates : std::move(found);
  }
  ColumnNames columns{"media_id"};
  add_names(columns, columns_of(condition, "frames"));
  const FrameFacts facts(media, columns, wanted);
  const std::vector<Runs> parts = in_parts(candidates ? *candidates : all_frames(media, wanted));
  std::vector<FrameSet> found(parts.size());
  parallel_for(parts.size(), [&](std::size_t i) {
    const Rows frames = rows_of(parts[i]);
    found[i] =
        frames_of(frames.take(rows_meeting(condition, facts.look_up(frames), "frames", media)));
  });
  return FrameSet::unite(std::move(found));
}

Rows frame_rows(const FrameSet& frames) { return rows_of(frames.runs()); }

FrameSet frames_of(const Rows& rows) {
  const auto ids = rows.view<std::int32_t>("media_id");
  const auto frames = rows.view<std::int32_t>("frame");
  FrameSet::Builder set;
  for (std::size_t row = 0; row < ids.size(); ++row) set.add(ids[row], {frames[row], frames[row]});
  return set.finish();
}

}  // namespace frameloom::catalog
