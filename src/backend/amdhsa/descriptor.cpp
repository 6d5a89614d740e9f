#include "backend/amdhsa/descriptor.h"

#include <algorithm>
#include <bit>

#include "backend/amdhsa/emit.h"
#include "backend/amdhsa/image.h"
#include "support/bits.h"

namespace heddle::amdgpu {
namespace {

// Where the words with several fields start, in bits.
constexpr uint32_t resources_3 = 44 * 8;
constexpr uint32_t resources_1 = 48 * 8;
constexpr uint32_t resources_2 = 52 * 8;
constexpr uint32_t properties = 56 * 8;

constexpr uint32_t keeps_subnormals = 3;
constexpr uint32_t vector_granule = 8;
constexpr uint32_t scalar_granule = 8;

using Fields = std::vector<DescriptorField>;

constexpr uint32_t flag(bool is_set) { return is_set ? 1 : 0; }

/// What the launch puts into registers.
void describe_inputs(const MachineFunction& function, Fields& fields) {
  const Architecture& architecture = function.architecture();
  const KernelInterface& kernel = function.kernel;
  const uint32_t has_scratch = flag(function.usage.scratch_bytes != 0);
  fields.push_back({"user_sgpr_count", launch_scalars(function).user, resources_2 + 1});
  fields.push_back({"user_sgpr_kernarg_segment_ptr", 1, properties + 3});
  if (!architecture.sets_up_scratch) fields.push_back({"user_sgpr_flat_scratch_init", has_scratch, properties + 5});
  if (function.wave_size() == 32) fields.push_back({"wavefront_size32", 1, properties + 10});
  if (function.usage.has_dynamic_stack) fields.push_back({"uses_dynamic_stack", 1, properties + 11});
  fields.insert(
      fields.end(),
      {
          {architecture.sets_up_scratch ? "enable_private_segment" : "system_sgpr_private_segment_wavefront_offset",
           has_scratch, resources_2},
          {"system_sgpr_workgroup_id_x", flag(kernel.uses_group_index[0]), resources_2 + 7},
          {"system_sgpr_workgroup_id_y", flag(kernel.uses_group_index[1]), resources_2 + 8},
          {"system_sgpr_workgroup_id_z", flag(kernel.uses_group_index[2]), resources_2 + 9},
          {"system_vgpr_workitem_id", std::max(kernel.thread_dimensions, 1U) - 1, resources_2 + 11},
      });
}

void describe_registers(const MachineFunction& function, Fields& fields) {
  const Architecture& architecture = function.architecture();
  const Usage& usage = function.usage;
  const uint32_t vectors = usage.all_vector_registers();
  fields.push_back({"next_free_vgpr", vectors, resources_1, (std::max(vectors, 1U) - 1) / vector_granule});
  // Where every wave has all the scalar registers, these two leave no trace.
  const uint32_t scalar_blocks =
      architecture.reserved_scalars != 0 ? (scalar_register_count(function) - 1) / scalar_granule : 0;
  fields.push_back({"next_free_sgpr", usage.scalar_registers, resources_1 + 6, scalar_blocks});
  fields.push_back({"reserve_vcc", flag(usage.uses_vcc), 0, 0});
  if (!architecture.has(Opcode::v_accvgpr_read_b32)) return;
  const uint32_t first = usage.first_accumulation_register();
  fields.push_back({"accum_offset", first, resources_3, first / 4 - 1});
}

void describe_modes(const MachineModule& module, const Architecture& architecture, Fields& fields) {
  fields.push_back({"float_denorm_mode_32", module.flushes_singles ? 0 : keeps_subnormals, resources_1 + 16});
  fields.push_back({"float_denorm_mode_16_64", keeps_subnormals, resources_1 + 18});
  if (architecture.has_ieee_mode)
    fields.insert(fields.end(), {{"dx10_clamp", 1, resources_1 + 21}, {"ieee_mode", 1, resources_1 + 23}});
  if (!architecture.pools_compute_units) return;
  fields.insert(fields.end(), {{"workgroup_processor_mode", 1, resources_1 + 29},
                               {"memory_ordered", 1, resources_1 + 30},
                               {"forward_progress", 1, resources_1 + 31}});
}

}  // namespace

uint32_t argument_segment_bytes(const KernelInterface& kernel) {
  if (kernel.implicit_words != 0) return kernel.implicit_offset + implicit::size;
  return static_cast<uint32_t>(align_up(kernel.argument_bytes, 4));
}

std::vector<DescriptorField> describe_kernel(const MachineModule& module, FunctionId id, uint64_t code_bytes) {
  const MachineFunction& function = module.functions[id];
  const Architecture& architecture = function.architecture();
  Fields fields = {{"group_segment_fixed_size", function.kernel.shared_bytes, 0},
                   {"private_segment_fixed_size", function.usage.scratch_bytes, 32},
                   {"kernarg_size", argument_segment_bytes(function.kernel), 64}};
  describe_inputs(function, fields);
  describe_registers(function, fields);
  describe_modes(module, architecture, fields);
  const uint64_t lines =
      std::min<uint64_t>(align_up(code_bytes, architecture.cache_line_bytes) / architecture.cache_line_bytes,
                         architecture.most_prefetched_lines);
  if (architecture.most_prefetched_lines != 0)
    fields.push_back({"inst_pref_size", static_cast<uint32_t>(lines), resources_3 + 4});
  return fields;
}

std::array<uint8_t, descriptor_bytes> encode_descriptor(const std::vector<DescriptorField>& fields) {
  std::array<uint32_t, descriptor_bytes / 4> words = {};
  for (const DescriptorField& field : fields) words[field.position / 32] |= field.bits << field.position % 32;
  return std::bit_cast<std::array<uint8_t, descriptor_bytes>>(words);
}

}  // namespace heddle::amdgpu
