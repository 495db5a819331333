#include <fmt/core.h>

#include "base/names.h"
#include "formats/character_references.h"
#include "formats/records.h"
#include "formats/text.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

constexpr std::string_view kArrow = "-->";

/// WebVTT escapes every "<" that is text. SRT does not, and has only a few tags.
bool is_markup(std::string_view tag, bool is_vtt) {
  if (tag.starts_with('{')) return !is_vtt && tag.starts_with("{\\");
  const auto words = fields_of(tag, "</> ");
  return is_vtt ||
         (!words.empty() && has_name({"i", "b", "u", "s", "font"}, lowercase(words.front())));
}

std::string without_markup(std::string_view line, bool is_vtt) {
  constexpr std::size_t kLongestTag = 200;
  std::string text;
  while (!line.empty()) {
    const char first = line.front();
    const std::size_t end = first == '<' || first == '{'
                                ? line.substr(0, kLongestTag).find(first == '<' ? '>' : '}')
                                : line.npos;
    if (end != line.npos && is_markup(line.substr(0, end + 1), is_vtt)) {
      line.remove_prefix(end + 1);
    } else if (is_vtt && (line.starts_with("&lrm;") || line.starts_with("&rlm;"))) {
      line.remove_prefix(line.find(';') + 1);
    } else if (const std::size_t length = is_vtt ? append_reference(line, text) : 0) {
      line.remove_prefix(length);
    } else {
      text += first;
      line.remove_prefix(1);
    }
  }
  return std::string(trimmed(text));
}

/// "clip.en.srt" is for "clip.en" or "clip".
std::string source_name(const LabelFile& file) {
  const MediaNames sources(file.media, {});
  const std::string whole =
      parent_of(file.location) + "/" + std::string(without_extension(file_name(file.name)));
  const std::string_view shorter = without_extension(whole);
  for (const std::string_view name :
       {std::string_view(whole), shorter, file_name(whole), file_name(shorter)}) {
    if (sources.find(name).id >= 0) return std::string(name);
  }
  return std::string(file_name(whole));
}

}  // namespace

Inputs read_subtitles(const LabelFile& file) {
  const std::string content = read_text(file.location);
  const bool is_vtt = lowercase(trimmed(content).substr(0, 6)) == "webvtt";
  const std::vector<std::string_view> untrimmed = lines_of(content);
  std::vector<std::string_view> lines = untrimmed;
  for (std::string_view& line : lines) line = trimmed(line);
  const auto times_at = [&](std::size_t i) {
    return i < lines.size() && lines[i].find(kArrow) != lines[i].npos &&
           parse_number(lines[i].substr(0, 1));
  };
  const auto numbers_a_cue = [&](std::size_t i) {
    return !is_vtt && parse_number(lines[i]) && times_at(i + 1);
  };
  const std::string source = file.options.media.empty() ? source_name(file) : "";
  Records cues;
  for (std::size_t i = 0; i < lines.size();) {
    const auto fail = [&](const char* cause) {
      file.fail(fmt::format("line {}: '{:.60}' {}", i + 1, lines[i], cause));
    };
    if (!times_at(i)) {
      const auto words = fields_of(lines[i], " \t");
      const bool is_remark = is_vtt && !words.empty() &&
                             has_name({"webvtt", "note", "style", "region"}, lowercase(words[0]));
      const bool is_title =
          cues.size() == 0 && !words.empty() && !parse_number(lines[i].substr(0, 1));
      if (!words.empty() && !is_remark && !is_title && !times_at(i + 1)) {
        if (i + 1 < lines.size() && !lines[i + 1].empty() && parse_number(lines[i])) ++i;
        fail("is in no cue, and is not a cue's START --> END");
      }
      for (++i; is_remark && i < lines.size() && !lines[i].empty() && !times_at(i);) ++i;
      continue;
    }
    const std::size_t arrow = lines[i].find(kArrow);
    const auto rest = fields_of(lines[i].substr(arrow + kArrow.size()), " \t");
    const std::optional<double> start = parse_clock(lines[i].substr(0, arrow));
    const std::optional<double> end = rest.empty() ? std::nullopt : parse_clock(rest.front());
    if (!start || !end) fail("needs two times such as 00:01:02.500");
    cues.add(static_cast<std::int64_t>(++i));
    if (!source.empty()) cues.set("media", std::string_view(source));
    cues.set("start", *start), cues.set("end", *end);
    std::string text;
    // Editors leave blank lines within the cues of SRT, which only a number or a time ends.
    const auto continues = [&](std::size_t at) {
      return (!is_vtt || !untrimmed[at].empty()) && at + 1 < lines.size() &&
             !(is_vtt && times_at(at + 2) && !lines[at + 1].empty()) &&
             !parse_number(lines[at + 1].substr(0, 1));
    };
    for (; i < lines.size() && !times_at(i) && !numbers_a_cue(i) &&
           (!lines[i].empty() || continues(i));
         ++i) {
      const std::string line = without_markup(lines[i], is_vtt);
      if (!line.empty()) text += text.empty() ? line : "\n" + line;
    }
    cues.set("text", std::string_view(text));
  }
  if (cues.size() == 0 && !is_vtt && !trimmed(content).empty())
    file.fail("it has no line START --> END");
  Inputs inputs;
  if (cues.size() == 0)
    add_emptied(inputs, file, "captions", {source.empty() ? file.options.media : source});
  add_input(inputs, "captions", file.origin(), cues.finish());
  return inputs;
}

}  // namespace frameloom::formats
