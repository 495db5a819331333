#pragma once

#include <unordered_map>

#include "catalog/ingest/input.h"
#include "catalog/ingest/media_names.h"
#include "catalog/sources/stored_source.h"
#include "frameloom/history.h"

namespace frameloom::catalog {

/// Ties rows to sources and frames. Not thread-safe.
class Locator {
 public:
  /// `given` is RowOptions::media, and `folder` that of the rows' file. `media` must outlive it.
  Locator(const Media& media, const std::string& given, const std::string& folder);

  /// The rows with media_id, and with the frame or span that their collection has. Those of absent
  /// media or frames are counted in left_out() instead.
  /// With `changing`, captions that give no times keep theirs.
  Rows locate(Rows rows, const Input& input, bool changing);
  /// The source that `given` names, or -1.
  std::int32_t given() const { return given_; }
  const std::vector<LeftOut>& left_out() const { return left_out_; }

 private:
  struct Place {
    /// -1 for a name that is absent.
    std::int32_t id = -1;
    /// Where the name is that of one frame.
    std::int32_t frame = -1;
  };
  std::vector<Place> places(const Rows& rows, const Input& input);
  Place resolve(std::string_view name, std::string_view image);
  std::int32_t source_named(std::string_view name) const;
  std::int32_t frame_of_image(std::int32_t id, std::string_view image);
  void find_frames(Rows& rows, const Input& input, std::vector<Place>& places);
  void leave_out(const Input& input, const Rows& rows, std::int64_t row, const std::string& reason,
                 const std::function<std::string()>& detail);

  const Media& media_;
  MediaFacts facts_;
  MediaNames names_;
  std::int32_t given_ = -1;
  std::optional<std::string> replaced_name_;
  std::optional<SourceOpener> opener_;
  std::unordered_map<std::string, Place> known_;
  std::unordered_map<std::int32_t, std::unordered_map<std::string, std::int32_t>> images_;
  std::vector<LeftOut> left_out_;
};

}  // namespace frameloom::catalog
