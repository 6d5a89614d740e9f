#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle::binary {

enum class Compression : uint8_t { none, lz4, zlib, zstd };

/// Bytes as a container stores them.
struct Packed {
  std::string_view bytes;
  Compression compression = Compression::none;
  uint64_t unpacked_size = 0;  ///< If they are compressed.
};

/// Throws `Unreadable`.
std::string unpack(const Packed& packed);

}  // namespace heddle::binary
