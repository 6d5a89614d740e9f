#include "driver/module_limits.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/limits.h"
#include "transform/call_graph.h"

namespace heddle {
namespace {

/// Each function is optimised with those below it inlined, so the time for a chain grows with its length squared.
constexpr uint32_t deepest_calls = 4096;

void check_variables(const Module& module, const std::string& path) {
  uint64_t written = 0;
  for (const Variable& variable : module.variables) {
    if (variable.size > limits::variable_bytes) {
      throw InputError(
          path, fmt::format("'{}' is too large: the limit is {} GiB", variable.name, limits::variable_bytes >> 30));
    }
    const bool is_blank = variable.initial_bytes.empty() && variable.relocations.empty();
    const bool is_constant = variable.space == Space::constant || variable.is_read_only;
    if (variable.linkage == Linkage::imported || (is_blank && !is_constant)) continue;
    written += variable.size;
    if (written > limits::initial_bytes) {
      throw InputError(path,
                       fmt::format("with '{}', the constants and initial values are too large: the limit is {} MiB",
                                   variable.name, limits::initial_bytes >> 20));
    }
  }
}

void check_call_depth(const Module& module) {
  if (module.functions.size() <= deepest_calls) return;
  IdVector<FunctionId, uint32_t> depths(module.functions.size());
  for (const FunctionId id : callees_first(module)) {
    const Function& function = module.functions[id];
    for (const Value call : calls_in(function)) {
      depths[id] = std::max(depths[id], depths[FunctionId(function[call].immediate())] + 1);
      if (depths[id] <= deepest_calls) continue;
      throw InputError(module.position(function.location(call)),
                       fmt::format("calls are nested too deeply: the limit is {}", deepest_calls));
    }
  }
}

}  // namespace

void check_limits(const Module& module, const std::string& path) {
  check_variables(module, path);
  check_call_depth(module);
}

}  // namespace heddle
