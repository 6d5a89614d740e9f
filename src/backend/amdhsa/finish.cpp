// The order of the passes after register allocation.

#include "backend/amdhsa/emit.h"
#include "backend/amdhsa/passes.h"
#include "support/parallel.h"

namespace heddle::amdgpu {

void finish_code(MachineModule& module, bool optimises, unsigned jobs) {
  std::vector<size_t> sizes;
  for (const MachineFunction& function : module.functions) sizes.push_back(function.temps.size());
  run_in_parallel(jobs, sizes, [&](size_t index) {
    MachineFunction& function = module.functions[FunctionId(index)];
    if (function.blocks.empty()) return;
    const Architecture& architecture = function.architecture();
    if (optimises) shorten(function);
    substitute(function);
    // Pairs come after waits, so that neither half is held up by the other's load, and before hazards, whose distances
    // they shorten.
    insert_waits(function);
    if (optimises && architecture.has_pairs) pair_instructions(function);
    if (function.chip->hazards != 0) fix_hazards(function);
    if (optimises && architecture.needs_wait_states) fill_wait_states(function);
    if (architecture.needs_wait_states) insert_wait_states(function);
    if (architecture.forwards_stale_scalars) wait_for_scalars(function);
    if (optimises) add_hints(function);
  });
}

}  // namespace heddle::amdgpu
