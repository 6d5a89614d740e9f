// Divides by a mask or a shift where the divisor is a power of two that is not a constant, as the stride of a tree
// reduction or of a transform is. Shifts may also make it 0, and dividing by that may give anything.
#include <algorithm>

#include "analysis/ranges.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

bool divides_by_variable(const Function& function, Value value) {
  const Op op = function.op(value);
  return op >= Op::div_u && op <= Op::rem_s && !function.is_constant(function.operand(value, 1));
}

/// Which values have at most one bit set. A block's parameter is taken to, until an argument shows otherwise.
class SingleBits {
 public:
  explicit SingleBits(const Function& function) : function_(function), may_have_more_(function.value_count()) {
    for (const Value parameter : function.blocks[entry_block].parameters) may_have_more_[parameter] = 1;
    constexpr int most_sweeps = 6;
    for (int count = 0; count < most_sweeps && !is_settled_; ++count) sweep();
  }

  [[nodiscard]] bool contains(Value value) const { return is_settled_ && seems_single(value); }

 private:
  [[nodiscard]] bool seems_single(Value value) const {
    if (function_.is_leaf(value)) return function_.is_constant(value) && std::popcount(function_.bits(value)) <= 1;
    return value.index < may_have_more_.size() && may_have_more_[value] == 0;
  }

  [[nodiscard]] bool keeps_single(Value value) const {
    const auto [a, b, c] = function_[value].words;
    switch (function_.op(value)) {
      case Op::shl:
      case Op::shr_u:
      case Op::zext:
      case Op::trunc: return seems_single(a);
      case Op::mul: return seems_single(a) && seems_single(b);
      case Op::select: return seems_single(b) && seems_single(c);
      default: return false;
    }
  }

  void sweep() {
    is_settled_ = true;
    for (const BlockId id : function_.blocks.ids()) {
      for (const Value value : function_.blocks[id].body) {
        for (const Value result : function_.results(value)) may_have_more_[result] = keeps_single(value) ? 0 : 1;
      }
      for (const Edge& edge : function_.blocks[id].terminator.edges()) {
        for (size_t position = 0; position < edge.arguments.size(); ++position) {
          if (seems_single(edge.arguments[position])) continue;
          const Value parameter = function_.blocks[edge.target].parameters[position];
          if (std::exchange(may_have_more_[parameter], 1) == 0 && edge.target <= id) is_settled_ = false;
        }
      }
    }
  }

  const Function& function_;
  IdVector<Value, uint8_t> may_have_more_;
  bool is_settled_ = false;
};

}  // namespace

bool divide_by_powers(Module& module, Function& function) {
  ValueList divisions;
  for (const Block& block : function.blocks) {
    std::ranges::copy_if(block.body, std::back_inserter(divisions),
                         [&](Value value) { return divides_by_variable(function, value); });
  }
  if (divisions.empty()) return false;
  const SingleBits powers(function);
  std::erase_if(divisions, [&](Value value) { return !powers.contains(function.operand(value, 1)); });
  if (divisions.empty()) return false;

  const FactTable facts = compute_ranges(module, function);
  std::erase_if(divisions, [&](Value value) {
    const bool is_signed = function.op(value) == Op::div_s || function.op(value) == Op::rem_s;
    return is_signed && facts[function.operand(value, 0)].low < 0;
  });
  std::ranges::sort(divisions);
  Rewriter rewriter(function);
  return rewriter.run([&](Value value) {
    if (!std::ranges::binary_search(divisions, value)) return false;
    const Instruction at = function[value];
    const Value mask = rewriter.with_constant(Op::sub, at.words[1], 1);
    return rewriter.replace(value, at.op == Op::rem_u || at.op == Op::rem_s
                                       ? rewriter.binary(Op::bit_and, at.words[0], mask)
                                       : rewriter.binary(Op::shr_u, at.words[0], rewriter.unary(Op::popcount, mask)));
  });
}

}  // namespace heddle
