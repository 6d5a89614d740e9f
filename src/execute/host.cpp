#include "execute/host.h"

#include <vector>

#include "execute/vector_code.h"

namespace heddle::execute {

std::span<const InstructionSet> instruction_sets() {
  static const std::vector<InstructionSet> sets = [] {
    std::vector<InstructionSet> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v3")) found.push_back({"AVX2", &avx2_handlers});
    if (__builtin_cpu_supports("x86-64-v2")) found.push_back({"SSE4", &sse4_handlers});
#endif
    found.push_back({"portable"});
    return found;
  }();
  return sets;
}

HostSettings& host_settings() {
  static HostSettings settings;
  return settings;
}

}  // namespace heddle::execute
