#pragma once

#include <set>
#include <string>

#include "catalog/ingest/media_names.h"
#include "formats/formats.h"

namespace frameloom::formats {

/// COCO-VID's frame_id counts from 0, but converters from MOT keep its count from 1.
class FrameIds {
 public:
  explicit FrameIds(const LabelFile& file) : file_(file) {}

  std::int64_t frame_of(std::int64_t id, const std::string& video) {
    lowest_ = std::min(lowest_, id);
    if (id == 1) videos_.insert(file_.options.media.empty() ? video : file_.options.media);
    return id - file_.options.first_frame.value_or(0);
  }

  /// Refuses ids that may count either way, unless the images' names say where they are.
  void check() const {
    if (lowest_ != 1 || file_.options.first_frame) return;
    const catalog::MediaNames names(file_.media, {});
    for (const std::string& video : videos_) {
      const std::int32_t id = video.empty() ? -1 : names.find(video).id;
      if (id >= 0 && catalog::text_at(*file_.media.column("kind"), file_.media.row(id)) == "video")
        file_.fail(
            "its lowest frame_id is 1, which may be a video's first frame or its second; give "
            "first_frame=1 for the one, or first_frame=0 for the other");
    }
  }

 private:
  const LabelFile& file_;
  std::int64_t lowest_ = INT64_MAX;
  std::set<std::string> videos_;
};

}  // namespace frameloom::formats
