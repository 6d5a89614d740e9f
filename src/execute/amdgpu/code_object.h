// An AMD code object, read as the ROCm runtime reads it: segments, relocations, symbols, descriptors and metadata.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"
#include "machine/amd_isa.h"
#include "machine/chip.h"

namespace heddle::emulator {

/// An entry of the metadata's `.args`.
struct ArgumentLayout {
  std::string name;
  std::string kind;  ///< Its `.value_kind`.
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t pointee_alignment = 1;

  [[nodiscard]] bool is_hidden() const { return kind.starts_with("hidden_"); }
};

/// The 64 bytes from which the hardware starts a kernel's waves.
struct Descriptor {
  uint32_t shared_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t argument_bytes = 0;
  uint32_t reserved_after_sizes = 0;
  int64_t entry_offset = 0;
  std::array<uint32_t, 5> reserved_after_entry = {};
  uint32_t resources3 = 0;
  uint32_t resources1 = 0;
  uint32_t resources2 = 0;
  uint16_t properties = 0;
  uint16_t preloaded_arguments = 0;
  uint32_t reserved_at_end = 0;

  [[nodiscard]] uint32_t wave_size() const { return (properties >> 10 & 1) != 0 ? 32 : 64; }
  [[nodiscard]] uint32_t vector_blocks() const { return (resources1 & 63) + 1; }
  // These two are CDNA's.
  [[nodiscard]] uint32_t scalar_blocks() const { return (resources1 >> 6 & 15) + 1; }
  [[nodiscard]] uint32_t first_accumulator() const { return ((resources3 & 63) + 1) * 4; }
  /// As in the MODE register: rounding in bits 0 to 3, subnormals in 4 to 7, then the clamp and IEEE modes.
  [[nodiscard]] uint32_t float_mode() const {
    return (resources1 >> 12 & 0xff) | (resources1 >> 21 & 1) << 8 | (resources1 >> 23 & 1) << 9;
  }
  [[nodiscard]] bool has_scratch() const { return (resources2 & 1) != 0; }
  [[nodiscard]] bool has_dynamic_stack() const { return (properties >> 11 & 1) != 0; }
  [[nodiscard]] uint32_t user_registers() const { return resources2 >> 1 & 31; }
  [[nodiscard]] bool has_group_index(unsigned axis) const { return (resources2 >> (7 + axis) & 1) != 0; }
  [[nodiscard]] bool has_group_information() const { return (resources2 >> 10 & 1) != 0; }
  [[nodiscard]] uint32_t thread_dimensions() const { return (resources2 >> 11 & 3) + 1; }
};

static_assert(sizeof(Descriptor) == 64);

struct KernelImage {
  std::string name;
  std::string symbol;  ///< Of its descriptor.
  std::vector<ArgumentLayout> arguments;
  uint32_t argument_bytes = 0;
  uint32_t shared_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t wave_size = 0;
  uint32_t max_threads = 0;
  std::array<uint32_t, 3> required_block = {};
  Descriptor descriptor;
  uint64_t descriptor_address = 0;
  // What the descriptor grants a wave on this chip.
  uint32_t vector_registers = 0;
  uint32_t scalar_registers = 0;  ///< Those below VCC.

  /// As far as the metadata tells: it says how large a scalar is, but not whether it is a float.
  [[nodiscard]] Signature signature() const;
};

struct Metadata {
  std::string target;
  std::vector<KernelImage> kernels;
  std::vector<std::string> printf_formats;
};

/// Reads the MessagePack of an `NT_AMDGPU_METADATA` note. Throws `InputError` if it is malformed or lacks a required
/// key.
Metadata read_metadata(std::string_view packed, std::string_view path);

/// Addresses count from the start of `image`.
struct CodeObject {
  struct Range {
    uint64_t address = 0;
    uint64_t size = 0;
  };
  struct Segment : Range {
    bool is_writable = false;
    bool is_executable = false;
  };
  /// Eight bytes that become the address of `target`, once the image has its own.
  struct Pointer {
    uint64_t address = 0;
    uint64_t target = 0;
  };

  std::string path;
  const Chip* chip = nullptr;
  amdgpu::Generation generation = {};
  std::vector<uint8_t> image;
  std::vector<Segment> segments;
  std::vector<Pointer> pointers;
  std::map<std::string, Range, std::less<>> symbols;  ///< The dynamic ones.
  Metadata metadata;

  /// Throws a `UsageError` that lists the kernels if there is none of that name.
  [[nodiscard]] const KernelImage& kernel(std::string_view name) const;
};

/// Whether the bytes start as an ELF file for AMD's GPUs does.
bool is_code_object(std::string_view bytes);

/// Throws `InputError` for whatever the runtime would not load, and for a chip that the emulator lacks.
CodeObject read_code_object(std::string_view bytes, std::string path);

}  // namespace heddle::emulator
