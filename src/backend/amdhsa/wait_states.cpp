// CDNA leaves it to software to keep some instructions a number of cycles apart. Any instruction between them is one
// wait state. Where more are needed, a later instruction that can be moved takes the place, or else `s_nop` does.
//
// An access that faults is issued again, together with its neighbours of the same kind. So in such a run none may
// overwrite the operands of any, and a store may not follow a load.
//
// Nothing is left open at a call or a return.
#include <algorithm>

#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

enum class Cause : uint8_t {
  scalar_result,  ///< Of the vector unit.
  vector_result,
  transcendental_result,
  loaded_vector,
  wide_store_data,
  hardware_register,
  scalar_run_result,  ///< Of the run of accesses that the last instruction belongs to.
  scalar_run_operand,
  vector_run_result,
  vector_run_operand,
};

/// The most wait states that each cause can call for.
constexpr std::array<uint8_t, 6> reaches = {5, 2, 2, 2, 2, 2};

struct Source {
  Cause cause;
  Operand registers;
  uint8_t age = 0;  ///< In wait states.

  [[nodiscard]] bool is_in_run() const { return cause >= Cause::scalar_run_result; }
};

/// Which causes an access adds to its run. Empty for anything else.
std::optional<std::pair<Cause, Cause>> run_causes(const Instruction& instruction) {
  const Format format = instruction.format();
  if (format == Format::smem) return std::pair(Cause::scalar_run_result, Cause::scalar_run_operand);
  if (format > Format::ds) return std::pair(Cause::vector_run_result, Cause::vector_run_operand);
  return std::nullopt;
}

bool writes(const Instruction& instruction, const Operand& registers) {
  return std::ranges::any_of(instruction.results(), [&](const Operand& result) { return overlaps(result, registers); });
}

bool accesses_hardware_register(Opcode opcode) {
  return opcode == s_getreg_b32 || opcode == s_setreg_b32 || opcode == s_setreg_imm32_b32;
}

uint8_t after_scalar_result(const Instruction& instruction, const Operand& registers) {
  const Opcode opcode = instruction.opcode;
  if (!reads(instruction, registers)) return 0;
  if (instruction.format() > Format::ds) return 5;
  const bool selects_lane =
      (opcode == v_readlane_b32 || opcode == v_writelane_b32) && overlaps(instruction.operand_storage[1], registers);
  if (selects_lane || opcode == v_div_fmas_f32 || opcode == v_div_fmas_f64) return 4;
  return is_vector_alu(instruction.format()) ? 2 : 0;
}

/// How many wait states there must be between a source and an instruction.
uint8_t distance(const Source& source, const Instruction& instruction) {
  if (source.is_in_run()) return 0;
  if (leaves_function(instruction)) return reaches[static_cast<size_t>(source.cause)] - 1;
  const OpcodeInfo& about = info(instruction.opcode);
  const bool is_vector = is_vector_alu(about.format);
  switch (source.cause) {
    case Cause::scalar_result: return after_scalar_result(instruction, source.registers);
    case Cause::wide_store_data: return is_vector && writes(instruction, source.registers) ? 2 : 0;
    case Cause::hardware_register: return accesses_hardware_register(instruction.opcode) ? 2 : 0;
    default: break;
  }
  // DPP keeps its result's old value for the lanes that it leaves out, and so counts as reading it.
  if (instruction.has_dpp && (reads(instruction, source.registers) || writes(instruction, source.registers))) return 2;
  if (!is_vector || source.cause == Cause::loaded_vector || !reads(instruction, source.registers)) return 0;
  const bool reads_lane = instruction.opcode == v_readlane_b32 || instruction.opcode == v_readfirstlane_b32;
  return reads_lane || (source.cause == Cause::transcendental_result && !about.is_transcendental) ? 1 : 0;
}

class Recent {
 public:
  bool merge(const Recent& other) {
    bool has_grown = false;
    for (const Source& source : other.sources_) has_grown |= add(source);
    return has_grown;
  }

  [[nodiscard]] int needed_before(const Instruction& instruction) const {
    int needed = must_end_run(instruction) ? 1 : 0;
    for (const Source& source : sources_) needed = std::max(needed, distance(source, instruction) - source.age);
    return needed;
  }

  void issue(const Instruction& instruction) {
    const auto run = run_causes(instruction);
    const int states = instruction.opcode == s_nop ? instruction.offset + 1 : 1;
    std::erase_if(sources_, [&](Source& source) {
      if (source.is_in_run()) return !run || (source.cause != run->first && source.cause != run->second);
      source.age += states;
      return source.age >= reaches[static_cast<size_t>(source.cause)];
    });
    const OpcodeInfo& about = info(instruction.opcode);
    for (const Operand& result : instruction.results()) {
      if (run) note(run->first, result);
      if (is_vector_memory(about.format)) note(Cause::loaded_vector, result);
      if (!is_vector_alu(about.format)) continue;
      note(result.is_scalar()        ? Cause::scalar_result
           : about.is_transcendental ? Cause::transcendental_result
                                     : Cause::vector_result,
           result);
    }
    for (const Operand& operand : instruction.operands()) {
      if (run) note(run->second, operand);
      if (run && operand.is_vector() && operand.size > 2) note(Cause::wide_store_data, operand);
    }
    if (accesses_hardware_register(instruction.opcode)) add({Cause::hardware_register});
  }

 private:
  void note(Cause cause, const Operand& operand) {
    if (operand.is_register()) sources_.push_back({cause, Operand::fixed(operand.reg, operand.size)});
  }

  bool add(const Source& source) {
    const auto known = std::ranges::find_if(sources_, [&](const Source& other) {
      return other.cause == source.cause && other.registers == source.registers && other.age <= source.age;
    });
    if (known != sources_.end()) return false;
    sources_.push_back(source);
    return true;
  }

  [[nodiscard]] bool must_end_run(const Instruction& access) const {
    const auto run = run_causes(access);
    if (!run || std::ranges::find(sources_, run->first, &Source::cause) == sources_.end()) return false;
    if (info(access.opcode).access != MemoryAccess::load || reads(access, access.result_storage[0])) return true;
    return std::ranges::any_of(sources_, [&](const Source& source) {
      if (source.cause == run->second) return writes(access, source.registers);
      const auto is_read = [&](const Source& other) {
        return other.cause == run->second && overlaps(other.registers, source.registers);
      };
      return source.cause == run->first && (reads(access, source.registers) || std::ranges::any_of(sources_, is_read));
    });
  }

  std::vector<Source> sources_;
};

bool is_arithmetic(const Instruction& instruction) {
  const Format format = instruction.format();
  return (is_vector_alu(format) || is_scalar_alu(format)) && !instruction.has_effects() &&
         instruction.opcode != v_swap_b32;
}

bool can_pass(const Instruction& later, const Instruction& earlier) {
  const OpcodeInfo& about = info(later.opcode);
  const OpcodeInfo& other = info(earlier.opcode);
  if ((about.reads_scc || about.writes_scc) && (other.reads_scc || other.writes_scc)) return false;
  const auto is_read_by = [](const Instruction& reader, const Instruction& writer) {
    return std::ranges::any_of(writer.results(),
                               [&](const Operand& result) { return reads(reader, result) || writes(reader, result); });
  };
  return !is_read_by(later, earlier) && !is_read_by(earlier, later);
}

/// Brings to the front one of the next few instructions that needs no wait state there, if there is one.
void fill(std::span<Instruction> code, const Recent& recent) {
  constexpr size_t reach = 12;
  for (size_t position = 0; position < std::min(code.size(), reach) && is_arithmetic(code[position]); ++position) {
    const auto lets_pass = [&](const Instruction& earlier) { return can_pass(code[position], earlier); };
    if (position == 0 || !std::ranges::all_of(code.first(position), lets_pass) ||
        recent.needed_before(code[position]) > 0)
      continue;
    std::rotate(code.data(), &code[position], &code[position] + 1);
    return;
  }
}

/// Returns the wait that goes before an instruction, if it needs one, and counts it.
std::optional<Instruction> wait_before(const Instruction& instruction, Recent& recent) {
  const int needed = recent.needed_before(instruction);
  if (needed <= 0) return std::nullopt;
  const Instruction nop(s_nop, {}, {}, needed - 1);
  recent.issue(nop);
  return nop;
}

}  // namespace

void fill_wait_states(MachineFunction& function) {
  for (MachineBlock& block : function.blocks) {
    Recent recent;
    for (std::span<Instruction> rest = block.code; !rest.empty(); rest = rest.subspan(1)) {
      if (recent.needed_before(rest.front()) > 0) fill(rest, recent);
      wait_before(rest.front(), recent);
      recent.issue(rest.front());
    }
  }
}

void insert_wait_states(MachineFunction& function) {
  edit_along_graph(function, Recent(), [](std::span<const Instruction> code, Recent& recent, std::vector<Edit>& edits) {
    for (size_t position = 0; position < code.size(); ++position) {
      if (const auto nop = wait_before(code[position], recent)) edits.push_back({position, nop});
      recent.issue(code[position]);
    }
  });
}

}  // namespace heddle::amdgpu
