// Division by constants, and a quotient beside its remainder. Runs after the rewrite rules have narrowed the divisions
// that provably fit in 32 bits.
#include "transform/division.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/ranges.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// `x / divisor` is `x * multiplier >> (width + shift)` for every x of `dividend_bits` bits (Granlund and Montgomery,
/// 1994). The multiplier may need one bit more than the width.
struct Reciprocal {
  __uint128_t multiplier;
  unsigned shift;
};

Reciprocal reciprocal_of(uint64_t divisor, unsigned width, unsigned dividend_bits) {
  __uint128_t quotient = (__uint128_t{1} << width) / divisor;
  __uint128_t remainder = (__uint128_t{1} << width) % divisor;
  for (unsigned shift = 0;; ++shift) {
    if (divisor - remainder <= __uint128_t{1} << (width + shift - dividend_bits))
      return {.multiplier = quotient + 1, .shift = shift};
    quotient = 2 * quotient + 2 * remainder / divisor;
    remainder = 2 * remainder % divisor;
  }
}

Value unsigned_quotient(Builder& builder, Value x, uint64_t divisor, unsigned dividend_bits) {
  const unsigned width = width_of(builder.type(x));
  if (std::has_single_bit(divisor)) return builder.with_constant(Op::shr_u, x, std::countr_zero(divisor));
  const auto [multiplier, shift] = reciprocal_of(divisor, width, dividend_bits);
  const Value high = builder.with_constant(Op::mul_high_u, x, static_cast<uint64_t>(multiplier));
  if (multiplier >> width == 0) return builder.with_constant(Op::shr_u, high, shift);
  // The multiplier's top bit adds x once more; halving first keeps the sum in range.
  const Value half = builder.with_constant(Op::shr_u, builder.binary(Op::sub, x, high), 1);
  return builder.with_constant(Op::shr_u, builder.binary(Op::add, half, high), shift - 1);
}

Value signed_quotient(Builder& builder, Value x, int64_t divisor) {
  const unsigned width = width_of(builder.type(x));
  const uint64_t magnitude = divisor < 0 ? -static_cast<uint64_t>(divisor) : divisor;
  const Value sign = builder.with_constant(Op::shr_s, x, width - 1);
  Value quotient;
  if (std::has_single_bit(magnitude)) {
    const Value biased = builder.binary(Op::add, x, builder.with_constant(Op::bit_and, sign, magnitude - 1));
    quotient = builder.with_constant(Op::shr_s, biased, std::countr_zero(magnitude));
  } else {
    const auto [multiplier, shift] = reciprocal_of(magnitude, width, width - 1);
    Value high = builder.with_constant(Op::mul_high_s, x, static_cast<uint64_t>(multiplier));
    if (multiplier >> (width - 1) != 0) high = builder.binary(Op::add, high, x);
    quotient = builder.binary(Op::sub, builder.with_constant(Op::shr_s, high, shift), sign);
  }
  return divisor < 0 ? builder.binary(Op::sub, builder.constant(builder.type(x), 0), quotient) : quotient;
}

/// Where a block has both the quotient and the remainder of two values, it divides once.
bool share_quotients(Function& function) {
  using Key = std::tuple<BlockId, bool, Value, Value>;
  const auto key = [&](BlockId block, Value value) {
    return Key(block, is_signed(function.op(value)), function.operand(value, 0), function.operand(value, 1));
  };
  absl::flat_hash_map<Key, Value> quotients;
  for (const BlockId block : function.blocks.ids()) {
    for (const Value value : function.blocks[block].body) {
      if (is_division(function.op(value)) && !is_remainder(function.op(value))) quotients[key(block, value)] = value;
    }
  }
  absl::flat_hash_map<Value, Value> partners;
  for (const BlockId block : function.blocks.ids()) {
    for (const Value value : function.blocks[block].body) {
      if (is_remainder(function.op(value)) && quotients.contains(key(block, value)))
        partners[value] = quotients[key(block, value)];
    }
  }
  Rewriter rewriter(function);
  // Value numbering then merges the new quotient with its partner.
  return !partners.empty() && rewriter.run([&](Value value) {
    if (!is_remainder(function.op(value)) || !partners.contains(value)) return false;
    const auto [a, b, unused] = function[value].words;
    return rewriter.replace(value, remainder_from(rewriter, a, b, rewriter.binary(function.op(partners[value]), a, b)));
  });
}

}  // namespace

// Replaces division by a constant with a multiplication by its reciprocal, and a remainder beside its quotient with a
// multiplication and a subtraction.
bool reduce_divisions(Module& module, Function& function) {
  if (!has_division(function, [](Value) { return true; })) return false;
  const bool shared = share_quotients(function);
  const FactTable facts = compute_ranges(module, function);
  Rewriter rewriter(function);
  const bool reduced = rewriter.run([&](Value value) {
    const Op op = function.op(value);
    const auto [x, divisor, unused] = function[value].words;
    if (!is_division(op) || !function.is_constant(divisor) || function.bits(divisor) == 0) return false;
    const unsigned width = width_of(function.type(value));
    const unsigned dividend_bits = x.index < facts.size() ? std::bit_width(facts[x].unsigned_high()) : width;
    const Value quotient = is_signed(op) ? signed_quotient(rewriter, x, sign_extend(function.bits(divisor), width))
                                         : unsigned_quotient(rewriter, x, function.bits(divisor), dividend_bits);
    return rewriter.replace(value, is_remainder(op) ? remainder_from(rewriter, x, divisor, quotient) : quotient);
  });
  return shared || reduced;
}

}  // namespace heddle
