// Integer division, for which no GPU has an instruction. Both passes run after the rewrite rules have narrowed the
// divisions that provably fit in 32 bits.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/ranges.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

bool is_division(Op op) { return op == Op::div_u || op == Op::div_s || op == Op::rem_u || op == Op::rem_s; }
bool is_signed(Op op) { return op == Op::div_s || op == Op::rem_s; }
bool is_remainder(Op op) { return op == Op::rem_u || op == Op::rem_s; }

template <typename Test>
bool has_division(const Function& function, const Test& test) {
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return std::ranges::any_of(block.body, [&](Value value) { return is_division(function.op(value)) && test(value); });
  });
}

Value remainder_from(Builder& builder, Value dividend, Value divisor, Value quotient) {
  return builder.binary(Op::sub, dividend, builder.binary(Op::mul, quotient, divisor));
}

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

/// Operands below 2^32 are not negative, so one unsigned division serves the signed ops too.
Value split_on_operand_width(Builder& builder, Op op, Value a, Value b) {
  Function& function = builder.function();
  const BlockId narrow = function.add_block();
  const BlockId wide = function.add_block();
  const BlockId after = function.add_block();
  const Value high_bits = builder.binary(Op::bit_or, builder.unary(Op::high_half, a), builder.unary(Op::high_half, b));
  builder.branch(builder.with_constant(Op::eq, high_bits, 0), {narrow}, {wide});

  builder.block = narrow;
  const Value small = builder.binary(is_remainder(op) ? Op::rem_u : Op::div_u, builder.resize(a, Type::b32),
                                     builder.resize(b, Type::b32));
  builder.jump(after, {builder.resize(small, Type::b64)});
  builder.block = wide;
  builder.jump(after, {builder.binary(op, a, b)});
  builder.block = after;
  return function.add_parameter(after, Type::b64);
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

// Gives each 64-bit division a 32-bit fast path, taken when both operands fit. A wide division costs about six times a
// narrow one, and most are index arithmetic on small numbers.
bool bypass_wide_division(Module& module, Function& function) {
  const auto is_wide = [&](Value value) {
    return function.type(value) == Type::b64 && !function.is_constant(function.operand(value, 1));
  };
  if (!has_division(function, is_wide)) return false;
  const FactTable facts = compute_ranges(module, function);
  const auto never_fits = [&](Value value) {
    return value.index < facts.size() && facts[value].unsigned_low() > UINT32_MAX;
  };
  Rewriter rewriter(function);
  const bool changed = rewriter.run([&](Value value) {
    const auto [a, b, unused] = function[value].words;
    if (!is_division(function.op(value)) || !is_wide(value) || never_fits(a) || never_fits(b)) return false;
    return rewriter.replace(value, split_on_operand_width(rewriter, function.op(value), a, b));
  });
  normalise_control_flow(function);
  return changed;
}

}  // namespace heddle
