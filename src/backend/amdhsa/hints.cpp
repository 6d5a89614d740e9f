// Adds the instructions that affect only speed. Each costs four bytes, so only the most useful are kept.
//
// `s_clause` keeps other waves from coming between the loads of a run, which tend to share cache lines. `s_delay_alu`
// lets other waves issue while this one waits for a result, where it would otherwise stall the vector unit. It is added
// only in loops, and only for the longest stall: that on the instruction just before. One hint covers two such stalls.

#include <algorithm>

#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

constexpr size_t shortest_clause = 3;
constexpr size_t longest_clause = 32;

// The immediate of `s_delay_alu`: what the next instruction needs, how far on the second one is, and what that needs.
constexpr int32_t needs_last_vector = 1;
constexpr unsigned skip_shift = 4;
constexpr unsigned second_shift = 7;
constexpr size_t longest_skip = 5;

/// The length of the run of loads of one kind from memory outside the chip at the start of `code`.
size_t clause_length(std::span<const Instruction> code) {
  const Format format = code.front().format();
  size_t length = 0;
  while (length < std::min(code.size(), longest_clause) && format != Format::ds && code[length].format() == format &&
         info(code[length].opcode).access == MemoryAccess::load) {
    ++length;
  }
  return length;
}

bool depends_on(std::span<const Instruction> issued, std::span<const Instruction> earlier) {
  for (const Instruction& writer : earlier) {
    const Operand& result = writer.result_storage[0];
    if (!result.is_vector() || info(writer.opcode).is_transcendental) continue;
    if (std::ranges::any_of(issued, [&](const Instruction& reader) { return reads(reader, result); })) return true;
  }
  return false;
}

void find_hints(std::span<const Instruction> code, bool adds_delays, std::vector<Edit>& edits) {
  std::span<const Instruction> previous;  // The instruction or pair just before, if it is the vector unit's.
  size_t since_delay = longest_skip + 1;  // Instructions since a hint that has room for a second stall.
  for (size_t position = 0; position < code.size();) {
    const std::span<const Instruction> rest = code.subspan(position);
    if (!is_vector_alu(rest.front().format())) {
      const size_t loads = clause_length(rest);
      if (loads >= shortest_clause) {
        edits.push_back({position, Instruction(Opcode::s_clause, {}, {}, static_cast<int32_t>(loads - 1))});
      }
      previous = {};
      since_delay = is_scalar_alu(rest.front().format()) ? since_delay + 1 : longest_skip + 1;
      position += std::max<size_t>(loads, 1);
      continue;
    }
    const std::span<const Instruction> issued = rest.first(rest.front().joins_next ? 2 : 1);
    if (adds_delays && depends_on(issued, previous)) {
      if (since_delay <= longest_skip) {
        edits.back().inserted->offset |= static_cast<int32_t>(since_delay << skip_shift) | needs_last_vector
                                                                                               << second_shift;
        since_delay = longest_skip;
      } else {
        edits.push_back({position, Instruction(Opcode::s_delay_alu, {}, {}, needs_last_vector)});
        since_delay = 0;
      }
    }
    previous = issued;
    ++since_delay;
    position += issued.size();
  }
}

}  // namespace

void add_hints(MachineFunction& function) {
  const Architecture& architecture = function.architecture();
  if (!architecture.has(Opcode::s_clause)) return;
  std::vector<Edit> edits;
  for (MachineBlock& block : function.blocks) {
    edits.clear();
    find_hints(block.code, block.frequency > 1 && architecture.has(Opcode::s_delay_alu), edits);
    apply_edits(block.code, edits);
  }
}

}  // namespace heddle::amdgpu
