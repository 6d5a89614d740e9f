// Builds movable instructions in their simplest form: folds constants, applies the rewrite rules, and reuses an equal
// instruction that is already available.
#pragma once

#include "analysis/ranges.h"
#include "transform/rule.h"

namespace heddle {

class Folder {
 public:
  /// `function` must have no values yet; all of them are made through this class.
  Folder(const Module& module, Function& function, size_t expected_values);

  /// Continues at the end of a block that `scope` knows.
  void move_to(BlockId block) {
    block_ = block;
    scope.move_to(block);
  }

  [[nodiscard]] Function& function() const { return function_; }
  [[nodiscard]] const Facts& facts(Value value) const { return scope.facts[value]; }

  Value leaf(const Instruction& instruction) { return note_leaf(function_.leaf(instruction)); }
  Value constant(Type type, uint64_t bits) { return note_leaf(function_.constant(type, bits)); }
  Value parameter(Type type, const Facts& facts);

  /// For a movable op.
  Value fold(Instruction instruction);
  Value fold(Op op, Type type, Value a, Value b = {}, Value c = {}, Flags flags = 0);
  /// Reuses or appends an instruction whose result depends on its operands alone.
  Value share(const Instruction& instruction, const Facts& facts);
  /// Appends a copy of another function's instruction as it is; the caller replaces its operands.
  Value append_clone(const Function& source, Value instruction);
  /// The constant that a value is known to be here, or else the value.
  Value refined(Value value) {
    const Facts& known = facts(value);
    return known.is_constant() && !is_address(function_.type(value)) ? constant(function_.type(value), known.low)
                                                                     : value;
  }

  /// Rules that would otherwise duplicate work need to know how many uses a value is going to have.
  void expect_uses(Value value, uint32_t count) { notes_[value].uses += count; }
  [[nodiscard]] bool has_sole_use(Value value) const { return notes_[value].uses <= 1; }

  /// Whether an integer is computed from an address, and so might be the distance to an object in another space.
  [[nodiscard]] bool has_address_bits(Value value) const { return notes_[value].has_address_bits; }
  void inherit_address_bits(Value value, Value from) { notes_[value].has_address_bits |= has_address_bits(from); }

  /// The replacement that one rule gives for an instruction; invalid if the rule does not apply.
  Value apply(const Rule& rule, const Instruction& instruction);

  FactScope scope;
  Location location;

 private:
  struct Note {
    BlockId home;
    uint32_t uses = 0;
    bool has_address_bits = false;
    Value first_user;  ///< Of the shared instructions whose latest operand this is.
  };

  Value note_leaf(Value value) {
    if (value.index == notes_.size()) note(scope.derive(function_[value]));
    return value;
  }
  void note(const Facts& facts) {
    scope.facts.add(facts);
    notes_.add({.home = block_});
  }
  Value& entry_for(const Instruction& instruction);
  Value fold_constants(Instruction& instruction);
  Value rewrite(const Instruction& instruction);

  Function& function_;
  const RuleSet& rules_;
  BlockId block_;
  IdVector<Value, Note> notes_;
  InstructionSet available_;
  unsigned depth_ = 0;
  bool dropped_a_promise_ = false;
};

/// Rewrites that the rules cannot express: casts move out of address arithmetic, and constants out of indices, so that
/// accesses see their real space and share their bases. Returns an invalid value if there is nothing to do.
Value fold_address(Folder& folder, const Instruction& instruction);
/// The same for a comparison of two `to_integer` values.
Value fold_address_comparison(Folder& folder, const Instruction& comparison);

}  // namespace heddle
