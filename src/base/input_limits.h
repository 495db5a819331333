// Sizes past these are refused before they drive an allocation. docs/reading.md states them.
#pragma once

#include <cstdint>

namespace frameloom {

/// Six days at 60 frames a second.
inline constexpr std::int64_t kMaxPackets = 32'000'000;
inline constexpr std::int64_t kMaxPacketBytes = 512 << 20;
inline constexpr std::int64_t kMaxHeaderBytes = 512 << 20;
/// The longest side of a source or a result.
inline constexpr int kMaxSide = 16384;
inline constexpr std::int64_t kMaxFramesPerSample = 1'000'000;
inline constexpr std::int64_t kMaxSamplesPerItem = kMaxPackets;
inline constexpr int kMaxThreads = 1024;

}  // namespace frameloom
