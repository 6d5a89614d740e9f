// The vector steps of the common pure ops. Each must give the very bits that ir/evaluate.h does, which
// tests/execute/ops_test.cpp checks; an op that is not here runs its ordinary step.
#pragma once

#include "execute/vector/rows.h"

namespace heddle::execute {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see rows.h

constexpr std::array lanewise_ops = {
    Op::freeze, Op::select, Op::add,   Op::sub,         Op::mul,     Op::bit_and, Op::bit_or,    Op::bit_xor, Op::min_u,
    Op::min_s,  Op::max_u,  Op::max_s, Op::shl,         Op::shr_u,   Op::shr_s,   Op::fadd,      Op::fsub,    Op::fmul,
    Op::fdiv,   Op::fma,    Op::sqrt,  Op::funnel_left, Op::permute, Op::eq,      Op::ne,        Op::lt_u,    Op::le_u,
    Op::lt_s,   Op::le_s,   Op::fcmp,  Op::zext,        Op::sext,    Op::join,    Op::high_half, Op::trunc};

constexpr Bank result_bank(Op op, Bank first) {
  switch (info(op).shape) {
    case Shape::compare: return Bank::mask;
    case Shape::widen:
    case Shape::join: return Bank::wide;
    case Shape::narrow:
    case Shape::high_half: return Bank::narrow;
    default: return first;
  }
}

constexpr bool has_second(Op op) { return operand_count(info(op).shape) > 1 && info(op).shape != Shape::shift; }

constexpr bool takes_bank(Op op, Bank bank) {
  const Shape shape = info(op).shape;
  if (op == Op::fma && HWY_NATIVE_FMA == 0) return false;
  if (bank == Bank::mask) return shape == Shape::logic || op == Op::freeze;
  if (bank == Bank::narrow) return shape != Shape::narrow && shape != Shape::high_half;
  return shape != Shape::widen && shape != Shape::join && shape != Shape::funnel && shape != Shape::permute &&
         op != Op::mul && (op < Op::min_u || op > Op::max_s);
}

/// Whether a form has a handler. Those that would gain little are left out, for they all take time to compile.
constexpr bool exists(const VectorForm& form) {
  const Bank result = result_bank(form.op, form.bank);
  const bool is_plain = !form.takes_previous && form.second == Second::lanes;
  const bool is_rotate = form.op == Op::funnel_left || form.op == Op::permute;
  const bool commutes = has(form.op, trait::commutative) || form.op == Op::fma;
  if (!takes_bank(form.op, form.bank) || (form.takes_previous && form.bank != Bank::narrow)) return false;
  if (form.second != Second::lanes && (!has_second(form.op) || form.bank == Bank::mask)) return false;
  if (form.second == Second::same_as_first && (!is_rotate || form.is_swapped)) return false;
  if (form.second == Second::first_lane && (is_rotate || form.op == Op::join)) return false;
  if (form.is_swapped && (is_plain || commutes || !has_second(form.op))) return false;
  return result == Bank::mask ? form.sink == Sink::active_lanes : form.sink != Sink::none || result == Bank::narrow;
}

template <typename Element>
HWY_INLINE auto as_signed(Vector<Element> bits) {
  return BitCast(Tag<hwy::MakeSigned<Element>>(), bits);
}

template <typename Element>
HWY_INLINE auto as_real(Vector<Element> bits) {
  return BitCast(Tag<hwy::MakeFloat<Element>>(), bits);
}

template <Op TheOp, typename Element>
HWY_INLINE Vector<Element> compute_real(Vector<Element> a, Vector<Element> b, Vector<Element> c) {
  const Tag<Element> tag;
  auto result = as_real<Element>(a);
  if constexpr (TheOp == Op::fadd) result = Add(result, as_real<Element>(b));
  if constexpr (TheOp == Op::fsub) result = Sub(result, as_real<Element>(b));
  if constexpr (TheOp == Op::fmul) result = Mul(result, as_real<Element>(b));
  if constexpr (TheOp == Op::fdiv) result = Div(result, as_real<Element>(b));
  if constexpr (TheOp == Op::fma) result = MulAdd(result, as_real<Element>(b), as_real<Element>(c));
  if constexpr (TheOp == Op::sqrt) result = Sqrt(result);
  // Chosen as integers, since the host compiler takes one NaN to be as good as another.
  const auto nan = Set(tag, static_cast<Element>(eval::canonical_nan(8 * sizeof(Element))));
  return IfThenElse(RebindMask(tag, IsNaN(result)), nan, BitCast(tag, result));
}

template <Op TheOp, typename Element>
HWY_INLINE Vector<Element> compute_integer(Vector<Element> a, Vector<Element> b, int amount) {
  const Tag<Element> tag;
  if constexpr (TheOp == Op::add) a = Add(a, b);
  if constexpr (TheOp == Op::sub) a = Sub(a, b);
  if constexpr (TheOp == Op::mul) a = Mul(a, b);
  if constexpr (TheOp == Op::bit_and) a = And(a, b);
  if constexpr (TheOp == Op::bit_or) a = Or(a, b);
  if constexpr (TheOp == Op::bit_xor) a = Xor(a, b);
  if constexpr (TheOp == Op::min_u) a = Min(a, b);
  if constexpr (TheOp == Op::max_u) a = Max(a, b);
  if constexpr (TheOp == Op::min_s) a = BitCast(tag, Min(as_signed<Element>(a), as_signed<Element>(b)));
  if constexpr (TheOp == Op::max_s) a = BitCast(tag, Max(as_signed<Element>(a), as_signed<Element>(b)));
  if constexpr (TheOp == Op::shl) a = ShiftLeftSame(a, amount);
  if constexpr (TheOp == Op::shr_u) a = ShiftRightSame(a, amount);
  if constexpr (TheOp == Op::shr_s) a = BitCast(tag, ShiftRightSame(as_signed<Element>(a), amount));
  if constexpr (TheOp == Op::funnel_left) a = Or(ShiftLeftSame(a, amount), ShiftRightSame(b, 32 - amount));
  return a;
}

/// The bytes of each word that `byte_choices` names.
HWY_INLINE Words choose_bytes(Words words, uint32_t choices) {
  const Tag<uint32_t> tag;
  const Words first_bytes = Mul(And(Iota(tag, 0), Set(tag, 3)), Set(tag, 0x04040404));
  return TableLookupBytesOr0(words, Add(first_bytes, Set(tag, choices)));
}

/// For the ops whose result is as wide as their operands.
template <Op TheOp, typename Element>
HWY_INLINE Row<Element> compute(const Row<Element>& a, const Row<Element>& b, const VectorStep* step, uint8_t* file) {
  const uint32_t third = step->operands[2];
  Row<Element> c = a;
  if constexpr (TheOp == Op::fma) c = read_row<Element>(file, third);
  Row<Element> result;
  HEDDLE_EACH_PART(Element) {
    if constexpr (TheOp == Op::select) {
      result[part] = IfThenElse(chosen<Element>(*at<LaneMask>(file, third), part), a[part], b[part]);
    } else if constexpr (TheOp == Op::permute) {
      result[part] = Or(choose_bytes(a[part], step->immediate), choose_bytes(b[part], third));
    } else if constexpr (has(TheOp, trait::floating)) {
      result[part] = compute_real<TheOp, Element>(a[part], b[part], c[part]);
    } else {
      result[part] = compute_integer<TheOp, Element>(a[part], b[part], static_cast<int>(step->immediate));
    }
  }
  return result;
}

/// The lanes in which `a` is equal to `b`, or less than it, as numbers of the given type.
template <typename Number, bool IsLess, typename Element>
HWY_INLINE LaneMask lanes_ordered(const Row<Element>& a, const Row<Element>& b) {
  const Tag<Number> tag;
  LaneMask lanes = 0;
  HEDDLE_EACH_PART(Element) {
    const auto x = BitCast(tag, a[part]);
    const auto y = BitCast(tag, b[part]);
    std::array<uint8_t, 8> bits;
    StoreMaskBits(tag, IsLess ? Lt(x, y) : Eq(x, y), bits.data());
    lanes |= LaneMask{bits[0]} << part * vector_lanes<Element>;
  }
  return lanes;
}

template <Op TheOp, typename Element>
HWY_INLINE LaneMask compare(const Row<Element>& a, const Row<Element>& b, uint32_t outcomes) {
  using Number = std::conditional_t<TheOp == Op::lt_s || TheOp == Op::le_s, hwy::MakeSigned<Element>, Element>;
  using Real = hwy::MakeFloat<Element>;
  if constexpr (TheOp == Op::eq || TheOp == Op::ne) {
    return lanes_ordered<Number, false, Element>(a, b) ^ (TheOp == Op::eq ? 0 : all_lanes);
  } else if constexpr (TheOp == Op::lt_u || TheOp == Op::lt_s) {
    return lanes_ordered<Number, true, Element>(a, b);
  } else if constexpr (TheOp == Op::le_u || TheOp == Op::le_s) {
    return ~lanes_ordered<Number, true, Element>(b, a);
  } else {
    const LaneMask inverted = (outcomes & outcome::unordered) != 0 ? all_lanes : 0;
    const uint32_t sought = outcomes ^ inverted;
    LaneMask lanes = 0;
    if ((sought & outcome::equal) != 0) lanes |= lanes_ordered<Real, false, Element>(a, b);
    if ((sought & outcome::less) != 0) lanes |= lanes_ordered<Real, true, Element>(a, b);
    if ((sought & outcome::greater) != 0) lanes |= lanes_ordered<Real, true, Element>(b, a);
    return lanes ^ inverted;
  }
}

template <bool IsSigned>
HWY_INLINE Row<uint64_t> extend(const Row<uint32_t>& words) {
  const Tag<uint64_t> tag;
  const Tag<std::conditional_t<IsSigned, int64_t, uint64_t>> wide;
  const Tag<std::conditional_t<IsSigned, int32_t, uint32_t>> narrow;
  const hn::Half<std::remove_const_t<decltype(narrow)>> half;
  Row<uint64_t> result;
  HEDDLE_EACH_PART(uint32_t) {
    result[2 * part] = BitCast(tag, PromoteTo(wide, LowerHalf(half, BitCast(narrow, words[part]))));
    result[2 * part + 1] = BitCast(tag, PromoteTo(wide, UpperHalf(half, BitCast(narrow, words[part]))));
  }
  return result;
}

/// For every op whose result is not a predicate.
template <Op TheOp, typename Element>
HWY_INLINE auto result_of(const Row<Element>& a, const Row<Element>& b, const VectorStep* step, uint8_t* file) {
  if constexpr (TheOp == Op::zext || TheOp == Op::sext) {
    return extend<TheOp == Op::sext>(a);
  } else if constexpr (TheOp == Op::trunc || TheOp == Op::high_half) {
    return halves_of<TheOp == Op::high_half>(a);
  } else if constexpr (TheOp == Op::join) {
    const Row<uint64_t> high = extend<false>(b);
    Row<uint64_t> result = extend<false>(a);
    HEDDLE_EACH_PART(uint64_t) result[part] = Or(result[part], hn::ShiftLeft<32>(high[part]));
    return result;
  } else {
    return compute<TheOp, Element>(a, b, step, file);
  }
}

HWY_INLINE void write_mask(uint8_t* file, Register place, LaneMask lanes, const Warp& warp) {
  LaneMask& target = *at<LaneMask>(file, place);
  target ^= (target ^ lanes) & warp.active;
}

template <VectorForm TheForm>
const Step* lanewise(HEDDLE_STEP_PARAMETERS) {
  using Element = ElementOf<TheForm.bank>;
  constexpr Bank bank = result_bank(TheForm.op, TheForm.bank);
  Row<Element> first;
  if constexpr (TheForm.takes_previous) {
    first = {HEDDLE_PARTS(HEDDLE_PREVIOUS)};
  } else {
    first = read_row<Element>(file, step->operands[0]);
  }
  Row<Element> second = first;
  if constexpr (TheForm.second == Second::first_lane) {
    second = row_of(*at<Element>(file, step->operands[1]));
  } else if constexpr (TheForm.second == Second::lanes && has_second(TheForm.op)) {
    second = read_row<Element>(file, step->operands[1]);
  }
  const Row<Element>& a = TheForm.is_swapped ? second : first;
  const Row<Element>& b = TheForm.is_swapped ? first : second;
  if constexpr (bank == Bank::mask) {
    write_mask(file, step->result, compare<TheForm.op, Element>(a, b, step->immediate), warp);
  } else {
    const auto result = result_of<TheForm.op, Element>(a, b, step, file);
    write_row<TheForm.sink, ElementOf<bank>>(file, step->result, result, warp);
    if constexpr (bank == Bank::narrow) HEDDLE_GO(step + 1, HEDDLE_RESULT);
  }
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

/// Logic on predicates is the same logic on their masks.
template <Op TheOp>
const Step* combine_masks(HEDDLE_STEP_PARAMETERS) {
  const LaneMask a = *at<LaneMask>(file, step->operands[0]);
  const LaneMask b = has_second(TheOp) ? *at<LaneMask>(file, step->operands[1]) : 0;
  write_mask(file, step->result, evaluate_op<TheOp>({TheOp, Type::b32, Type::b32}, a, b, 0), warp);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

constexpr unsigned variant_count = 3 * 2 * 3 * 2 * 3;

constexpr unsigned variant_of(const VectorForm& form) {
  return static_cast<unsigned>(form.bank) + 3 * static_cast<unsigned>(form.second) +
         9 * static_cast<unsigned>(form.sink) + (form.takes_previous ? 27 : 0) + (form.is_swapped ? 54 : 0);
}

struct Variants {
  std::array<VectorForm, variant_count> forms;
  size_t count = 0;
};

constexpr Variants variants_of(Op op) {
  Variants variants;
  for (unsigned variant = 0; variant < variant_count; ++variant) {
    const VectorForm form = {op,
                             static_cast<Bank>(variant % 3),
                             variant / 27 % 2 != 0,
                             static_cast<Second>(variant / 3 % 3),
                             variant / 54 != 0,
                             static_cast<Sink>(variant / 9 % 3)};
    if (exists(form)) variants.forms[variants.count++] = form;
  }
  return variants;
}

template <VectorForm TheForm>
constexpr TypedHandler lanewise_handler() {
  if constexpr (TheForm.bank == Bank::mask) {
    return combine_masks<TheForm.op>;
  } else {
    return lanewise<TheForm>;
  }
}

using LanewiseHandlers = std::array<std::array<TypedHandler, variant_count>, op_count>;

template <Op TheOp>
constexpr void add_variants(LanewiseHandlers& table) {
  constexpr Variants variants = variants_of(TheOp);
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    ((table[static_cast<size_t>(TheOp)][variant_of(variants.forms[Index])] = lanewise_handler<variants.forms[Index]>()),
     ...);
  }(std::make_index_sequence<variants.count>());
}

inline VectorHandler find_lanewise(const VectorForm& form) {
  static constexpr LanewiseHandlers table = []<size_t... Index>(std::index_sequence<Index...>) {
    LanewiseHandlers handlers = {};
    (add_variants<lanewise_ops[Index]>(handlers), ...);
    return handlers;
  }(std::make_index_sequence<lanewise_ops.size()>());
  return erased(table[static_cast<size_t>(form.op)][variant_of(form)]);
}

}  // namespace
}  // namespace heddle::execute
