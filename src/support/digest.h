// 128-bit hashes, which stand for contents in the cache.
#pragma once

#include <cstdint>
#include <string_view>

namespace heddle {

struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;

  /// The digest of the sequence that this one stands for, with one more element.
  [[nodiscard]] Digest then(std::string_view bytes) const;

  friend bool operator==(const Digest&, const Digest&) = default;
};

Digest digest_of(std::string_view bytes);

/// The bytes of a plain value.
template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace heddle
