// AMD's instructions: their names, formats and numbers, and the numbers of registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace heddle::amdgpu {

/// Named as LLVM's assembler names them on gfx11, less `_e32` and `_e64`. Pseudo-instructions start with `p_`.
enum class Opcode : uint16_t {
#define HEDDLE_OPCODE(name, ...) name,
#include "machine/amd_opcodes.def"
};

/// An opcode's shortest encoding. Nearly all of `vop1`, `vop2` and `vopc` have a `vop3` one too.
enum class Format : uint8_t {
  pseudo,
  sop1,
  sop2,
  sopk,
  sopc,
  sopp,
  smem,
  vop1,
  vop2,
  vopc,
  vop3,
  vop3p,
  ds,
  flat,
  global,
  scratch,
  buffer,
};

/// The chips that share their opcode numbers. Of gfx9 that is CDNA 3, and of gfx10 RDNA 2.
enum class Generation : uint8_t { gfx9, gfx10, gfx11, gfx12 };
inline constexpr size_t generation_count = 4;

/// What an instruction takes a result or an operand for. `b` is for integers and untyped bits.
enum class ValueKind : uint8_t { none, b16, b32, b64, b96, b128, b256, b512, f16, f32, f64, b16x2, f16x2, mask };

/// How many registers a value takes.
constexpr unsigned register_count(ValueKind kind, unsigned wave_size = 32) {
  switch (kind) {
    case ValueKind::none: return 0;
    case ValueKind::b64:
    case ValueKind::f64: return 2;
    case ValueKind::b96: return 3;
    case ValueKind::b128: return 4;
    case ValueKind::b256: return 8;
    case ValueKind::b512: return 16;
    case ValueKind::mask: return wave_size / 32;
    default: return 1;
  }
}
constexpr bool is_float(ValueKind kind) { return kind >= ValueKind::f16 && kind <= ValueKind::f64; }

enum class MemoryAccess : uint8_t { none, load, store, atomic };

/// An opcode as one generation has it.
struct Form {
  static constexpr uint16_t no_number = UINT16_MAX;

  uint16_t number = no_number;
  Format format = Format::pseudo;  ///< Its shortest encoding there.
  std::string_view name;

  [[nodiscard]] bool exists() const { return number != no_number; }
};

struct OpcodeInfo {
  std::string_view name;
  Format format = Format::pseudo;
  bool reads_scc = false;
  bool writes_scc = false;
  bool has_vop3 = false;         ///< Whether it can be encoded as `vop3`, as all of that format can.
  bool has_mask_result = false;  ///< A second result, which `vop3` keeps in place of `abs` and `op_sel`.
  bool is_transcendental = false;
  bool accumulates = false;  ///< Whether it also reads its result's register, which is not among `operands`.
  /// Of `v_cmpx_*`, the mask that goes to EXEC. Of an atomic that returns the old value on request, that value.
  ValueKind result = ValueKind::none;
  /// In the assembler's order, then the mask that `v_div_fmas_*` reads from VCC. A 16-bit immediate is not among them,
  /// nor is the scalar address of `global` and `scratch`, whose vector address is given as it is without one.
  std::array<ValueKind, 4> operands = {};
  uint8_t operand_count = 0;
  MemoryAccess access = MemoryAccess::none;
  uint8_t access_bytes = 0;  ///< At each address.
  /// What computes the same with the first two operands exchanged, perhaps itself, or `p_copy` if nothing does.
  Opcode swapped = Opcode::p_copy;
  std::array<Form, generation_count> forms = {};

  [[nodiscard]] bool can_swap() const { return swapped != Opcode::p_copy; }
  [[nodiscard]] const Form& form(Generation generation) const { return forms[static_cast<size_t>(generation)]; }
  /// Its number in `vop3`, given `has_vop3`.
  [[nodiscard]] uint16_t vop3_number(Generation generation) const {
    const Form& own = form(generation);
    if (own.format == Format::vop1) return own.number + (generation == Generation::gfx9 ? 0x140 : 0x180);
    return own.number + (own.format == Format::vop2 ? 0x100 : 0);
  }
};

/// Indexed by `Opcode`.
extern const std::span<const OpcodeInfo> opcode_table;

inline const OpcodeInfo& info(Opcode opcode) { return opcode_table[static_cast<size_t>(opcode)]; }

constexpr bool is_scalar_alu(Format format) { return format >= Format::sop1 && format <= Format::sopc; }
constexpr bool is_vector_alu(Format format) { return format >= Format::vop1 && format <= Format::vop3p; }
constexpr bool is_vector_memory(Format format) { return format >= Format::ds; }

/// A register, numbered as in gfx11's source operands.
using Register = uint16_t;

namespace reg {
inline constexpr Register vcc = 106;
inline constexpr Register first_trap = 108;                ///< TTMP0.
inline constexpr Register group_y_and_z = first_trap + 7;  ///< Where gfx12 has the work-group's indices.
inline constexpr Register group_x = first_trap + 9;
inline constexpr Register null = 124;
inline constexpr Register m0 = 125;
inline constexpr Register exec = 126;
inline constexpr Register shared_base = 235;   ///< 64 bits wide, of which the high half is the aperture.
inline constexpr Register private_base = 237;  ///< The same.
inline constexpr Register first_vector = 256;
}  // namespace reg

/// From those numbers to a generation's own, or back. Before gfx11, M0 and the null register are the other way round.
constexpr Register renumbered(Register number, Generation generation) {
  return generation < Generation::gfx11 && (number == reg::null || number == reg::m0) ? number ^ 1 : number;
}

}  // namespace heddle::amdgpu
