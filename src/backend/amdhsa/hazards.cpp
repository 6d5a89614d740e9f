// Keeps apart the instructions that the hardware does not interlock. The chip's row says which of these it has.
//
//   VALUTransUse   A vector instruction reads a transcendental result, with at most five vector instructions and one
//                  transcendental one between them. `s_waitcnt_depctr` waits for the result, as does any vector access.
//   VcmpxPermlane  A `v_permlane*` is the next vector instruction after a `v_cmpx_*`. A move goes between them.
//
// No hazard is left open at a call or a return. UserSGPRInit16Bug is the descriptor's concern, and MADIntraFwdBug the
// allocator's. The others of gfx11 and gfx12 need wave64, WMMA or graphics instructions.

#include <algorithm>

#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

constexpr uint8_t vector_reach = 5;
constexpr uint8_t transcendental_reach = 1;
/// Of `s_waitcnt_depctr`: until all vector instructions have written their results.
constexpr int32_t all_vector_results = 0x0fff;

struct OpenHazards {
  /// A transcendental result, and the instructions issued since.
  struct Result {
    Operand registers;
    uint8_t vectors = 0;
    uint8_t transcendentals = 0;

    bool operator==(const Result&) const = default;
  };

  std::vector<Result> results;
  bool has_compared_into_exec = false;

  bool merge(const OpenHazards& other) {
    const size_t known = results.size();
    for (const Result& result : other.results) {
      if (std::ranges::find(results, result) == results.end()) results.push_back(result);
    }
    const bool has_grown = results.size() != known || (other.has_compared_into_exec && !has_compared_into_exec);
    has_compared_into_exec |= other.has_compared_into_exec;
    return has_grown;
  }
};

bool is_permlane(Opcode opcode) {
  return opcode == Opcode::v_permlane16_b32 || opcode == Opcode::v_permlanex16_b32 ||
         opcode == Opcode::v_permlane64_b32;
}

/// `issued` is one instruction, or a pair.
bool needs_result(std::span<const Instruction> issued, const OpenHazards::Result& result) {
  return std::ranges::any_of(issued, [&](const Instruction& instruction) {
    return leaves_function(instruction) ||
           (is_vector_alu(instruction.format()) && reads(instruction, result.registers));
  });
}

void advance(OpenHazards& open, const Instruction& instruction, uint32_t hazards) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  if (is_vector_memory(opcode.format)) open.results.clear();
  if (!is_vector_alu(opcode.format)) return;
  for (OpenHazards::Result& result : open.results) {
    ++result.vectors;
    result.transcendentals += static_cast<uint8_t>(opcode.is_transcendental);
  }
  std::erase_if(open.results, [](const OpenHazards::Result& result) {
    return result.vectors > vector_reach || result.transcendentals > transcendental_reach;
  });
  if (opcode.is_transcendental && (hazards & hazard::valu_trans_use) != 0) {
    const Operand& result = instruction.result_storage[0];
    open.results.push_back({Operand::fixed(result.reg, result.size)});
  }
  if (instruction.opcode != Opcode::v_nop) {
    open.has_compared_into_exec = (hazards & hazard::vcmpx_permlane) != 0 && compares_into_exec(opcode);
  }
}

void scan(std::span<const Instruction> code, OpenHazards& open, std::vector<Edit>& edits, uint32_t hazards) {
  for (size_t position = 0; position < code.size();) {
    const Instruction& instruction = code[position];
    const std::span<const Instruction> issued = code.subspan(position, instruction.joins_next ? 2 : 1);
    const bool needs_move =
        open.has_compared_into_exec && (is_permlane(instruction.opcode) || leaves_function(instruction));
    if (std::ranges::any_of(open.results, [&](const auto& result) { return needs_result(issued, result); })) {
      edits.push_back({position, Instruction(Opcode::s_waitcnt_depctr, {}, {}, all_vector_results)});
      open.results.clear();
    }
    if (needs_move) {
      const Operand kept =
          leaves_function(instruction) ? Operand::fixed(reg::first_vector) : instruction.operand_storage[0];
      edits.push_back({position, Instruction(Opcode::v_mov_b32, {kept}, {kept})});
      advance(open, *edits.back().inserted, hazards);
    }
    advance(open, instruction, hazards);
    position += issued.size();
  }
}

}  // namespace

void fix_hazards(MachineFunction& function) {
  edit_along_graph(function, OpenHazards(),
                   [&](std::span<const Instruction> code, OpenHazards& open, std::vector<Edit>& edits) {
                     scan(code, open, edits, function.chip->hazards);
                   });
}

}  // namespace heddle::amdgpu
