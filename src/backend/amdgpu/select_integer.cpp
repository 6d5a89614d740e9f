// Integer arithmetic, comparisons, selects and changes of width.
#include <algorithm>

#include "backend/amdgpu/address.h"
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

bool fits_unsigned(const Facts& facts, unsigned bits) { return facts.unsigned_high() <= low_mask(bits); }

bool fits_signed(const Facts& facts, unsigned bits) {
  const auto bound = static_cast<int64_t>(sign_bit(bits));
  return facts.low >= -bound && facts.high < bound;
}

/// Two factors that fit in 32 or in 24 bits.
struct NarrowProduct {
  Operand a;
  Operand b;
  bool is_signed = false;
};

class IntegerSelector {
 public:
  IntegerSelector(Selector& selector, Value instruction)
      : out_(selector),
        function_(selector.function),
        instruction_(instruction),
        op_(function_.op(instruction)),
        is_wide_(is_wide(function_.type(instruction)) && !is_low_half_enough()) {}

  Halves select() {
    if (const auto half = half_of_product()) return narrow(*half);
    switch (op_) {
      case Op::offset:
      case Op::add: return is_wide_ ? add_wide() : narrow(add_narrow());
      case Op::sub: return is_wide_ ? wide_subtract(out_, halves(0), halves(1)) : narrow(plain());
      case Op::mul: return is_wide_ ? multiply_wide() : narrow(multiply_narrow());
      case Op::mul_high_u:
      case Op::mul_high_s: return is_wide_ ? multiply_high_wide() : narrow(plain());
      case Op::min_u:
      case Op::min_s:
      case Op::max_u:
      case Op::max_s: return is_wide_ ? extremum_wide() : narrow(extremum_narrow());
      case Op::abs: return absolute();
      case Op::eq:
      case Op::ne:
      case Op::lt_u:
      case Op::le_u:
      case Op::lt_s:
      case Op::le_s: return narrow(compare(out_, op_, halves(0), halves(1), is_wide(type(0))));
      case Op::select: return choose();
      case Op::zext:
      case Op::sext: return extend();
      case Op::trunc:
      case Op::to_integer:
      case Op::to_address: return halves(0);
      case Op::join: return {low(0), low(1)};
      case Op::high_half: return narrow(halves(0).high);
      case Op::add_carry:
      case Op::carry_out:
      case Op::sub_borrow:
      case Op::borrow_out: return chain_link();
      default: out_.refuse(instruction_, "the operation '" + std::string(name_of(op_)) + "'");
    }
  }

 private:
  [[nodiscard]] bool is_low_half_enough() const {
    return (op_ == Op::add || op_ == Op::sub || op_ == Op::mul) && out_.context.needs_high_half[instruction_] == 0;
  }
  [[nodiscard]] Value operand(size_t position) const { return function_.operand(instruction_, position); }
  [[nodiscard]] Type type(size_t position) const { return function_.type(operand(position)); }
  Halves halves(size_t position) { return out_.halves(operand(position)); }
  Operand low(size_t position) { return halves(position).low; }
  static Halves narrow(Operand low) { return {low, zero}; }
  Operand plain() { return narrow_op(out_, op_, low(0), low(1)); }

  std::optional<NarrowProduct> narrow_product(Value a, Value b, unsigned bits) {
    const bool is_unsigned = fits_unsigned(out_.facts(a), bits) && fits_unsigned(out_.facts(b), bits);
    if (!is_unsigned && !(fits_signed(out_.facts(a), bits) && fits_signed(out_.facts(b), bits))) return std::nullopt;
    return NarrowProduct{out_.low(a), out_.low(b), !is_unsigned};
  }

  /// `inner + other` as one instruction that also computes `inner`.
  std::optional<Operand> fused_add(Value inner, Value other) {
    const auto with = [&](Opcode opcode, std::array<Value, 2> parts) {
      return out_.vector_op(opcode, {out_.low(parts[0]), out_.low(parts[1]), out_.low(other)});
    };
    // An exclusive or does better to take that in.
    const auto is_logic = [&](Value value) {
      return out_.can_absorb(value, Op::bit_and) || out_.can_absorb(value, Op::bit_xor);
    };
    if (out_.can_absorb(inner, Op::shl) && !has_vector(out_.halves(inner))) return add_shifted_scalar(inner, other);
    if (const auto parts = absorbed(out_, inner, Op::mul)) {
      const auto product = narrow_product((*parts)[0], (*parts)[1], 24);
      if (product) return with(product->is_signed ? v_mad_i32_i24 : v_mad_u32_u24, *parts);
    }
    if (const auto parts = absorbed(out_, inner, Op::shl); parts && fits_unsigned(out_.facts((*parts)[1]), 5))
      return with(v_lshl_add_u32, *parts);
    if (const auto parts = absorbed(out_, inner, Op::add)) return with(v_add3_u32, *parts);
    if (const auto parts = absorbed(out_, inner, Op::bit_xor); parts && std::ranges::none_of(*parts, is_logic))
      return with(v_xad_u32, *parts);
    return std::nullopt;
  }

  std::optional<Operand> add_shifted_scalar(Value shift, Value other) {
    constexpr std::array opcodes = {s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32};
    const Value amount = function_.operand(shift, 1);
    if (!function_.is_constant(amount) || function_.bits(amount) - 1 >= opcodes.size() || out_.low(other).is_vector())
      return std::nullopt;
    return out_.scalar_op(opcodes[function_.bits(amount) - 1],
                          {out_.low(function_.operand(shift, 0)), out_.low(other)});
  }

  /// With another extremum of the same sign as its operand, as in a clamp, it is one instruction.
  Operand extremum_narrow() {
    struct Fusion {
      Op outer;
      Op inner;
      Opcode opcode;
    };
    constexpr std::array<Fusion, 8> forms = {{{Op::min_u, Op::min_u, v_min3_u32},
                                              {Op::min_s, Op::min_s, v_min3_i32},
                                              {Op::max_u, Op::max_u, v_max3_u32},
                                              {Op::max_s, Op::max_s, v_max3_i32},
                                              {Op::min_u, Op::max_u, v_maxmin_u32},
                                              {Op::min_s, Op::max_s, v_maxmin_i32},
                                              {Op::max_u, Op::min_u, v_minmax_u32},
                                              {Op::max_s, Op::min_s, v_minmax_i32}}};
    for (const Fusion& form : forms) {
      if (!out_.architecture.has(form.opcode)) continue;
      for (const size_t side : {0, 1}) {
        if (const auto parts = form.outer == op_ ? absorbed(out_, operand(side), form.inner) : std::nullopt)
          return out_.vector_op(form.opcode, {out_.low((*parts)[0]), out_.low((*parts)[1]), low(1 - side)});
      }
    }
    return plain();
  }

  Operand add_narrow() {
    for (const size_t side : {0, 1}) {
      if (low(1 - side).is_constant(0)) return low(side);
      if (const auto fused = fused_add(unextended(out_, operand(side)), operand(1 - side))) return *fused;
    }
    return narrow_op(out_, Op::add, low(0), low(1));
  }

  Halves multiply_add(const NarrowProduct& product, Halves addend) {
    const Operand result = out_.vector_temp(2);
    out_.emit(product.is_signed ? v_mad_i64_i32 : v_mad_u64_u32, {result, out_.no_mask()},
              {product.a, product.b, out_.pair(addend)});
    return halves_of(result);
  }

  /// The factors of a 64-bit value, where each fits in 32 bits and few users would have to repeat the product.
  std::optional<NarrowProduct> absorbed_product(Value value, bool has_vector_addend) {
    constexpr uint32_t most_users = 3;
    if (out_.can_absorb(value, Op::mul) && (has_vector_addend || has_vector(out_.halves(value))))
      return narrow_product(function_.operand(value, 0), function_.operand(value, 1), 32);
    if (function_.op(value) != Op::shl || !out_.can_look_through(value) || out_.uses(value) > most_users ||
        !has_vector(out_.halves(value)))
      return std::nullopt;
    const auto [shifted, amount, unused] = function_[value].words;
    if (!function_.is_constant(amount) || function_.bits(amount) > 30) return std::nullopt;
    const Facts& facts = out_.facts(shifted);
    // A shift whose result fits in 32 bits is one cheap instruction.
    if (fits_unsigned(out_.facts(value), 32) || (!fits_unsigned(facts, 32) && !fits_signed(facts, 32)))
      return std::nullopt;
    return NarrowProduct{out_.low(shifted), Operand::constant(1U << function_.bits(amount)), !fits_unsigned(facts, 32)};
  }

  Halves add_wide() {
    note_split_sum(out_, instruction_);
    for (const size_t side : {1, 0}) {
      if (const auto product = absorbed_product(operand(side), has_vector(halves(1 - side))))
        return multiply_add(*product, halves(1 - side));
    }
    return wide_add(out_, halves(0), halves(1));
  }

  /// The first of a low and a high product computes both, in the time of one.
  std::optional<Operand> half_of_product() {
    const auto other = out_.context.other_half.find(instruction_);
    if (other == out_.context.other_half.end() || (!low(0).is_vector() && !low(1).is_vector())) return std::nullopt;
    const Value high = op_ == Op::mul ? other->second : instruction_;
    const auto [known, is_first] = out_.products.try_emplace(high);
    if (is_first) known->second = multiply_add({low(0), low(1), function_.op(high) == Op::mul_high_s}, {zero, zero});
    return op_ == Op::mul ? known->second.low : known->second.high;
  }

  Operand multiply_narrow() {
    const auto product = narrow_product(operand(0), operand(1), 24);
    if (!product || (!product->a.is_vector() && !product->b.is_vector())) return plain();
    return out_.vector_op(product->is_signed ? v_mul_i32_i24 : v_mul_u32_u24, {product->a, product->b});
  }

  Halves full_product(const NarrowProduct& product) {
    if (product.a.is_vector() || product.b.is_vector()) return multiply_add(product, {zero, zero});
    const Operand lower = narrow_op(out_, Op::mul, product.a, product.b);
    return {lower, narrow_op(out_, product.is_signed ? Op::mul_high_s : Op::mul_high_u, product.a, product.b)};
  }

  Halves multiply_wide() {
    if (fits_unsigned(out_.facts(instruction_), 32)) return narrow(multiply_narrow());
    if (const auto product = narrow_product(operand(0), operand(1), 32)) return full_product(*product);
    const Halves a = halves(0);
    const Halves b = halves(1);
    const Halves product = full_product({a.low, b.low});
    const Operand first = narrow_op(out_, Op::mul, a.low, b.high);
    const Operand second = narrow_op(out_, Op::mul, a.high, b.low);
    if (first.is_vector() && second.is_vector())
      return {product.low, out_.vector_op(v_add3_u32, {product.high, first, second})};
    return {product.low, narrow_op(out_, Op::add, product.high, narrow_op(out_, Op::add, first, second))};
  }

  /// `a * b + addend`, which cannot overflow.
  Halves product_plus(Operand a, Operand b, Operand addend) {
    if (a.is_constant(0) || b.is_constant(0)) return narrow(addend);
    if (a.is_vector() || b.is_vector() || addend.is_vector()) return multiply_add({a, b}, narrow(addend));
    return wide_add(out_, full_product({a, b}), narrow(addend));
  }

  Operand sign_of(Operand high) { return narrow_op(out_, Op::shr_s, high, Operand::constant(31)); }

  Halves both(Op op, Halves a, Operand b) {
    const Operand lower = narrow_op(out_, op, a.low, b);
    return {lower, narrow_op(out_, op, a.high, b)};
  }

  Halves multiply_high_wide() {
    const Halves a = halves(0);
    const Halves b = halves(1);
    const Halves first = product_plus(a.high, b.low, narrow_op(out_, Op::mul_high_u, a.low, b.low));
    const Halves second = product_plus(a.low, b.high, first.low);
    Halves result = wide_add(out_, product_plus(a.high, b.high, first.high), narrow(second.high));
    if (op_ == Op::mul_high_u) return result;
    // Read as unsigned, a negative factor is too large by 2^64, which adds the other factor to the high part.
    for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
      const Operand sign = sign_of(factor.high);
      if (!sign.is_constant(0)) result = wide_subtract(out_, result, both(Op::bit_and, other, sign));
    }
    return result;
  }

  Halves choose_halves(Operand mask, Halves yes, Halves no) {
    const Halves result = halves_of(out_.vector_temp(2));
    if (yes.low != no.low) out_.emit(v_cndmask_b32, {result.low}, {no.low, yes.low, mask});
    if (yes.high != no.high) out_.emit(v_cndmask_b32, {result.high}, {no.high, yes.high, mask});
    return {yes.low != no.low ? result.low : yes.low, yes.high != no.high ? result.high : yes.high};
  }

  /// By SCC.
  Halves choose_scalars(Halves yes, Halves no) {
    const Halves result = halves_of(out_.scalar_temp(2));
    if (yes.low != no.low) out_.emit(s_cselect_b32, {result.low}, {yes.low, no.low});
    if (yes.high != no.high) out_.emit(s_cselect_b32, {result.high}, {yes.high, no.high});
    return {yes.low != no.low ? result.low : yes.low, yes.high != no.high ? result.high : yes.high};
  }

  Halves extremum_wide() {
    Halves a = halves(0);
    Halves b = halves(1);
    const Operand is_less = compare(out_, op_ == Op::min_u || op_ == Op::max_u ? Op::lt_u : Op::lt_s, a, b, true);
    if (op_ == Op::max_u || op_ == Op::max_s) std::swap(a, b);
    if (has_vector(a) || has_vector(b)) return choose_halves(is_less, a, b);
    out_.emit(out_.mask_opcode(s_and_b32), {out_.no_mask()}, {is_less, out_.exec()});
    return choose_scalars(a, b);
  }

  Halves absolute() {
    const Halves value = halves(0);
    if (is_wide_) {
      const Operand sign = sign_of(value.high);
      return wide_subtract(out_, both(Op::bit_xor, value, sign), {sign, sign});
    }
    if (!value.low.is_vector()) return narrow(out_.scalar_op(s_abs_i32, {value.low}));
    return narrow(narrow_op(out_, Op::max_s, value.low, narrow_op(out_, Op::sub, zero, value.low)));
  }

  Halves choose_by(Value condition, Halves yes, Halves no) {
    if (has_vector(yes) || has_vector(no) || !out_.is_uniform(condition))
      return choose_halves(out_.mask(condition), yes, no);
    out_.set_scc(condition);
    return choose_scalars(yes, no);
  }

  Halves choose() {
    if (type(1) != Type::pred) return choose_by(operand(0), halves(1), halves(2));
    const Operand condition = low(0);
    const Operand yes = out_.mask_op(out_.mask_opcode(s_and_b32), {low(1), condition});
    const Operand no = out_.mask_op(out_.mask_opcode(s_and_not1_b32), {low(2), condition});
    return narrow(out_.mask_op(out_.mask_opcode(s_or_b32), {yes, no}));
  }

  Halves extend() {
    const Value source = operand(0);
    const bool is_signed = op_ == Op::sext;
    if (type(0) == Type::pred) {
      const Operand word = choose_by(source, narrow(Operand::constant(is_signed ? UINT32_MAX : 1)), narrow(zero)).low;
      return {word, is_signed ? word : zero};
    }
    // A small load extends its result: with the sign if all its uses want that.
    const bool is_loaded = function_.op(source) == Op::load || (function_.op(source) == Op::result &&
                                                                function_.op(function_.operand(source, 0)) == Op::load);
    const bool is_extended = is_loaded && is_signed == (out_.context.sign_extensions[source] == out_.uses(source));
    const unsigned width = width_of(type(0));
    const Operand word = width == 32 || is_extended ? low(0) : bit_field(out_, low(0), 0, width, is_signed);
    return {word, is_signed && is_wide_ ? sign_of(word) : zero};
  }

  /// The sum or the carry of one link of a chain. Whichever comes first computes both.
  Halves chain_link() {
    const bool adds = op_ == Op::add_carry || op_ == Op::carry_out;
    Selector::Link& link = out_.links[{operand(0), operand(1), operand(2), adds}];
    if (link.block != out_.block) link = emit_link(adds);
    return function_.type(instruction_) == Type::pred ? narrow(link.carry) : link.sum;
  }

  Selector::Link emit_link(bool adds) {
    const std::array<Halves, 2> operands = {halves(0), halves(1)};
    Operand carry = low(2);
    const Halves sum = halves_of(out_.vector_temp(2));
    const auto link = [&](Operand result, Operand a, Operand b) {
      const Operand carry_in = std::exchange(carry, out_.mask_temp());
      if (carry_in.is_constant(0)) {
        out_.emit(adds ? v_add_co_u32 : v_sub_co_u32, {result, carry}, {a, b});
      } else {
        out_.emit(adds ? v_add_co_ci_u32 : v_sub_co_ci_u32, {result, carry}, {a, b, carry_in});
      }
    };
    link(sum.low, operands[0].low, operands[1].low);
    if (is_wide(type(0))) link(sum.high, operands[0].high, operands[1].high);
    return {out_.block, sum, carry};
  }

  Selector& out_;
  const Function& function_;
  Value instruction_;
  Op op_;
  bool is_wide_;
};

}  // namespace

void select_integer(Selector& selector, Value instruction) {
  selector.define(instruction, IntegerSelector(selector, instruction).select());
}

}  // namespace heddle::amdgpu
