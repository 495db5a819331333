#include "query/frame_picker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/input_limits.h"
#include "base/require.h"
#include "io/location.h"

namespace frameloom {
namespace {

/// Containers round their durations, Matroska to a millisecond.
constexpr double kDurationSlack = 1.5e-3;

bool positive_if_set(std::optional<double> value) {
  return !value || (*value > 0 && std::isfinite(*value));
}

template <class T>
void check_lists(const std::vector<std::vector<T>>& lists, std::size_t items) {
  require(lists.size() <= 1 || lists.size() == items,
          "sample() needs one list for all items, or one for each");
  require(std::ranges::none_of(lists, &std::vector<T>::empty), "a sample needs at least one frame");
}

void check_start(const Start& start, std::size_t items) {
  const auto check_time = [](double time) {
    require(time >= 0 && std::isfinite(time), "start cannot be negative");
  };
  if (const auto* time = std::get_if<double>(&start)) check_time(*time);
  if (const auto* times = std::get_if<std::vector<double>>(&start)) {
    require(times->size() == items, "a list for start needs one time for each item");
    std::ranges::for_each(*times, check_time);
  }
}

template <class T>
const std::vector<T>& list_for(const std::vector<std::vector<T>>& lists, std::size_t item) {
  return lists[lists.size() == 1 ? 0 : item];
}

/// A count that came from the user's numbers, checked before it sizes anything.
std::int64_t checked_count(double count, std::int64_t most, const VideoIndex& index,
                           const char* what) {
  if (count <= static_cast<double>(most))
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(count));
  throw std::invalid_argument(fmt::format("{}: over the limit of {} {}", index.name(), most, what));
}

std::vector<FrameNumber> evenly_spaced(const VideoIndex& index, int count) {
  const double last = index.frame_count() - 1;
  std::vector<FrameNumber> frames(count);
  for (int i = 0; i < count; ++i) {
    frames[i] = {
        static_cast<std::int32_t>(std::nearbyint(count == 1 ? last / 2 : last * i / (count - 1)))};
  }
  return frames;
}

}  // namespace

FramePicker::FramePicker(Sampling sampling, std::size_t items) : sampling_(std::move(sampling)) {
  const Sampling& s = sampling_;
  require(positive_if_set(s.clip) && positive_if_set(s.fps) && positive_if_set(s.every),
          "clip, fps and every must be positive");
  require(s.frames.value_or(1) >= 1 && s.frames.value_or(1) <= kMaxFramesPerSample &&
              s.clip.value_or(0) * s.fps.value_or(0) <= kMaxFramesPerSample,
          "a sample has between 1 and 1000000 frames");
  const bool listed = !s.times.empty() || !s.indices.empty();
  require(!listed || ((s.times.empty() || s.indices.empty()) && !timed() && !s.frames),
          "times= and indices= go with no other way of sampling");
  require(!s.frames || !s.fps, "give frames= or fps=, not both");
  require(!s.every || s.clip || (!s.fps && !s.frames), "with every=, fps= and frames= need clip=");
  require(!s.start || timed(), "start= needs clip=, fps= or every=");
  require(s.on_short == Short::kError || s.clip, "short= needs clip=");
  check_lists(s.times, items);
  check_lists(s.indices, items);
  if (!s.start) return;
  check_start(*s.start, items);
  const bool relative = std::holds_alternative<RandomStart>(*s.start) ||
                        std::holds_alternative<CenterStart>(*s.start);
  require(!relative || (s.clip && !s.every), "a random or centred start needs clip= and no every=");
}

bool FramePicker::single_frames() const {
  const Sampling& s = sampling_;
  return !s.clip && !s.fps && !s.frames && s.times.empty() && s.indices.empty();
}

double FramePicker::start(const VideoIndex& index, std::size_t item, Random& random) const {
  if (!sampling_.start && (!sampling_.clip || sampling_.every)) return 0;
  const Start& start = sampling_.start ? *sampling_.start : Start();
  if (const auto* time = std::get_if<double>(&start)) return *time;
  if (const auto* times = std::get_if<std::vector<double>>(&start)) return (*times)[item];
  const double room = std::max(0.0, index.duration() - sampling_.clip.value_or(0));
  return room * (std::holds_alternative<CenterStart>(start) ? 0.5 : random.uniform());
}

std::int64_t FramePicker::count(const VideoIndex& index, std::size_t item) const {
  if (!timed()) return single_frames() ? index.frame_count() : 1;
  // Whether a clip fits does not depend on the draw.
  Random unused({0});
  const double first = start(index, item, unused);
  clip_frames(index, first);
  if (!sampling_.every) return 1;
  const double room = index.duration() - first -
                      (sampling_.clip ? *sampling_.clip - kDurationSlack : 2 * kTimeSlack);
  return checked_count(std::floor(room / *sampling_.every) + 1, kMaxSamplesPerItem, index,
                       "samples of an item");
}

std::vector<FrameNumber> FramePicker::clip_frames(const VideoIndex& index, double start) const {
  const Sampling& s = sampling_;
  if (!s.clip && !s.fps) return {index.frame_at(start)};
  const double duration = index.duration();
  const double length = s.clip.value_or(duration - start);
  const double fps = s.frames ? *s.frames / length : s.fps.value_or(index.frame_count() / duration);
  const double exact =
      s.fps || s.frames ? std::ceil(length * fps - 1e-6) : std::round(length * fps);
  const std::int64_t count = checked_count(exact, kMaxFramesPerSample, index, "frames in a sample");

  const bool fits = start + static_cast<double>(count - 1) / fps + kTimeSlack < duration;
  if (s.clip && !fits && (s.on_short == Short::kError || s.on_short == Short::kSkip)) {
    const auto cause =
        fmt::format("it lasts {:.6g} s, too short for a clip of {:.6g} s from {:.6g} s", duration,
                    length, start);
    if (s.on_short == Short::kSkip) throw ShortItem(index.name(), cause);
    throw MediaError(index.name(), cause + "; short='pad', 'loop' or 'skip' allows that");
  }
  std::vector<FrameNumber> frames(count);
  if (!s.fps && !s.frames && fits) {
    // A grid at the mean rate would repeat and skip frames wherever times are rounded or uneven.
    const FrameNumber first{std::min(index.frame_at(start).value,
                                     index.frame_count() - static_cast<std::int32_t>(count))};
    for (std::int32_t k = 0; k < count; ++k) frames[k] = first + k;
    return frames;
  }
  for (std::int64_t k = 0; k < count; ++k) {
    double time = start + static_cast<double>(k) / fps;
    if (s.on_short == Short::kLoop)
      time = std::max(0.0, std::fmod(time + kTimeSlack, duration) - kTimeSlack);
    frames[k] =
        s.on_short == Short::kPad && time >= duration ? index.frame(-1) : index.frame_at(time);
  }
  return frames;
}

std::vector<FrameNumber> FramePicker::frames(const VideoIndex& index, std::size_t item,
                                             std::int64_t ordinal, Random random) const {
  const Sampling& s = sampling_;
  if (timed())
    return clip_frames(
        index, start(index, item, random) + static_cast<double>(ordinal) * s.every.value_or(0));
  if (s.frames) return evenly_spaced(index, *s.frames);
  std::vector<FrameNumber> frames;
  if (!s.times.empty()) {
    for (const double time : list_for(s.times, item)) frames.push_back(index.frame_at(time));
  } else if (!s.indices.empty()) {
    for (const std::int64_t number : list_for(s.indices, item))
      frames.push_back(index.frame(number));
  } else {
    if (index.frame_count() > 1 && kind_of(index.name()) == FileKind::kImage) {
      throw MediaError(
          index.name(),
          "it is named like an image but has several frames; sample() says which to take");
    }
    frames.push_back(index.frame(ordinal));
  }
  return frames;
}

std::string FramePicker::describe() const {
  const Sampling& s = sampling_;
  if (!s.times.empty()) return "the frames at given times";
  if (!s.indices.empty()) return "the frames with given numbers";
  if (!timed()) return s.frames ? fmt::format("{} evenly spaced frames", *s.frames) : "every frame";
  std::string text =
      s.clip ? fmt::format("clips of {} s", *s.clip) : (s.fps ? "whole items" : "a frame");
  if (s.fps) text += fmt::format(" at {} fps", *s.fps);
  if (s.frames) text += fmt::format(" with {} frames", *s.frames);
  if (s.every) text += fmt::format(" every {} s", *s.every);
  return text;
}

}  // namespace frameloom
