#include "backend/amdgpu/selector.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"
#include "backend/amdgpu/shape.h"
#include "ir/own_position.h"
#include "support/error.h"

namespace heddle::amdgpu {

Selector::Selector(const Context& context, MachineFunction& function)
    : Emitter(function),
      context(context),
      module(context.environment.module),
      function(context.function),
      flushes_singles(context.environment.flushes_singles),
      places_(context.function.value_count()) {}

Halves Selector::halves(Value value) {
  if (function.is_leaf(value)) return leaf(value);
  if (!context.is_left_behind(value, current)) return places_[value];
  const Halves copy = lane_copies_.at(value);
  if (function.type(value) != Type::pred) return copy;
  return {mask_op(Opcode::v_cmp_ne_u32, {zero, copy.low}), zero};
}

Halves Selector::leaf(Value value) {
  const uint32_t immediate = function[value].immediate();
  switch (function.op(value)) {
    case Op::constant:
    case Op::undefined: {
      const uint64_t bits = function.is_constant(value) ? function.bits(value) : 0;
      if (function.type(value) == Type::pred) return {constant_mask(bits != 0), zero};
      return {Operand::constant(bits), Operand::constant(bits >> 32)};
    }
    case Op::slot_address: {
      const Operand offset = Operand::constant(slot_offsets[SlotId(immediate)]);
      if (slot_base.is_none()) return {offset, zero};
      return {once_in_block({value, Value(), 0}, [&] { return scalar_op(Opcode::s_add_i32, {slot_base, offset}); }),
              zero};
    }
    case Op::address_of:
      if (is_placed_by_launch(module.variables[VariableId(immediate)])) return launch_addresses[VariableId(immediate)];
      [[fallthrough]];
    default: return address_in_code_object(value);
  }
}

Halves Selector::address_in_code_object(Value value) {
  const uint32_t target = function[value].immediate();
  const bool is_function = function.op(value) == Op::function_address;
  const auto require = [&](bool is_defined, std::string_view name, std::string_view kind) {
    if (is_defined) return;
    throw InputError(module.position(function.signature.location),
                     fmt::format("'{}' is not {} that the module defines, which AMD code needs", name, kind));
  };
  if (is_function) {
    const Function& named = module.functions[FunctionId(target)];
    require(!named.blocks.empty(), named.signature.name, "a function");
  } else {
    const Variable& variable = module.variables[VariableId(target)];
    require(variable.linkage != Linkage::imported && variable.handle.empty(), variable.name, "memory");
  }
  if (places_[value].low.is_none() || address_blocks_[value] != block) {
    const Operand address = scalar_temp(2);
    Instruction& instruction = emit(Opcode::p_address, {address}, {});
    instruction.target = target;
    instruction.is_far = is_function;
    places_[value] = halves_of(address);
    address_blocks_[value] = block;
  }
  return places_[value];
}

void Selector::define(Value value, Halves halves) {
  const Type type = function.type(value);
  if (!is_wide(type) || (is_bits(type) && facts(value).possible() >> 32 == 0)) halves.high = zero;
  places_[value] = halves;
  if (context.needs_lane_copy[value] == 0) return;
  const auto in_lanes = [&](Operand half) { return half.is_scalar() ? in_bank(Bank::vector, half) : half; };
  lane_copies_[value] = type == Type::pred ? Halves{choose(halves.low, Operand::constant(1), zero), zero}
                                           : Halves{in_lanes(halves.low), in_lanes(halves.high)};
}

void Selector::define(Value value, Operand whole) {
  define(value, whole.size == 2 && function.type(value) != Type::pred ? halves_of(whole) : Halves{whole, zero});
}

const Facts& Selector::facts(Value value) const { return context.facts[value]; }

uint32_t Selector::uses(Value value) const { return context.uses[value]; }

bool Selector::can_look_through(Value value) const {
  const BlockId home = context.homes[value];
  return home == current ||
         (home && context.divergence.loops().around(home) == context.divergence.loops().around(current));
}

bool Selector::is_uniform(Value predicate) const { return !context.divergence.is_divergent(predicate, current); }

void Selector::wait_for_memory() {
  for (const Events events : {event::loads, event::vector_store}) emit(Opcode::p_wait, {}, {}, events);
}

void Selector::set_scc(Value predicate) {
  const Op op = function.op(predicate);
  if (info(op).shape == Shape::compare && op != Op::fcmp && context.homes[predicate] == current) {
    const Value a = function.operand(predicate, 0);
    if (compare_into_scc(*this, op, halves(a), halves(function.operand(predicate, 1)), is_wide(function.type(a))))
      return;
  }
  emit(mask_opcode(Opcode::s_and_b32), {no_mask()}, {mask(predicate), exec()});
}

Operand Selector::shared_copy(std::span<const Operand> parts) {
  if (parts.size() > 4 || std::ranges::any_of(parts, &Operand::is_vector)) return gather(Bank::vector, parts);
  // Further apart, a register held all the way would cost more than another copy.
  constexpr size_t reach = 48;
  const size_t position = machine.blocks[block].code.size();
  SharedCopy wanted{.block = block, .last_use = position};
  std::ranges::copy(parts, wanted.parts.begin());
  for (SharedCopy& known : shared_copies_) {
    if (known.block != block) known = {};
    if (known.block != block || known.parts != wanted.parts || position - known.last_use > reach) continue;
    known.last_use = position;
    return known.copy;
  }
  wanted.copy = copies(Bank::vector, parts);
  *std::ranges::min_element(shared_copies_, {},
                            [](const SharedCopy& known) { return known.block ? known.last_use + 1 : 0; }) = wanted;
  return wanted.copy;
}

void Selector::refuse(Value instruction, std::string_view construct) const {
  throw InputError(own_position(module, function, instruction),
                   fmt::format("{} is not supported on {} (in function '{}')", construct, context.environment.chip.name,
                               function.signature.name));
}

void select_instruction(Selector& selector, Value instruction) {
  const Function& function = selector.function;
  const Op op = function.op(instruction);
  if (select_float_idiom(selector, instruction)) return;
  if (has(op, trait::floating)) {
    select_float(selector, instruction);
    return;
  }
  if (is_opaque(op))
    selector.refuse(instruction,
                    fmt::format("the PTX instruction '{}'", selector.module.opaque(function[instruction]).name));
  switch (op) {
    case Op::load:
    case Op::store:
    case Op::atomic:
    case Op::compare_exchange:
    case Op::fence:
    case Op::expose_parameter:
    case Op::cast_space: select_memory(selector, instruction); break;
    case Op::special: select_special(selector, instruction); break;
    case Op::call: select_call(selector, instruction); break;

    case Op::clock:
    case Op::barrier:
    case Op::warp_barrier:
    case Op::shuffle:
    case Op::vote:
    case Op::active_mask: select_collective(selector, instruction); break;
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shl:
    case Op::shr_u:
    case Op::shr_s:
    case Op::funnel_left:
    case Op::funnel_right:
    case Op::permute:
    case Op::bit_reverse:
    case Op::popcount:
    case Op::leading_zeros: select_logic(selector, instruction); break;
    default: select_integer(selector, instruction);
  }
}

}  // namespace heddle::amdgpu
