#include "support/digest.h"

// From the header alone, so that no shared library has to be loaded.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace heddle {

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.high = hash.high64, .low = hash.low64};
}

Digest Digest::then(std::string_view bytes) const { return digest_of(bytes_of(std::array{*this, digest_of(bytes)})); }

}  // namespace heddle
