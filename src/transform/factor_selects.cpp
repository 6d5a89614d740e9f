// Chooses first and computes afterwards: `select(c, f(x), f(y))` becomes `f(select(c, x, y))` where nothing else needs
// the two results. Loads from neighbouring addresses count as such a function. So when every element of a small array
// is the same expression of its index, only the one that is picked is computed.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/memory_classes.h"
#include "transform/dead_code.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

class Factoring {
 public:
  explicit Factoring(Function& function)
      : function_(function), uses_(count_uses(function)), epochs_(function.value_count()), rewriter_(function) {}

  bool run() {
    return rewriter_.run([&](Value instruction) {
      if (rewriter_.block != block_ || has(function_.op(instruction), trait::writes)) ++epoch_;
      if (rewriter_.block != std::exchange(block_, rewriter_.block)) {
        chosen_.clear();
        first_epoch_ = epoch_;
      }
      epochs_[instruction] = epoch_;
      if (function_.op(instruction) != Op::select) return false;
      const std::array<Value, 3> key = function_[instruction].words;
      const auto known = chosen_.find(key);
      const Value factored = known != chosen_.end() ? known->second : factor(key[0], key[1], key[2], depth_limit);
      chosen_[key] = factored ? factored : instruction;
      if (!factored) return false;
      uses_[factored] += uses_[instruction] - (known != chosen_.end() ? 0 : 1);
      return rewriter_.replace(instruction, factored);
    });
  }

 private:
  static constexpr int depth_limit = 8;

  /// Whether two values do the same thing in this block, and only for the select.
  [[nodiscard]] bool are_twins(Value x, Value y) const {
    if (function_.is_leaf(x) || function_.op(x) != function_.op(y) || uses_[x] != 1 || uses_[y] != 1 ||
        std::min(epochs_[x], epochs_[y]) < first_epoch_)
      return false;
    const Instruction& a = function_[x];
    const Instruction& b = function_[y];
    if (a.op == Op::load) return are_twin_loads(x, y);
    return has(a.op, trait::evaluable) && a.op != Op::select && !is_carry_op(a.op) &&
           ((a.flags ^ b.flags) & ~flag::droppable) == 0 && function_.type(a.words[0]) == function_.type(b.words[0]) &&
           (info(a.op).immediate == Immediate::none || a.immediate() == b.immediate());
  }

  [[nodiscard]] bool are_twin_loads(Value x, Value y) const {
    const auto is_movable = [&](Value load) {
      return is_plain(function_, load, Op::load) && function_[load].has_more_results == 0 && epochs_[load] == epoch_;
    };
    const Value address = function_.operand(x, 0);
    const Type type = function_.type(address);
    // A slot is better promoted, and a fixed address in these other spaces needs no load instruction at all.
    return is_movable(x) && is_movable(y) && type != Type::local_address && type != Type::parameter_address &&
           type != Type::constant_address && access_at(x, 1).encode() == access_at(y, 1).encode() &&
           base_of(address) == base_of(function_.operand(y, 0));
  }

  [[nodiscard]] Access access_at(Value load, uint32_t alignment) const {
    Access access = function_[load].access();
    access.alignment = alignment;
    return access;
  }

  /// Whether an address adds a constant, or a choice of constants that this pass made.
  [[nodiscard]] bool is_displaced(Value address) const {
    if (function_.op(address) != Op::offset) return false;
    Value index = function_.operand(address, 1);
    for (int depth = 0; depth < depth_limit && function_.op(index) == Op::select; ++depth)
      index = function_.operand(index, 1);
    return function_.is_constant(index);
  }
  [[nodiscard]] Value base_of(Value address) const {
    return is_displaced(address) ? function_.operand(address, 0) : address;
  }
  Value displacement_of(Value address) {
    return is_displaced(address) ? function_.operand(address, 1) : rewriter_.b64(0);
  }

  Value note(Value made) {
    uses_.resize(function_.value_count(), 1);
    epochs_.resize(function_.value_count(), epoch_);
    return made;
  }

  Value choose(Value condition, Value x, Value y, int depth) {
    if (x == y) return x;
    if (const auto known = chosen_.find({condition, x, y}); known != chosen_.end()) {
      ++uses_[known->second];
      return known->second;
    }
    const Value factored = factor(condition, x, y, depth);
    return chosen_[{condition, x, y}] = factored ? factored : note(rewriter_.select(condition, x, y));
  }

  Value load_one(Value condition, Value x, Value y) {
    const Value first = function_.operand(x, 0);
    const Value second = function_.operand(y, 0);
    const Value yes = displacement_of(first);
    const Value index = rewriter_.select(condition, yes, displacement_of(second));
    const Access access = access_at(x, std::min(function_[x].access().alignment, function_[y].access().alignment));
    return note(rewriter_.load(function_.type(x), rewriter_.binary(Op::offset, base_of(first), index), access));
  }

  /// Whether selecting between two operands is no new work, or takes the place of the select being factored.
  [[nodiscard]] bool is_cheap_choice(Value condition, Value x, Value y, bool is_only_one) const {
    if (chosen_.contains({condition, x, y}) || are_twins(x, y)) return true;
    // Constants are free as operands, and most addresses cannot be selected without losing their object.
    return is_only_one && !function_.is_leaf(x) && !function_.is_leaf(y) && !is_address(function_.type(x)) &&
           function_.type(x) != Type::pred;
  }

  /// Invalid if nothing is saved.
  Value factor(Value condition, Value x, Value y, int depth) {
    if (depth == 0 || !are_twins(x, y)) return {};
    if (function_.op(x) == Op::load) return load_one(condition, x, y);
    Instruction merged = function_[x];
    std::array<Value, 3> others = function_[y].words;
    if (has(merged.op, trait::commutative) && (merged.words[0] == others[1] || merged.words[1] == others[0]))
      std::swap(others[0], others[1]);
    size_t differing = 0;
    for (size_t position = 0; position < merged.inline_count; ++position)
      differing += merged.words[position] != others[position] ? 1 : 0;
    for (size_t position = 0; position < merged.inline_count; ++position) {
      const Value mine = merged.words[position];
      if (mine != others[position] && !is_cheap_choice(condition, mine, others[position], differing == 1)) return {};
    }
    for (size_t position = 0; position < merged.inline_count; ++position)
      merged.words[position] = choose(condition, merged.words[position], others[position], depth - 1);
    merged.flags &= function_[y].flags;
    const Value made = function_.create(merged, function_.location(x));
    rewriter_.place(made);
    return note(made);
  }

  Function& function_;
  IdVector<Value, uint32_t> uses_;
  IdVector<Value, uint32_t> epochs_;  ///< Equal for instructions of one block with no write between them.
  uint32_t epoch_ = 0;
  uint32_t first_epoch_ = 0;
  BlockId block_;
  absl::flat_hash_map<std::array<Value, 3>, Value> chosen_;  ///< The selects of this block.
  Rewriter rewriter_;
};

bool selects_like_values(const Function& function) {
  return std::ranges::any_of(function.instructions(), [&](const Instruction& select) {
    return select.op == Op::select && !function.is_leaf(select.words[1]) &&
           function.op(select.words[1]) == function.op(select.words[2]);
  });
}

}  // namespace

bool factor_selects(Module& /*module*/, Function& function) {
  // A value that two selects need is free to be factored once both have been.
  constexpr int sweep_limit = 8;
  int sweeps = 0;
  for (; sweeps < sweep_limit && selects_like_values(function) && Factoring(function).run(); ++sweeps)
    remove_dead_code(function);
  return sweeps != 0;
}

}  // namespace heddle
