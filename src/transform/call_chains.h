// Inlining from the bottom up optimises the innermost function again at every level above it, which is quadratic in a
// chain of calls. So a long chain is cut into pieces, and those are joined by inlining again.
#pragma once

#include "ir/module.h"

namespace heddle {

class CallChains {
 public:
  /// How often the same code may be optimised before a chain is cut. Far more than a template library's layers come to.
  static constexpr uint64_t repeats_at_first = 32;
  /// The same while pieces are joined. They are large, and little is left to find in them.
  static constexpr uint64_t repeats_when_joining = 4;

  CallChains(Module& module, uint64_t most_repeats)
      : module_(module), most_repeats_(most_repeats), links_(module.functions.size()) {}

  void before_inlining_into(FunctionId id);
  /// For a function that has been optimised. Forbids inlining it for now, if too much work has gone into its code.
  void cut_if_long(FunctionId id, uint32_t calls);
  /// Allows that inlining again. Returns whether there was any cut.
  bool mend_cuts();

 private:
  struct Link {
    uint64_t work = 0;  ///< The instructions that were optimised to make it, in all that it has inlined too.
    Inlining asked = Inlining::by_cost;
  };

  Module& module_;
  uint64_t most_repeats_;
  IdVector<FunctionId, Link> links_;
  std::vector<FunctionId> cuts_;
};

}  // namespace heddle
