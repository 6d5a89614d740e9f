// The vector steps of pure ops whose operands are the same in every lane. They work on the registers' first lanes.
#pragma once

#include "execute/vector/rows.h"

namespace heddle::execute {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see rows.h

template <Type TheType>
HWY_INLINE uint64_t read_uniform(uint8_t* file, Register place) {
  if constexpr (TheType == Type::none) return 0;
  const uint64_t bits = *at<ElementOf<bank_of(TheType)>>(file, place);
  return TheType == Type::pred ? bits & 1 : bits;
}

template <Op TheOp, Type Result, Type First>
const Step* compute_once(HEDDLE_STEP_PARAMETERS) {
  const uint64_t bits =
      evaluate_op<TheOp>({TheOp, Result, First}, read_uniform<First>(file, step->operands[0]),
                         read_uniform<operand_type(TheOp, Result, First, 1)>(file, step->operands[1]),
                         read_uniform<operand_type(TheOp, Result, First, 2)>(file, step->operands[2]));
  *at<ElementOf<bank_of(Result)>>(file, step->result) = Result == Type::pred ? -bits : bits;
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

inline const Step* evaluate_once(HEDDLE_STEP_PARAMETERS) {
  evaluate_uniform(step, warp);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

/// The handler for the form, if it has these types and one of these ops.
template <Type Result, Type First, Op... Ops>
TypedHandler among(const Form& form, TypedHandler otherwise) {
  if (form.type != Result || form.operand_type != First) return otherwise;
  ((otherwise = form.op == Ops ? compute_once<Ops, Result, First> : otherwise), ...);
  return otherwise;
}

template <Type Word>
TypedHandler among_word_ops(const Form& form, TypedHandler found) {
  found = among<Word, Word, Op::freeze, Op::add, Op::sub, Op::mul, Op::bit_and, Op::bit_or, Op::bit_xor, Op::shl,
                Op::shr_u, Op::shr_s, Op::funnel_left>(form, found);
  found = among<Word, Type::pred, Op::select>(form, found);
  return among<Type::pred, Word, Op::eq, Op::ne, Op::lt_u, Op::le_u, Op::lt_s, Op::le_s>(form, found);
}

/// The arithmetic of indices and loops has handlers of its own.
inline VectorHandler find_uniform(const Form& form) {
  TypedHandler found = among_word_ops<Type::b32>(form, among_word_ops<Type::b64>(form, evaluate_once));
  found = among<Type::b64, Type::b32, Op::zext, Op::sext, Op::join>(form, found);
  found = among<Type::b32, Type::b64, Op::trunc, Op::high_half>(form, found);
  return erased(among<Type::pred, Type::pred, Op::freeze, Op::bit_and, Op::bit_or, Op::bit_xor>(form, found));
}

template <typename Element>
const Step* spread(HEDDLE_STEP_PARAMETERS) {
  write_row<Sink::all_lanes, Element>(file, step->result, row_of(*at<Element>(file, step->result)), warp);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

}  // namespace
}  // namespace heddle::execute
