// How the executor uses the machine that it runs on. No choice here changes what a kernel without data races computes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace heddle::execute {

struct VectorHandlers;

struct InstructionSet {
  std::string_view name;
  const VectorHandlers* handlers = nullptr;  ///< Null for the portable one, which has no vector code.
};

/// Those that this processor has, the fastest first. The last is the portable one.
std::span<const InstructionSet> instruction_sets();

struct HostSettings {
  unsigned threads = 0;  ///< The most that run a launch's blocks; 0 for one on each core.
  InstructionSet instructions = instruction_sets().front();  ///< For kernels that have not been launched yet.
};

/// One for the process. It may be changed only while no kernel runs.
HostSettings& host_settings();

}  // namespace heddle::execute
