#include "binary/packed.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <memory>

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

/// Its best ratio is too good to bound the size, so the result grows only as it is filled.
bool decompress_zstd(const Packed& packed, std::string& result) {
  const std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  ZSTD_inBuffer input = {packed.bytes.data(), packed.bytes.size(), 0};
  ZSTD_outBuffer output = {};
  constexpr uint64_t usual_ratio = 32;
  // A spare byte shows that there is more than was declared.
  for (uint64_t room = usual_ratio * (input.size + 1); output.pos <= packed.unpacked_size; room *= 2) {
    result.resize(std::min(room, packed.unpacked_size + 1));
    output = {result.data(), result.size(), output.pos};
    const size_t status = ZSTD_decompressStream(stream.get(), &output, &input);
    if (ZSTD_isError(status) != 0 || (status != 0 && output.pos < output.size)) return false;
    if (status == 0) break;
  }
  result.resize(output.pos);
  return output.pos == packed.unpacked_size;
}

/// Whether the bytes give exactly the size that was declared.
bool decompress(const Packed& packed, std::string& result) {
  if (packed.compression == Compression::zstd) return decompress_zstd(packed, result);
  const std::string_view bytes = packed.bytes;
  result.resize(packed.unpacked_size);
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
  std::string result;
  if (!decompress(packed, result)) fail_as_damaged("compressed code", "does not decompress");
  return result;
}

}  // namespace heddle::binary
