#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"

namespace frameloom {

std::uint64_t hash64(ByteView bytes);
/// 128 bits as hexadecimal digits.
std::string hash_text(std::string_view text);

}  // namespace frameloom
