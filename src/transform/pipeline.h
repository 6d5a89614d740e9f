// The optimiser's one entry point.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "machine/chip.h"

namespace heddle {

struct PipelineOptions {
  /// 0 only legalises. 1 and 2 leave out the passes that trade size for speed.
  int level = 3;
  std::vector<std::string> disabled;  ///< Names of optional passes to leave out.
  const Chip* chip = nullptr;         ///< The only one that the result is for; null if it may be any.
  unsigned jobs = 0;  ///< The most threads, or 0 for one on each core. The result does not depend on it.
  /// If set, called after each pass on each function, with the seconds that it took. This is where to verify and dump.
  std::function<void(std::string_view pass, const Module&, const Function&, double seconds)> after_pass;
};

struct PassDescription {
  std::string_view name;
  bool is_required;
};

/// Every pass, once each, in the order of first use.
std::vector<PassDescription> describe_passes();

/// Optimises a module whose functions are in normal form, and drops the internal functions and variables that nothing
/// exported reaches. At every level the result is *legal*:
///
/// - there is no `copy`, `copy_overlapping`, `fill`, `freeze`, `settle`, `read_carry` or `write_carry`, and every fence
/// has an ordering;
/// - an access has 1, 2 or 4 values and at most 16 bytes, and is aligned to its whole size;
/// - integer arithmetic, logic, shifts and comparisons are on b32 and b64 (logic also on predicates), so b8 and b16
///   values are only loaded, stored, passed, selected, extended, truncated and used as half-precision floats;
/// - the integer side of a float conversion is b32 or b64, and funnel shifts are b32.
void run_pipeline(Module& module, const PipelineOptions& options);

}  // namespace heddle
