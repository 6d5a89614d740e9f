// The atomics that the chip lacks: those on local memory, which no other thread can see, those on less than a word, and
// most additions of floats.
#include "backend/amdgpu/expansions.h"
#include "transform/atomic_loop.h"

namespace heddle::amdgpu {
namespace {

/// What memory is to hold, given that it held `old`.
Value updated(Builder& builder, Value atomic, Value old) {
  const Function& function = builder.function();
  const Type type = builder.type(old);
  const Value given = builder.resize(function.operand(atomic, 1), type);
  if (function.op(atomic) == Op::compare_exchange) {
    const Value desired = builder.resize(function.operand(atomic, 2), type);
    return builder.select(builder.binary(Op::eq, old, given), desired, old);
  }
  switch (function[atomic].access().atomic) {
    case AtomicOp::exchange: return given;
    case AtomicOp::add: return builder.binary(Op::add, old, given);
    case AtomicOp::bit_and: return builder.binary(Op::bit_and, old, given);
    case AtomicOp::bit_or: return builder.binary(Op::bit_or, old, given);
    case AtomicOp::bit_xor: return builder.binary(Op::bit_xor, old, given);
    case AtomicOp::min_u: return builder.binary(Op::min_u, old, given);
    case AtomicOp::min_s: return builder.binary(Op::min_s, old, given);
    case AtomicOp::max_u: return builder.binary(Op::max_u, old, given);
    case AtomicOp::max_s: return builder.binary(Op::max_s, old, given);
    case AtomicOp::increment: {
      const Value next = builder.with_constant(Op::add, old, 1);
      return builder.select(builder.binary(Op::lt_u, old, given), next, builder.constant(type, 0));
    }
    // One less than 0 wraps to the largest number.
    case AtomicOp::decrement: return builder.binary(Op::min_u, builder.with_constant(Op::sub, old, 1), given);
    default: return builder.binary(Op::fadd, old, given, function[atomic].flags);
  }
}

Value update_privately(Builder& builder, Value atomic) {
  const Value address = builder.function().operand(atomic, 0);
  const Type type = type_of_width(width_of(builder.type(atomic)));
  const Access plain = {.alignment = size_of(type)};
  const Value old = builder.load(type, address, plain);
  builder.store(address, updated(builder, atomic, old), plain);
  return builder.resize(old, builder.type(atomic));
}

}  // namespace

bool lacks_atomic(const Function& function, Value atomic, Flags mode, const Architecture& architecture) {
  const Space space = space_of(function.type(function.operand(atomic, 0)));
  const Type type = function.type(atomic);
  if (space == Space::local || size_of(type) < 4) return true;
  const Access access = function[atomic].access();
  if (function.op(atomic) != Op::atomic) return false;
  // The bus to the host carries only these, and compare-and-swap.
  const bool may_cross_bus = access.scope == Scope::system && space != Space::shared;
  if (access.atomic != AtomicOp::fadd)
    return may_cross_bus && access.atomic != AtomicOp::add && access.atomic != AtomicOp::exchange;
  if (type == Type::b64) return may_cross_bus || !architecture.has(Opcode::global_atomic_add_f64);
  // Shared memory adds in the wave's mode. Global memory never flushes, and cannot add across the bus to the host.
  const Flags flushing = function[atomic].flags & flag::flush;
  const bool suits_shared = flushing == mode;
  const bool suits_global =
      flushing == 0 && access.scope != Scope::system && architecture.has(Opcode::global_atomic_add_f32);
  return (space != Space::global && !suits_shared) || (space != Space::shared && !suits_global);
}

Value expand_atomic(Builder& builder, Value atomic) {
  const Value address = builder.function().operand(atomic, 0);
  const Access access = builder.function()[atomic].access();
  const Type type = type_of_width(width_of(builder.type(atomic)));
  if (builder.type(address) == Type::local_address) return update_privately(builder, atomic);
  return update_in_loop(builder, address, type, access, [&](Value old) { return updated(builder, atomic, old); });
}

Value expand_atomic_by_space(Builder& builder, Value atomic, bool is_lacking) {
  Function& function = builder.function();
  const auto aperture = [&](Value address) { return builder.unary(Op::high_half, builder.resize(address, Type::b64)); };
  const Value some_private = builder.cast_space(builder.resize(builder.b64(8), Type::local_address), Space::generic);
  const Value own = aperture(function.operand(atomic, 0));
  const BlockId in_private = function.add_block();
  const BlockId elsewhere = function.add_block();
  const BlockId done = function.add_block();
  builder.branch(builder.binary(Op::eq, own, aperture(some_private)), {in_private}, {elsewhere});
  builder.block = in_private;
  builder.jump(done, {update_privately(builder, atomic)});
  builder.block = elsewhere;

  const Value old = is_lacking ? expand_atomic(builder, atomic) : function.clone(function, atomic, builder.location);
  if (!is_lacking) builder.place(old);
  builder.jump(done, {builder.resize(old, function.type(atomic))});
  builder.block = done;
  return function.add_parameter(done, function.type(atomic));
}

}  // namespace heddle::amdgpu
