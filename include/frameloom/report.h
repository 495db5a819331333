// Results as JSON, under the names that Python and the command line show.
#pragma once

#include <string>

#include "frameloom/output.h"
#include "frameloom/video.h"

namespace frameloom {

std::string to_json(const VideoInfo& info);
std::string to_json(const Stats& stats);
std::string to_json(const Color& color);

/// What this build and this machine can do: versions, decoders, the CPU kernel and each GPU.
std::string machine_report_json();
std::string version();

}  // namespace frameloom
