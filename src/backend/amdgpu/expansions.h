// The parts of `expand_operations`. Each builds what replaces one instruction, and may move the builder to a new block.
#pragma once

#include <algorithm>

#include "analysis/facts.h"
#include "ir/builder.h"
#include "machine/amd_architecture.h"

namespace heddle::amdgpu {

template <typename Test>
bool any_instruction(const Function& function, const Test& test) {
  return std::ranges::any_of(function.blocks,
                             [&](const Block& block) { return std::ranges::any_of(block.body, test); });
}

/// `mode` is `flag::flush` or 0: the floats that it computes with suit either.
Value expand_division(Builder& builder, Value division, const Facts& dividend, Flags mode);

/// Whether the chip has no instruction for an `atomic` or a `compare_exchange`.
bool lacks_atomic(const Function& function, Value atomic, Flags mode, const Architecture& architecture);
Value expand_atomic(Builder& builder, Value atomic);
/// For one on a generic address: branches on whether that is private.
Value expand_atomic_by_space(Builder& builder, Value atomic, bool is_lacking);

/// `tally` is a word of shared memory.
Value expand_barrier_reduce(Builder& builder, Value reduction, VariableId tally);
/// Adds the fences that barriers need, and refuses or warns of those that a wave cannot keep.
void prepare_barriers(const Module& module, Function& function, const Chip& chip, std::string& warnings);

void warn_of_spin_locks(const Module& module, const Function& function, std::string& warnings);

void expand_indirect_calls(Module& module);

/// Returns whether there were any.
bool expand_warp_instructions(const Module& module, Function& function);

/// Refuses the shuffles and votes at which the lanes of a warp might meet from different branches.
void refuse_split_exchanges(const Module& module);

/// Refuses operations across 64 lanes if the chip's waves have 32.
void check_wave_width(const Module& module, const Chip& chip);

/// Rewrites what looks across a warp for a wave that holds two. Returns whether there was any.
bool widen_warps(Function& function);

/// Replaces the calls to `print_function`, and returns the functions that had any.
std::vector<FunctionId> expand_prints(Module& module, std::vector<std::string>& formats);

}  // namespace heddle::amdgpu
