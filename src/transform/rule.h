// Rewrite rules, parsed from the one-line declarations in rules.def:
//
//     pattern -> replacement [if condition]
//
// In a pattern, `x` matches any value, `#c` any constant, and a number that constant; a name that is repeated matches
// the same value again. `op.nsw(...)` needs a flag (`nsw`, `nuw`, `in_range`), and `op!(...)` an instruction with no
// other use. Commutative ops match either way round. `and`, `or`, `xor`, `not` and `neg` are short for the real ops.
//
// In a replacement, constants and `[expressions]` take the type that their place needs. `zext`, `sext` and `trunc` go
// to that type, or to the width after a colon, in whichever direction that is. Float ops keep the leave to fuse.
//
// Conditions are C expressions over 128-bit integers, in which a constant stands for its unsigned value. `Builtin`
// lists their functions.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/instruction.h"

namespace heddle {

enum class Builtin : uint8_t {
  // Operators
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equal,
  unequal,
  at_most,
  at_least,
  shift_left,
  less,
  greater,
  plus,
  minus,
  times,
  modulo,
  negate,
  complement,
  logical_not,
  // Of the matched instruction
  result_width,
  operand_width,
  promises,
  is_address,
  // Of a matched value
  width,
  signed_value,
  possible,
  umin,
  umax,
  smin,
  smax,
  fits_u32,
  fits_s32,
  is_address_bits,
  is_loop_carried,
  same_type,
  has_result_type,
  // Of a number
  mask,
  log2,
  bit_width,
  is_power,
  fits_signed,
  float_of,
  reciprocal,
  has_exact_reciprocal,
};

using TermId = Id<struct TermTag>;

struct Term {
  enum class Kind : uint8_t { instruction, value, constant, number, builtin };

  Kind kind = Kind::number;
  Op op = Op::undefined;
  Builtin builtin = Builtin::plus;
  Type type = Type::none;  ///< Where it is written out.
  uint8_t binding = 0;     ///< For a `value` or a `constant`.
  bool sole_use = false;
  Flags flags = 0;
  uint8_t child_count = 0;
  std::array<TermId, 3> children;
  int64_t number = 0;
};

struct Rule {
  static constexpr size_t max_bindings = 6;

  std::string_view text;
  TermId pattern;
  TermId replacement;
  TermId condition;  ///< Invalid if there is none.
};

class RuleSet {
 public:
  static const RuleSet& instance();

  const Term& operator[](TermId term) const { return terms_[term]; }
  [[nodiscard]] std::span<const Rule> rules() const { return rules_; }
  /// The rules for an op, in order.
  [[nodiscard]] std::span<const Rule* const> rules_for(Op op) const { return by_op_[static_cast<size_t>(op)].rules; }

  /// A set of positions in `rules_for(op)`: those whose first two operands can be instructions with these ops.
  [[nodiscard]] uint32_t candidates(Op op, Op first, Op second) const {
    const Index& index = by_op_[static_cast<size_t>(op)];
    return index.accepts[0][static_cast<size_t>(first)] & index.accepts[1][static_cast<size_t>(second)];
  }

 private:
  struct Index {
    std::vector<const Rule*> rules;
    std::array<std::array<uint32_t, op_count>, 2> accepts = {};
  };

  RuleSet();
  void add_to_index(const Rule& rule);

  IdVector<TermId, Term> terms_;
  std::vector<Rule> rules_;
  std::array<Index, op_count> by_op_;
};

}  // namespace heddle
