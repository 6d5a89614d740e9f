// Loops that end when a counter with a constant step reaches a bound, so that one test can stand for several.
#pragma once

#include <optional>

#include "analysis/control_flow.h"
#include "ir/builder.h"

namespace heddle {

/// A loop with one back edge, which is taken while a comparison of the counter with the bound holds.
struct CountedLoop {
  EdgeId back_edge;
  size_t position = 0;  ///< Of the counter, among the header's parameters.
  int64_t step = 0;
  Value bound;
  Op test = Op::ne;  ///< Or an inequality, whose lesser side is the counter if the step is positive.
  bool tests_after_step = false;

  /// How often it runs from that start, if the counter is known to meet the bound exactly. Otherwise 0.
  [[nodiscard]] uint64_t exact_trips(const Function& function, Value start) const;
  /// What `goes_on` compares the counter with, for so many iterations. It does not change in the loop.
  Value limit(Builder& builder, uint32_t iterations) const;
  /// Holds only if the test would let all those iterations begin, the first of which has that counter.
  Value goes_on(Builder& builder, Value counter, Value limit, uint32_t iterations) const;
};

std::optional<CountedLoop> as_counted_loop(const Function& function, const Loop& loop, const Predecessors& predecessors,
                                           const IdVector<Value, BlockId>& homes);

}  // namespace heddle
