#include "transform/counted_loop.h"

#include <algorithm>

#include "analysis/provenance.h"

namespace heddle {
namespace {

/// No multiple of it that unrolling needs overflows 32 bits.
constexpr int64_t largest_step = 1 << 16;

/// An integer or an address as another plus a constant.
SplitAddress split_constant(const Function& function, Value value) {
  if (function.op(value) != Op::add || !function.is_constant(function.operand(value, 1)))
    return split_address(function, value);
  const uint64_t bits = function.bits(function.operand(value, 1));
  return {.base = function.operand(value, 0), .offset = sign_extend(bits, width_of(function.type(value)))};
}

Value without_cast(const Function& function, Value value) {
  return function.op(value) == Op::to_integer ? function.operand(value, 0) : value;
}

/// The comparison that holds when the back edge is taken. Its op is `eq` if it is none that a counter could end.
Instruction staying_test(const Function& function, EdgeId back_edge) {
  Instruction test = function[function.blocks[back_edge.source].terminator.condition];
  const bool is_inverted = back_edge.position == 1;
  if (is_inverted) std::swap(test.words[0], test.words[1]);
  switch (test.op) {
    case Op::eq: test.op = is_inverted ? Op::ne : Op::eq; break;
    case Op::ne: test.op = is_inverted ? Op::eq : Op::ne; break;
    case Op::lt_u: test.op = is_inverted ? Op::le_u : Op::lt_u; break;
    case Op::le_u: test.op = is_inverted ? Op::lt_u : Op::le_u; break;
    case Op::lt_s: test.op = is_inverted ? Op::le_s : Op::lt_s; break;
    case Op::le_s: test.op = is_inverted ? Op::lt_s : Op::le_s; break;
    default: test.op = Op::eq;
  }
  return test;
}

bool is_signed(Op test) { return test == Op::lt_s || test == Op::le_s; }
bool allows_equal(Op test) { return test == Op::le_u || test == Op::le_s; }

}  // namespace

uint64_t CountedLoop::exact_trips(const Function& function, Value start) const {
  if (!tests_after_step || !function.is_constant(start) || !function.is_constant(bound)) return 0;
  const Type type = function.type(bound);
  const uint64_t low = function.bits(step > 0 ? start : bound);
  const uint64_t high = function.bits(step > 0 ? bound : start);
  if (allows_equal(test) || evaluate({.op = test, .type = Type::pred, .operand_type = type}, low, high) == 0) return 0;
  const uint64_t distance = (high - low) & low_mask(width_of(type));
  const uint64_t stride = std::abs(step);
  return distance % stride == 0 ? distance / stride : 0;
}

// The bound comes nearer by the steps between the first iteration and the last. It saturates, and no counter is beyond
// a saturated limit.
Value CountedLoop::limit(Builder& builder, uint32_t iterations) const {
  if (test == Op::ne) return bound;
  const unsigned width = width_of(builder.type(bound));
  const uint64_t least = is_signed(test) ? sign_bit(width) : 0;
  const uint64_t margin = std::abs(step) * (iterations - 1) - (allows_equal(test) ? 1 : 0);
  if (step > 0) {
    const Value raised = builder.with_constant(is_signed(test) ? Op::max_s : Op::max_u, bound, least + margin);
    return builder.with_constant(Op::sub, raised, margin);
  }
  const Value lowered = builder.with_constant(is_signed(test) ? Op::min_s : Op::min_u, bound, ~least - margin);
  return builder.with_constant(Op::add, lowered, margin);
}

Value CountedLoop::goes_on(Builder& builder, Value counter, Value limit, uint32_t iterations) const {
  const Value bits = builder.resize(counter, builder.type(limit));
  const Value low = step > 0 ? bits : limit;
  const Value high = step > 0 ? limit : bits;
  if (test != Op::ne) return builder.binary(is_signed(test) ? Op::lt_s : Op::lt_u, low, high);
  const Value margin = builder.constant(builder.type(limit), std::abs(step) * (iterations - 1));
  return builder.binary(Op::lt_u, margin, builder.binary(Op::sub, high, low));
}

std::optional<CountedLoop> as_counted_loop(const Function& function, const Loop& loop, const Predecessors& predecessors,
                                           const IdVector<Value, BlockId>& homes) {
  const auto incoming = predecessors[loop.header()];
  const EdgeId back_edge = incoming.back();
  if (incoming[incoming.size() - 2].source >= loop.header() ||
      function.blocks[back_edge.source].terminator.kind != Exit::branch)
    return {};
  const Instruction test = staying_test(function, back_edge);
  if (test.op == Op::eq || width_of(function.type(test.words[0])) < 32) return {};
  const ValueList& parameters = function.blocks[loop.header()].parameters;
  for (const size_t side : {0, 1}) {
    const SplitAddress tested = split_constant(function, without_cast(function, test.words[side]));
    const Value bound = test.words[1 - side];
    const size_t position = std::ranges::find(parameters, tested.base) - parameters.begin();
    if (position == parameters.size() || loop.blocks.contains(homes[bound])) continue;
    const auto [base, step] = split_constant(function, edge_at(function, back_edge).arguments[position]);
    if (base != tested.base || step == 0 || step > largest_step || step < -largest_step) continue;
    if ((tested.offset != 0 && tested.offset != step) || (test.op != Op::ne && (step > 0) != (side == 0))) continue;
    return CountedLoop{back_edge, position, step, bound, test.op, tested.offset != 0};
  }
  return {};
}

}  // namespace heddle
