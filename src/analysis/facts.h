// What is known of a value: some of its bits, and a signed range. Each tightens the other.
#pragma once

#include "ir/module.h"

namespace heddle {

struct Facts {
  uint64_t zeros = 0;  ///< Bits known to be 0, within the width.
  uint64_t ones = 0;
  int64_t low = 0;  ///< The signed range, inclusive.
  int64_t high = 0;
  uint32_t width = 0;

  static Facts unknown(unsigned width) {
    return {
        .low = sign_extend(sign_bit(width), width), .high = static_cast<int64_t>(low_mask(width - 1)), .width = width};
  }
  static Facts constant(unsigned width, uint64_t bits) {
    const int64_t value = sign_extend(bits, width);
    return {.zeros = ~bits & low_mask(width), .ones = bits, .low = value, .high = value, .width = width};
  }
  static Facts of_bits(unsigned width, uint64_t zeros, uint64_t ones);
  static Facts of_range(unsigned width, int64_t low, int64_t high);
  static Facts of_unsigned_range(unsigned width, uint64_t low, uint64_t high);

  friend bool operator==(const Facts&, const Facts&) = default;

  [[nodiscard]] bool is_constant() const { return low == high; }
  /// The bits that may be 1.
  [[nodiscard]] uint64_t possible() const { return ~zeros & low_mask(width); }
  [[nodiscard]] bool has_one_sign() const { return (low ^ high) >= 0; }
  [[nodiscard]] uint64_t unsigned_low() const { return has_one_sign() ? low & low_mask(width) : ones; }
  [[nodiscard]] uint64_t unsigned_high() const { return has_one_sign() ? high & low_mask(width) : possible(); }
  [[nodiscard]] unsigned trailing_zeros() const { return std::countr_one(zeros); }
};

/// What holds of a value that is one or the other.
Facts either(const Facts& a, const Facts& b);
/// What holds when both do. Facts that contradict each other describe code that never runs, and give `a`.
Facts both(const Facts& a, const Facts& b);

using FactTable = IdVector<Value, Facts>;

/// The facts of an instruction's first result, or of a leaf, from those of its operands.
Facts derive_facts(const Module& module, const Function& function, const Instruction& instruction,
                   const FactTable& facts);

}  // namespace heddle
