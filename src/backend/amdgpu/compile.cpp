// The order of the back end's passes, and the limits that each function has to keep to.
#include "backend/amdgpu/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backend/amdgpu/context.h"
#include "backend/amdgpu/expand.h"
#include "backend/amdgpu/passes.h"
#include "backend/amdgpu/shape.h"
#include "support/error.h"
#include "support/parallel.h"
#include "transform/call_graph.h"

namespace heddle::amdgpu {
namespace {

/// What must be left for values when some vector registers hold spilled scalars.
constexpr uint32_t fewest_for_values = 12;

/// The most threads that the source says a work-group has; 0 if it does not say.
uint32_t declared_threads(const LaunchBounds& bounds, const Chip& chip) {
  const auto& extents = bounds.required_block[0] != 0 ? bounds.required_block : bounds.largest_block;
  return extents[0] == 0 ? 0 : std::min<uint64_t>(thread_count(extents), chip.threads_per_block);
}

/// With the accumulation registers, if the chip has those.
uint32_t register_limit(const LaunchBounds& bounds, const Chip& chip, const Options& options) {
  const uint32_t threads_per_round = chip.waves.wave_size * chip.waves.simds_per_block;
  const uint32_t waves = (declared_threads(bounds, chip) + threads_per_round - 1) / threads_per_round;
  const uint32_t limit = chip.registers_for_waves(std::max(waves, 1U));
  return options.max_registers == 0 ? limit : std::min(limit, std::max(options.max_registers, fewest_registers));
}

void count_registers(MachineFunction& function) {
  Usage& usage = function.usage;
  for (const MachineBlock& block : function.blocks) {
    for (const Instruction& instruction : block.code) {
      for (const auto operands : {instruction.results(), instruction.operands()}) {
        for (const Operand& operand : operands) {
          const uint32_t end = operand.reg + operand.size;
          if (operand.is_vector()) usage.vector_registers = std::max(usage.vector_registers, end - reg::first_vector);
          if (operand.is_scalar() && operand.reg < reg::vcc)
            usage.scalar_registers = std::max(usage.scalar_registers, end);
          usage.uses_vcc |= operand.reg == reg::vcc;
        }
      }
    }
  }
}

/// Which jumps are far is known only after layout. Where any may be, a wave has to ask for the registers that they use.
void claim_spare_scalars(MachineModule& module, const Architecture& architecture) {
  // With a wait and wait states, no instruction takes more than 8 words, nor a kernel's alignment more than 64.
  constexpr size_t near_instructions = INT16_MAX / 8;
  const auto length = [](const MachineFunction& function) {
    size_t count = 8;
    for (const MachineBlock& block : function.blocks) count += block.code.size();
    return count;
  };
  size_t total = 0;
  for (const MachineFunction& function : module.functions) total += length(function);
  for (MachineFunction& function : module.functions) {
    const auto calls = [](const MachineBlock& block) {
      return std::ranges::count(block.code, Opcode::p_call, &Instruction::opcode) != 0;
    };
    if ((std::ranges::any_of(function.blocks, calls) ? total : length(function)) > near_instructions)
      function.usage.scalar_registers = architecture.spare_scalars + 2;
  }
}

class Generator {
 public:
  Generator(Module& module, const Chip& chip, const Options& options, MachineModule& result)
      : module_(module),
        chip_(chip),
        options_(options),
        result_(result),
        direct_callees_(module.functions.size()),
        limits_(module.functions.size(), addressable_vectors),
        callees_(module.functions.size()) {}

  void run() {
    for (const FunctionId id : callees_first(module_)) {
      if (!module_.functions[id].blocks.empty()) order_.push_back(id);
    }
    find_calls();
    pass_launch_values(module_, order_);
    in_parallel(order_, [&](FunctionId id) { shape_control_flow(module_, module_.functions[id]); });
    find_limits();
    callees_expose_shared_ = std::ranges::any_of(module_.functions, [](const Function& function) {
      return !function.signature.is_kernel && exposes_shared_address(function);
    });

    result_.functions.resize(module_.functions.size());
    std::vector<FunctionId> alone;
    std::vector<FunctionId> connected;
    for (const FunctionId id : order_)
      (module_.functions[id].signature.is_kernel && direct_callees_[id].empty() ? alone : connected).push_back(id);
    in_parallel(alone, [&](FunctionId id) { compile(id, false); });
    // They all keep clear of the same registers for spilled scalars, so one that needs more starts them over.
    while (!std::ranges::all_of(connected, [&](FunctionId id) { return compile(id, true); })) {
    }
  }

 private:
  /// `work` may change only what belongs to its function.
  void in_parallel(const std::vector<FunctionId>& ids, const auto& work) const {
    std::vector<size_t> sizes;
    sizes.reserve(ids.size());
    for (const FunctionId id : ids) sizes.push_back(module_.functions[id].value_count());
    run_in_parallel(options_.jobs, sizes, [&](size_t index) { work(ids[index]); });
  }

  [[noreturn]] void refuse(FunctionId id, std::string_view problem) const {
    const Signature& signature = module_.functions[id].signature;
    throw InputError(module_.position(signature.location), fmt::format("'{}' {}", signature.name, problem));
  }

  void find_calls() {
    IdVector<FunctionId, uint8_t> is_seen(module_.functions.size());
    for (const FunctionId id : order_) {
      const Function& function = module_.functions[id];
      for (const Value call : calls_in(function)) {
        const FunctionId callee(function[call].immediate());
        if (function.op(call) != Op::call || module_.functions[callee].blocks.empty()) continue;
        if (is_seen[callee] == 0) {
          throw InputError(
              module_.position(function.location(call)),
              fmt::format("recursion is not supported on {} (in function '{}')", chip_.name, function.signature.name));
        }
        direct_callees_[id].push_back(callee);
      }
      is_seen[id] = 1;
    }
  }

  /// A function has the lowest limit of the kernels that reach it.
  void find_limits() {
    uint32_t lowest = addressable_vectors;
    for (const FunctionId id : order_ | std::views::reverse) {
      limits_[id] = std::min(limits_[id], register_limit(module_.functions[id].signature.bounds, chip_, options_));
      for (const FunctionId callee : direct_callees_[id]) limits_[callee] = std::min(limits_[callee], limits_[id]);
      lowest = std::min(lowest, limits_[id]);
    }
    constexpr uint32_t most_words = 48;
    convention_.register_words = std::min(lowest / 2, most_words);
  }

  void check(const MachineFunction& machine, bool is_allocated, std::string_view after) const {
    if (options_.verifies) verify(machine, is_allocated, after);
  }

  Allocation allocate(MachineFunction& machine, const RegisterRange& range) const {
    const Allocation allocation = allocate_registers(machine, range, callees_);
    if (options_.verifies) verify_allocation(machine, range, callees_);
    return allocation;
  }

  /// Returns false if the function needs more registers for spilled scalars than the convention had.
  bool compile(FunctionId id, bool follows_convention) {
    Callee self;
    Usage below;
    for (const FunctionId callee : direct_callees_[id]) {
      const Usage& usage = result_.functions[callee].usage;
      below.vector_registers = std::max(below.vector_registers, usage.vector_registers);
      below.scalar_registers = std::max(below.scalar_registers, usage.scalar_registers);
      below.uses_vcc |= usage.uses_vcc;
      self.frame.start = std::max(self.frame.start, usage.scratch_bytes);
      self.spill_lanes = std::max(self.spill_lanes, callees_[callee].spill_lanes);
    }
    MachineFunction& machine = result_.functions[id];
    machine = select_function(
        {module_, chip_, callees_, convention_, result_.flushes_singles, options_.has_lines, callees_expose_shared_},
        module_.functions[id], self.frame);
    machine.usage = below;
    check(machine, false, "selection");
    remove_dead_code(machine);
    check(machine, false, "removing dead code");
    if (options_.optimises) combine_accesses(machine);
    check(machine, false, "combining accesses");
    if (options_.optimises) schedule(machine, limits_[id]);
    check(machine, false, "scheduling");

    // Scalars go first, as they spill into vector registers.
    const uint32_t scalar_limit = machine.architecture().spare_scalars;
    const Allocation scalars = allocate(machine, {Bank::scalar, 0, scalar_limit, scalar_limit});
    SpillArea area{.first_lane = self.spill_lanes, .first_byte = self.frame.spills};
    self.spill_lanes += scalars.slots;
    area.free_vector = std::max((self.spill_lanes + machine.wave_size() - 1) / machine.wave_size(),
                                follows_convention ? convention_.first_vector : 0);
    if (area.free_vector + std::max(fewest_for_values, follows_convention ? convention_.register_words : 0) >
        limits_[id])
      refuse(id, fmt::format("needs more than the {} vector registers that it may use", limits_[id]));
    if (follows_convention && std::exchange(convention_.first_vector, area.free_vector) != area.free_vector)
      return false;
    const uint32_t roomy = chip_.registers_for_waves(chip_.waves.waves_per_simd);
    const Allocation vectors = allocate(machine, {Bank::vector, area.free_vector, roomy, limits_[id]});
    self.registers = {scalars.registers, vectors.registers};
    callees_[id] = self;

    area.vector_slots = vectors.slots;
    if (!follows_convention)
      area.accumulators = register_limit(module_.functions[id].signature.bounds, chip_, options_) - limits_[id];
    lower_copies(machine, area);
    check(machine, true, "lowering copies");
    tidy(machine);
    check(machine, true, "tidying");
    machine.usage.spilled_scalars = scalars.spilled;
    machine.usage.spilled_vectors = vectors.spilled;
    machine.usage.scratch_bytes =
        area.first_byte + 4 * (area.vector_slots - std::min(area.vector_slots, area.accumulators));
    finish(id, machine);
    return true;
  }

  void finish(FunctionId id, MachineFunction& machine) const {
    Usage& usage = machine.usage;
    if (usage.scratch_bytes > chip_.local_bytes) {
      refuse(id, fmt::format("needs {} bytes of private memory for each work-item, and {} allows {}",
                             usage.scratch_bytes, chip_.name, chip_.local_bytes));
    }
    // The launch sets registers whether or not they are read, and a call writes its return address.
    usage.vector_registers = std::max(usage.vector_registers, 1U);
    usage.scalar_registers = std::max(usage.scalar_registers, machine.is_kernel ? launch_scalars(machine).all : 2);
    if (machine.is_kernel) add_prologue(machine);
    count_registers(machine);
    const LaunchBounds& bounds = module_.functions[id].signature.bounds;
    const uint32_t declared = declared_threads(bounds, chip_);
    machine.kernel.max_threads = declared != 0 ? declared : chip_.largest_block(usage.all_vector_registers());
    machine.kernel.required_block = bounds.required_block;
  }

  Module& module_;
  const Chip& chip_;
  const Options& options_;
  MachineModule& result_;
  std::vector<FunctionId> order_;
  IdVector<FunctionId, std::vector<FunctionId>> direct_callees_;
  IdVector<FunctionId, uint32_t> limits_;  ///< On vector registers.
  Callees callees_;
  CallingConvention convention_;
  bool callees_expose_shared_ = false;
};

}  // namespace

MachineModule generate_code(Module module, const Chip& chip, const Options& options) {
  MachineModule result;
  expand_operations(module, chip, options.optimises, result);
  Function trap;
  trap.signature = {.name = std::string(trap_function), .linkage = Linkage::imported};
  module.functions.add(std::move(trap));
  Generator(module, chip, options, result).run();
  if (architecture_of(chip).reserved_scalars != 0) claim_spare_scalars(result, architecture_of(chip));
  result.variables = std::move(module.variables);
  if (options.has_lines) result.files = std::move(module.files);
  return result;
}

}  // namespace heddle::amdgpu
