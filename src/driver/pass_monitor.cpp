#include "driver/pass_monitor.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/print.h"
#include "ir/verify.h"
#include "support/error.h"
#include "transform/pipeline.h"

namespace heddle {
namespace {

PassDescription find_pass(std::string_view name) {
  std::string names;
  for (const PassDescription& pass : describe_passes()) {
    if (pass.name == name) return pass;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", pass.name);
  }
  throw UsageError(fmt::format("unknown pass '{}'; the passes are {}", name, names));
}

}  // namespace

PassMonitor::PassMonitor(const PassSwitches& switches) : switches_(switches) {
  for (const std::string& name : switches.disabled) {
    if (find_pass(name).is_required) throw UsageError(fmt::format("the pass '{}' cannot be disabled", name));
  }
  for (const std::string& name : switches.dump_after) {
    if (name != "read" && name != "all") find_pass(name);
  }
}

bool PassMonitor::dumps_after(std::string_view stage) const {
  return std::ranges::any_of(switches_.dump_after,
                             [&](const std::string& name) { return name == stage || name == "all"; });
}

void PassMonitor::after_reading(const Module& module) const {
  if (dumps_after("read")) fmt::print(stderr, "// after read\n{}\n", print(module));
  if (switches_.verify) verify(module);
}

void PassMonitor::after_pass(std::string_view pass, const Module& module, const Function& function, double seconds) {
  auto entry = std::ranges::find_if(seconds_, [&](const auto& timed) { return timed.first == pass; });
  if (entry == seconds_.end()) entry = seconds_.emplace(entry, pass, 0);
  entry->second += seconds;

  if (dumps_after(pass)) fmt::print(stderr, "// after {}\n{}\n", pass, print(module, function));
  if (!switches_.verify) return;
  try {
    verify(module, function);
  } catch (const InternalError& error) {
    throw InternalError(fmt::format("after the pass '{}': {}", pass, error.what()));
  }
}

void PassMonitor::finish() const {
  if (!switches_.time) return;
  for (const auto& [pass, seconds] : seconds_) print_time(pass, seconds);
}

void print_time(std::string_view stage, double seconds) {
  fmt::print(stderr, "{:10.3f} ms  {}\n", 1000 * seconds, stage);
}

}  // namespace heddle
