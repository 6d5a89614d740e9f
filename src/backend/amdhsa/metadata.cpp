#include "backend/amdhsa/metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <msgpack.hpp>

#include "backend/amdhsa/descriptor.h"
#include "backend/amdhsa/emit.h"

namespace heddle::amdgpu {
namespace {

struct HiddenArgument {
  std::string_view kind;
  uint32_t offset = 0;
  uint32_t size = 0;
};

constexpr std::array<HiddenArgument, 15> hidden_arguments = {{
    {"hidden_block_count_x", implicit::block_count, 4},
    {"hidden_block_count_y", implicit::block_count + 4, 4},
    {"hidden_block_count_z", implicit::block_count + 8, 4},
    {"hidden_group_size_x", implicit::group_size, 2},
    {"hidden_group_size_y", implicit::group_size + 2, 2},
    {"hidden_group_size_z", implicit::group_size + 4, 2},
    {"hidden_remainder_x", implicit::group_size + 6, 2},
    {"hidden_remainder_y", implicit::group_size + 8, 2},
    {"hidden_remainder_z", implicit::group_size + 10, 2},
    {"hidden_global_offset_x", implicit::global_offset, 8},
    {"hidden_global_offset_y", implicit::global_offset + 8, 8},
    {"hidden_global_offset_z", implicit::global_offset + 16, 8},
    {"hidden_grid_dims", implicit::grid_dimensions, 2},
    {"hidden_printf_buffer", implicit::printf_buffer, 8},
    {"hidden_dynamic_lds_size", implicit::dynamic_shared_size, 4},
}};

bool is_read(const HiddenArgument& argument, const KernelInterface& kernel) {
  const uint64_t words = argument.size > 4 ? 0b11 : 0b1;
  return (kernel.implicit_words >> argument.offset / 4 & words) != 0;
}

/// Builds the document. Keys are sorted, as LLVM sorts them.
class Document {
 public:
  Document(const MachineModule& module, const Chip& chip) : module_(module), chip_(chip) {}

  /// It lasts as long as the document.
  msgpack::object root() {
    List kernels;
    for (const MachineFunction& function : module_.functions) {
      if (function.is_kernel && !function.blocks.empty()) kernels.push_back(kernel(function));
    }
    Map map = {{"amdhsa.kernels", of(kernels)},
               {"amdhsa.target", of(target_name(chip_))},
               {"amdhsa.version", of(std::array{1, 2})}};
    if (!module_.printf_formats.empty()) map["amdhsa.printf"] = of(module_.printf_formats);
    return of(map);
  }

 private:
  using Map = std::map<std::string_view, msgpack::object>;
  using List = std::vector<msgpack::object>;

  template <typename Content>
  msgpack::object of(const Content& content) {
    return msgpack::object(content, zone_);
  }

  Map placed(std::string_view kind, uint32_t offset, uint32_t size) {
    return {{".offset", of(offset)}, {".size", of(size)}, {".value_kind", of(kind)}};
  }

  msgpack::object argument(const KernelArgument& argument) {
    const Parameter& parameter = argument.parameter;
    const bool is_pointer = is_address(parameter.type) && parameter.aggregate_size == 0;
    const bool is_shared = parameter.type == Type::shared_address;
    const std::string_view pointer_kind = is_shared ? "dynamic_shared_pointer" : "global_buffer";
    Map map = placed(is_pointer ? pointer_kind : "by_value", argument.offset, argument.size);
    if (!parameter.name.empty()) map[".name"] = of(parameter.name);
    if (is_pointer) map[".address_space"] = of(is_shared ? "local" : name_of(parameter.type));
    if (is_pointer && parameter.is_restrict) map[".is_restrict"] = of(true);
    if (is_shared) map[".pointee_align"] = of(parameter.alignment);
    return of(map);
  }

  msgpack::object kernel(const MachineFunction& function) {
    const KernelInterface& kernel = function.kernel;
    const Usage& usage = function.usage;
    List arguments;
    uint32_t alignment = 8;
    for (const KernelArgument& declared : kernel.arguments) {
      arguments.push_back(argument(declared));
      if (declared.parameter.aggregate_size != 0) alignment = std::max(alignment, declared.parameter.alignment);
    }
    for (const HiddenArgument& hidden : hidden_arguments) {
      if (!is_read(hidden, kernel)) continue;
      arguments.push_back(of(placed(hidden.kind, kernel.implicit_offset + hidden.offset, hidden.size)));
    }
    Map map = {{".args", of(arguments)},
               {".group_segment_fixed_size", of(kernel.shared_bytes)},
               {".kernarg_segment_align", of(alignment)},
               {".kernarg_segment_size", of(argument_segment_bytes(kernel))},
               {".max_flat_workgroup_size", of(kernel.max_threads)},
               {".name", of(function.name)},
               {".private_segment_fixed_size", of(usage.scratch_bytes)},
               {".sgpr_count", of(scalar_register_count(function))},
               {".sgpr_spill_count", of(usage.spilled_scalars)},
               {".symbol", of(descriptor_name(function))},
               {".uniform_work_group_size", of(1)},
               {".uses_dynamic_stack", of(usage.has_dynamic_stack)},
               {".vgpr_count", of(usage.all_vector_registers())},
               {".vgpr_spill_count", of(usage.spilled_vectors)},
               {".wavefront_size", of(function.wave_size())}};
    if (function.architecture().pools_compute_units) map[".workgroup_processor_mode"] = of(1);
    if (function.architecture().has(Opcode::v_accvgpr_read_b32)) map[".agpr_count"] = of(usage.accumulation_registers);
    if (kernel.required_block[0] != 0) {
      std::array<uint32_t, 3> extents = kernel.required_block;
      for (uint32_t& extent : extents) extent = std::max(extent, 1U);
      map[".reqd_workgroup_size"] = of(extents);
    }
    return of(map);
  }

  const MachineModule& module_;
  const Chip& chip_;
  msgpack::zone zone_;
};

std::string yaml_string(std::string_view text) {
  auto is_letter = [](unsigned char character) { return std::isalpha(character) != 0 || character == '_'; };
  // Without the tag, LLVM takes names such as `n` and `inf` for values of other types, even in quotes.
  const bool is_plain = text.size() > std::string_view("infinity").size() && std::ranges::all_of(text, is_letter);
  return is_plain ? std::string(text) : "!str " + in_quotes(text);
}

/// Continues a line that is filled up to `indent`, and ends the last one.
void print_yaml(const msgpack::object& object, size_t indent, std::string& text) {
  const std::string margin(indent, ' ');
  if (object.type == msgpack::type::MAP) {
    for (const msgpack::object_kv& entry : std::span(object.via.map.ptr, object.via.map.size)) {
      const bool is_list = entry.val.type == msgpack::type::ARRAY && entry.val.via.array.size != 0;
      text += fmt::format("{}{}:{}", text.ends_with('\n') ? margin : "", entry.key.as<std::string_view>(),
                          is_list ? '\n' : ' ');
      print_yaml(entry.val, indent + 2, text);
    }
  } else if (object.type == msgpack::type::ARRAY) {
    if (object.via.array.size == 0) text += "[]\n";
    for (const msgpack::object& element : std::span(object.via.array.ptr, object.via.array.size)) {
      text += margin + "- ";
      print_yaml(element, indent + 2, text);
    }
  } else if (object.type == msgpack::type::STR) {
    text += yaml_string(object.as<std::string_view>()) + '\n';
  } else if (object.type == msgpack::type::BOOLEAN) {
    text += fmt::format("{}\n", object.via.boolean);
  } else {
    text += fmt::format("{}\n", object.via.u64);
  }
}

}  // namespace

std::string pack_metadata(const MachineModule& module, const Chip& chip) {
  Document document(module, chip);
  msgpack::sbuffer buffer;
  msgpack::pack(buffer, document.root());
  return {buffer.data(), buffer.size()};
}

std::string print_metadata(const MachineModule& module, const Chip& chip) {
  Document document(module, chip);
  std::string text = "---\n";
  print_yaml(document.root(), 0, text);
  return text + "...\n";
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') result += '\\';
    if (static_cast<unsigned char>(character) < ' ') {
      result += fmt::format("\\x{:02x}", static_cast<int>(character));
    } else {
      result += character;
    }
  }
  return result + '"';
}

}  // namespace heddle::amdgpu
