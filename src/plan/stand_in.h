// The pictures of a layout, which take the place of a source's own.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "media/video_index.h"
#include "transform/mapping.h"

namespace frameloom {

struct Corner {
  int left = 0;
  int top = 0;
};

/// The PSNR of a smaller picture is measured on a resize to this share of its sides.
inline constexpr double kMeasuredScale = 7.0 / 8;

/// One stream of a layout. Its geometry is that of the source as stored.
struct Strip {
  /// For shards its packets are whole frames of a tensor, and it has no codec.
  std::shared_ptr<const VideoIndex> index;
  /// The source's frame that each picture shows, ascending.
  std::vector<FrameNumber> frames;
  /// Of each picture, in dB. Empty for shards.
  std::vector<float> psnr;
  /// Each picture shows so much of the source, from its corner or with none from (0, 0),
  Size region;
  std::vector<Corner> corners;
  /// in so many pixels, after which there may be padding.
  Size content;
  /// Its pictures are the source's, bit for bit.
  bool exact = false;
  /// NVDEC is not to be used: the coding is lossless, or sizes change too often for its sessions.
  bool software_only = false;

  std::optional<FrameNumber> picture_of(FrameNumber frame) const;
  /// Whether a picture has all that the mapping reads of the source.
  bool covers(const Mapping& mapping, FrameNumber picture) const;
  /// The same mapping, from a picture instead of the source's.
  Mapping adapt(Mapping mapping, FrameNumber picture) const;
  bool resolves(const Mapping& mapping) const;
  /// What a picture is known to keep under the mapping, in dB; 0 if that was not measured.
  double psnr_under(const Mapping& mapping, FrameNumber picture) const;
};

/// The least scale of the source, up to 1, that has a pixel for each of the mapping's outputs.
double needed_scale(const Mapping& mapping);

/// How the frames of shards become those of a sample.
struct ShardUse {
  /// What the query does beyond the shards' own steps.
  Mapping mapping;
  /// That only moves values, so they need no kernel.
  bool moves = false;
  ChannelOrder order = ChannelOrder::kFirst;
};

/// What a layout has for the frames of one sample.
struct StandIn {
  struct Picture {
    std::shared_ptr<const Strip> strip;
    FrameNumber number;
  };

  std::string layout;
  std::vector<Picture> pictures;
  std::optional<ShardUse> shards;
  /// The least of its pictures' after the query's steps; infinite if no pixel changes.
  double psnr = 0;
};

}  // namespace frameloom
