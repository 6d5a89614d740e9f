// What a kernel is given by its launch: arguments, indices and sizes, and the layout of its shared memory.
#include <fmt/core.h>

#include <algorithm>

#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"
#include "backend/amdgpu/expand.h"
#include "backend/amdgpu/expansions.h"
#include "support/error.h"
#include "transform/call_graph.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// Which axis of a kind of special it is; 3 or more if it is of another kind.
uint32_t axis_of(Special special, Special first) {
  return static_cast<uint32_t>(special) - static_cast<uint32_t>(first);
}

/// Bits of the implicit arguments.
struct Field {
  uint32_t offset;
  uint32_t width = 32;
};

std::optional<Field> implicit_field(Special special) {
  if (const uint32_t axis = axis_of(special, Special::block_size_x); axis < 3)
    return Field{implicit::group_size + 2 * axis, 16};
  if (const uint32_t axis = axis_of(special, Special::grid_size_x); axis < 3)
    return Field{implicit::block_count + 4 * axis};
  if (const uint32_t axis = axis_of(special, Special::offset_low_x); axis < 3)
    return Field{implicit::global_offset + 8 * axis};
  if (const uint32_t axis = axis_of(special, Special::offset_high_x); axis < 3)
    return Field{implicit::global_offset + 8 * axis + 4};
  if (special == Special::dimensions) return Field{implicit::grid_dimensions, 16};
  if (special == Special::dynamic_shared_size) return Field{implicit::dynamic_shared_size};
  return std::nullopt;
}

class KernelEntry {
 public:
  explicit KernelEntry(Selector& selector)
      : out_(selector),
        function_(selector.function),
        chip_(selector.context.environment.chip),
        kernel_(selector.machine.kernel) {}

  void select() {
    lay_out_arguments();
    for (const Value value : function_.instructions().ids()) {
      if (function_.op(value) == Op::special && out_.context.homes[value])
        note_special(static_cast<Special>(function_[value].immediate()));
      if (function_.op(value) == Op::address_of && out_.uses(value) != 0)
        variables_.emplace_back(function_[value].immediate());
    }
    lay_out_shared_memory();
    const auto printing = std::ranges::find(variables_, printf_buffer_name, [&](VariableId id) {
      return std::string_view(out_.module.variables[id].name);
    });
    if (printing != variables_.end()) kernel_.implicit_words |= uint64_t{3} << implicit::printf_buffer / 4;
    receive_registers();
    load_arguments();
    if (printing != variables_.end()) {
      out_.launch_addresses[*printing] = {out_.implicit_words[implicit::printf_buffer / 4],
                                          out_.implicit_words[implicit::printf_buffer / 4 + 1]};
    }
  }

 private:
  void lay_out_arguments() {
    for (const Parameter& parameter : function_.signature.parameters) {
      const bool is_aggregate = parameter.aggregate_size != 0;
      const uint32_t size = is_aggregate                             ? parameter.aggregate_size
                            : parameter.type == Type::shared_address ? 4
                                                                     : std::max(size_of(parameter.type), 1U);
      const auto offset =
          static_cast<uint32_t>(align_up(kernel_.argument_bytes, is_aggregate ? parameter.alignment : size));
      kernel_.arguments.push_back({parameter, offset, size});
      kernel_.argument_bytes = offset + size;
    }
    kernel_.argument_bytes = align_up(kernel_.argument_bytes, 4);
    kernel_.implicit_offset = align_up(kernel_.argument_bytes, 8);
  }

  void note_special(Special special) {
    if (const uint32_t axis = axis_of(special, Special::thread_x); axis < 3)
      kernel_.thread_dimensions = std::max(kernel_.thread_dimensions, axis + 1);
    if (const uint32_t axis = axis_of(special, Special::block_x); axis < 3) kernel_.uses_group_index[axis] = true;
    if (const auto field = implicit_field(special)) kernel_.implicit_words |= uint64_t{1} << field->offset / 4;
  }

  /// Whether a shared address may be compared with the null pointer, so that no object can be put at 0.
  [[nodiscard]] bool may_meet_null() const {
    return exposes_shared_address(function_) ||
           (out_.context.environment.callees_expose_shared && !calls_in(function_).empty());
  }

  /// The most aligned variables come first, and the launch's dynamic memory last.
  void lay_out_shared_memory() {
    const auto& variables = out_.module.variables;
    std::ranges::sort(variables_, {}, [&](VariableId id) {
      return std::tuple(variables[id].linkage == Linkage::imported, ~variables[id].alignment, id);
    });
    uint64_t size = may_meet_null() ? 1 : 0;
    for (const VariableId id : variables_) {
      if (variables[id].space != Space::shared) continue;
      size = align_up(size, variables[id].alignment);
      out_.launch_addresses[id] = {Operand::constant(size), zero};
      if (variables[id].linkage != Linkage::imported) size += variables[id].size;
    }
    if (size > chip_.static_shared_bytes) {
      throw InputError(out_.module.position(function_.signature.location),
                       fmt::format("kernel '{}' has {} bytes of shared (local) memory, and {} allows {}",
                                   function_.signature.name, size, chip_.name, chip_.static_shared_bytes));
    }
    kernel_.shared_bytes = size;
  }

  Operand from_trap_register(size_t axis) {
    if (axis == 0) return out_.scalar_op(s_mov_b32, {Operand::fixed(reg::group_x)});
    return bit_field(out_, Operand::fixed(reg::group_y_and_z), 16 * (axis - 1), 16, false);
  }

  void receive_registers() {
    const auto count = static_cast<uint32_t>(std::ranges::count(kernel_.uses_group_index, true));
    const auto receive = [&](Operand temps, Register first) {
      Operand fixed = temps;
      fixed.reg = first;
      out_.emit(p_entry, {fixed}, {});
      return temps;
    };
    // First, as spilled scalars may need its register.
    out_.thread_indices = receive(out_.vector_temp(), reg::first_vector);
    out_.kernel_arguments = receive(out_.scalar_temp(2), 0);
    auto next = static_cast<Register>(chip_.first_group_register(count));
    for (size_t axis = 0; axis < 3; ++axis) {
      if (!kernel_.uses_group_index[axis]) continue;
      out_.group_indices[axis] = out_.architecture.has_group_indices_in_trap_registers
                                     ? from_trap_register(axis)
                                     : receive(out_.scalar_temp(), next++);
    }
  }

  /// Loads the wanted words of the segment, with as few instructions as waste little.
  std::vector<Operand> load_words(const std::vector<uint8_t>& wanted) {
    constexpr std::array opcodes = {s_load_b32, s_load_b64, s_load_b128, s_load_b256};
    std::vector<Operand> words(wanted.size());
    for (size_t first = 0; first < wanted.size();) {
      if (wanted[first] == 0) {
        ++first;
        continue;
      }
      size_t count = first % 2 == 0 ? 8 : 1;
      const auto is_worth_it = [&] {
        return first + count <= wanted.size() &&
               std::any_of(&wanted[first + count / 2], wanted.data() + first + count, std::identity());
      };
      while (count > 1 && !is_worth_it()) count /= 2;
      const Operand loaded = out_.scalar_temp(count);
      out_.emit(opcodes[std::countr_zero(count)], {loaded}, {out_.kernel_arguments, {}},
                static_cast<int32_t>(4 * first))
          .is_invariant = true;
      for (size_t position = 0; position < count; ++position) words[first++] = loaded.part(position);
    }
    return words;
  }

  void load_arguments() {
    const ValueList& parameters = function_.blocks[entry_block].parameters;
    const size_t first_implicit = kernel_.implicit_offset / 4;
    std::vector<uint8_t> wanted(kernel_.implicit_words != 0 ? first_implicit + implicit::size / 4
                                                            : kernel_.argument_bytes / 4);
    for (size_t word = first_implicit; word < wanted.size(); ++word)
      wanted[word] = kernel_.implicit_words >> (word - first_implicit) & 1;
    for (size_t position = 0; position < parameters.size(); ++position) {
      const KernelArgument& argument = kernel_.arguments[position];
      if (out_.uses(parameters[position]) == 0 || argument.parameter.aggregate_size != 0) continue;
      wanted[argument.offset / 4] = wanted[(argument.offset + argument.size - 1) / 4] = 1;
    }
    const std::vector<Operand> words = load_words(wanted);
    for (size_t word = first_implicit; word < words.size(); ++word)
      out_.implicit_words[word - first_implicit] = words[word];
    for (size_t position = 0; position < parameters.size(); ++position) {
      if (out_.uses(parameters[position]) != 0)
        out_.define(parameters[position], value_of(kernel_.arguments[position], words));
    }
  }

  Halves value_of(const KernelArgument& argument, const std::vector<Operand>& words) {
    if (argument.parameter.aggregate_size != 0)
      return wide_add(out_, halves_of(out_.kernel_arguments), {Operand::constant(argument.offset), zero});
    const size_t first = argument.offset / 4;
    if (argument.size == 8) return {words[first], words[first + 1]};
    return {narrow_op(out_, Op::shr_u, words[first], Operand::constant(argument.offset % 4 * 8)), zero};
  }

  Selector& out_;
  const Function& function_;
  const Chip& chip_;
  KernelInterface& kernel_;
  std::vector<VariableId> variables_;
};

}  // namespace

bool exposes_shared_address(const Function& function) {
  return any_instruction(function, [&](Value value) {
    return function.op(value) == Op::to_integer && function.type(function.operand(value, 0)) == Type::shared_address;
  });
}

void select_kernel_entry(Selector& selector) { KernelEntry(selector).select(); }

void select_special(Selector& selector, Value instruction) {
  const auto special = static_cast<Special>(selector.function[instruction].immediate());
  if (special == Special::lane) {
    select_collective(selector, instruction);
  } else if (const auto field = implicit_field(special)) {
    selector.define(instruction, bit_field(selector, selector.implicit_words[field->offset / 4], field->offset % 4 * 8,
                                           field->width, false));
  } else if (const uint32_t axis = axis_of(special, Special::thread_x); axis < 3) {
    // The launch leaves out the indices that the kernel does not ask for.
    const bool is_alone = selector.machine.kernel.thread_dimensions == 1;
    selector.define(instruction, is_alone ? selector.thread_indices
                                          : bit_field(selector, selector.thread_indices, 10 * axis, 10, false));
  } else {
    selector.define(instruction, selector.group_indices[axis_of(special, Special::block_x)]);
  }
}

}  // namespace heddle::amdgpu
