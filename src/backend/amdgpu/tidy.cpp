// Selection gives every edge a block, and every block its lanes, in case allocation puts copies there. Most get none.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "backend/amdgpu/passes.h"
#include "backend/amdgpu/register_set.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// Stands for SCC in a set of scalar registers.
constexpr uint32_t scc = 253;

bool reads_exec(const Instruction& instruction) {
  const Format format = instruction.format();
  return is_vector_alu(format) || is_vector_memory(format) || instruction.opcode == s_cbranch_execz ||
         instruction.opcode == s_cbranch_execnz || instruction.opcode == p_call || instruction.opcode == p_return;
}

/// Takes `live` from after an instruction to before it, and returns whether the instruction is needed.
bool step_back(const Instruction& instruction, RegisterSet& live) {
  const OpcodeInfo& about = info(instruction.opcode);
  bool is_needed =
      !is_scalar_alu(about.format) || instruction.is_ordered || (instruction.result_count == 0 && !about.writes_scc);
  const auto kill = [&](uint32_t index) {
    is_needed |= live.has(index);
    live.remove(index);
  };
  if (about.writes_scc) kill(scc);
  for (const Operand& result : instruction.results()) {
    for (uint32_t part = 0; result.is_scalar() && part < result.size; ++part) kill(result.reg + part);
  }
  if (!is_needed) return false;
  for (const Operand& operand : instruction.operands()) {
    for (uint32_t part = 0; operand.is_scalar() && operand.reg != reg::null && part < operand.size; ++part)
      live.add(operand.reg + part);
  }
  if (about.reads_scc) live.add(scc);
  if (reads_exec(instruction)) live.add(reg::exec);
  return true;
}

/// What only dead instructions read is dead too, so a mask that only feeds itself round a loop goes.
void remove_dead_scalars(MachineFunction& function) {
  IdVector<Label, RegisterSet> live_in(function.blocks.size());
  const auto live_out = [&](const MachineBlock& block) {
    RegisterSet live;
    for (const Label successor : block.linear.successors) live = live | live_in[successor];
    return live;
  };
  IdVector<Label, uint8_t> is_stale(function.blocks.size(), 1);
  for (bool again = function.blocks.size() > 1; std::exchange(again, false);) {
    for (size_t index = function.blocks.size(); index-- > 1;) {
      const Label label(index);
      if (std::exchange(is_stale[label], 0) == 0) continue;
      RegisterSet live = live_out(function.blocks[label]);
      for (const Instruction& instruction : function.blocks[label].code | std::views::reverse)
        step_back(instruction, live);
      if (std::exchange(live_in[label], live) == live) continue;
      for (const Label source : function.blocks[label].linear.predecessors) is_stale[source] = 1;
      again |= function.blocks[label].linear.predecessors.back() >= label;
    }
  }
  for (MachineBlock& block : function.blocks) {
    RegisterSet live = live_out(block);
    auto kept = block.code.end();
    for (Instruction& instruction : block.code | std::views::reverse) {
      if (step_back(instruction, live)) *--kept = instruction;
    }
    block.code.erase(block.code.begin(), kept);
  }
}

Opcode opposite(Opcode branch) {
  switch (branch) {
    case s_cbranch_scc0: return s_cbranch_scc1;
    case s_cbranch_scc1: return s_cbranch_scc0;
    case s_cbranch_execz: return s_cbranch_execnz;
    default: return s_cbranch_execz;
  }
}

/// How a block ends: at `taken` if there is a condition and it holds, and otherwise at `other`, if anywhere.
struct Ending {
  Opcode condition = s_branch;
  Label taken;
  Label other;
};

class BranchTidier {
 public:
  explicit BranchTidier(MachineFunction& function) : blocks_(function.blocks), endings_(blocks_.size()) {}

  void run() {
    for (const Label label : blocks_.ids()) take_ending(label);
    for (size_t index = blocks_.size(); index-- > 0;) {
      Ending& ending = endings_[Label(index)];
      for (Label* target : {&ending.taken, &ending.other}) *target = past_empty(*target, Label(index));
      if (ending.condition == s_cbranch_execnz && is_cheaper_to_run(Label(index))) ending = {.other = ending.taken};
      if (ending.taken == ending.other) ending = {.other = ending.other};
    }
    compact();
  }

 private:
  void take_ending(Label label) {
    MachineBlock& block = blocks_[label];
    Ending& ending = endings_[label];
    if (!block.linear.successors.empty()) ending.other = label.plus(1);
    for (; !block.code.empty() && block.code.back().is_branch(); block.code.pop_back()) {
      const Instruction& branch = block.code.back();
      (branch.opcode == s_branch ? ending.other : ending.taken) = Label(branch.target);
      if (branch.opcode != s_branch) ending.condition = branch.opcode;
    }
  }

  /// Later blocks have been done, so one step is enough. A loop keeps its header.
  [[nodiscard]] Label past_empty(Label target, Label from) const {
    if (!target || target <= from || blocks_[target].loop_end) return target;
    const bool only_jumps = blocks_[target].code.empty() && !endings_[target].taken && endings_[target].other;
    return only_jumps ? endings_[target].other : target;
  }

  /// Whether the code that a gate skips when no lane is active is harmless then, and costs less than the test.
  [[nodiscard]] bool is_cheaper_to_run(Label gate) const {
    constexpr double branch_cost = 2;
    const Ending& ending = endings_[gate];
    if (ending.taken <= gate) return false;
    const double chance_to_skip = 1 - std::pow(0.75, std::max(blocks_[gate].divergent_depth, 1U));
    double cost = 0;
    for (Label label = ending.taken; label != ending.other; label = endings_[label].other) {
      if (endings_[label].taken || !endings_[label].other || endings_[label].other <= label) return false;
      for (const Instruction& instruction : blocks_[label].code) {
        const Format format = instruction.format();
        if (!is_scalar_alu(format) && !is_vector_alu(format) && !is_vector_memory(format)) return false;
        cost += is_vector_memory(format) ? 4 : 1;
        if (cost * chance_to_skip > branch_cost) return false;
      }
    }
    return true;
  }

  /// Drops the blocks that nothing reaches, joins those that only follow each other, and writes the branches.
  void compact() {
    IdVector<Label, uint32_t> arrivals(blocks_.size());
    IdVector<Label, Label> renamed(blocks_.size());
    IdVector<Label, MachineBlock> kept;
    IdVector<Label, Ending> endings;
    const auto is_reached = [&](Label label) { return label.index == 0 || arrivals[label] != 0; };
    for (const Label label : blocks_.ids()) {
      for (const Label target : {endings_[label].taken, endings_[label].other}) {
        if (target && is_reached(label)) ++arrivals[target];
      }
    }
    for (Label last; const Label label : blocks_.ids()) {
      if (!is_reached(label)) continue;
      MachineBlock& block = blocks_[label];
      if (last && arrivals[label] == 1 && !endings[last].taken && endings[last].other == label) {
        kept[last].code.insert(kept[last].code.end(), block.code.begin(), block.code.end());
        endings[last] = endings_[label];
      } else {
        last = renamed[label] = kept.add(
            {.code = std::move(block.code), .frequency = block.frequency, .divergent_depth = block.divergent_depth});
        endings.add(endings_[label]);
      }
    }
    blocks_ = std::move(kept);
    for (const Label label : blocks_.ids()) {
      Ending& ending = endings[label];
      for (Label* target : {&ending.taken, &ending.other}) *target = *target ? renamed[*target] : Label();
      write_ending(label, ending);
    }
  }

  void write_ending(Label label, Ending ending) {
    if (ending.taken == label.plus(1)) ending = {opposite(ending.condition), ending.other, ending.taken};
    for (const auto& [opcode, target] :
         {std::pair(ending.condition, ending.taken), std::pair(s_branch, ending.other)}) {
      if (!target) continue;
      blocks_[label].linear.successors.push_back(target);
      blocks_[target].linear.predecessors.push_back(label);
      if (target <= label) blocks_[target].loop_end = label.plus(1);
      if (target == label.plus(1)) continue;
      blocks_[label].code.push_back(Instruction(opcode, {}, {}));
      blocks_[label].code.back().target = target.index;
    }
  }

  IdVector<Label, MachineBlock>& blocks_;
  IdVector<Label, Ending> endings_;
};

/// The instruction that saves EXEC and then narrows it as `narrowing` does, or `p_copy`.
Opcode saving_form(Opcode narrowing) {
  switch (narrowing) {
    case s_and_b32: return s_and_saveexec_b32;
    case s_and_b64: return s_and_saveexec_b64;
    case s_and_not1_b32: return s_and_not0_saveexec_b32;
    case s_and_not1_b64: return s_and_not0_saveexec_b64;
    default: return p_copy;
  }
}

/// One move for two that fill an aligned pair of registers, from another or with a small constant.
std::optional<Instruction> widen_moves(const Instruction& first, const Instruction& second) {
  if (first.opcode != second.opcode || (first.opcode != s_mov_b32 && first.opcode != v_mov_b32)) return std::nullopt;
  const bool ascends = first.result_storage[0].reg < second.result_storage[0].reg;
  const Instruction& low = ascends ? first : second;
  const Instruction& high = ascends ? second : first;
  const auto is_pair = [](const Operand& a, const Operand& b) {
    return a.is_register() && a.reg % 2 == 0 && b.reg == a.reg + 1;
  };
  const Operand& from = low.operand_storage[0];
  const Operand& upper = high.operand_storage[0];
  const bool is_small = from.kind == Operand::Kind::constant && from.value + 16 <= 80 &&
                        upper.is_constant(static_cast<int32_t>(from.value) >> 31);
  if (low.has_dpp || high.has_dpp || !is_pair(low.result_storage[0], high.result_storage[0]) ||
      (!is_small && !is_pair(from, upper)))
    return std::nullopt;
  Instruction wide(first.opcode == s_mov_b32 ? s_mov_b64 : v_mov_b64, {Operand::fixed(low.result_storage[0].reg, 2)},
                   {is_small ? Operand::constant(from.value, 2) : Operand::fixed(from.reg, 2)});
  wide.place = first.place;
  return wide;
}

/// One instruction for a copy of EXEC and its narrowing, if there is one.
std::optional<Instruction> fuse(const Instruction& first, const Instruction& second) {
  if (first.opcode != s_mov_b32 && first.opcode != s_mov_b64) return std::nullopt;
  const Operand& saved = first.result_storage[0];
  const auto& [lanes, condition, third, fourth] = second.operand_storage;
  const bool narrows = saving_form(second.opcode) != p_copy && second.result_storage[0].reg == reg::exec;
  if (!narrows || first.operand_storage[0].reg != reg::exec || (lanes.reg != reg::exec && lanes.reg != saved.reg) ||
      condition.reg == saved.reg)
    return std::nullopt;
  return Instruction(saving_form(second.opcode), {saved, second.result_storage[0]}, {condition});
}

void fuse_neighbours(std::vector<Instruction>& code, const auto& combine) {
  size_t kept = 0;
  for (const Instruction& instruction : code) {
    const auto fused = kept == 0 ? std::nullopt : combine(code[kept - 1], instruction);
    if (fused) --kept;
    code[kept++] = fused ? *fused : instruction;
  }
  code.resize(kept);
}

}  // namespace

void tidy(MachineFunction& function) {
  remove_dead_scalars(function);
  BranchTidier(function).run();
  for (MachineBlock& block : function.blocks) {
    if (function.architecture().has(v_mov_b64)) fuse_neighbours(block.code, widen_moves);
    fuse_neighbours(block.code, fuse);
  }
}

}  // namespace heddle::amdgpu
