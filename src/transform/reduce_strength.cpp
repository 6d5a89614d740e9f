// Replaces an address that moves by the same amount in every iteration with a pointer that the loop carries, where
// computing it from the counters costs more than that addition.
#include <algorithm>

#include "analysis/cost.h"
#include "analysis/provenance.h"
#include "transform/loop_editor.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t least_saving = 6;
constexpr size_t pointer_limit = 8;  ///< Each takes two registers.
constexpr int instruction_limit = 24;

class StrengthReduction {
 public:
  explicit StrengthReduction(Function& function) : function_(function), editor_(function), replacements_(function) {}

  bool run() {
    std::vector<ValueList> candidates(editor_.loops().size());
    for (const BlockId block : function_.blocks.ids()) {
      loop_ = editor_.loops().around(block);
      // An access that ran in one iteration ran in all before it, so the promises of its index held in all of them.
      if (!loop_ || !editor_.always_runs(loop_, block)) continue;
      for (const Value access : function_.blocks[block].body) {
        if (is_simple_access(function_.op(access))) consider(function_.operand(access, 0), candidates[loop_.index]);
      }
    }
    for (const LoopId loop : editor_.loops().ids()) {
      loop_ = loop;
      if (candidates[loop.index].size() > pointer_limit) continue;
      for (const Value address : candidates[loop.index]) reduce(address);
    }
    replacements_.apply(function_);
    return !replacements_.empty();
  }

 private:
  void consider(Value address, ValueList& candidates) const {
    if (function_.type(address) > Type::global_address || candidates.size() > pointer_limit) return;
    while (function_.op(address) == Op::offset && editor_.is_invariant(loop_, function_.operand(address, 1)))
      address = function_.operand(address, 0);
    if (function_.op(address) != Op::offset || std::ranges::find(candidates, address) != candidates.end()) return;
    int budget = instruction_limit;
    if (varying_cost(address, 0, budget).value_or(0) >= least_saving) candidates.push_back(address);
  }

  /// What a value that is linear in the counters costs in each iteration; nothing for any other. Below an extension,
  /// each step needs the promise that lets the extension pass through it.
  std::optional<uint32_t> varying_cost(Value value, Flags promise, int& budget) const {
    if (editor_.is_invariant(loop_, value)) return 0;
    if (const auto counter = editor_.counter(loop_, value))
      return (function_[counter->next].flags & promise) == promise ? std::optional(0U) : std::nullopt;
    const Instruction& instruction = function_[value];
    const auto [a, b, unused] = instruction.words;
    const Op op = instruction.op;
    const bool extends = (op == Op::sext || op == Op::zext) && promise == 0 && function_.type(a) == Type::b32;
    const bool scales = (op == Op::shl && function_.is_constant(b) && function_.bits(b) < 31) ||
                        (op == Op::mul && (editor_.is_invariant(loop_, a) || editor_.is_invariant(loop_, b)));
    const bool is_linear = extends || scales || op == Op::add || op == Op::sub || op == Op::offset;
    if (--budget == 0 || !is_linear || (instruction.flags & promise) != promise) return {};
    // Arithmetic below an extension also keeps the copies of an unrolled loop from sharing a base.
    uint32_t cost = instruction_cost(function_, value) + (promise != 0 ? 2 : 0);
    if (extends) promise = op == Op::sext ? flag::no_signed_wrap : flag::no_unsigned_wrap;
    for (const Value operand : function_.operands(value)) {
      const auto part = varying_cost(operand, promise, budget);
      if (!part) return {};
      cost += *part;
    }
    return cost;
  }

  /// By how much such a value grows in each iteration, in 64 bits.
  Value step_of(Builder& before, Value value, bool is_signed) {
    const auto widened = [&](Value invariant) {
      return before.resize(editor_.on_entry(loop_, invariant), Type::b64, is_signed);
    };
    if (editor_.is_invariant(loop_, value)) return before.b64(0);
    if (const auto counter = editor_.counter(loop_, value)) return widened(counter->step);
    auto [a, b, unused] = function_[value].words;
    const Op op = function_.op(value);
    if (op == Op::sext || op == Op::zext) return step_of(before, a, op == Op::sext);
    if (op == Op::mul && editor_.is_invariant(loop_, a)) std::swap(a, b);
    const Value first = step_of(before, a, is_signed);
    if (op == Op::shl) return before.binary(op, first, b);
    return before.binary(op == Op::offset ? Op::add : op, first,
                         op == Op::mul ? widened(b) : step_of(before, b, is_signed));
  }

  void reduce(Value address) {
    Builder before = editor_.before(loop_);
    Builder latch = editor_.at_latch(loop_);
    before.location = latch.location = function_.location(address);
    const Value step = step_of(before, address, false);
    const Value pointer = editor_.add_carried(loop_, editor_.on_entry(loop_, address));
    editor_.carry(loop_, latch.binary(Op::offset, pointer, step));
    replacements_.add(address, pointer);
  }

  Function& function_;
  LoopEditor editor_;
  Replacements replacements_;
  LoopId loop_;
};

}  // namespace

bool reduce_strength(Module& /*module*/, Function& function) {
  return Loops(function).size() != 0 && StrengthReduction(function).run();
}

}  // namespace heddle
