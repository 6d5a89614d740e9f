// The figures of an AMD code object are in its metadata, a note in MessagePack. This takes any chip and any kind of
// argument, unlike the emulator's reader, which must be able to run what it accepts.

#include <msgpack.hpp>
#include <span>

#include "binary/bytes.h"
#include "binary/elf_file.h"
#include "report/finished_module.h"

namespace heddle {
namespace {

/// Throws `msgpack::type_error` if the value has another type.
template <typename Value>
std::optional<Value> field(const msgpack::object& map, std::string_view key) {
  if (map.type != msgpack::type::MAP) throw msgpack::type_error();
  for (const msgpack::object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (entry.key.as<std::string_view>() == key) return entry.val.as<Value>();
  }
  return {};
}

template <typename Value = uint32_t>
Value required(const msgpack::object& map, std::string_view key) {
  std::optional<Value> value = field<Value>(map, key);
  if (!value) binary::fail_as_damaged("the metadata lacks", key);
  return *std::move(value);
}

KernelReport read_kernel(const msgpack::object& map) {
  constexpr uint64_t register_bytes = 4;
  const uint32_t spilt = field<uint32_t>(map, ".vgpr_spill_count").value_or(0);
  return {
      .name = required<std::string>(map, ".name"),
      .resources = {.registers = required(map, ".vgpr_count"),
                    .local_bytes = required(map, ".private_segment_fixed_size"),
                    .shared_bytes = required(map, ".group_segment_fixed_size"),
                    .spill_store_bytes = spilt * register_bytes,
                    .spill_load_bytes = spilt == 0 ? std::optional<uint64_t>(0) : std::nullopt,
                    .measured_by = "heddle",
                    .wave = WaveFigures{.scalar_registers = required(map, ".sgpr_count")}},
      .bounds = {.required_block =
                     field<std::array<uint32_t, 3>>(map, ".reqd_workgroup_size").value_or(std::array<uint32_t, 3>()),
                 .largest_block = {required(map, ".max_flat_workgroup_size"), 1, 1}}};
}

/// `amdgcn-amd-amdhsa--gfx90a:xnack+` names gfx90a.
std::string chip_in(const std::string& target) {
  const size_t start = target.find("gfx");
  if (start == std::string::npos) binary::fail_as_damaged("the metadata", "names no chip");
  return target.substr(start, target.find(':', start) - start);
}

void add_metadata(std::string_view packed, FinishedModule& module) {
  const size_t most = packed.size();
  constexpr size_t deepest = 16;  // Each open array may reserve room for `most` elements.
  const msgpack::object_handle handle = msgpack::unpack(packed.data(), packed.size(), nullptr, nullptr,
                                                        msgpack::unpack_limit(most, most, most, most, most, deepest));
  module.target = chip_in(required<std::string>(*handle, "amdhsa.target"));
  for (const msgpack::object& kernel : required<std::vector<msgpack::object>>(*handle, "amdhsa.kernels")) {
    module.wave_size = required(kernel, ".wavefront_size");
    module.kernels.push_back({.report = read_kernel(kernel)});
  }
}

/// Of the variables that cannot be written, less the kernels' descriptors.
uint64_t constant_bytes(const binary::ElfFile& elf) {
  uint64_t bytes = 0;
  for (const auto& [name, entry] : elf.symbols()) {
    if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || name.ends_with(".kd")) continue;
    if (entry.st_shndx < elf.sections().size() && elf.sections()[entry.st_shndx].name.starts_with(".rodata")) {
      bytes += entry.st_size;
    }
  }
  return bytes;
}

}  // namespace

FinishedModule read_amd_code_object(std::string_view code_object) {
  constexpr uint32_t metadata_note = 32;
  constexpr uint8_t header_of_version_4 = 2;
  const binary::ElfFile elf(code_object);
  if (elf.header().e_ident[EI_ABIVERSION] < header_of_version_4) {
    throw binary::Unreadable("only amdhsa code objects of version 4 and later are supported");
  }
  FinishedModule module;
  try {
    // A linker leaves a note for each object that it joins.
    for (const binary::Note& note : elf.notes()) {
      if (note.owner == "AMDGPU" && note.type == metadata_note) add_metadata(note.contents, module);
    }
  } catch (const msgpack::type_error&) {
    binary::fail_as_damaged("the metadata", "has a value of the wrong type");
  } catch (const msgpack::unpack_error&) {
    binary::fail_as_damaged("the metadata", "is not MessagePack");
  }
  if (module.target.empty()) binary::fail_as_damaged("a code object", "has no metadata");
  const uint64_t bytes = constant_bytes(elf);
  for (FinishedKernel& kernel : module.kernels) kernel.report.resources.constant_bytes = bytes;
  return module;
}

}  // namespace heddle
