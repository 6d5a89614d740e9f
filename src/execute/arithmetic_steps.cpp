// The steps of the pure ops, whose meanings all come from ir/evaluate.h.
//
// The common forms get a handler each, in which the form is a constant: `evaluate_op` shrinks to the op itself, and the
// host compiler vectorises the loop over the lanes. Every other form is evaluated lane by lane.

#include <type_traits>

#include "execute/steps.h"
#include "execute/warp.h"

namespace heddle::execute {
namespace {

template <Bank TheBank>
using Element = std::conditional_t<TheBank == Bank::wide, uint64_t, uint32_t>;

template <Type TheType>
[[gnu::always_inline]] inline uint64_t read_lane(const Warp& warp, Register place, unsigned lane) {
  if constexpr (TheType == Type::none) {
    return 0;
  } else if constexpr (TheType == Type::pred) {
    return warp.mask(place) >> lane & 1;
  } else {
    return warp.lanes<Element<bank_of(TheType)>>(place)[lane];
  }
}

template <Op TheOp, Type Result, Type First, Flags TheFlags>
HEDDLE_WIDE_VECTORS const Step* compute(const Step* step, Warp& warp) {
  // A local form would stop being constant once an op passed it to a function.
  static constexpr Form fixed{TheOp, Result, First, TheFlags};
  const Form with_outcomes{TheOp, Result, First, TheFlags, step->form.immediate};
  const Form& form = TheOp == Op::fcmp ? with_outcomes : fixed;
  Lanes<Element<bank_of(Result)>> results;
  LaneMask holds = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const uint64_t result =
        evaluate_op<TheOp>(form, read_lane<First>(warp, step->operands[0], lane),
                           read_lane<operand_type(TheOp, Result, First, 1)>(warp, step->operands[1], lane),
                           read_lane<operand_type(TheOp, Result, First, 2)>(warp, step->operands[2], lane));
    results[lane] = static_cast<Element<bank_of(Result)>>(result);
    holds |= static_cast<LaneMask>(result) << lane;
  }
  if constexpr (Result == Type::pred) {
    warp.write_mask(step->result, holds);
  } else {
    warp.write(step->result, results);
  }
  return step + 1;
}

/// Logic on predicates is the same logic on their masks.
template <Op TheOp>
const Step* combine_masks(const Step* step, Warp& warp) {
  const uint64_t result =
      evaluate_op<TheOp>({TheOp, Type::b32, Type::b32}, warp.mask(step->operands[0]), warp.mask(step->operands[1]), 0);
  warp.write_mask(step->result, static_cast<LaneMask>(result));
  return step + 1;
}

const Step* compute_any(const Step* step, Warp& warp) {
  const Form& form = step->form;
  const unsigned count = operand_count(info(form.op).shape);
  std::array<Bank, 3> banks = {};
  for (unsigned position = 0; position < count; ++position) {
    banks[position] = bank_of(operand_type(form.op, form.type, form.operand_type, position));
  }
  for (const unsigned lane : EachLane{warp.active}) {
    std::array<uint64_t, 3> values = {};
    for (unsigned position = 0; position < count; ++position) {
      values[position] = warp.get(step->operands[position], banks[position], lane);
    }
    warp.set(step->result, bank_of(form.type), lane, evaluate(form, values[0], values[1], values[2]));
  }
  return step + 1;
}

template <typename Bits>
[[gnu::always_inline]] inline const Step* move_lanes(const Step* step, Warp& warp) {
  const Lanes<Bits> values = warp.lanes<Bits>(step->operands[0]);
  warp.write(step->result, values);
  return step + 1;
}

const Step* move_mask(const Step* step, Warp& warp) {
  warp.write_mask(step->result, warp.mask(step->operands[0]));
  return step + 1;
}

/// Whether an op is worth a handler of its own for these types, which are `pred` or bits.
constexpr bool is_common(Op op, Type result, Type first) {
  const auto is_word = [](Type type) { return type == Type::b32 || type == Type::b64; };
  if (!has(op, trait::evaluable) || (op >= Op::rsqrt && op <= Op::tanh) || is_half_op(op)) return false;
  switch (info(op).shape) {
    case Shape::select: return first == Type::pred && (is_word(result) || result == Type::pred);
    case Shape::permute: return first == Type::b32 && result == Type::b32;
    case Shape::count: return is_word(first) && result == Type::b32;
    case Shape::carry_test:
    case Shape::compare: return is_word(first) && result == Type::pred;
    case Shape::widen: return first < result && is_word(result);
    case Shape::narrow: return is_word(first) && result < first && result != Type::pred;
    case Shape::convert: return is_word(first) && is_word(result);
    case Shape::join: return first == Type::b32 && result == Type::b64;
    case Shape::high_half: return first == Type::b64 && result == Type::b32;
    case Shape::offset:
    case Shape::to_integer:
    case Shape::to_address: return first == Type::b64 && result == Type::b64;
    default: return is_word(first) && result == first;
  }
}

/// The flags that change a result, and their usual setting for an op.
constexpr Flags meaningful_flags = flag::flush | flag::rounding_mask;
constexpr Flags usual_flags(Op op) {
  return op == Op::float_to_u || op == Op::float_to_s ? flags_of(Rounding::toward_zero) : 0;
}

constexpr std::array plain_types = {Type::pred, Type::b8, Type::b16, Type::b32, Type::b64};
constexpr size_t type_count = plain_types.size();
using HandlersByTypes = std::array<Handler, type_count * type_count>;

template <Op TheOp, Type Result, Type First>
constexpr Handler common_handler() {
  if constexpr (info(TheOp).shape == Shape::logic && Result == Type::pred && First == Type::pred) {
    return combine_masks<TheOp>;
  } else if constexpr (is_common(TheOp, Result, First)) {
    return compute<TheOp, Result, First, usual_flags(TheOp)>;
  } else {
    return compute_any;
  }
}

template <Op TheOp, size_t... Index>
constexpr HandlersByTypes handlers_of(std::index_sequence<Index...> /*pairs of types*/) {
  return {common_handler<TheOp, plain_types[Index / type_count], plain_types[Index % type_count]>()...};
}

constexpr std::array<HandlersByTypes, op_count> handlers = {
#define HEDDLE_OP(name, ...) handlers_of<Op::name>(std::make_index_sequence<type_count * type_count>()),
#include "ir/ops.def"
};

/// An address computes as its bits do.
size_t type_index(Type type) {
  return static_cast<size_t>(std::min(type, Type::b64)) - static_cast<size_t>(Type::pred);
}

}  // namespace

Handler arithmetic_handler(const Form& form) {
  if (!has_wide_vectors() || (form.flags & meaningful_flags) != usual_flags(form.op)) return compute_any;
  return handlers[static_cast<size_t>(form.op)][type_index(form.type) * type_count + type_index(form.operand_type)];
}

Handler move_handler(Bank bank) {
  if (bank == Bank::mask) return move_mask;
  return bank == Bank::wide ? tuned<move_lanes<uint64_t>>() : tuned<move_lanes<uint32_t>>();
}

const Step* cast_space(const Step* step, Warp& warp) {
  const Space from = space_of(step->form.operand_type);
  const uint64_t shift = window_of(from) - window_of(space_of(step->form.type));
  Lanes<uint64_t> addresses = warp.lanes<uint64_t>(step->operands[0]);
  for (uint64_t& address : addresses) address += shift;
  warp.write(step->result, addresses);
  return step + 1;
}

}  // namespace heddle::execute
