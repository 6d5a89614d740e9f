// Takes division out of loops that do not change the divisor. The quotient and remainder of a counter are counted along
// with it, and any other dividend is multiplied by a reciprocal that is computed before the loop.
#include <absl/container/flat_hash_map.h>

#include "analysis/ranges.h"
#include "transform/division.h"
#include "transform/loop_editor.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

/// With `reciprocal` as the largest number over the divisor, the estimate is at most one too small.
Division by_reciprocal(Builder& builder, Value x, Value divisor, Value reciprocal) {
  const Value estimate = builder.binary(Op::mul_high_u, x, reciprocal);
  const Value rest = remainder_from(builder, x, divisor, estimate);
  const Value is_exact = builder.binary(Op::lt_u, rest, divisor);
  const Value reduced = builder.binary(Op::sub, rest, divisor);
  const Value quotient = builder.select(is_exact, estimate, builder.with_constant(Op::add, estimate, 1));
  return {.quotient = quotient,
          .remainder = builder.type(x) == Type::b32 ? builder.binary(Op::min_u, rest, reduced)
                                                    : builder.select(is_exact, rest, reduced)};
}

Value with_sign_of(Builder& builder, Value magnitude, Value signed_value) {
  const Value sign = builder.with_constant(Op::shr_s, signed_value, width_of(builder.type(magnitude)) - 1);
  return builder.binary(Op::sub, builder.binary(Op::bit_xor, magnitude, sign), sign);
}

class LoopDivision {
 public:
  LoopDivision(const Module& module, Function& function)
      : function_(function), editor_(function), facts_(compute_ranges(module, function)), rewriter_(function) {}

  bool run() {
    for (const BlockId block : function_.blocks.ids()) {
      // Planning appends to the blocks around a loop, and this may be one.
      for (const Value value : ValueList(function_.blocks[block].body)) plan(block, value);
    }
    return !plans_.empty() && rewriter_.run_on_originals([&](Value value) {
      if (plans_.contains(value)) rewriter_.replace(value, result_of(value, plans_.at(value)));
    });
  }

 private:
  struct Plan {
    Value divisor;  ///< Its magnitude.
    Value reciprocal;
    Division counted;
  };

  void plan(BlockId block, Value division) {
    const auto [x, divisor, unused] = function_[division].words;
    const Loops& loops = editor_.loops();
    const LoopId inner = loops.around(block);
    if (division.index >= facts_.size() || !is_division(function_.op(division)) || !inner ||
        function_.is_constant(divisor) || width_of(function_.type(x)) < 32 || !editor_.is_invariant(inner, divisor) ||
        editor_.is_invariant(inner, x))
      return;
    LoopId outer = inner;
    while (loops[outer].parent && editor_.is_invariant(loops[outer].parent, divisor)) outer = loops[outer].parent;
    const bool has_signs = is_signed(function_.op(division));
    Builder before = editor_.before(outer);
    before.location = function_.location(division);
    Plan plan{.divisor = editor_.on_entry(outer, divisor)};
    if (has_signs) plan.divisor = before.unary(Op::abs, plan.divisor);
    if (counts_up(inner, x, has_signs)) {
      Division& counted = counted_[{x, divisor, has_signs}];
      if (!counted.quotient) counted = count_along(inner, x, plan.divisor);
      plan.counted = counted;
    } else {
      plan.reciprocal = before.binary(Op::div_u, before.constant(function_.type(x), UINT64_MAX), plan.divisor);
    }
    plans_[division] = plan;
  }

  /// Whether a value goes up by one, and is never negative and never wraps.
  [[nodiscard]] bool counts_up(LoopId loop, Value value, bool has_signs) const {
    const auto counter = editor_.counter(loop, value);
    if (!counter || !function_.is_constant(counter->step, 1)) return false;
    if (facts_[value].low >= 0) return true;
    const Terminator& test = function_.blocks[editor_.loops()[loop].header()].terminator;
    return !has_signs && test.kind == Exit::branch && function_.op(test.condition) == Op::lt_u &&
           function_.operand(test.condition, 0) == value &&
           !editor_.loops()[loop].blocks.contains(test.edge_storage[1].target);
  }

  Division count_along(LoopId loop, Value counter, Value divisor) {
    Builder before = editor_.before(loop);
    const Value initial = editor_.counter(loop, counter)->initial;
    const bool from_zero = function_.is_constant(initial, 0);
    const Value first_quotient = from_zero ? initial : before.binary(Op::div_u, initial, divisor);
    const Value first_remainder = from_zero ? initial : remainder_from(before, initial, divisor, first_quotient);
    const Division now{editor_.add_carried(loop, first_quotient), editor_.add_carried(loop, first_remainder)};
    Builder latch = editor_.at_latch(loop);
    const Type type = function_.type(counter);
    const Value stepped = latch.with_constant(Op::add, now.remainder, 1);
    const Value wraps = latch.binary(Op::eq, stepped, divisor);
    editor_.carry(loop, latch.binary(Op::add, now.quotient, latch.resize(wraps, type)));
    editor_.carry(loop, latch.select(wraps, latch.constant(type, 0), stepped));
    return now;
  }

  Value result_of(Value division, const Plan& plan) {
    const Op op = function_.op(division);
    const auto [x, divisor, unused] = function_[division].words;
    const Division magnitudes =
        plan.reciprocal
            ? by_reciprocal(rewriter_, is_signed(op) ? rewriter_.unary(Op::abs, x) : x, plan.divisor, plan.reciprocal)
            : plan.counted;
    const Value result = is_remainder(op) ? magnitudes.remainder : magnitudes.quotient;
    if (!is_signed(op)) return result;
    const bool is_positive = facts_[x].low >= 0;
    if (is_remainder(op)) return is_positive ? result : with_sign_of(rewriter_, result, x);
    return with_sign_of(rewriter_, result, is_positive ? divisor : rewriter_.binary(Op::bit_xor, x, divisor));
  }

  Function& function_;
  LoopEditor editor_;
  FactTable facts_;
  absl::flat_hash_map<Value, Plan> plans_;
  absl::flat_hash_map<std::tuple<Value, Value, bool>, Division> counted_;
  Rewriter rewriter_;
};

}  // namespace

bool reduce_divisions_in_loops(Module& module, Function& function) {
  const auto by_variable = [&](Value value) { return !function.is_constant(function.operand(value, 1)); };
  return has_division(function, by_variable) && Loops(function).size() != 0 && LoopDivision(module, function).run();
}

}  // namespace heddle
