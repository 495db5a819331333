#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/surface.h"
#include "cuda/nvdec_library.h"
#include "frameloom/output.h"

namespace frameloom::nvdec {

/// A hardware decoder and its surfaces. It always outputs the whole coded picture, so a stream's
/// crop is no part of its identity and NVDEC's scaler never runs. Use it under a gpu::Scope.
class Session {
 public:
  /// An idle session of this size, another one reconfigured, or a new one. It returns to the pool
  /// when released, unless it has failed.
  static std::shared_ptr<Session> lease(const Profile& profile, Size coded, int least_surfaces,
                                        Stats& stats);

  Session(const Profile& profile, Size coded, int least_surfaces);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  int surface_count() const { return static_cast<int>(unchecked_.size()); }
  /// Only queues the picture. Its errors show in a later decode() or settle(), unless `expendable`.
  void decode(CUVIDPICPARAMS& picture, bool expendable);
  /// Waits for all queued pictures, and throws DecodeFailure if one was damaged.
  void settle();
  void settle(int surface);
  /// Waits for a picture, and lends `use` its part at (left, top) with the given format. `use` must
  /// have finished reading when it returns.
  void map(int surface, const PictureFormat& format, int left, int top, Stream stream,
           const std::function<void(const Surface&)>& use);

 private:
  void reconfigure(Size coded);
  /// Whether its queued pictures end well, so that another stream can have it.
  bool winds_down() noexcept;
  void guard(CUresult status, const char* action);

  const Profile profile_;
  Size coded_;
  Size largest_;
  CUvideodecoder decoder_ = nullptr;
  /// The surfaces whose decode status has yet to be looked at.
  std::vector<bool> unchecked_;
  bool failed_ = false;
};

}  // namespace frameloom::nvdec
