// Arithmetic on values of 1 to 64 bits, each held zero-extended in a uint64_t.
#pragma once

#include <bit>
#include <cstdint>

namespace heddle {

constexpr uint64_t low_mask(unsigned count) { return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

constexpr uint64_t sign_bit(unsigned width) { return uint64_t{1} << (width - 1); }

constexpr int64_t sign_extend(uint64_t bits, unsigned width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

/// The alignment that is left `offset` bytes after an address with the given one.
constexpr uint32_t alignment_after(uint32_t alignment, uint64_t offset) {
  return uint32_t{1} << std::countr_zero(alignment | offset);
}

}  // namespace heddle
