// What the passes on integer division share. No GPU has an instruction for it.
#pragma once

#include <algorithm>

#include "ir/builder.h"

namespace heddle {

inline bool is_division(Op op) { return op == Op::div_u || op == Op::div_s || op == Op::rem_u || op == Op::rem_s; }
inline bool is_signed(Op op) { return op == Op::div_s || op == Op::rem_s; }
inline bool is_remainder(Op op) { return op == Op::rem_u || op == Op::rem_s; }

template <typename Test>
bool has_division(const Function& function, const Test& test) {
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return std::ranges::any_of(block.body, [&](Value value) { return is_division(function.op(value)) && test(value); });
  });
}

inline Value remainder_from(Builder& builder, Value dividend, Value divisor, Value quotient) {
  return builder.binary(Op::sub, dividend, builder.binary(Op::mul, quotient, divisor));
}

}  // namespace heddle
