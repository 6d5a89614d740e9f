#include "execute/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <iterator>

#include "execute/address_map.h"
#include "support/error.h"

namespace heddle::execute {
namespace {

constexpr size_t cache_line = 64;
/// So far apart that no 32-bit index reaches from one buffer into the next.
constexpr uint64_t buffer_spacing = uint64_t{1} << 40;
/// As many buffers as fit below 2^63.
constexpr uint64_t buffer_places = uint64_t{1} << 22;

/// A large buffer is otherwise faulted in four kilobytes at a time.
void ask_for_huge_pages(void* start, size_t size) {
  constexpr size_t huge_page = 2 << 20;
  if (size >= 4 * huge_page && std::align(huge_page, huge_page, start, size) != nullptr)
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace

Bytes::Bytes(uint64_t size) {
  size_t room = size + cache_line;
  if (size < buffer_spacing / 2) allocation_.reset(std::calloc(room, 1));
  if (!allocation_) throw UsageError(fmt::format("cannot allocate {} bytes", size));
  void* start = allocation_.get();
  ask_for_huge_pages(start, room);
  bytes_ = {static_cast<uint8_t*>(std::align(cache_line, size, start, room)), size};
}

DeviceAddress Memory::allocate(uint64_t size, std::string description, const BufferOptions& options) {
  if (buffers_.size() == buffer_places) throw UsageError("there are too many buffers");
  uint64_t place = 0;
  do {
    place = first_global_address + (1 + allocations_++ % buffer_places) * buffer_spacing;
  } while (buffers_.upper_bound(place - buffer_spacing) != buffers_.upper_bound(place));
  // Starting just below a multiple of 2^32 exposes code that loses a carry or assumes more alignment than it has.
  const uint64_t address = place - options.alignment;
  Bytes bytes = options.host != nullptr ? Bytes(std::span(options.host, size)) : Bytes(size);
  buffers_.emplace(address, Buffer{std::move(description), std::move(bytes), options.is_read_only,
                                   options.is_uninitialised ? Bytes(size) : Bytes()});
  return {address};
}

void Memory::release(DeviceAddress buffer) { buffers_.erase(buffer.bits); }

void Memory::mark_initialised(DeviceAddress address, uint64_t size) {
  if (size > bytes(address).size()) throw UsageError("the bytes to mark run past the end of their buffer");
  const auto& [start, buffer] = *std::prev(buffers_.upper_bound(address.bits));
  if (buffer.initialised.data() == nullptr) return;
  std::ranges::fill(buffer.initialised.span().subspan(address.bits - start, size), UINT8_MAX);
}

std::span<uint8_t> Memory::bytes(DeviceAddress address) const {
  const auto after = buffers_.upper_bound(address.bits);
  if (after != buffers_.begin()) {
    const auto& [start, buffer] = *std::prev(after);
    if (address.bits - start <= buffer.bytes.span().size()) return buffer.bytes.span().subspan(address.bits - start);
  }
  throw UsageError(fmt::format("the address {:#x} is in no buffer", address.bits));
}

}  // namespace heddle::execute
