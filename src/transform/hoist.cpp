// Moves computations that a loop does not change to the block before it.
//
// What is hoisted stays in a register throughout the loop. So once a loop is short of registers, only work that is
// expensive, or that frees as many registers as it takes, still leaves it.
#include <algorithm>
#include <functional>
#include <ranges>

#include "analysis/cost.h"
#include "analysis/liveness.h"
#include "analysis/memory_classes.h"
#include "transform/loop_editor.h"
#include "transform/passes.h"

namespace heddle {
namespace {

/// Estimated pressure up to which a further register costs no occupancy on any chip.
constexpr uint32_t free_registers = 24;
constexpr uint32_t expensive = 6;

class Hoisting {
 public:
  Hoisting(const Module& module, Function& function)
      : function_(function),
        provenance_(module, function),
        predecessors_(predecessors_of(function)),
        dominators_(function, predecessors_),
        loops_(function),
        loop_writes_(classes_written_in_loops(function, provenance_, loops_)),
        liveness_(function, Liveness::enough_to_optimise),
        homes_(defining_blocks(function)),
        uses_(count_uses(function)),
        candidate_in_(function.value_count()),
        wanted_in_(function.value_count()),
        work_(function.value_count()) {}

  bool run() {
    bool changed = false;
    for (size_t index = loops_.size(); index-- > 0;) {
      loop_ = LoopId(index);
      if (loop().depth > deepest_loop_to_optimise) continue;
      find_candidates();
      choose();
      changed |= move_wanted();
    }
    return changed;
  }

 private:
  [[nodiscard]] const Loop& loop() const { return loops_[loop_]; }

  [[nodiscard]] Value owner(Value value) const {
    return function_.op(value) == Op::result ? function_.operand(value, 0) : value;
  }

  /// Only blocks that every iteration reaches are searched: elsewhere, hoisting may add work.
  void find_candidates() {
    candidates_.clear();
    bool is_certain = true;  // That the first iteration gets this far, so that a load cannot add a fault.
    for (const BlockId block : loop().blocks) {
      const bool always_runs =
          loops_.around(block) == loop_ && dominators_.dominates(block, predecessors_[loop().header()].back().source);
      for (const Value instruction :
           always_runs ? std::span<const Value>(function_.blocks[block].body) : std::span<const Value>()) {
        const Op op = function_.op(instruction);
        is_certain = is_certain && op != Op::call && op != Op::call_indirect && op != Op::opaque;
        if (can_hoist(instruction, is_certain)) add_candidate(instruction);
      }
      for (const Edge& edge : function_.blocks[block].terminator.edges()) {
        is_certain = is_certain && loop().blocks.contains(edge.target) && edge.target != loop().header();
      }
    }
  }

  [[nodiscard]] bool can_hoist(Value instruction, bool is_certain) const {
    const auto is_invariant = [&](Value value) {
      return !loop().blocks.contains(homes_[value]) || candidate_in_[owner(value)] == loop_;
    };
    if (!std::ranges::all_of(function_.operands(instruction), is_invariant)) return false;
    if (has(function_.op(instruction), trait::movable)) return true;
    return is_certain && is_plain(function_, instruction, Op::load) &&
           (is_invariant_load(function_, instruction) ||
            (classes_of(function_, provenance_, function_.operand(instruction, 0)) & loop_writes_[loop_]) == 0);
  }

  void add_candidate(Value instruction) {
    candidate_in_[instruction] = loop_;
    candidates_.push_back(instruction);
    const bool is_far_load = function_.op(instruction) == Op::load &&
                             function_.type(function_.operand(instruction, 0)) == Type::global_address;
    work_[instruction] = is_far_load ? expensive / 2 : instruction_cost(function_, instruction);
    for (const Value operand : function_.operands(instruction)) {
      if (candidate_in_[operand] == loop_ && uses_[operand] == 1) work_[instruction] += work_[operand];
    }
  }

  /// Latest first, so that a chosen instruction brings its operands along.
  void choose() {
    uint32_t pressure = 0;
    for (const BlockId block : loop().blocks) pressure = std::max(pressure, liveness_.pressure(block));
    for (const Value instruction : candidates_ | std::views::reverse) {
      if (wanted_in_[instruction] != loop_) {
        const uint32_t taken = registers_for(function_.type(instruction)) * function_.results(instruction).size();
        const bool fits = pressure + taken <= free_registers && work_[instruction] != 0;
        if (!fits && work_[instruction] < expensive) continue;
        pressure += taken;
        wanted_in_[instruction] = loop_;
      }
      for (const Value operand : function_.operands(instruction)) wanted_in_[owner(operand)] = loop_;
    }
  }

  bool move_wanted() {
    const auto stays = [&](Value instruction) {
      return candidate_in_[instruction] != loop_ || wanted_in_[instruction] != loop_;
    };
    std::erase_if(candidates_, stays);
    if (candidates_.empty()) return false;
    const BlockId preheader = predecessors_[loop().header()][0].source;
    for (const BlockId block : loop().blocks) std::erase_if(function_.blocks[block].body, std::not_fn(stays));
    for (const Value instruction : candidates_) {
      function_.blocks[preheader].body.push_back(instruction);
      for (const Value result : function_.results(instruction)) homes_[result] = preheader;
    }
    return true;
  }

  Function& function_;
  Provenance provenance_;
  Predecessors predecessors_;
  Dominators dominators_;
  Loops loops_;
  IdVector<LoopId, MemoryClasses> loop_writes_;
  Liveness liveness_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, uint32_t> uses_;
  LoopId loop_;
  ValueList candidates_;
  IdVector<Value, LoopId> candidate_in_;
  IdVector<Value, LoopId> wanted_in_;
  IdVector<Value, uint32_t> work_;  ///< What hoisting a candidate saves, with the operands that only it uses.
};

}  // namespace

bool hoist_invariants(Module& module, Function& function) {
  if (Loops(function).size() == 0) return false;
  add_preheaders(function);
  return Hoisting(module, function).run();
}

}  // namespace heddle
