// The order of the back end's passes, and the limits that each function has to keep to.
#include "backend/amdgpu/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backend/amdgpu/context.h"
#include "backend/amdgpu/expand.h"
#include "backend/amdgpu/passes.h"
#include "backend/amdgpu/shape.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/parallel.h"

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
        components_(find_components(module)),
        limits_(module.functions.size(), addressable_vectors),
        callees_(module.functions.size()) {}

  void run() {
    pass_launch_values(module_, components_);
    std::vector<FunctionId> all;
    for (const Component& component : components_)
      all.insert(all.end(), component.members.begin(), component.members.end());
    in_parallel(all, [&](FunctionId id) { shape_control_flow(module_, module_.functions[id]); });
    prepare_stack();
    find_limits();
    callees_expose_shared_ = std::ranges::any_of(module_.functions, [](const Function& function) {
      return !function.signature.is_kernel && exposes_shared_address(function);
    });

    result_.functions.resize(module_.functions.size());
    std::vector<FunctionId> alone;
    std::vector<Component> connected;
    for (const Component& component : components_) {
      const FunctionId first = component.members.front();
      if (module_.functions[first].signature.is_kernel && component.callees.empty() && !component.is_recursive) {
        alone.push_back(first);
      } else {
        connected.push_back(component);
      }
    }
    in_parallel(alone, [&](FunctionId id) { compile(id, {}, false); });
    // They all keep clear of the same registers for spilled scalars, so one that needs more starts them over.
    while (!std::ranges::all_of(connected, [&](const Component& component) { return compile(component); })) {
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

  void prepare_stack() {
    for (const Component& component : components_) {
      if (!component.is_recursive) continue;
      convention_.stack_pointer = Operand::fixed(architecture_of(chip_).spare_scalars - 1);
      for (const FunctionId id : component.members) {
        for (const Slot& slot : module_.functions[id].slots)
          convention_.stack_alignment = std::max<uint32_t>(convention_.stack_alignment, slot.alignment);
      }
    }
  }

  /// The stack pointer takes the last pair.
  [[nodiscard]] uint32_t scalar_limit() const {
    return architecture_of(chip_).spare_scalars - (convention_.stack_pointer.is_none() ? 0 : 2);
  }

  /// A function has the lowest limit of the kernels that reach it.
  void find_limits() {
    uint32_t lowest = addressable_vectors;
    for (const Component& component : components_ | std::views::reverse) {
      uint32_t limit = addressable_vectors;
      for (const FunctionId id : component.members)
        limit = std::min({limit, limits_[id], register_limit(module_.functions[id].signature.bounds, chip_, options_)});
      for (const FunctionId id : component.members) limits_[id] = limit;
      for (const FunctionId callee : component.callees) limits_[callee] = std::min(limits_[callee], limit);
      lowest = std::min(lowest, limit);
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

  /// What some functions need together.
  struct Needs {
    Usage usage;
    Callee callee;
  };

  [[nodiscard]] Needs needs_of(std::span<const FunctionId> ids) const {
    Needs all;
    for (const FunctionId id : ids) {
      const Usage& usage = result_.functions[id].usage;
      all.usage.vector_registers = std::max(all.usage.vector_registers, usage.vector_registers);
      all.usage.scalar_registers = std::max(all.usage.scalar_registers, usage.scalar_registers);
      all.usage.uses_vcc |= usage.uses_vcc;
      all.usage.has_dynamic_stack |= usage.has_dynamic_stack;
      all.callee.frame.start = std::max(all.callee.frame.start, usage.scratch_bytes);
      all.callee.spill_lanes = std::max(all.callee.spill_lanes, callees_[id].spill_lanes);
      all.callee.stack_bytes = std::max(all.callee.stack_bytes, callees_[id].stack_bytes);
    }
    return all;
  }

  /// Returns false if a function needs more registers for spilled scalars than the convention had.
  bool compile(const Component& component) {
    const std::vector<FunctionId>& members = component.members;
    Needs below = needs_of(component.callees);
    if (!component.is_recursive) return compile(members.front(), below, true);

    below.usage.has_dynamic_stack = below.callee.frame.is_recursive = true;
    below.callee.registers = {scalar_limit(), limits_[members.front()]};
    for (const FunctionId id : members) callees_[id] = below.callee;
    if (!std::ranges::all_of(members, [&](FunctionId id) { return compile(id, below, true); })) return false;
    // Callers outside the cycle can be told what it really changes.
    const Needs all = needs_of(members);
    uint32_t stack_bytes = below.callee.stack_bytes;
    for (const FunctionId id : members) stack_bytes += callees_[id].stack_bytes - below.callee.stack_bytes;
    for (const FunctionId id : members) {
      Usage& usage = result_.functions[id].usage;
      usage.vector_registers = all.usage.vector_registers;
      usage.scalar_registers = all.usage.scalar_registers;
      usage.uses_vcc = all.usage.uses_vcc;
      usage.scratch_bytes = all.callee.frame.start;
      callees_[id].registers = {scalar_limit(), std::max(usage.vector_registers, convention_.first_vector)};
      callees_[id].stack_bytes = stack_bytes;
    }
    return true;
  }

  MachineFunction select(FunctionId id, Frame& frame) const {
    MachineFunction machine = select_function(
        {module_, chip_, callees_, convention_, result_.flushes_singles, options_.has_lines, callees_expose_shared_},
        module_.functions[id], frame);
    check(machine, false, "selection");
    remove_dead_code(machine);
    check(machine, false, "removing dead code");
    if (options_.optimises) fuse_lane_moves(machine);
    check(machine, false, "fusing moves between lanes");
    if (options_.optimises) combine_accesses(machine);
    check(machine, false, "combining accesses");
    if (options_.optimises) schedule(machine, limits_[id]);
    check(machine, false, "scheduling");
    return machine;
  }

  bool compile(FunctionId id, const Needs& below, bool follows_convention) {
    Callee self = below.callee;
    MachineFunction& machine = result_.functions[id] = select(id, self.frame);
    machine.usage = below.usage;

    // Scalars go first, as they spill into vector registers.
    const Allocation scalars = allocate(machine, {Bank::scalar, 0, scalar_limit(), scalar_limit()});
    SpillArea area{.first_lane = self.spill_lanes, .first_byte = self.frame.spills};
    self.spill_lanes += scalars.slots;
    const uint32_t holders_end = (self.spill_lanes + machine.wave_size() - 1) / machine.wave_size();
    area.free_vector = std::max(holders_end, follows_convention ? convention_.first_vector : 0);
    if (area.free_vector + std::max(fewest_for_values, follows_convention ? convention_.register_words : 0) >
        limits_[id])
      refuse(id, fmt::format("needs more than the {} vector registers that it may use", limits_[id]));
    if (follows_convention && std::exchange(convention_.first_vector, area.free_vector) != area.free_vector)
      return false;
    const uint32_t roomy = chip_.registers_for_waves(chip_.waves.waves_per_simd);
    const Allocation vectors = allocate(machine, {Bank::vector, area.free_vector, roomy, limits_[id]});
    if (!self.frame.is_recursive) self.registers = {scalars.registers, vectors.registers};
    machine.usage.spilled_scalars = scalars.spilled;
    machine.usage.spilled_vectors = vectors.spilled;

    area.vector_slots = vectors.slots;
    if (!follows_convention)
      area.accumulators = register_limit(module_.functions[id].signature.bounds, chip_, options_) - limits_[id];
    if (self.frame.is_recursive) {
      self.stack_bytes += lower_on_stack(id, self.frame, area, holders_end - area.first_lane / machine.wave_size());
    } else {
      lower(machine, area);
      machine.usage.scratch_bytes =
          area.first_byte + 4 * (area.vector_slots - std::min(area.vector_slots, area.accumulators));
    }
    callees_[id] = self;
    finish(id, machine);
    return true;
  }

  void lower(MachineFunction& machine, SpillArea& area) const {
    lower_copies(machine, area);
    check(machine, true, "lowering copies");
    tidy(machine);
    check(machine, true, "tidying");
  }

  /// Returns the size of the frame.
  uint32_t lower_on_stack(FunctionId id, const Frame& frame, SpillArea area, uint32_t holders) const {
    MachineFunction& machine = result_.functions[id];
    area.stack_pointer = convention_.stack_pointer;
    area.first_byte = 4 * holders;
    lower(machine, area);
    if (std::cmp_greater(area.first_byte + 4 * area.vector_slots, machine.architecture().largest_offset + 1))
      refuse(id, fmt::format("is recursive and keeps {} values in memory at once, more than {} can address",
                             area.vector_slots, chip_.name));
    machine.usage.scratch_bytes = frame.spills;
    return add_stack_frame(machine, convention_, frame, area, holders);
  }

  /// The stack follows the fixed frames. The kernel asks for the room that it takes without recursion.
  void start_stack(FunctionId id, MachineFunction& kernel) const {
    const auto start = static_cast<uint32_t>(align_up(kernel.usage.scratch_bytes, convention_.stack_alignment));
    std::vector<Instruction>& code = kernel.blocks[Label(0)].code;
    code.insert(code.begin(), Instruction{Opcode::s_mov_b32, {convention_.stack_pointer}, {Operand::constant(start)}});
    kernel.usage.scratch_bytes = start + std::max(callees_[id].stack_bytes, 4U);
  }

  void finish(FunctionId id, MachineFunction& machine) const {
    Usage& usage = machine.usage;
    if (machine.is_kernel && usage.has_dynamic_stack) start_stack(id, machine);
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
  std::vector<Component> components_;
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
