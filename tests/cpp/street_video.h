#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "cli/encode.h"
#include "cli/street_scene.h"

namespace frameloom {

/// Three seconds of the demo's street in a temporary file.
class StreetVideo : public testing::Test {
 protected:
  static constexpr int kFrames = 30;
  static constexpr int kFps = 10;

  static cli::Image painted(int frame) { return cli::draw_street(1, double{1} * frame / kFps); }

  StreetVideo() { cli::write_video(path, kFrames, kFps, painted); }
  ~StreetVideo() override { unlink(path.c_str()); }

  const std::string path = testing::TempDir() + "frameloom-" + std::to_string(getpid()) + ".mp4";
};

}  // namespace frameloom
