// The passes over the machine IR, in their order.
#pragma once

#include "backend/amdgpu/abi.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// Removes the instructions and parameters that no effect depends on.
void remove_dead_code(MachineFunction& function);

/// Makes one instruction of a move by DPP and its only user.
void fuse_lane_moves(MachineFunction& function);

/// Makes one instruction of loads, or of stores, that have neighbouring addresses.
void combine_accesses(MachineFunction& function);

/// Reorders each block: for fewer vector registers where they limit occupancy, and then to issue loads early.
void schedule(MachineFunction& function, uint32_t register_limit);

/// The registers that allocation may take beyond those that are live, which saves most of the moves that a full
/// register file would need for each run.
inline constexpr uint32_t allocation_slack = 4;

/// The registers of one bank that may be given out, numbered from 0.
struct RegisterRange {
  Bank bank = Bank::scalar;
  uint32_t first = 0;
  uint32_t roomy = 0;  ///< Up to here a register costs nothing, so it is taken sooner than a value is moved.
  uint32_t limit = 0;
};

struct Allocation {
  uint32_t registers = 0;  ///< One more than the highest in use, that of a callee included.
  uint32_t slots = 0;
  uint32_t spilled = 0;  ///< Temporaries.
};

/// Gives each operand of a bank its register. Parameters and arguments become `p_copy`s, as do moves and spills.
Allocation allocate_registers(MachineFunction& function, const RegisterRange& range, const Callees& callees);

/// Where spilled values go.
struct SpillArea {
  uint32_t first_lane = 0;    ///< Of the scalars, counted through the vector registers from v0.
  uint32_t first_byte = 0;    ///< Of the vectors.
  uint32_t vector_slots = 0;  ///< Lowering may add to them.
  uint32_t free_vector = 0;   ///< A register that holds no scalars.
  uint32_t accumulators = 0;  ///< So many of the first slots are accumulation registers instead.
  Operand stack_pointer;      ///< If the function is recursive, what `first_byte` counts from.
};

/// Replaces `p_copy` and `p_entry` by moves, swaps, stores and loads, and brings the mask of `v_div_fmas` to VCC.
void lower_copies(MachineFunction& function, SpillArea& area);

/// Removes the masks that turned out to be unused, and the blocks and branches that do nothing or are not worth it.
void tidy(MachineFunction& function);

/// Makes a recursive function move the stack pointer, and preserve the vector registers that hold its spilled scalars,
/// which are `holders` from the one of `area.first_lane` on. Returns the size of its frame.
uint32_t add_stack_frame(MachineFunction& function, const CallingConvention& convention, const Frame& frame,
                         const SpillArea& area, uint32_t holders);

/// Starts a kernel with what its chip's launch leaves undone: packing the work-item's indices and finding its scratch.
void add_prologue(MachineFunction& kernel);

// These throw `InternalError`.
/// Checks operands against their opcodes and the graphs against each other, and before allocation SSA form too.
void verify(const MachineFunction& function, bool is_allocated, std::string_view after);
/// Replays the allocation of a bank, and checks that each operand's register holds its temporary on every path.
void verify_allocation(const MachineFunction& function, const RegisterRange& range, const Callees& callees);

}  // namespace heddle::amdgpu
