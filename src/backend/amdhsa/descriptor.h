// The kernel descriptor: the 64 bytes from which the hardware sets up a wave.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backend/amdgpu/code.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

inline constexpr uint32_t descriptor_bytes = 64;
/// Where it has the distance from itself to the code.
inline constexpr uint32_t descriptor_entry_offset = 16;

struct DescriptorField {
  std::string_view directive;  ///< After `.amdhsa_`.
  uint32_t value = 0;          ///< The directive's.
  uint32_t position = 0;       ///< Of the lowest bit.
  uint32_t bits = value;
};

inline std::string descriptor_name(const MachineFunction& kernel) { return kernel.name + ".kd"; }

/// The size of the kernel-argument segment.
uint32_t argument_segment_bytes(const KernelInterface& kernel);

/// The fields that are left out are zero.
std::vector<DescriptorField> describe_kernel(const MachineModule& module, FunctionId id, uint64_t code_bytes);
std::array<uint8_t, descriptor_bytes> encode_descriptor(const std::vector<DescriptorField>& fields);

}  // namespace heddle::amdgpu
