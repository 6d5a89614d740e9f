// The invariants that code.h states, and a symbolic replay of register allocation in the manner of regalloc2's checker.
#include <fmt/core.h>

#include <algorithm>

#include "backend/amdgpu/lives.h"
#include "backend/amdgpu/passes.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

[[noreturn]] void fail(const MachineFunction& function, std::string_view after, Label block, std::string_view problem) {
  throw InternalError(fmt::format("the machine code of '{}' is invalid after {}: in block {}, {}", function.name, after,
                                  block.index, problem));
}

/// What is wrong with an ALU instruction's operands; empty if nothing is.
std::string_view check_alu(const Instruction& instruction, const MachineFunction& function) {
  const uint32_t wave_size = function.wave_size();
  const OpcodeInfo& about = info(instruction.opcode);
  if (instruction.operand_count != about.operand_count) return "has the wrong number of operands";
  std::vector<Operand> on_bus;
  for (size_t position = 0; position < instruction.operand_count; ++position) {
    const Operand& operand = instruction.operand_storage[position];
    if (operand.is_register() && operand.size != register_count(about.operands[position], wave_size))
      return "has an operand of the wrong size";
    if (operand.is_vector() && (is_scalar_alu(about.format) || about.operands[position] == ValueKind::mask))
      return "reads a vector as a scalar";
    const auto is_same = [&](const Operand& other) {
      return other == operand || (operand.reg != reg::unassigned && other.reg == operand.reg);
    };
    if ((operand.is_scalar() || operand.is_literal()) && std::ranges::none_of(on_bus, is_same))
      on_bus.push_back(operand);
  }
  if (std::ranges::count_if(on_bus, &Operand::is_literal) > 1) return "has two literals";
  if (is_vector_alu(about.format) && on_bus.size() > function.architecture().constant_bus)
    return "exceeds the constant bus";
  const bool fits =
      instruction.result_count == 0 || instruction.result_storage[0].size == register_count(about.result, wave_size);
  return fits ? "" : "has a result of the wrong size";
}

std::string_view check_registers(const Instruction& instruction, const Architecture& architecture) {
  for (const auto operands : {instruction.results(), instruction.operands()}) {
    for (const Operand& operand : operands) {
      if (!operand.is_register()) continue;
      if (operand.reg >= reg::in_memory || operand.is_vector() != (operand.reg >= reg::first_vector))
        return "has an operand with no register";
      const bool is_free = operand.is_vector() ? instruction.format() == Format::pseudo : operand.reg >= reg::null;
      const unsigned alignment = operand.is_vector() ? architecture.vector_alignment : 4;
      if (!is_free && operand.reg % std::min<unsigned>(operand.size, alignment) != 0) return "has misaligned registers";
    }
  }
  return "";
}

class Verifier {
 public:
  Verifier(const MachineFunction& function, bool is_allocated, std::string_view after)
      : function_(function),

        is_allocated_(is_allocated),
        after_(after),
        is_defined_(function.temps.size()) {}

  void run() {
    for (const Label label : function_.blocks.ids()) {
      block_ = label;
      for (const Bank bank : {Bank::scalar, Bank::vector}) check_edges(bank);
      check_code();
    }
    if (is_allocated_) return;
    block_ = Label(0);
    for (const Bank bank : {Bank::scalar, Bank::vector}) {
      require(Lives(function_, bank).live_in(block_).empty(), "a temporary is not defined on every path to its use");
    }
  }

 private:
  void require(bool holds, std::string_view problem) const {
    if (!holds) fail(function_, after_, block_, problem);
  }

  void define(Temp temp, Bank bank) {
    require(function_.temps[temp] == bank && std::exchange(is_defined_[temp], 1) == 0,
            "a temporary is defined twice or in the wrong bank");
  }

  void check_edges(Bank bank) {
    const Node& node = function_.blocks[block_].node(bank);
    for (const Temp parameter : node.parameters) define(parameter, bank);
    for (const Label successor : node.successors) {
      const Node& next = function_.blocks[successor].node(bank);
      require(std::ranges::count(next.predecessors, block_) == 1, "an edge is missing from its target");
      require(node.arguments.size() == next.parameters.size(), "an edge has the wrong number of arguments");
      require(is_allocated_ || node.successors.size() == 1 || next.predecessors.size() == 1, "an edge is critical");
    }
  }

  void check_code() {
    const MachineBlock& block = function_.blocks[block_];
    bool has_scc = false;
    bool has_branched = false;
    for (const Instruction& instruction : block.code) {
      const OpcodeInfo& about = info(instruction.opcode);
      std::string_view problem =
          is_scalar_alu(about.format) || is_vector_alu(about.format) ? check_alu(instruction, function_) : "";
      if (problem.empty() && is_allocated_) problem = check_registers(instruction, function_.architecture());
      if (about.reads_scc && !has_scc) problem = "reads SCC, which its block has not written";
      if (has_branched && !instruction.is_branch()) problem = "follows a branch";
      if (instruction.is_branch() && std::ranges::count(block.linear.successors, Label(instruction.target)) == 0)
        problem = "leaves the graph";
      if (!problem.empty()) require(false, fmt::format("{} {}", about.name, problem));
      has_scc |= about.writes_scc;
      has_branched |= instruction.is_branch();
      if (!is_allocated_) check_definitions(instruction);
    }
  }

  void check_definitions(const Instruction& instruction) {
    for (const Bank bank : {Bank::scalar, Bank::vector}) {
      for_each_temp(instruction.operands(), bank, [&](Temp temp) {
        require(is_defined_[temp] != 0, "a temporary is used before its definition");
        require(bank == Bank::scalar || block_.index == 0 || !function_.blocks[block_].logical.predecessors.empty(),
                "a vector is used where no lane goes");
      });
      for_each_temp(instruction.results(), bank, [&](Temp temp) { define(temp, bank); });
    }
  }

  const MachineFunction& function_;

  bool is_allocated_;
  std::string_view after_;
  IdVector<Temp, uint8_t> is_defined_;
  Label block_;
};

class Replay {
 public:
  Replay(const MachineFunction& function, const RegisterRange& range, const Callees& callees)
      : function_(function),
        range_(range),
        callees_(callees),
        base_(range.bank == Bank::vector ? reg::first_vector : 0),
        entries_(function.blocks.size()) {}

  /// Knowledge only shrinks, so an operand that is wrong in an early round is wrong in the last.
  void run() {
    entries_[Label(0)] = Contents(reg::in_memory);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const Label label : function_.blocks.ids()) {
        if (!entries_[label]) continue;
        block_ = label;
        contents_ = *entries_[label];
        replay(function_.blocks[label].code);
        for (const Label successor : function_.blocks[label].node(range_.bank).successors)
          changed |= meet(entries_[successor]) && successor <= label;
      }
    }
  }

 private:
  /// The temporary that each register and slot is known to hold.
  using Contents = std::vector<Temp>;

  bool meet(std::optional<Contents>& entry) const {
    if (!entry) {
      entry = contents_;
      return true;
    }
    bool changed = false;
    for (size_t place = 0; place < entry->size(); ++place) {
      if (!(*entry)[place] || (place < contents_.size() && contents_[place] == (*entry)[place])) continue;
      (*entry)[place] = {};
      changed = true;
    }
    return changed;
  }

  void read(const Instruction& instruction) const {
    for (const Operand& operand : instruction.operands()) {
      for (uint32_t part = 0; operand.is_temp(range_.bank) && part < operand.size; ++part) {
        const size_t place = operand.reg + part;
        if (place < contents_.size() && contents_[place] == operand.temp().plus(part)) continue;
        fail(function_, "allocation", block_,
             fmt::format("{} expects temporary {} in register {}", info(instruction.opcode).name, operand.value + part,
                         place));
      }
    }
  }

  void write(const Instruction& instruction) {
    for (const Operand& result : instruction.results()) {
      const Operand& source = instruction.operand_storage[0];
      const bool only_moves = instruction.opcode == Opcode::p_copy && source.is_temp() && source.value == result.value;
      for (uint32_t part = 0; result.is_temp(range_.bank) && part < result.size; ++part) {
        const size_t place = result.reg + part;
        const bool is_allowed = (place >= base_ + range_.first && place < base_ + range_.limit) ||
                                place >= reg::in_memory || place / 2 == reg::vcc / 2 ||
                                instruction.opcode == Opcode::p_entry;
        if (!is_allowed) fail(function_, "allocation", block_, fmt::format("register {} is out of bounds", place));
        // Copies of an earlier iteration's value are stale now.
        if (!only_moves) std::ranges::replace(contents_, result.temp().plus(part), Temp());
        contents_.resize(std::max(contents_.size(), place + 1));
        contents_[place] = result.temp().plus(part);
      }
    }
  }

  void call(const Instruction& instruction) {
    const Operand& passed = instruction.operands().back();
    if (passed.is_temp(range_.bank) && passed.reg != base_ + range_.first)
      fail(function_, "allocation", block_, "a call's words are misplaced");
    if (instruction.opcode != Opcode::p_call) return;
    std::fill_n(contents_.begin() + base_,
                callees_[FunctionId(instruction.target)].registers[static_cast<size_t>(range_.bank)], Temp());
    std::fill_n(contents_.begin() + reg::vcc, 2, Temp());
  }

  void replay(const std::vector<Instruction>& code) {
    for (size_t first = 0, next = 0; next < code.size(); ++next) {
      read(code[next]);
      if (code[next].opcode == Opcode::p_call || code[next].opcode == Opcode::p_return) call(code[next]);
      if (code[next].joins_next) continue;
      for (; first <= next; ++first) write(code[first]);
    }
  }

  const MachineFunction& function_;
  RegisterRange range_;
  const Callees& callees_;
  uint32_t base_;
  IdVector<Label, std::optional<Contents>> entries_;
  Contents contents_;
  Label block_;
};

}  // namespace

void verify(const MachineFunction& function, bool is_allocated, std::string_view after) {
  Verifier(function, is_allocated, after).run();
}

void verify_allocation(const MachineFunction& function, const RegisterRange& range, const Callees& callees) {
  Replay(function, range, callees).run();
}

}  // namespace heddle::amdgpu
