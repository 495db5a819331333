#pragma once

#include <string>
#include <vector>

namespace frameloom {

/// The files that `entry` stands for, sorted. A folder or glob with no match is an IoError. A plain
/// path is returned whether it exists or not, so that opening it reports the cause.
std::vector<std::string> list_files(const std::string& entry);

}  // namespace frameloom
