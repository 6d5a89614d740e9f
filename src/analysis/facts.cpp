#include "analysis/facts.h"

#include <algorithm>

namespace heddle {

Facts Facts::of_bits(unsigned width, uint64_t zeros, uint64_t ones) {
  const uint64_t mask = low_mask(width);
  const uint64_t open_sign = sign_bit(width) & ~(zeros | ones);
  return {.zeros = zeros & mask,
          .ones = ones & mask,
          .low = sign_extend(ones | open_sign, width),
          .high = sign_extend(~zeros & ~open_sign, width),
          .width = width};
}

Facts Facts::of_range(unsigned width, int64_t low, int64_t high) {
  const auto first = static_cast<uint64_t>(low);
  const uint64_t shared = low_mask(width) & ~low_mask(std::bit_width(first ^ static_cast<uint64_t>(high)));
  return {.zeros = ~first & shared, .ones = first & shared, .low = low, .high = high, .width = width};
}

Facts Facts::of_unsigned_range(unsigned width, uint64_t low, uint64_t high) {
  if (((low ^ high) & sign_bit(width)) != 0) return unknown(width);
  return of_range(width, sign_extend(low, width), sign_extend(high, width));
}

Facts either(const Facts& a, const Facts& b) {
  return {.zeros = a.zeros & b.zeros,
          .ones = a.ones & b.ones,
          .low = std::min(a.low, b.low),
          .high = std::max(a.high, b.high),
          .width = a.width};
}

Facts both(const Facts& a, const Facts& b) {
  const Facts by_bits = Facts::of_bits(a.width, a.zeros | b.zeros, a.ones | b.ones);
  Facts result =
      Facts::of_range(a.width, std::max({a.low, b.low, by_bits.low}), std::min({a.high, b.high, by_bits.high}));
  result.zeros |= by_bits.zeros;
  result.ones |= by_bits.ones;
  return result.low > result.high || (result.zeros & result.ones) != 0 ? a : result;
}

namespace {

using Wide = __int128_t;

/// The range of an exact result, once it is cut to the width.
Facts wrapped_range(unsigned width, Wide low, Wide high, Flags flags) {
  const Facts all = Facts::unknown(width);
  const bool fits = low >= all.low && high <= all.high;
  const bool can_clamp = (flags & flag::no_signed_wrap) != 0 && low <= all.high && high >= all.low;
  if (!fits && !can_clamp) return all;
  return Facts::of_range(width, static_cast<int64_t>(std::max<Wide>(low, all.low)),
                         static_cast<int64_t>(std::min<Wide>(high, all.high)));
}

Facts inverted(const Facts& a) {
  return {.zeros = a.ones, .ones = a.zeros, .low = ~a.high, .high = ~a.low, .width = a.width};
}

/// `a + b + carry`. A bit of the sum is known where both operands' are and the least and greatest sums carry alike.
Facts sum(const Facts& a, const Facts& b, unsigned carry, Flags flags) {
  const Facts range = wrapped_range(a.width, Wide{a.low} + b.low + carry, Wide{a.high} + b.high + carry, flags);
  const uint64_t known_in_both = (a.zeros | a.ones) & (b.zeros | b.ones);
  if (known_in_both == 0) return range;
  const uint64_t least = a.ones + b.ones + carry;
  const uint64_t known = known_in_both & ~(least ^ (~a.zeros + ~b.zeros + carry));
  return both(Facts::of_bits(a.width, ~least & known, least & known), range);
}

Facts product(const Facts& a, const Facts& b, Flags flags) {
  const auto [low, high] =
      std::minmax({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  const Facts bits = Facts::of_bits(a.width, low_mask(a.trailing_zeros() + b.trailing_zeros()), 0);
  return both(bits, wrapped_range(a.width, low, high, flags));
}

Facts shifted_left(const Facts& a, const Facts& amount, Flags flags) {
  const uint64_t least = amount.unsigned_low();
  const uint64_t most = amount.unsigned_high();
  if (least >= a.width) return Facts::constant(a.width, 0);
  if (least != most) {
    const uint64_t above = most < a.width ? ~low_mask(std::bit_width(a.possible()) + most) : 0;
    return Facts::of_bits(a.width, low_mask(a.trailing_zeros() + least) | above, 0);
  }
  const Wide factor = Wide{1} << least;
  return both(Facts::of_bits(a.width, a.zeros << least | low_mask(least), a.ones << least),
              wrapped_range(a.width, a.low * factor, a.high * factor, flags));
}

Facts shifted_right(const Facts& a, const Facts& amount) {
  const uint64_t least = amount.unsigned_low();
  if (least >= a.width) return Facts::constant(a.width, 0);
  if (!amount.is_constant()) return Facts::of_unsigned_range(a.width, 0, a.unsigned_high() >> least);
  return both(Facts::of_bits(a.width, ~(a.possible() >> least), a.ones >> least),
              Facts::of_unsigned_range(a.width, a.unsigned_low() >> least, a.unsigned_high() >> least));
}

Facts sign_extended(const Facts& a, unsigned width) {
  return {.zeros = sign_extend(a.zeros, a.width) & low_mask(width),
          .ones = sign_extend(a.ones, a.width) & low_mask(width),
          .low = a.low,
          .high = a.high,
          .width = width};
}

Facts shifted_right_signed(const Facts& a, const Facts& amount) {
  if (!amount.is_constant()) return Facts::of_range(a.width, std::min<int64_t>(a.low, 0), std::max<int64_t>(a.high, 0));
  const uint64_t by = std::min<uint64_t>(amount.ones, a.width - 1);
  return both(Facts::of_bits(a.width, sign_extend(a.zeros, a.width) >> by, sign_extend(a.ones, a.width) >> by),
              Facts::of_range(a.width, a.low >> by, a.high >> by));
}

Facts truncated(const Facts& a, unsigned width) {
  return both(Facts::of_bits(width, a.zeros, a.ones), wrapped_range(width, a.low, a.high, 0));
}

Facts funnelled(Op op, const Facts& high, const Facts& low, const Facts& amount) {
  if (!amount.is_constant()) return Facts::unknown(high.width);
  const Type type = type_of_width(high.width);
  const Form form{.op = op, .type = type, .operand_type = type};
  return Facts::of_bits(high.width, evaluate(form, high.zeros, low.zeros, amount.ones),
                        evaluate(form, high.ones, low.ones, amount.ones));
}

Facts verdict(bool always, bool never) {
  return always || never ? Facts::constant(1, always ? 1 : 0) : Facts::unknown(1);
}

Facts equality(const Facts& a, const Facts& b) {
  const bool differ = ((a.ones & b.zeros) | (a.zeros & b.ones)) != 0 || a.high < b.low || b.high < a.low;
  return verdict(!differ && a.is_constant() && b.is_constant(), differ);
}

Facts less_unsigned(const Facts& a, const Facts& b) {
  return verdict(a.unsigned_high() < b.unsigned_low(), a.unsigned_low() >= b.unsigned_high());
}

Facts less_signed(const Facts& a, const Facts& b) { return verdict(a.high < b.low, a.low >= b.high); }

/// Division by zero gives an unspecified value, so nothing is known unless the divisor is positive.
Facts divided(Op op, const Facts& a, const Facts& b) {
  const unsigned width = a.width;
  if (b.low <= 0) return Facts::unknown(width);
  switch (op) {
    case Op::div_u: return Facts::of_unsigned_range(width, 0, a.unsigned_high() / b.low);
    case Op::rem_u: return Facts::of_unsigned_range(width, 0, std::min<uint64_t>(a.unsigned_high(), b.high - 1));
    case Op::div_s:
      return Facts::of_range(width, std::min<int64_t>(a.low / b.low, 0), std::max<int64_t>(a.high / b.low, 0));
    default: return Facts::of_range(width, a.low < 0 ? 1 - b.high : 0, b.high - 1);
  }
}

Facts binary_facts(const Instruction& instruction, const Facts& a, const Facts& b) {
  const unsigned width = a.width;
  switch (instruction.op) {
    case Op::offset:
    case Op::add: return sum(a, b, 0, instruction.flags);
    case Op::sub: return sum(a, inverted(b), 1, instruction.flags);
    case Op::mul: return product(a, b, instruction.flags);
    case Op::mul_high_u:
      return Facts::of_unsigned_range(width, 0, eval::multiply_high(a.unsigned_high(), b.unsigned_high(), width));
    case Op::div_u:
    case Op::rem_u:
    case Op::div_s:
    case Op::rem_s: return divided(instruction.op, a, b);
    case Op::min_s: return Facts::of_range(width, std::min(a.low, b.low), std::min(a.high, b.high));
    case Op::max_s: return Facts::of_range(width, std::max(a.low, b.low), std::max(a.high, b.high));
    case Op::min_u: return Facts::of_unsigned_range(width, 0, std::min(a.unsigned_high(), b.unsigned_high()));
    case Op::max_u: return either(a, b);
    case Op::bit_and: return Facts::of_bits(width, a.zeros | b.zeros, a.ones & b.ones);
    case Op::bit_or: return Facts::of_bits(width, a.zeros & b.zeros, a.ones | b.ones);
    case Op::bit_xor:
      return Facts::of_bits(width, (a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros));
    case Op::shl: return shifted_left(a, b, instruction.flags);
    case Op::shr_u: return shifted_right(a, b);
    case Op::shr_s: return shifted_right_signed(a, b);
    case Op::join: return Facts::of_bits(64, a.zeros | b.zeros << 32, a.ones | b.ones << 32);
    case Op::eq: return equality(a, b);
    case Op::ne: return inverted(equality(a, b));
    case Op::lt_u: return less_unsigned(a, b);
    case Op::le_u: return inverted(less_unsigned(b, a));
    case Op::lt_s: return less_signed(a, b);
    case Op::le_s: return inverted(less_signed(b, a));
    default: return Facts::unknown(width_of(instruction.type));
  }
}

Facts unary_facts(Op op, unsigned width, const Facts& a) {
  switch (op) {
    case Op::to_integer:
    case Op::to_address: return a;
    case Op::zext:
      return both(Facts::of_bits(width, ~a.possible(), a.ones),
                  Facts::of_unsigned_range(width, a.unsigned_low(), a.unsigned_high()));
    case Op::sext: return sign_extended(a, width);
    case Op::trunc: return truncated(a, width);
    case Op::high_half: return Facts::of_bits(32, a.zeros >> 32, a.ones >> 32);
    case Op::abs: return wrapped_range(width, 0, std::max(-Wide{a.low}, Wide{a.high}), 0);
    case Op::popcount: return Facts::of_range(32, 0, std::popcount(a.possible()));
    case Op::leading_zeros: return Facts::of_range(32, 0, a.width);
    case Op::bit_reverse:
      return Facts::of_bits(width, eval::reverse_bits(a.zeros) >> (64 - width),
                            eval::reverse_bits(a.ones) >> (64 - width));
    case Op::freeze: return a.is_constant() ? a : Facts::unknown(width);
    default: return Facts::unknown(width);
  }
}

/// The limits that every supported chip puts on a launch, tightened by what the kernel requires.
Facts special_facts(Special which, const LaunchBounds& bounds) {
  constexpr std::array<int64_t, 3> block_limits = {1024, 1024, 64};
  constexpr std::array<int64_t, 3> grid_limits = {INT32_MAX, 65535, 65535};
  const auto axis = static_cast<size_t>(which) % 3;
  const int64_t required = bounds.required_block[axis];
  const int64_t block_limit = required != 0 ? required : block_limits[axis];
  if (which <= Special::thread_z) return Facts::of_range(32, 0, block_limit - 1);
  if (which <= Special::block_size_z) return Facts::of_range(32, std::max<int64_t>(required, 1), block_limit);
  if (which <= Special::block_z) return Facts::of_range(32, 0, grid_limits[axis] - 1);
  if (which <= Special::grid_size_z) return Facts::of_range(32, 1, grid_limits[axis]);
  if (which == Special::dimensions) return Facts::of_range(32, 1, 3);
  return which == Special::lane ? Facts::of_range(32, 0, warp_size - 1) : Facts::unknown(32);
}

/// Nothing is carried or borrowed if the worst operands would not do so.
Facts carried(Op op, const Facts& a, const Facts& b, const Facts& in) {
  const Form form{.op = op, .type = Type::pred, .operand_type = type_of_width(a.width)};
  const uint64_t worst = op == Op::carry_out ? a.unsigned_high() : a.unsigned_low();
  return evaluate(form, worst, b.unsigned_high(), in.possible()) == 0 ? Facts::constant(1, 0) : Facts::unknown(1);
}

Facts aligned_address(uint32_t alignment) { return Facts::of_bits(64, alignment - 1, 0); }

}  // namespace

Facts derive_facts(const Module& module, const Function& function, const Instruction& instruction,
                   const FactTable& facts) {
  const unsigned width = width_of(instruction.type);
  const auto& words = instruction.words;
  switch (instruction.op) {
    case Op::constant: return Facts::constant(width, instruction.constant_bits());
    case Op::address_of: return aligned_address(module.variables[VariableId(instruction.immediate())].alignment);
    case Op::slot_address: return aligned_address(function.slots[SlotId(instruction.immediate())].alignment);
    case Op::special:
      if (instruction.type == Type::b64) return Facts::of_range(64, 0, 2 * warp_size - 1);  // The lane of a wide wave.
      return special_facts(static_cast<Special>(instruction.immediate()), function.signature.bounds);
    case Op::select: return either(facts[words[1]], facts[words[2]]);
    case Op::carry_out:
    case Op::borrow_out: return carried(instruction.op, facts[words[0]], facts[words[1]], facts[words[2]]);
    case Op::funnel_left:
    case Op::funnel_right: return funnelled(instruction.op, facts[words[0]], facts[words[1]], facts[words[2]]);
    case Op::permute:
      if (!facts[words[2]].is_constant()) break;
      return Facts::of_bits(32, eval::permute(facts[words[0]].zeros, facts[words[1]].zeros, facts[words[2]].ones),
                            eval::permute(facts[words[0]].ones, facts[words[1]].ones, facts[words[2]].ones));
    default:
      if (!has(instruction.op, trait::evaluable) || has(instruction.op, trait::floating)) break;
      if (instruction.inline_count == 1) return unary_facts(instruction.op, width, facts[words[0]]);
      return binary_facts(instruction, facts[words[0]], facts[words[1]]);
  }
  return Facts::unknown(std::max(width, 1U));
}

}  // namespace heddle
