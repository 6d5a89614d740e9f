// The order of the passes after register allocation.

#include "backend/amdhsa/emit.h"
#include "backend/amdhsa/passes.h"
#include "support/parallel.h"

namespace heddle::amdgpu {

void finish_code(MachineModule& module, const Chip& chip, bool optimises, unsigned jobs) {
  std::vector<size_t> sizes;
  for (const MachineFunction& function : module.functions) sizes.push_back(function.temps.size());
  run_in_parallel(jobs, sizes, [&](size_t index) {
    MachineFunction& function = module.functions[FunctionId(index)];
    if (function.blocks.empty()) return;
    if (optimises) shorten(function, module.wave_size);
    // Pairs come after waits, so that neither half is held up by the other's load, and before hazards, whose distances
    // they shorten.
    insert_waits(function);
    if (optimises && module.wave_size == 32) pair_instructions(function);
    fix_hazards(function, chip);
    if (optimises) add_hints(function);
  });
}

}  // namespace heddle::amdgpu
