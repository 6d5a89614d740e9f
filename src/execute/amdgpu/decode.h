// From the bytes of an instruction to its fields. It shares only the table of opcodes with the back end's encoder.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "machine/amd_isa.h"

namespace heddle::emulator {

using amdgpu::Format;
using amdgpu::Generation;
using amdgpu::MemoryAccess;
using amdgpu::Opcode;
using amdgpu::OpcodeInfo;
using amdgpu::Register;
using amdgpu::ValueKind;
namespace reg = amdgpu::reg;

/// The source operands that are not registers.
namespace source {
inline constexpr Register zero = 128;  ///< Followed by 1 to 64, then by -1 to -16.
inline constexpr Register last_positive = 192;
inline constexpr Register last_integer = 208;
inline constexpr Register first_float = 240;
inline constexpr Register last_float = 248;
inline constexpr Register scc = 253;
inline constexpr Register literal = 255;
inline constexpr Register absent = UINT16_MAX;
}  // namespace source

constexpr uint32_t field(uint64_t bits, unsigned first, unsigned count) {
  return static_cast<uint32_t>(bits >> first & ((uint64_t{1} << count) - 1));
}

constexpr bool has_bit(uint64_t bits, unsigned position) { return (bits >> position & 1) != 0; }

/// Whether an operand is half a register.
constexpr bool is_half(ValueKind kind) { return kind == ValueKind::b16 || kind == ValueKind::f16; }

/// How the first operand of a vector instruction comes from another lane.
enum class Dpp : uint8_t { none, rows, eights, eights_with_inactive };

/// Which bits of a register an operand or a result is, under SDWA.
struct Part {
  uint8_t first = 0;
  uint8_t width = 32;
  bool extends_sign = false;
  bool keeps_rest = false;  ///< Of a result.
};

struct Instruction {
  Opcode opcode = Opcode::s_nop;
  Register result = source::absent;
  Register mask_result = source::absent;
  /// In the order of `OpcodeInfo::operands`. A vector access has its scalar address last.
  std::array<Register, 4> sources = {source::absent, source::absent, source::absent, source::absent};
  uint32_t literal = 0;
  int32_t immediate = 0;  ///< An offset, or the 16 bits of `sopk` and `sopp`, sign-extended.
  // One bit for each operand.
  uint8_t negate = 0;
  uint8_t absolute = 0;      ///< In `vop3p`, the negation of the high halves.
  uint8_t select = 0;        ///< `op_sel`: whether a 16-bit operand is the high half. Bit 3 is the result's.
  uint8_t select_high = 0;   ///< `op_sel_hi`.
  uint8_t output_scale = 0;  ///< `omod`.
  bool clamp = false;
  bool returns = false;      ///< Of an atomic outside LDS: whether it gives the old value.
  bool is_coherent = false;  ///< Of an access: whether it goes past the nearest cache.
  /// Of an access to scratch memory that is written as one to a buffer, the first register of the buffer's resource.
  Register resource = source::absent;
  bool has_parts = false;
  std::array<Part, 3> parts;  ///< Of two operands and the result.
  Dpp dpp = Dpp::none;
  uint32_t dpp_word = 0;

  [[nodiscard]] const OpcodeInfo& info() const { return amdgpu::info(opcode); }
};

struct Decoded {
  Instruction first;
  std::optional<Instruction> second;  ///< The other half of a dual-issue instruction.
  uint32_t size = 0;
};

/// What the bytes of a kernel's instructions mean.
struct Dialect {
  Generation generation = Generation::gfx11;
  /// CDNA's accumulation registers are decoded as the vector registers from this one on, which is what they are.
  uint32_t first_accumulator = 0;
};

/// The opcode of that name, or `p_copy`.
Opcode opcode_named(std::string_view name);

/// The instruction at the start of `bytes`, unless there is none that the table of opcodes knows.
std::optional<Decoded> decode(std::span<const uint8_t> bytes, Dialect dialect);

}  // namespace heddle::emulator
