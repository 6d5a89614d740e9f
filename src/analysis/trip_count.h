#pragma once

#include <optional>

#include "analysis/control_flow.h"

namespace heddle {

/// Finds how often loops run by executing the instructions that an exit test depends on.
class TripCounter {
 public:
  TripCounter(const Function& function, const Loops& loops);

  /// The most times that the header runs, if a test that every iteration makes shows that this is at most `limit`.
  /// Addresses are given made-up values, so this is a prediction that a transform must not rely on.
  std::optional<uint32_t> predict(const Loop& loop, uint32_t limit);

  /// Whether a loop is certain to end because it counts by one towards a bound.
  [[nodiscard]] bool is_finite(const Loop& loop) const;

  /// Whether a parameter of the header starts as a constant or a fixed address, and steps by a constant.
  [[nodiscard]] bool starts_fixed(const Loop& loop, Value parameter) const;

 private:
  struct Carried {
    Value parameter;
    Value initial;
    Value next;
  };

  [[nodiscard]] std::vector<BlockId> exit_tests(const Loop& loop) const;
  [[nodiscard]] std::optional<Carried> carried(const Loop& loop, Value parameter) const;
  [[nodiscard]] bool is_invariant(const Loop& loop, Value value) const;
  [[nodiscard]] bool counts_by_one(const Loop& loop, Value value, uint64_t step) const;
  bool collect_slice(const Loop& loop, Value condition);
  std::optional<uint32_t> simulate(const Loop& loop, BlockId test, uint32_t limit);
  [[nodiscard]] uint64_t bits(Value value) const;

  const Function& function_;
  const Loops& loops_;
  Predecessors predecessors_;
  Dominators dominators_;
  IdVector<Value, BlockId> homes_;
  ValueList slice_;  ///< Operands come before their users.
  std::vector<Carried> carried_;
  IdVector<Value, uint64_t> state_;
};

}  // namespace heddle
