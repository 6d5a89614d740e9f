// Joins vector instructions into VOPD pairs, which take one issue slot and share a literal. The later one moves up.
//
// The halves must be independent, write one even and one odd register, read each pair of operands from different banks
// of the register file, and together read no more scalars than one instruction may.

#include "backend/amdhsa/pairs.h"

#include <algorithm>

#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

constexpr size_t constant_bus_width = 2;
constexpr size_t reach = 10;  ///< The furthest that an instruction moves.

bool share_bank(const Operand& a, const Operand& b, unsigned banks) {
  return a.is_vector() && b.is_vector() && a.reg % banks == b.reg % banks;
}

/// What is read through the port of third operands, which has two banks.
Operand addend_of(const Instruction& instruction) {
  if (instruction.opcode == Opcode::v_fmac_f32) return instruction.result_storage[0];
  return instruction.opcode == Opcode::v_fmamk_f32 ? second_vector(instruction) : Operand();
}

bool have_bank_conflict(const Instruction& a, const Instruction& b) {
  return share_bank(a.operand_storage[0], b.operand_storage[0], 4) ||
         share_bank(second_vector(a), second_vector(b), 4) || share_bank(addend_of(a), addend_of(b), 2);
}

bool fit_constant_bus(const Instruction& a, const Instruction& b) {
  std::array<SourceField, constant_bus_width> read;
  size_t count = 0;
  for (const Instruction* half : {&a, &b}) {
    for (size_t position = 0; position < half->operand_count; ++position) {
      const SourceField field = source_field(*half, position);
      if (!field.is_literal() && !half->operand_storage[position].is_scalar()) continue;
      const auto* const same = std::ranges::find(read.data(), read.data() + count, field.code, &SourceField::code);
      if (same != read.data() + count) {
        if (same->literal != field.literal) return false;
      } else {
        if (count == read.size()) return false;
        read[count++] = field;
      }
    }
  }
  return true;
}

/// Exchanges the operands of one that has two vectors, if it is then still of use in a pair.
bool commute(Instruction& instruction) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  if (!opcode.can_swap() || !paired_number(opcode.swapped) || !instruction.operand_storage[0].is_vector()) return false;
  instruction.opcode = opcode.swapped;
  std::swap(instruction.operand_storage[0], instruction.operand_storage[1]);
  return true;
}

bool try_to_pair(Instruction& first, Instruction& second, const Architecture& architecture) {
  if (first.has_dpp || second.has_dpp) return false;
  const std::optional<uint32_t> first_number = paired_number(first.opcode);
  const std::optional<uint32_t> second_number = paired_number(second.opcode);
  if (!first_number || !second_number || std::min(*first_number, *second_number) >= first_second_only) return false;
  const bool changes_order = *first_number >= first_second_only;
  const Operand& first_result = first.result_storage[0];
  const Operand& second_result = second.result_storage[0];
  if (share_bank(first_result, second_result, 2) || reads(second, first_result) ||
      (changes_order && reads(first, second_result))) {
    return false;
  }
  if (!fits_short_form(first, architecture) || !fits_short_form(second, architecture) ||
      !fit_constant_bus(first, second))
    return false;
  if (have_bank_conflict(first, second) &&
      (!(commute(second) || commute(first)) || have_bank_conflict(first, second))) {
    return false;
  }
  if (changes_order) std::swap(first, second);
  first.joins_next = true;
  return true;
}

bool can_lead(const Instruction& instruction) {
  const std::optional<uint32_t> number = paired_number(instruction.opcode);
  return number && *number < first_second_only;
}

/// Whether an instruction that may be half of a pair has to stay after another.
bool must_follow(const Instruction& later, const Instruction& earlier) {
  const Format format = earlier.format();
  const bool is_arithmetic = is_vector_alu(format) || (is_scalar_alu(format) && format != Format::sopp);
  if (!is_arithmetic || earlier.opcode == Opcode::v_swap_b32 || earlier.has_effects()) return true;
  const Operand& written = later.result_storage[0];
  return reads(earlier, written) || std::ranges::any_of(earlier.results(), [&](const Operand& result) {
           return reads(later, result) || overlaps(result, written);
         });
}

void pair_with_earlier(std::vector<Instruction>& code, size_t position, const Architecture& architecture) {
  for (size_t earlier = position; earlier-- > position - std::min(position, reach);) {
    const bool is_taken = code[earlier].joins_next || (earlier != 0 && code[earlier - 1].joins_next);
    if (!is_taken && try_to_pair(code[earlier], code[position], architecture)) {
      std::rotate(&code[earlier + 1], &code[position], &code[position] + 1);
      return;
    }
    if (must_follow(code[position], code[earlier])) return;
  }
}

}  // namespace

void pair_instructions(MachineFunction& function) {
  for (MachineBlock& block : function.blocks) {
    // Integer code has few instructions that can be a first half, and is passed over quickly.
    size_t leaders_end = 0;
    for (size_t position = 0; position < block.code.size(); ++position) {
      if (can_lead(block.code[position])) leaders_end = position + reach + 1;
      if (position < leaders_end && paired_number(block.code[position].opcode))
        pair_with_earlier(block.code, position, function.architecture());
    }
  }
}

}  // namespace heddle::amdgpu
