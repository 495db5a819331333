#include "base/hash.h"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

namespace frameloom {

#ifdef FRAMELOOM_WIDE_HASHES
XXH64_hash_t hash64_avx2(const void* data, std::size_t size);
XXH64_hash_t hash64_avx512f(const void* data, std::size_t size);
#endif

std::uint64_t hash64(ByteView bytes) {
#ifdef FRAMELOOM_WIDE_HASHES
  if (__builtin_cpu_supports("avx512f")) return hash64_avx512f(bytes.data(), bytes.size());
  if (__builtin_cpu_supports("avx2")) return hash64_avx2(bytes.data(), bytes.size());
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string hash_text(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace frameloom
