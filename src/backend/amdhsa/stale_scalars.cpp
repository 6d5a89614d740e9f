// VALUReadSGPR, on gfx12. Once the vector unit has read a pair of scalar registers, a later reader of either may miss a
// write that is still on its way. `s_wait_alu` waits for the writes of one unit, and a scalar load for all of them.
//
// No write is left on its way at a call or a return, and any pair may have been read on the other side of one.
#include <bitset>

#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

using Scalars = std::bitset<reg::null>;

Scalars scalars_in(std::span<const Operand> operands) {
  Scalars set;
  for (const Operand& operand : operands) {
    for (unsigned part = 0; operand.is_scalar() && operand.reg < reg::null && part < operand.size; ++part)
      set.set(operand.reg + part);
  }
  // Its halves are not told apart.
  if (set[reg::vcc] || set[reg::vcc + 1]) set.set(reg::vcc).set(reg::vcc + 1);
  return set;
}

Scalars whole_pairs(Scalars set) {
  static const Scalars evens = [] {
    Scalars all;
    for (size_t index = 0; index < all.size(); index += 2) all.set(index);
    return all;
  }();
  return set | (set & evens) << 1 | (set & ~evens) >> 1;
}

struct Writes {
  Scalars exposed;  ///< The vector unit may have read these.
  Scalars by_scalar_unit;
  Scalars by_vector_unit;

  bool merge(const Writes& other) {
    const Writes old = *this;
    exposed |= other.exposed;
    by_scalar_unit |= other.by_scalar_unit;
    by_vector_unit |= other.by_vector_unit;
    return *this != old;
  }

  bool operator==(const Writes&) const = default;

  /// The bits of `depctr` that have to be cleared before a read. Their writes then count as finished.
  int32_t settle(const Scalars& read, bool heeds_vector_unit) {
    const Scalars vcc = Scalars().set(reg::vcc).set(reg::vcc + 1);
    int32_t awaited = 0;
    const auto wait_for = [&](Scalars& pending, const Scalars& kind, int32_t counter) {
      if ((pending & kind & read).none()) return;
      pending &= ~kind;
      awaited |= counter;
    };
    wait_for(by_scalar_unit, ~Scalars(), depctr::scalar_unit_results);
    if (heeds_vector_unit) {
      wait_for(by_vector_unit, vcc, depctr::vector_unit_vcc);
      wait_for(by_vector_unit, ~vcc, depctr::vector_unit_scalars);
    }
    return awaited;
  }
};

/// Follows one instruction or pair of an ALU, and returns what has to be waited for before it.
int32_t issue(std::span<const Instruction> issued, Writes& writes) {
  const Instruction& instruction = issued.front();
  const bool is_vector = is_vector_alu(instruction.format());
  const bool leaves = leaves_function(instruction);
  const Scalars written = scalars_in(instruction.results());
  Scalars read = scalars_in(instruction.operands()) | scalars_in(issued.back().operands());
  if (info(instruction.opcode).accumulates) read |= written;
  if (leaves) read.set();
  const int32_t awaited = writes.settle(read, is_vector || leaves);
  if (is_vector || leaves) writes.exposed |= whole_pairs(read);

  Scalars& own = is_vector ? writes.by_vector_unit : writes.by_scalar_unit;
  Scalars& other = is_vector ? writes.by_scalar_unit : writes.by_vector_unit;
  if (written[reg::vcc]) other.reset(reg::vcc).reset(reg::vcc + 1);  // A write to VCC stands for all before it.
  if ((written & writes.exposed).any()) own |= written;
  return awaited;
}

void scan(std::span<const Instruction> code, Writes& writes, std::vector<Edit>& edits) {
  for (size_t position = 0; position < code.size();) {
    const std::span<const Instruction> issued = code.subspan(position, code[position].joins_next ? 2 : 1);
    const Format format = issued.front().format();
    if (format == Format::smem) {
      writes.by_scalar_unit = writes.by_vector_unit = {};
    } else if (const int32_t awaited = is_vector_memory(format) ? 0 : issue(issued, writes)) {
      edits.push_back({position, Instruction(Opcode::s_waitcnt_depctr, {}, {}, depctr::idle & ~awaited)});
    }
    position += issued.size();
  }
}

}  // namespace

void wait_for_scalars(MachineFunction& function) {
  edit_along_graph(function, Writes{.exposed = function.is_kernel ? Scalars() : ~Scalars()}, scan);
}

}  // namespace heddle::amdgpu
