// Which machine instructions may pass each other, before registers are allocated.
#pragma once

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

inline bool is_load(const Instruction& instruction) {
  return info(instruction.opcode).access == MemoryAccess::load && !instruction.is_ordered;
}

inline bool is_plain_store(const Instruction& instruction) {
  return info(instruction.opcode).access == MemoryAccess::store && !instruction.is_ordered;
}

/// Whether nothing may move across it.
inline bool is_fence(const Instruction& instruction) {
  return instruction.has_effects() && !is_plain_store(instruction);
}

/// Whether two accesses have addresses that differ only by their offsets.
inline bool have_same_base(const Instruction& a, const Instruction& b) {
  const Format format = a.format();
  if (format != b.format() || a.operand_storage[0] != b.operand_storage[0]) return false;
  return format == Format::ds || format == Format::flat || a.operands().back() == b.operands().back();
}

/// Whether a store may change the kind of memory that another access uses.
inline bool may_share_memory(const Instruction& store, const Instruction& other) {
  const Format format = other.format() == Format::smem ? Format::global : other.format();
  return !other.is_invariant && (store.format() == format || store.format() == Format::flat || format == Format::flat);
}

/// Whether a store may change the bytes that another access uses.
inline bool may_overlap(const Instruction& store, const Instruction& other) {
  const auto is_pair = [](const Instruction& access) {
    return access.format() == Format::ds && info(access.opcode).name.find("2addr") != std::string_view::npos;
  };
  if (!may_share_memory(store, other)) return false;
  return !have_same_base(store, other) || is_pair(store) || is_pair(other) ||
         (store.offset < other.offset + info(other.opcode).access_bytes &&
          other.offset < store.offset + info(store.opcode).access_bytes);
}

}  // namespace heddle::amdgpu
