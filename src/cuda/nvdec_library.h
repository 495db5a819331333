#pragma once

// The loader would print its failures; we report them ourselves.
#define FFNV_LOG_FUNC(context, message, ...) static_cast<void>(context)
#define FFNV_DEBUG_LOG_FUNC(context, message, ...) static_cast<void>(context)
#include <ffnvcodec/dynlink_loader.h>

#include <compare>

#include "media/bitstream/codec.h"

namespace frameloom::nvdec {

/// Null if the driver has no libnvcuvid.
const CuvidFunctions* library();

/// Throws DecodeFailure.
void check(CUresult status, const char* action);

/// For the codecs that refusal() lets through.
cudaVideoCodec codec_of(Codec codec);

/// What a session cannot be reconfigured out of.
struct Profile {
  int device = 0;
  cudaVideoCodec codec = cudaVideoCodec_H264;
  cudaVideoChromaFormat chroma = cudaVideoChromaFormat_420;
  int bit_depth = 8;

  cudaVideoSurfaceFormat surface_format() const;
  auto operator<=>(const Profile&) const = default;
};

/// Asked of the driver once for each profile.
const CUVIDDECODECAPS& capabilities(const Profile& profile);
bool within(const CUVIDDECODECAPS& caps, int width, int height);

}  // namespace frameloom::nvdec
