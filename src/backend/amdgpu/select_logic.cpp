// Logic, shifts, and the ops that move or count bits. Logic on 64 bits is the same on each half.
#include "backend/amdgpu/address.h"
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

constexpr Operand all_ones = Operand::constant(UINT32_MAX);

/// `(mask & yes) | (~mask & no)`.
struct BitChoice {
  Value mask;
  Value yes;
  Value no;
};

class LogicSelector {
 public:
  LogicSelector(Selector& selector, Value instruction)
      : out_(selector),
        function_(selector.function),
        instruction_(instruction),
        op_(function_.op(instruction)),
        is_wide_(is_wide(function_.type(operand(0))) && !is_low_half_enough()) {}

  Halves select() {
    switch (op_) {
      case Op::shl:
      case Op::shr_u:
      case Op::shr_s: return shift();
      case Op::funnel_left: return {funnel_left(), zero};
      case Op::funnel_right: return {funnel_to_right(), zero};
      case Op::permute: return {permute(), zero};
      case Op::bit_reverse: return reverse_bits();
      case Op::popcount: return {count_ones(), zero};
      case Op::leading_zeros: return {count_leading_zeros(), zero};
      default: break;
    }
    if (function_.type(instruction_) == Type::pred) return {mask_logic(), zero};
    const Operand lower = logic(false);
    return {lower, is_wide_ ? logic(true) : zero};
  }

 private:
  [[nodiscard]] bool is_low_half_enough() const {
    return op_ == Op::shl && shifts_within_word(function_, instruction_) &&
           (out_.context.needs_high_half[instruction_] == 0 || out_.facts(instruction_).possible() <= UINT32_MAX);
  }
  [[nodiscard]] Value operand(size_t position) const { return function_.operand(instruction_, position); }
  Operand low(size_t position) { return out_.low(operand(position)); }
  Operand half(Value value, bool is_high) { return is_high ? out_.high(value) : out_.low(value); }
  Operand constant_op(Op op, Operand a, uint32_t b) { return narrow_op(out_, op, a, Operand::constant(b)); }

  /// The second operand of an `op` that may be looked through, if it is a constant.
  [[nodiscard]] std::optional<uint64_t> constant_of(Value value, Op op) const {
    if (function_.op(value) != op || !out_.can_look_through(value) ||
        !function_.is_constant(function_.operand(value, 1)))
      return std::nullopt;
    return function_.bits(function_.operand(value, 1));
  }

  /// What a value is the complement of, or an invalid id.
  [[nodiscard]] Value complemented(Value value) const {
    return constant_of(value, Op::bit_xor) == low_mask(width_of(function_.type(value))) ? function_.operand(value, 0)
                                                                                        : Value();
  }

  Operand mask_logic() {
    for (const size_t side : {0, 1}) {
      const Value inverted = complemented(operand(side));
      if (!inverted || op_ == Op::bit_xor) continue;
      return out_.mask_op(out_.mask_opcode(op_ == Op::bit_and ? s_and_not1_b32 : s_or_not1_b32),
                          {low(1 - side), out_.mask(inverted)});
    }
    return out_.mask_op(out_.mask_opcode(op_ == Op::bit_and  ? s_and_b32
                                         : op_ == Op::bit_or ? s_or_b32
                                                             : s_xor_b32),
                        {low(0), low(1)});
  }

  /// `(m & y) | (~m & n)`, in any order. With disjoint sides, `^` does as well as `|`.
  std::optional<BitChoice> choice_by_complement(Value first, Value second) {
    const auto set = absorbed(out_, first, Op::bit_and);
    const auto clear = absorbed(out_, second, Op::bit_and);
    if (!set || !clear) return std::nullopt;
    const uint64_t ones = low_mask(width_of(function_.type(first)));
    for (const size_t i : {0, 1}) {
      for (const size_t j : {0, 1}) {
        const Value mask = (*set)[i];
        const Value other = (*clear)[j];
        const bool are_opposite =
            function_.is_constant(mask) && function_.is_constant(other, function_.bits(mask) ^ ones);
        if (are_opposite || complemented(other) == mask) return BitChoice{mask, (*set)[1 - i], (*clear)[1 - j]};
      }
    }
    return std::nullopt;
  }

  /// `((y ^ n) & m) ^ n`, in any order.
  std::optional<BitChoice> choice_by_difference(Value masked, Value no) {
    const auto parts = op_ == Op::bit_xor ? absorbed(out_, masked, Op::bit_and) : std::nullopt;
    if (!parts) return std::nullopt;
    for (const size_t i : {0, 1}) {
      const Value difference = (*parts)[i];
      if (function_.op(difference) != Op::bit_xor || !out_.can_look_through(difference)) continue;
      for (const size_t j : {0, 1}) {
        if (function_.operand(difference, j) == no)
          return BitChoice{(*parts)[1 - i], function_.operand(difference, 1 - j), no};
      }
    }
    return std::nullopt;
  }

  /// One instruction for `inner` and the logic on it and `other`, that saves more than one.
  std::optional<Operand> choose_bits(Value inner, Value other, bool is_high) {
    if (op_ == Op::bit_and) return std::nullopt;
    auto choice = choice_by_complement(inner, other);
    if (!choice) choice = choice_by_difference(inner, other);
    if (!choice) return std::nullopt;
    return out_.vector_op(v_bfi_b32,
                          {half(choice->mask, is_high), half(choice->yes, is_high), half(choice->no, is_high)});
  }

  Operand with_complement(Operand plain, Operand inverted) {
    if (!plain.is_vector() && !inverted.is_vector())
      return out_.scalar_op(op_ == Op::bit_and  ? s_and_not1_b32
                            : op_ == Op::bit_or ? s_or_not1_b32
                                                : s_xnor_b32,
                            {plain, inverted});
    if (op_ == Op::bit_xor) return out_.vector_op(v_xnor_b32, {plain, inverted});
    return op_ == Op::bit_and ? out_.vector_op(v_bfi_b32, {inverted, zero, plain})
                              : out_.vector_op(v_bfi_b32, {inverted, plain, all_ones});
  }

  /// One instruction for `inner` and the logic on it and `other`.
  std::optional<Operand> fuse(Value inner, Value other, bool is_high) {
    const auto with = [&](Opcode opcode, std::array<Value, 2> parts) -> std::optional<Operand> {
      const std::array halves = {half(parts[0], is_high), half(parts[1], is_high), half(other, is_high)};
      if (!out_.architecture.has(opcode) || halves[0].is_constant(0) || halves[1].is_constant(0) ||
          !half(inner, is_high).is_vector())
        return std::nullopt;
      return out_.vector_op(opcode, {halves[0], halves[1], halves[2]});
    };
    if (const Value inverted = complemented(inner); inverted && out_.uses(inner) == 1)
      return with_complement(half(other, is_high), half(inverted, is_high));
    if (op_ == Op::bit_and) return is_wide_ ? std::nullopt : extract_field(inner, other);
    if (const auto parts = absorbed(out_, inner, op_)) return with(op_ == Op::bit_or ? v_or3_b32 : v_xor3_b32, *parts);
    if (op_ != Op::bit_or) return std::nullopt;
    if (const auto parts = absorbed(out_, inner, Op::bit_and)) return with(v_and_or_b32, *parts);
    const auto parts = absorbed(out_, inner, Op::shl);
    return parts && !is_wide_ && is_in_range(inner) ? with(v_lshl_or_b32, *parts) : std::nullopt;
  }

  std::optional<Operand> extract_field(Value shifted, Value mask) {
    const auto position = constant_of(shifted, Op::shr_u);
    if (!position || *position >= 32 || !function_.is_constant(mask) || !std::has_single_bit(function_.bits(mask) + 1))
      return std::nullopt;
    return bit_field(out_, out_.low(function_.operand(shifted, 0)), *position, std::countr_one(function_.bits(mask)),
                     false);
  }

  Operand logic(bool is_high) {
    const Operand a = half(operand(0), is_high);
    const Operand b = half(operand(1), is_high);
    if (a.is_constant(0) || b.is_constant(0)) return narrow_op(out_, op_, a, b);
    for (const size_t side : {0, 1}) {
      if (const auto chosen = choose_bits(operand(side), operand(1 - side), is_high)) return *chosen;
    }
    for (const size_t side : {0, 1}) {
      if (const auto fused = fuse(operand(side), operand(1 - side), is_high)) return *fused;
    }
    return narrow_op(out_, op_, a, b);
  }

  [[nodiscard]] bool is_in_range(Value shift) const {
    return (function_[shift].flags & flag::amount_in_range) != 0 ||
           out_.facts(function_.operand(shift, 1)).unsigned_high() < width_of(function_.type(shift));
  }

  /// An amount for the hardware, which masks it itself.
  Operand wrapping(Value amount, unsigned width) {
    const auto mask = constant_of(amount, Op::bit_and);
    return out_.low(mask && (*mask & (width - 1)) == width - 1 ? function_.operand(amount, 0) : amount);
  }

  Halves shift_by_constant(Halves value, unsigned bits) {
    const Operand sign = op_ == Op::shr_s && bits >= 32 ? constant_op(Op::shr_s, value.high, 31) : zero;
    if (bits >= 32 && op_ == Op::shl) return {zero, constant_op(op_, value.low, bits - 32)};
    if (bits >= 32) return {constant_op(op_, value.high, bits - 32), sign};
    if (bits == 0) return value;
    if (op_ != Op::shl) {
      const Operand lower = funnel_right(out_, value.high, value.low, Operand::constant(bits));
      return {lower, constant_op(op_, value.high, bits)};
    }
    const Operand upper = funnel_right(out_, value.high, value.low, Operand::constant(32 - bits));
    return {constant_op(op_, value.low, bits), upper};
  }

  Halves shift_wrapping(Halves value, Operand amount) {
    if (!is_wide_) return {narrow_op(out_, op_, value.low, amount), zero};
    const bool is_scalar = !has_vector(value) && !amount.is_vector();
    const bool is_scalar_pair = is_scalar && value.low.is_temp() && value.high.is_temp();
    if (amount.is_constant() && (!is_scalar_pair || amount.value % 64 >= 32))
      return shift_by_constant(value, amount.value % 64);
    if (is_scalar)
      return halves_of(out_.scalar_op(op_ == Op::shl     ? s_lshl_b64
                                      : op_ == Op::shr_u ? s_lshr_b64
                                                         : s_ashr_i64,
                                      {out_.pair(value), amount}, 2));
    return halves_of(out_.vector_op(op_ == Op::shl     ? v_lshlrev_b64
                                    : op_ == Op::shr_u ? v_lshrrev_b64
                                                       : v_ashrrev_i64,
                                    {amount, out_.pair(value)}, 2));
  }

  std::optional<Operand> fused_shift() {
    if (is_wide_ || !function_.is_constant(operand(1))) return std::nullopt;
    const auto bits = static_cast<unsigned>(function_.bits(operand(1)) % 32);
    if (const auto parts = absorbed(out_, unextended(out_, operand(0)), Op::add); parts && op_ == Op::shl)
      return out_.vector_op(v_add_lshl_u32, {out_.low((*parts)[0]), out_.low((*parts)[1]), Operand::constant(bits)});
    const Value shifted = op_ == Op::shl ? unextended(out_, operand(0)) : operand(0);
    const auto left = constant_of(shifted, Op::shl);
    if (!left || *left > (op_ == Op::shl ? 31 - bits : bits)) return std::nullopt;
    const Operand source = out_.low(function_.operand(shifted, 0));
    if (op_ == Op::shl) return constant_op(op_, source, bits + *left);
    return bit_field(out_, source, bits - *left, 32 - bits, op_ == Op::shr_s);
  }

  /// A 64-bit index times a small power of two.
  std::optional<Halves> scale_index(Halves value) {
    if (!is_wide_ || op_ != Op::shl || !shifts_within_word(function_, instruction_)) return std::nullopt;
    note_split_shift(out_, instruction_);
    const auto bits = static_cast<uint32_t>(function_.bits(operand(1)));
    const Facts& facts = out_.facts(operand(0));
    if (bits == 0 || value.high.is_constant()) return std::nullopt;
    if (facts.low >= INT32_MIN && facts.high <= INT32_MAX) {
      const Operand upper = constant_op(Op::shr_s, value.low, 32 - bits);
      return Halves{constant_op(Op::shl, value.low, bits), upper};
    }
    constexpr uint32_t largest_element = 4;
    const bool is_vector_pair = value.low.is_temp(Bank::vector) && value.high == value.low.part(1);
    if (!is_vector_pair || bits > largest_element) return std::nullopt;
    return halves_of(out_.vector_op(v_lshlrev_b64, {Operand::constant(bits), out_.pair(value)}, 2));
  }

  Halves shift() {
    const unsigned width = is_wide_ ? 64 : 32;
    const Halves value = out_.halves(operand(0));
    if (is_in_range(instruction_)) {
      if (const auto scaled = scale_index(value)) return *scaled;
      if (const auto fused = fused_shift()) return {*fused, zero};
      return shift_wrapping(value, wrapping(operand(1), width));
    }
    const Operand amount = low(1);
    if (op_ == Op::shr_s) return shift_wrapping(value, constant_op(Op::min_u, amount, width - 1));
    const Halves shifted = shift_wrapping(value, amount);
    const Halves limit = {Operand::constant(width), zero};
    if (!has_vector(shifted) && compare_into_scc(out_, Op::lt_u, {amount, zero}, limit, false)) {
      const Operand lower = out_.scalar_op(s_cselect_b32, {shifted.low, zero});
      return {lower, out_.scalar_op(s_cselect_b32, {shifted.high, zero})};
    }
    const Operand fits = compare(out_, Op::lt_u, {amount, zero}, limit, false);
    const Operand lower = out_.choose(fits, shifted.low, zero);
    return {lower, out_.choose(fits, shifted.high, zero)};
  }

  Operand funnel_to_right() {
    const Value amount = operand(2);
    if (constant_of(amount, Op::shl) == 3 && out_.facts(function_.operand(amount, 0)).unsigned_high() <= 3)
      return out_.vector_op(v_alignbyte_b32, {low(0), low(1), out_.low(function_.operand(amount, 0))});
    return funnel_right(out_, low(0), low(1), wrapping(amount, 32));
  }

  Operand funnel_left() {
    const Operand high = low(0);
    const Operand amount = wrapping(operand(2), 32);
    if (amount.is_constant() && amount.value % 32 == 0) return high;
    if (amount.is_constant() || operand(0) == operand(1))
      return funnel_right(out_, high, low(1), narrow_op(out_, Op::sub, zero, amount));
    // By one and then by 31 - n, so that a shift by 0 gives the high word.
    const Operand lower = funnel_right(out_, high, low(1), Operand::constant(1));
    const Operand upper = constant_op(Op::shr_u, high, 1);
    return funnel_right(out_, upper, lower, narrow_op(out_, Op::bit_xor, amount, all_ones));
  }

  /// 0xff in each byte that has that bit set.
  Operand bytes_with_bit(Operand bytes, unsigned bit) {
    const Operand ones = constant_op(Op::bit_and, constant_op(Op::shr_u, bytes, bit), 0x01010101);
    return narrow_op(out_, Op::sub, constant_op(Op::shl, ones, 8), ones);
  }

  /// A permutation that takes one or two neighbouring bytes of a word, and fills the rest from a word of zeros.
  std::optional<Operand> permute_as_field(uint32_t nibbles) {
    for (const uint32_t side : {0, 1}) {
      if (!low(1 - side).is_constant(0)) continue;
      // With bytes that hold their own number, the result shows where each came from.
      const uint64_t numbered = 0x04030201;
      const uint64_t result = eval::permute(side == 0 ? numbered : 0, side == 0 ? 0 : numbered, nibbles);
      const uint32_t position = 8 * ((result & 0xff) - 1);
      const uint32_t width = result <= 0xff ? 8 : 16;
      if ((nibbles & 0x8888) == 0 && position < 32 && result == (numbered >> position & low_mask(width)))
        return bit_field(out_, low(side), position, width, false);
    }
    return std::nullopt;
  }

  /// The IR's selector has a nibble for each byte, and the hardware's has a byte.
  Operand permute() {
    const Operand nibbles = low(2);
    if (const auto field = nibbles.is_constant() ? permute_as_field(nibbles.value) : std::nullopt) return *field;
    const auto spread = [&] {
      if (nibbles.is_constant())
        return Operand::constant(eval::permute(nibbles.value, nibbles.value >> 4, 0x5140) & 0x0f0f0f0f);
      return out_.vector_op(v_perm_b32, {constant_op(Op::shr_u, nibbles, 4), nibbles, Operand::constant(0x05010400)});
    };
    const auto plain_bytes = [&] { return constant_op(Op::bit_and, spread(), 0x07070707); };
    const Operand sources =
        nibbles.is_constant() ? plain_bytes() : out_.once_in_block({Value(), operand(2), 0}, plain_bytes);
    const Operand picked = out_.vector_op(v_perm_b32, {low(1), low(0), sources});
    if ((out_.facts(operand(2)).possible() & 0x8888) == 0) return picked;
    const Operand wants_sign = bytes_with_bit(spread(), 3);
    return out_.vector_op(v_bfi_b32, {wants_sign, bytes_with_bit(picked, 7), picked});
  }

  Operand unary(Opcode scalar, Opcode vector, Operand value) {
    return value.is_vector() ? out_.vector_op(vector, {value}) : out_.scalar_op(scalar, {value});
  }

  Halves reverse_bits() {
    const Halves value = out_.halves(operand(0));
    const Operand reversed = unary(s_brev_b32, v_bfrev_b32, value.low);
    return is_wide_ ? Halves{unary(s_brev_b32, v_bfrev_b32, value.high), reversed} : Halves{reversed, zero};
  }

  Operand count_ones() {
    const Halves value = out_.halves(operand(0));
    Operand count = zero;
    for (const Operand word : {value.low, value.high}) {
      if (word.is_constant(0)) continue;
      count = word.is_vector() ? out_.vector_op(v_bcnt_u32_b32, {word, count})
                               : narrow_op(out_, Op::add, out_.scalar_op(s_bcnt1_i32_b32, {word}), count);
    }
    return count;
  }

  /// The hardware gives all ones for 0.
  Operand count_leading_zeros() {
    const Halves value = out_.halves(operand(0));
    const Operand lower = constant_op(Op::min_u, unary(s_clz_i32_u32, v_clz_i32_u32, value.low), 32);
    if (!is_wide_) return lower;
    const Operand upper = unary(s_clz_i32_u32, v_clz_i32_u32, value.high);
    return narrow_op(out_, Op::min_u, upper, constant_op(Op::add, lower, 32));
  }

  Selector& out_;
  const Function& function_;
  Value instruction_;
  Op op_;
  bool is_wide_;
};

}  // namespace

void select_logic(Selector& selector, Value instruction) {
  selector.define(instruction, LogicSelector(selector, instruction).select());
}

}  // namespace heddle::amdgpu
