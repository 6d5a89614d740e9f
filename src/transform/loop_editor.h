// For passes that compute something before a loop, or carry it from one iteration to the next.
#pragma once

#include <optional>

#include "analysis/control_flow.h"
#include "ir/builder.h"

namespace heddle {

/// Gives every loop one block that only leads to its header, and through which it is always entered.
void add_preheaders(Function& function);

/// A parameter of a loop's header to which every iteration adds the same.
struct Counter {
  Value initial;
  Value next;
  Value step;
};

/// Adds preheaders. Its answers are about the values that existed at construction.
class LoopEditor {
 public:
  explicit LoopEditor(Function& function);

  [[nodiscard]] const Loops& loops() const { return loops_; }
  /// The edge from the preheader, and then the back edges.
  [[nodiscard]] std::span<const EdgeId> edges_into(LoopId loop) const { return predecessors_[loops_[loop].header()]; }
  /// Whether a loop has one back edge, and every iteration that reaches it has run the block exactly once.
  [[nodiscard]] bool always_runs(LoopId loop, BlockId block) const;
  /// Whether a value is from outside a loop, or could be computed there.
  [[nodiscard]] bool is_invariant(LoopId loop, Value value) const;
  [[nodiscard]] std::optional<Counter> counter(LoopId loop, Value value) const;

  [[nodiscard]] Builder before(LoopId loop) const { return {function_, edges_into(loop)[0].source}; }
  /// At the end of an iteration, of a loop with one back edge.
  [[nodiscard]] Builder at_latch(LoopId loop) const { return {function_, edges_into(loop)[1].source}; }
  /// Computes before the loop what a small expression of invariants and counters is in the first iteration.
  Value on_entry(LoopId loop, Value value);
  /// Adds a parameter to a loop with one back edge. `carry` must then give the next values, in the same order.
  Value add_carried(LoopId loop, Value initial);
  void carry(LoopId loop, Value next);

 private:
  [[nodiscard]] bool is_inside(LoopId loop, Value value) const;
  bool is_invariant(LoopId loop, Value value, int& budget) const;

  Function& function_;
  Predecessors predecessors_;
  Dominators dominators_;
  Loops loops_;
  IdVector<Value, BlockId> homes_;
};

}  // namespace heddle
