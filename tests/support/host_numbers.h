// The host's own arithmetic, for tests to compare with.
#pragma once

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "ir/attributes.h"

namespace heddle::test {

using Half = _Float16;

template <typename Number>
uint64_t bits_of(Number number) {
  uint64_t bits = 0;
  std::memcpy(&bits, &number, sizeof number);
  return bits;
}

/// From the low bits.
template <typename Number>
Number from_bits(uint64_t bits) {
  Number number{};
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

/// `compute(operands...)` in a rounding mode. Going through volatile keeps it between the two changes of mode.
template <typename Compute, typename... Operands>
auto host_rounded(Rounding rounding, const Compute& compute, Operands... operands) {
  constexpr std::array modes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  auto pinned = [](auto value) {
    const volatile auto copy = value;
    return copy;
  };
  std::fesetround(modes[static_cast<size_t>(rounding)]);
  const auto result = pinned(compute(pinned(operands)...));
  std::fesetround(FE_TONEAREST);
  return result;
}

/// The nearest integer of the type to a whole number, or 0 for NaN.
template <typename Integer>
Integer saturated(long double value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? 0 : static_cast<Integer>(std::clamp<long double>(value, Limits::min(), Limits::max()));
}

}  // namespace heddle::test
