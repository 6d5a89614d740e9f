// What a barrier needs besides `s_barrier`.
#include <fmt/format.h>
#include "analysis/block_depths.h"
#include "analysis/control_flow.h"
#include "backend/amdgpu/expansions.h"
#include "ir/own_position.h"
#include "support/error.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

/// Whether, after an instruction, global memory may hold something that the other waves have yet to see.
bool may_publish(const Function& function, Value value) {
  const Op op = function.op(value);
  if (op == Op::fence) return function[value].access().ordering != Ordering::none;
  if (op == Op::call || op == Op::call_indirect) return true;
  if (info(op).immediate != Immediate::access) return false;
  const Space space = space_of(function.type(function.operand(value, 0)));
  return (space == Space::global || space == Space::generic) && function.has_side_effects(value);
}

/// The blocks that may be entered after such an instruction.
IdVector<BlockId, uint8_t> entered_after_publishing(const Function& function) {
  IdVector<BlockId, uint8_t> entered(function.blocks.size());
  std::vector<BlockId> pending;
  for (const BlockId block : function.blocks.ids()) {
    entered[block] = function.signature.is_kernel ? 0 : 1;
    const auto publishes = [&](Value value) { return may_publish(function, value); };
    if (std::ranges::any_of(function.blocks[block].body, publishes)) pending.push_back(block);
  }
  while (!pending.empty()) {
    const Terminator& terminator = function.blocks[pending.back()].terminator;
    pending.pop_back();
    for (const Edge& edge : terminator.edges()) {
      if (std::exchange(entered[edge.target], 1) == 0) pending.push_back(edge.target);
    }
  }
  return entered;
}

/// A work-group's waves run on two compute units, each with a cache of its own. Only a barrier that comes after a store
/// to global memory has to invalidate them.
void add_fences(Function& function) {
  IdVector<BlockId, uint8_t> has_published = entered_after_publishing(function);
  // Waves that branch apart may meet at different barriers, of which only one follows the store.
  if (any_instruction(function, [&](Value value) { return may_publish(function, value); })) {
    const IdVector<BlockId, BlockDepth> depths = block_depths(function);
    for (const BlockId block : function.blocks.ids()) has_published[block] |= depths[block].divergent != 0 ? 1 : 0;
  }
  Rewriter rewriter(function);
  rewriter.run([&](Value value) {
    if (may_publish(function, value)) has_published[rewriter.block] = 1;
    if (function.op(value) != Op::barrier || has_published[rewriter.block] == 0) return false;
    rewriter.place(value);
    rewriter.emit(Op::fence, Type::none, {}, 0, Access{.ordering = Ordering::acquire}.encode());
    return true;
  });
}

/// The first barrier that is in another divergent branch than the one before it. A wave would arrive once for each.
Value find_split_arrival(const Function& function, Flags required) {
  const auto is_counted = [&](Value value) {
    return function.op(value) == Op::barrier && (function[value].flags & required) == required;
  };
  if (!any_instruction(function, is_counted)) return {};
  const IdVector<BlockId, BlockDepth> depths = block_depths(function);
  const Dominators dominators(function, predecessors_of(function));
  BlockId previous = entry_block;
  for (const BlockId block : function.blocks.ids()) {
    const ValueList& body = function.blocks[block].body;
    const auto barrier = std::ranges::find_if(body, is_counted);
    if (barrier == body.end()) continue;
    if (depths[block].divergent != 0 && depths[previous].divergent != 0 && !dominators.dominates(previous, block))
      return *barrier;
    previous = block;
  }
  return {};
}

}  // namespace

Value expand_barrier_reduce(Builder& builder, Value reduction, VariableId tally) {
  const auto at = builder.function()[reduction];
  const auto mode = static_cast<BarrierReduction>(at.immediate());
  const Value counter = builder.function().address_of(tally, Space::shared);
  const Access shared = {.alignment = 4, .ordering = Ordering::relaxed};
  const auto meet = [&] { builder.emit(Op::barrier, Type::none, {at.words[0]}, at.flags); };
  // Every thread has read the last tally before it is cleared.
  meet();
  builder.store(counter, builder.b32(0), shared);
  meet();
  Access addition = shared;
  addition.atomic = AtomicOp::add;
  const Value counts = mode == BarrierReduction::all ? builder.invert(at.words[1]) : at.words[1];
  builder.emit(Op::atomic, Type::b32, {counter, builder.resize(counts, Type::b32)}, 0, addition.encode());
  meet();
  const Value total = builder.load(Type::b32, counter, {.alignment = 4});
  if (mode == BarrierReduction::count) return total;
  return builder.with_constant(mode == BarrierReduction::all ? Op::eq : Op::ne, total, 0);
}

void prepare_barriers(const Module& module, Function& function, const Chip& chip, std::string& warnings) {
  if (!any_instruction(function, [&](Value value) { return function.op(value) == Op::barrier; })) return;
  // PTX lets the lanes of a warp meet at different unaligned barriers, and different warps at any.
  if (const Value barrier = find_split_arrival(function, flag::unaligned)) {
    throw InputError(own_position(module, function, barrier),
                     "a barrier that a warp's lanes may reach by different branches is not supported on AMD chips");
  }
  if (const Value barrier = chip.waves.wave_size != warp_size ? find_split_arrival(function, 0) : Value()) {
    warnings += fmt::format(
        "{}: warning: barriers are in different branches, so on {} each 64 threads, and not only each warp, must take "
        "the same one (in function '{}')\n",
        own_position(module, function, barrier), chip.name, function.signature.name);
  }
  add_fences(function);
}

}  // namespace heddle::amdgpu
