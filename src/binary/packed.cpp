#include "binary/packed.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <climits>

#include "binary/bytes.h"

namespace heddle::binary {
namespace {

/// Keeps a damaged header from asking for more memory than its bytes could fill.
bool is_size_plausible(const Packed& packed) {
  constexpr uint64_t best_ratio = 1032;  // Of zlib; that of LZ4 is lower.
  if (std::max<uint64_t>(packed.bytes.size(), packed.unpacked_size) > INT_MAX) return false;
  if (packed.compression != Compression::zstd) return packed.unpacked_size <= packed.bytes.size() * best_ratio;
  const uint64_t declared = ZSTD_getFrameContentSize(packed.bytes.data(), packed.bytes.size());
  return declared == packed.unpacked_size || declared == ZSTD_CONTENTSIZE_UNKNOWN;
}

/// Whether the bytes fill `result` exactly.
bool decompress(const Packed& packed, std::string& result) {
  const std::string_view bytes = packed.bytes;
  if (packed.compression == Compression::zstd) {
    return ZSTD_decompress(result.data(), result.size(), bytes.data(), bytes.size()) == result.size();
  }
  if (packed.compression == Compression::lz4) {
    const auto size = static_cast<int>(result.size());
    return LZ4_decompress_safe(bytes.data(), result.data(), static_cast<int>(bytes.size()), size) == size;
  }
  uLongf size = result.size();
  return uncompress(reinterpret_cast<Bytef*>(result.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                    bytes.size()) == Z_OK &&
         size == result.size();
}

}  // namespace

std::string unpack(const Packed& packed) {
  if (packed.compression == Compression::none) return std::string(packed.bytes);
  if (!is_size_plausible(packed)) fail_as_damaged("compressed code", "has the wrong size");
  std::string result(packed.unpacked_size, '\0');
  if (!decompress(packed, result)) fail_as_damaged("compressed code", "does not decompress");
  return result;
}

}  // namespace heddle::binary
