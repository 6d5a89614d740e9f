// Builds the table of AMD's opcodes from the rows of amd_opcodes.def.
#include "machine/amd_isa.h"

#include <algorithm>
#include <initializer_list>

namespace heddle::amdgpu {
namespace {

constexpr unsigned reads_scc = 1;
constexpr unsigned writes_scc = 2;
constexpr unsigned has_vop3 = 4;
constexpr unsigned has_mask_result = 8;
constexpr unsigned is_transcendental = 16;
constexpr unsigned accumulates = 32;

constexpr OpcodeInfo row(std::string_view name, Format format, unsigned flags, ValueKind result,
                         std::initializer_list<ValueKind> operands, MemoryAccess access, uint8_t access_bytes,
                         Opcode swapped, std::array<Form, generation_count> forms) {
  OpcodeInfo info{
      .name = name,
      .format = format,
      .reads_scc = (flags & reads_scc) != 0,
      .writes_scc = (flags & writes_scc) != 0,
      .has_vop3 = (flags & has_vop3) != 0,
      .has_mask_result = (flags & has_mask_result) != 0,
      .is_transcendental = (flags & is_transcendental) != 0,
      .accumulates = (flags & accumulates) != 0,
      .result = result,
      .operand_count = static_cast<uint8_t>(operands.size()),
      .access = access,
      .access_bytes = access_bytes,
      .swapped = swapped,
      .forms = forms,
  };
  std::ranges::copy(operands, info.operands.begin());
  for (Form& form : info.forms) {
    if (form.format == Format::pseudo) form.format = format;
    if (form.name.empty()) form.name = name;
  }
  return info;
}

using enum ValueKind;

#define HEDDLE_LIST(...) {__VA_ARGS__}
#define HEDDLE_OPCODE(name, format, flags, result, operands, access, bytes, swapped, ...)                       \
  row(#name, Format::format, flags, result, HEDDLE_LIST operands, MemoryAccess::access, bytes, Opcode::swapped, \
      {{__VA_ARGS__}}),
constexpr auto rows = std::to_array<OpcodeInfo>({
#include "machine/amd_opcodes.def"
});

}  // namespace

constinit const std::span<const OpcodeInfo> opcode_table = rows;

}  // namespace heddle::amdgpu
