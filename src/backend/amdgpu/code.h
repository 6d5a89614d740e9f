// The AMD back end's machine IR.
//
// Every temporary is one 32-bit register wide and is defined once. An operand of several registers is a run of
// consecutive temporaries, which the allocator brings into consecutive registers for that instruction.
//
// The blocks form two graphs. The *logical* one is the path of a lane, and vector registers live along it. The *linear*
// one is the path of the wave, and scalar registers live along it. In both, no edge leads from a block with several
// successors to one with several predecessors, until `tidy` has run.
//
// SCC is not allocated. Its writer comes before its reader in the same block, with nothing between them that writes it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "ir/module.h"
#include "machine/amd_architecture.h"

namespace heddle::amdgpu {

enum class Bank : uint8_t { scalar, vector };
using Temp = Id<struct TempTag>;

namespace reg {
inline constexpr Register in_memory = 512;  ///< Plus a slot's number, in a `p_copy` that spills or reloads.
inline constexpr Register unassigned = UINT16_MAX;
}  // namespace reg

struct Operand {
  enum class Kind : uint8_t {
    none,  ///< Absent: `off` in an address, and otherwise any value.
    scalar,
    vector,
    constant,       ///< As a 64-bit operand, a small integer that is sign-extended.
    high_constant,  ///< A double, of which this is the high half. The low half is zero.
  };

  uint32_t value = Temp::invalid_index;  ///< The first temporary, if there is one, or the constant.
  Register reg = reg::unassigned;
  Kind kind = Kind::none;
  uint8_t size = 1;  ///< In registers.

  static constexpr Operand constant(uint32_t bits, uint8_t size = 1) {
    return {bits, reg::unassigned, Kind::constant, size};
  }
  /// A register that stands for no temporary.
  static constexpr Operand fixed(Register reg, uint8_t size = 1) {
    return {Temp::invalid_index, reg, reg >= reg::first_vector ? Kind::vector : Kind::scalar, size};
  }

  friend bool operator==(const Operand&, const Operand&) = default;

  [[nodiscard]] bool is_none() const { return kind == Kind::none; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
  [[nodiscard]] bool is_vector() const { return kind == Kind::vector; }
  [[nodiscard]] bool is_register() const { return is_scalar() || is_vector(); }
  [[nodiscard]] bool is_constant() const { return kind >= Kind::constant; }
  [[nodiscard]] bool is_constant(uint32_t bits) const { return kind == Kind::constant && value == bits; }
  /// Whether it is a constant that takes a word of its own after the instruction. 16-bit ops have other inline floats.
  [[nodiscard]] bool is_literal() const;
  [[nodiscard]] bool is_temp() const { return is_register() && value != Temp::invalid_index; }
  [[nodiscard]] bool is_temp(Bank wanted) const { return is_temp() && bank() == wanted; }
  [[nodiscard]] Bank bank() const { return is_vector() ? Bank::vector : Bank::scalar; }
  [[nodiscard]] Temp temp() const { return Temp(value); }
  [[nodiscard]] IdRange<Temp> temps() const { return {temp(), temp().plus(size)}; }
  /// Some of the registers of a register operand.
  [[nodiscard]] Operand part(unsigned first, uint8_t count = 1) const {
    return {is_temp() ? value + first : value, reg == reg::unassigned ? reg : static_cast<Register>(reg + first), kind,
            count};
  }
};

/// Results and operands are in the order of the assembler's syntax for the longest encoding, with these additions:
///
///   v_cmp_*, v_add_co_*, v_mad_u64_u32, v_div_scale_*    the mask is an explicit result, which may be `reg::null`
///   v_cndmask_b32, v_add_co_ci_*, v_div_fmas_*           the mask is an explicit last operand
///   global_*      (address or offset, [data], scalar base or none); compare-and-swap has one operand of both values
///   scratch_*     (vector address or none, [data], scalar address or none)
///   s_load_*      (base, scalar offset or none)
///   v_accvgpr_*   the number of the accumulation register is `offset`
///   s_*_saveexec  the second result is `reg::exec`
///   an atomic     has a result only if the old value is wanted
///
/// The pseudo-instructions are:
///
///   p_copy     (source) -> one register. None is left in finished code.
///   p_entry    () -> registers that are set on entry. None is left in finished code.
///   p_address  () -> two scalar registers: the address of variable `target`, plus `offset`, or if `is_far` that of
///              function `target`. Writes SCC.
///   p_call     (arguments or none) -> results or none. Calls function `target`, and leaves the return address in
///              s[0:1]. Writes SCC.
///   p_return   (return address, results or none)
///   p_wait     Waits until the `Events` in `offset` have finished. None is left in finished code.
struct Instruction {
  Opcode opcode = Opcode::p_copy;
  uint8_t result_count = 0;
  uint8_t operand_count = 0;
  uint8_t negate : 3 = 0;    ///< One bit for each operand.
  uint8_t absolute : 3 = 0;  ///< The same. It applies before `negate`.
  bool clamp : 1 = false;
  CachePolicy policy : 2 = 0;
  bool has_dpp : 1 = false;  ///< The first operand comes from the lane that the control in `offset` chooses.
  /// Of a memory access: nothing may move across it, and it stays even if its result is not used.
  bool is_ordered : 1 = false;
  bool is_invariant : 1 = false;  ///< Of a load from memory that nothing writes.
  bool joins_next : 1 = false;    ///< Of a `p_copy`, or half of a VOPD pair, that happens at once with the next.
  bool is_far : 1 = false;        ///< Of a branch or a call that a 16-bit offset cannot reach.
  uint16_t place = 0;             ///< One more than an index into `MachineFunction::places`; 0 when unknown.
  int32_t offset = 0;             ///< Of an access, or the immediate of `sopp` and `sopk` as it is encoded.
  uint32_t target = 0;            ///< A branch's block, a call's function, or the variable of `p_address`.
  std::array<Operand, 2> result_storage;
  std::array<Operand, 4> operand_storage;

  Instruction() = default;
  Instruction(Opcode opcode, std::initializer_list<Operand> results, std::initializer_list<Operand> operands,
              int32_t offset = 0);

  [[nodiscard]] Format format() const { return info(opcode).format; }
  std::span<Operand> results() { return {result_storage.data(), result_count}; }
  [[nodiscard]] std::span<const Operand> results() const { return {result_storage.data(), result_count}; }
  std::span<Operand> operands() { return {operand_storage.data(), operand_count}; }
  [[nodiscard]] std::span<const Operand> operands() const { return {operand_storage.data(), operand_count}; }
  /// Whether it is `s_branch` or one of `s_cbranch_*`.
  [[nodiscard]] bool is_branch() const;
  /// Whether it does more than compute its results and SCC.
  [[nodiscard]] bool has_effects() const;
};

static_assert(sizeof(Instruction) == 64, "an instruction fills a cache line");

/// The controls of DPP. Below them are the permutations of four lanes; the others take an amount in their low four
/// bits. A lane whose source is inactive, or outside its row of 16, reads 0.
namespace dpp {
inline constexpr int32_t row_shift_down = 0x100;
inline constexpr int32_t row_shift_up = 0x110;
inline constexpr int32_t row_rotate_up = 0x120;
inline constexpr int32_t row_share = 0x150;
inline constexpr int32_t row_xor = 0x160;
}  // namespace dpp

/// Calls `visit` with each temporary of a bank among some operands.
template <typename Visitor>
void for_each_temp(std::span<const Operand> operands, Bank bank, const Visitor& visit) {
  for (const Operand& operand : operands) {
    if (!operand.is_temp(bank)) continue;
    for (const Temp temp : operand.temps()) visit(temp);
  }
}

using Label = Id<struct LabelTag>;

/// A block's place in one of the two graphs.
struct Node {
  absl::InlinedVector<Label, 4> predecessors;  ///< In order, so a back edge is last.
  absl::InlinedVector<Label, 4> successors;
  std::vector<Temp> parameters;
  std::vector<Operand> arguments;  ///< For the parameters of the only successor.
};

struct MachineBlock {
  /// Branches come last: at most a conditional one, then an unconditional one. Without one, the next block follows.
  std::vector<Instruction> code;
  Node linear;
  Node logical;  ///< Empty in a block that only steers the wave.
  float frequency = 1;
  uint32_t divergent_depth = 0;
  Label loop_end;  ///< In a loop's header, the block after its last.

  Node& node(Bank bank) { return bank == Bank::scalar ? linear : logical; }
  [[nodiscard]] const Node& node(Bank bank) const { return bank == Bank::scalar ? linear : logical; }
};

/// Where a kernel's argument is in the kernel-argument segment.
struct KernelArgument {
  Parameter parameter;  ///< A `shared_address` takes four bytes.
  uint32_t offset = 0;
  uint32_t size = 0;
};

/// What a kernel asks of the launch. The address of its arguments is in s[0:1], the indices of its work-group that it
/// uses are in the scalar registers from `Chip::first_group_register` on or in trap registers, and those of the
/// work-item are packed in v0. Where a launch does otherwise, `add_prologue` makes it so.
struct KernelInterface {
  std::vector<KernelArgument> arguments;
  uint32_t argument_bytes = 0;   ///< Of the declared arguments.
  uint32_t implicit_offset = 0;  ///< Where code object version 5's implicit arguments start.
  /// For each four bytes of those, whether the kernel reads them. Without any, the segment ends at `argument_bytes`.
  uint64_t implicit_words = 0;
  std::array<bool, 3> uses_group_index = {};
  uint32_t thread_dimensions = 1;  ///< How many of the work-item's indices it reads.
  uint32_t shared_bytes = 0;       ///< Without what the launch adds.
  uint32_t max_threads = 0;
  std::array<uint32_t, 3> required_block = {};  ///< Zeros if any will do.
};

/// The vector registers that an instruction can name.
inline constexpr uint32_t addressable_vectors = 256;

/// What a function needs, together with all that it calls.
struct Usage {
  uint32_t vector_registers = 0;
  uint32_t scalar_registers = 0;  ///< Without VCC.
  bool uses_vcc = false;
  uint32_t accumulation_registers = 0;  ///< CDNA's, which hold spilled vectors.
  uint32_t scratch_bytes = 0;           ///< For each lane.
  bool has_dynamic_stack = false;       ///< Recursion may need any amount beyond that.
  // Of the function alone.
  uint32_t spilled_vectors = 0;
  uint32_t spilled_scalars = 0;
  uint32_t spill_store_bytes = 0;  ///< Summed over the instructions, as ptxas counts them.
  uint32_t spill_load_bytes = 0;

  /// Accumulation registers come after the others, which are rounded up to a multiple of 4.
  [[nodiscard]] uint32_t first_accumulation_register() const { return (std::max(vector_registers, 1U) + 3) / 4 * 4; }
  [[nodiscard]] uint32_t all_vector_registers() const {
    return accumulation_registers == 0 ? vector_registers : first_accumulation_register() + accumulation_registers;
  }
};

struct MachineFunction {
  const Chip* chip = nullptr;
  std::string name;
  bool is_kernel = false;
  bool is_exported = false;
  IdVector<Label, MachineBlock> blocks;  ///< In the order of the code. Empty if there is no such function.
  IdVector<Temp, Bank> temps;
  KernelInterface kernel;
  Usage usage;
  std::vector<Location> places;      ///< The lines that the instructions come from, if they are wanted.
  std::vector<Location> call_sites;  ///< Those of the IR's function, with `places`.

  [[nodiscard]] const Architecture& architecture() const { return architecture_of(*chip); }
  [[nodiscard]] uint32_t wave_size() const { return chip->waves.wave_size; }
  /// A run of new temporaries.
  Operand add_temps(Bank bank, unsigned count = 1);
};

struct MachineModule {
  IdVector<FunctionId, MachineFunction> functions;
  /// Those in global and constant memory that are not imported belong in the code object.
  IdVector<VariableId, Variable> variables;
  std::vector<std::string> printf_formats;  ///< The entries of `amdhsa.printf`.
  std::vector<std::string> files;           ///< Those of the IR's module, if lines are wanted.
  std::string warnings;                     ///< Whole lines, of what may not run as it does on other chips.
  bool flushes_singles = false;             ///< The kernels' mode for subnormal 32-bit floats.
};

/// How many scalar registers the launch sets before the work-group's indices, and with all that it sets.
struct LaunchScalars {
  uint32_t user = 0;
  uint32_t all = 0;
};
LaunchScalars launch_scalars(const MachineFunction& kernel);

/// Offsets among the implicit arguments of code object version 5.
namespace implicit {
inline constexpr uint32_t block_count = 0;     ///< Three of 32 bits.
inline constexpr uint32_t group_size = 12;     ///< Three of 16 bits.
inline constexpr uint32_t global_offset = 40;  ///< Three of 64 bits.
inline constexpr uint32_t grid_dimensions = 64;
inline constexpr uint32_t printf_buffer = 72;
inline constexpr uint32_t dynamic_shared_size = 120;
inline constexpr uint32_t size = 256;
}  // namespace implicit

}  // namespace heddle::amdgpu
