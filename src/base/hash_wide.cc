// Compiled once for each instruction set, with FRAMELOOM_HASH as the function's name. It includes
// nothing whose inline functions another file could end up using.
#ifdef FRAMELOOM_HASH

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace frameloom {

XXH64_hash_t FRAMELOOM_HASH(const void* data, size_t size) { return XXH3_64bits(data, size); }

}  // namespace frameloom

#endif
