// Editing a function in place. There are no use lists: replacements are noted, then applied in one sweep.
#pragma once

#include "ir/builder.h"

namespace heddle {

class Replacements {
 public:
  explicit Replacements(const Function& function) : by_(function.value_count()) {}

  /// Only values that existed at construction can be replaced.
  void add(Value old, Value replacement) {
    by_[old] = (*this)(replacement);
    any_ = true;
  }

  [[nodiscard]] bool empty() const { return !any_; }

  Value operator()(Value value) const {
    while (value.index < by_.size() && by_[value]) value = by_[value];
    return value;
  }

  void apply(Function& function, Value instruction) const {
    if (!any_) return;
    for (Value& operand : function.operands(instruction)) operand = (*this)(operand);
  }
  void apply(Terminator& terminator) const {
    if (any_) for_each_use(terminator, [&](Value& value) { value = (*this)(value); });
  }
  void apply(Function& function) const {
    if (!any_) return;
    for (Block& block : function.blocks) {
      for (const Value instruction : block.body) apply(function, instruction);
      apply(block.terminator);
    }
  }

 private:
  IdVector<Value, Value> by_;
  bool any_ = false;
};

/// A builder that stands where the instruction being rewritten was. If it moves on to a new block, the rest of the old
/// block follows it there.
class Rewriter : public Builder {
 public:
  explicit Rewriter(Function& function) : Builder(function, entry_block), replacements_(function) {}

  /// Returns true, so that a callback can end with it.
  bool replace(Value old, Value replacement) {
    replacements_.add(old, replacement);
    return true;
  }

  /// What stands for a value now.
  [[nodiscard]] Value current(Value value) const { return replacements_(value); }

  /// Offers every instruction, with its operands already replaced, to `rewrite`, which returns true to drop it.
  /// Returns whether any was dropped. The caller normalises the function if blocks were added.
  template <typename Callback>
  bool run(const Callback& rewrite) {
    bool changed = false;
    ValueList old_body;
    for (const BlockId original : function().blocks.ids()) {
      block = original;
      old_body = function().blocks[block].body;
      function().blocks[block].body.clear();
      Terminator terminator = std::move(function().blocks[block].terminator);
      for (const Value instruction : old_body) {
        replacements_.apply(function(), instruction);
        location = function().location(instruction);
        if (rewrite(instruction)) {
          changed = true;
        } else {
          place(instruction);
        }
      }
      replacements_.apply(terminator);
      function().blocks[block].terminator = std::move(terminator);
    }
    return changed;
  }

  /// Offers every instruction as it was to `visit`, for a pass that matches across what it has already replaced. What
  /// is built goes after the instruction, which stays until it is found dead. Returns whether any value was replaced.
  template <typename Callback>
  bool run_on_originals(const Callback& visit) {
    for (const BlockId original : function().blocks.ids()) {
      block = original;
      for (const Value instruction : std::exchange(function().blocks[block].body, {})) {
        place(instruction);
        location = function().location(instruction);
        visit(instruction);
      }
    }
    replacements_.apply(function());
    return !replacements_.empty();
  }

 private:
  Replacements replacements_;
};

}  // namespace heddle
