// Barriers, and the ops that look across the lanes of a wave.
//
// A wave's lanes run in step, so those that a mask names are the active ones among them.
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/selector.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// The immediate of `s_getreg_b32` for the low 20 bits of SHADER_CYCLES, which are all that most chips have.
constexpr int32_t shader_cycles = 29 | 19 << 11;

/// Where other waves' stores to global memory have to show after it, `expand_operations` has added a fence.
void select_barrier(Selector& selector, Value instruction) {
  if (selector.function.operands(instruction).size() > 1) selector.refuse(instruction, "a barrier with a thread count");
  selector.wait_for_memory();
  selector.emit(s_barrier, {}, {});
}

/// Its mask has a bit for each lane of the wave: `widen_warps` has seen to that.
Halves vote(Selector& selector, Value instruction) {
  const Value given = selector.function.operand(instruction, 0);
  const Halves members = selector.halves(given);
  const Operand opinions = selector.mask(selector.function.operand(instruction, 1));
  const bool is_wide = selector.exec().size == 2;
  const auto ballot = [&](bool opinion) {
    const Operand lanes =
        selector.mask_op(selector.mask_opcode(opinion ? s_and_b32 : s_and_not1_b32), {selector.exec(), opinions});
    const Operand low = narrow_op(selector, Op::bit_and, lanes.part(0), members.low);
    return Halves{low, is_wide ? narrow_op(selector, Op::bit_and, lanes.part(1), members.high) : zero};
  };
  const auto test = [&](Op op, bool opinion) { return compare(selector, op, ballot(opinion), {zero, zero}, is_wide); };
  switch (static_cast<VoteMode>(selector.function[instruction].immediate())) {
    case VoteMode::all: return {test(Op::eq, false), zero};
    case VoteMode::any: return {test(Op::ne, true), zero};
    case VoteMode::uniform:
      return {selector.mask_op(selector.mask_opcode(s_or_b32), {test(Op::eq, false), test(Op::eq, true)}), zero};
    default: return ballot(true);
  }
}

Halves read_clock(Selector& selector) {
  if (selector.architecture.has(s_memtime)) {
    const Operand cycles = selector.scalar_temp(2);
    selector.emit(s_memtime, {cycles}, {}).is_ordered = true;
    return halves_of(cycles);
  }
  const Operand cycles = selector.scalar_temp();
  selector.emit(s_getreg_b32, {cycles}, {}, shader_cycles).is_ordered = true;
  return {cycles, zero};
}

}  // namespace

Operand lane_number(Selector& selector) {
  return selector.once_in_block({}, [&] {
    const Operand all = Operand::constant(UINT32_MAX);
    const Operand low = selector.vector_op(v_mbcnt_lo_u32_b32, {all, zero});
    return selector.exec().size == 1 ? low : selector.vector_op(v_mbcnt_hi_u32_b32, {all, low});
  });
}

void select_collective(Selector& selector, Value instruction) {
  switch (selector.function.op(instruction)) {
    case Op::barrier: select_barrier(selector, instruction); break;
    // A wave's accesses take effect in order. This only stops the scheduler.
    case Op::warp_barrier: selector.emit(p_wait, {}, {}); break;
    case Op::shuffle: select_shuffle(selector, instruction); break;
    case Op::vote: selector.define(instruction, vote(selector, instruction)); break;
    case Op::active_mask:
      selector.define(instruction, selector.mask_op(selector.mask_opcode(s_mov_b32), {selector.exec()}));
      break;
    case Op::clock: selector.define(instruction, read_clock(selector)); break;
    default: selector.define(instruction, lane_number(selector));
  }
}

}  // namespace heddle::amdgpu
