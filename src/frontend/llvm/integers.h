// Integer arithmetic at any width, in terms of the widths that Heddle has.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <utility>

#include "ir/builder.h"

namespace heddle::importer {

/// The Heddle values that stand for one LLVM value.
using Parts = llvm::SmallVector<Value, 4>;

constexpr bool is_native(unsigned width) { return width == 8 || width == 16 || width == 32 || width == 64; }
constexpr unsigned word_count(unsigned width) { return (width + 63) / 64; }
constexpr Type word_type(unsigned width) {
  if (width == 1 || is_native(width)) return type_of_width(width);
  return width < 32 ? Type::b32 : Type::b64;
}

/// An integer, float or address, as `word_count` values with the lowest first. Bits above the width are zero.
struct Scalar {
  unsigned width = 0;
  Parts words;

  /// The lowest word, which is the only one up to 64 bits.
  [[nodiscard]] Value value() const { return words[0]; }
};

/// The elements of a vector.
using Lanes = llvm::SmallVector<Scalar, 4>;

/// Division adds blocks, and leaves the builder in the last.
class Integers {
 public:
  explicit Integers(Builder& builder) : builder_(&builder) {}

  [[nodiscard]] Scalar scalar(Value value) const { return {width_of(builder_->type(value)), {value}}; }
  /// From words with the lowest first. Those that are missing are zero.
  [[nodiscard]] Scalar constant(unsigned width, llvm::ArrayRef<uint64_t> words) const;

  Scalar resize(const Scalar& a, unsigned width, bool is_signed = false);
  /// Regroups the bits of consecutive lanes, lowest first, into lanes of another width.
  Lanes repack(llvm::ArrayRef<Scalar> lanes, unsigned width);

  /// Any integer op of the shape `binary` or `logic`, but for `mul_high_u` and `mul_high_s`.
  Scalar binary(Op op, const Scalar& a, const Scalar& b, Flags flags = 0);
  /// The amount is a b32 below the width.
  Scalar shift(Op op, const Scalar& a, Value amount);
  Scalar funnel(Op op, const Scalar& high, const Scalar& low, const Scalar& amount);
  Value compare(Op op, const Scalar& a, const Scalar& b);
  Scalar select(Value condition, const Scalar& yes, const Scalar& no);
  Value is_negative(const Scalar& a);
  Scalar negate_if(Value condition, const Scalar& a);
  Scalar abs(const Scalar& a);

  /// `popcount` or `leading_zeros`, as a b32.
  Value count(Op op, const Scalar& a);
  Scalar reverse_bits(const Scalar& a);
  Scalar reverse_bytes(const Scalar& a);

  /// The result of `add`, `sub` or `mul`, and whether it overflowed.
  std::pair<Scalar, Value> with_overflow(Op op, const Scalar& a, const Scalar& b, bool is_signed);
  /// A saturating `add` or `sub`.
  Scalar saturating(Op op, const Scalar& a, const Scalar& b, bool is_signed);

 private:
  /// The same number, extended to fill its words. A predicate becomes a b32.
  Scalar filled(const Scalar& a, bool is_signed);
  Scalar extract(const Scalar& a, unsigned position, unsigned width);
  Scalar concatenate(llvm::ArrayRef<Scalar> pieces, unsigned width);

  // These take several full words.
  Scalar wide_sum(Op op, const Scalar& a, const Scalar& b);
  Scalar wide_product(const Scalar& a, const Scalar& b);
  Scalar wide_shift(Op op, const Scalar& a, Value amount);
  Scalar wide_division(Op op, const Scalar& a, const Scalar& b);
  std::pair<Scalar, Scalar> quotient_and_remainder(const Scalar& dividend, const Scalar& divisor);

  Builder* builder_;
};

}  // namespace heddle::importer
