// The handlers, and what each expects in its step. Unless it says otherwise, `result`, `operands` and `form` are those
// of the instruction.
#pragma once

#include "execute/code.h"
#include "execute/lanes.h"

namespace heddle::execute {

template <Handler Body>
HEDDLE_WIDE_VECTORS const Step* with_wide_vectors(const Step* step, Warp& warp) {
  return Body(step, warp);
}

/// A handler that is always inlined, compiled for the widest vectors that the host has.
template <Handler Body>
Handler tuned() {
  return has_wide_vectors() ? with_wide_vectors<Body> : Body;
}

// arithmetic_steps.cpp

/// For any op with the trait `evaluable`.
Handler arithmetic_handler(const Form& form);
/// Copies the first operand to the result.
Handler move_handler(Bank bank);
const Step* cast_space(const Step* step, Warp& warp);

// memory_steps.cpp: the first operand is the address, `form.type` is the values' type and `extra` indexes the sites.

Handler load_handler(Type type);
Handler store_handler(Type type);
/// For `atomic` and `compare_exchange`.
const Step* atomic(const Step* step, Warp& warp);

// control_steps.cpp: `extra` is the number of instructions that the step accounts for. Targets are indices of steps.

/// To the second operand.
const Step* jump(const Step* step, Warp& warp);
/// To the second operand, unless the lanes have had their turn.
const Step* jump_back(const Step* step, Warp& warp);
/// On the first operand, to the second or the third.
const Step* branch(const Step* step, Warp& warp);
/// `form.immediate` is the function.
const Step* call(const Step* step, Warp& warp);
/// To the addresses in the first operand. `form.immediate` is the prototype.
const Step* call_indirect(const Step* step, Warp& warp);
/// The first step of every function but the kernel. For this and the next two, `form.immediate` is the function.
const Step* enter(const Step* step, Warp& warp);
const Step* return_to_caller(const Step* step, Warp& warp);
const Step* end_thread(const Step* step, Warp& warp);
/// For a fence that other blocks can tell.
const Step* wait_for_earlier_blocks(const Step* step, Warp& warp);
const Step* trap(const Step* step, Warp& warp);
const Step* reach_unreachable(const Step* step, Warp& warp);
const Step* read_clock(const Step* step, Warp& warp);

// print_step.cpp

/// For a call to `print_function`.
const Step* print(const Step* step, Warp& warp);
/// For a call to CUDA's `__assertfail`. The first operand is the address of the condition's text.
const Step* fail_assertion(const Step* step, Warp& warp);

// operation.cpp: `form.immediate` is the opaque instruction.

/// `extra` indexes the operations.
const Step* run_operation(const Step* step, Warp& warp);
/// For an instruction that the executor does not have.
const Step* refuse_operation(const Step* step, Warp& warp);
/// That of the step's op, or of its opaque instruction.
std::string_view name_of(const Step* step, const Module& module);

// collective_steps.cpp

const Step* active_mask(const Step* step, Warp& warp);
/// For `barrier` and `barrier_reduce`, and with an opaque op for `bar.arrive`.
const Step* barrier(const Step* step, Warp& warp);
/// For `warp_barrier`, `vote` and `shuffle`. For a shuffle, `extra` is where `Code::value_lists` has the clamp and then
/// the second result. With an opaque op the first operand is the mask, and `extra` indexes the operations.
const Step* synchronise_lanes(const Step* step, Warp& warp);
/// Completes every `.sync` operation whose lanes have all arrived or exited.
void release_synchronised_lanes(Warp& warp);
/// The lane whose value a shuffle gives to `lane`.
unsigned shuffled_lane(const Step* step, const Warp& warp, unsigned lane);

// sanitizer.cpp

const Step* fence(const Step* step, Warp& warp);
/// Puts a check before each step that needs one.
void add_checks(Code& code);

}  // namespace heddle::execute
