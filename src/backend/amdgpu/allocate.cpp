// Register allocation and spilling on SSA form, in one walk over the blocks (after Braun and Hack, 2009, and ACO).
//
// A block starts with the registers as one of its predecessors left them, and its other edges get the copies that make
// them agree. Since every temporary is one register wide, a free register is always enough for one, and values are
// spilled only when more are live than there are registers. A temporary keeps its name when it moves or is reloaded.
#include <algorithm>

#include "backend/amdgpu/register_file.h"

namespace heddle::amdgpu {
namespace {

using Placements = std::vector<std::pair<Temp, Place>>;

Run run_of(const Operand& operand) { return {operand.temp(), operand.size}; }

/// Whether it may write part of its result and then read its operands, or read them again.
bool overwrites_early(const Instruction& instruction, const Architecture& architecture) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::v_mad_u64_u32 || opcode == Opcode::v_mad_i64_i32) return architecture.multiplies_in_place;
  return architecture.replays_accesses && instruction.format() == Format::smem &&
         instruction.result_storage[0].size > 1;
}

/// Two operands that share temporaries cannot both be aligned if they start an odd number apart, so one is copied.
void separate_overlaps(MachineFunction& function) {
  for (MachineBlock& block : function.blocks) {
    for (size_t position = 0; position < block.code.size(); ++position) {
      const auto operands = block.code[position].operands();
      const auto clashes = [&](const Operand& a) {
        return a.size > 1 && a.is_temp(Bank::vector) && std::ranges::any_of(operands, [&](const Operand& b) {
                 return b.size > 1 && b.is_temp(Bank::vector) && a.value - b.value < b.size &&
                        (a.value - b.value) % 2 != 0;
               });
      };
      const auto clashing = std::ranges::find_if(operands, clashes);
      if (clashing == operands.end()) continue;
      const Operand copy = function.add_temps(Bank::vector, clashing->size);
      const Operand source = std::exchange(*clashing, copy);
      for (unsigned part = 0; part < copy.size; ++part) {
        block.code.insert(block.code.begin() + static_cast<ptrdiff_t>(position),
                          Instruction(Opcode::p_copy, {copy.part(part)}, {source.part(part)}));
      }
    }
  }
}

class Allocator {
 public:
  Allocator(MachineFunction& function, const RegisterRange& range, const Callees& callees)
      : function_(function),
        architecture_(function.architecture()),
        range_(range),
        bank_(range.bank),
        callees_(callees),
        lives_(function, bank_),
        file_(lives_, range, callees),
        entries_(function.blocks.size()),
        exits_(function.blocks.size()),
        deaths_(function.temps.size()),
        live_out_(function.temps.size()) {}

  Allocation run() {
    for (const Label label : function_.blocks.ids()) {
      if (!lives_.includes(label)) continue;
      allocate_block(label);
      finish_edges(label);
    }
    Allocation allocation{.registers = std::max(file_.high_water(), range_.first)};
    file_.log.apply(function_, allocation);
    for (MachineBlock& block : function_.blocks) {
      block.node(bank_).parameters.clear();
      block.node(bank_).arguments.clear();
    }
    return allocation;
  }

 private:
  void allocate_block(Label label) {
    MachineBlock& block = function_.blocks[label];
    while (!file_.loops.empty() && function_.blocks[file_.loops.back()].loop_end <= label) file_.loops.pop_back();
    if (block.loop_end) file_.loops.push_back(label);
    file_.position = lives_.start(label);
    enter(label);

    lives_.live_out(label, live_out_);
    lives_.for_each_use(label, [&](Temp temp, uint32_t position) { deaths_[temp] = position; });
    for (const Temp temp : live_out_) deaths_[temp] = UINT32_MAX;
    for (Instruction& instruction : block.code) {
      ++file_.position;
      allocate(instruction);
    }
    exits_[label].reserve(live_out_.size());
    for (const Temp temp : live_out_) exits_[label].emplace_back(temp, file_.place_of(temp));
    const auto park = [&](Temp temp) {
      if (lives_.parked_until(temp) != 0) file_.release(temp);
    };
    std::ranges::for_each(live_out_, park);
    std::ranges::for_each(block.node(bank_).parameters, park);
  }

  void restore_exit(Label label) {
    file_.reset();
    for (const auto& [temp, place] : exits_[label]) file_.put(temp, place);
  }

  void enter(Label label) {
    const Node& node = function_.blocks[label].node(bank_);
    if (node.predecessors.empty()) {
      file_.reset();
      return;
    }
    const Label model = *std::ranges::max_element(node.predecessors, {}, [&](Label source) {
      return std::pair(source < label ? function_.blocks[source].frequency : -1, source);
    });
    restore_exit(model);
    std::vector<Place> passed;
    for (const Operand& argument : function_.blocks[model].node(bank_).arguments) {
      passed.push_back(argument.is_temp() ? file_.place_of(argument.temp()) : in_memory);
    }
    const std::span<const Temp> live = lives_.live_in(label);
    for (const auto& [temp, place] : exits_[model]) {
      if (!std::ranges::binary_search(live, temp)) file_.release(temp);
    }
    if (function_.blocks[label].loop_end) spill_around_loop(label);
    place_parameters(node.parameters, passed);
    if (function_.blocks[label].loop_end) reload_for_loop(label);
    if (node.predecessors.size() == 1 && node.parameters.empty()) return;
    entries_[label].reserve(node.parameters.size() + live.size());
    for (const std::span<const Temp> temps : {std::span<const Temp>(node.parameters), live}) {
      for (const Temp temp : temps) entries_[label].emplace_back(temp, file_.place_of(temp));
    }
  }

  void place_parameters(const std::vector<Temp>& parameters, std::vector<Place>& passed) {
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (!file_.free().has(passed[index])) passed[index] = in_memory;
      if (passed[index] != in_memory) file_.define(parameters[index], passed[index]);
    }
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (passed[index] == in_memory) file_.define(parameters[index], file_.choose(parameters[index], file_.free()));
    }
  }

  /// What a crowded loop does not use is spilled before it. Evicted inside, it would be reloaded on the back edge.
  void spill_around_loop(Label header) {
    int64_t excess = file_.excess_in_loop(header);
    if (excess <= 0) return;
    std::vector<std::pair<float, Temp>> idle;
    for (const Temp temp : lives_.live_in(header)) {
      if (file_.next_uses().is_used_in_loop(temp, header)) continue;
      if (file_.place_of(temp) == in_memory) {
        --excess;
      } else {
        idle.emplace_back(file_.next_uses().idleness(temp, file_.position, file_.loops), temp);
      }
    }
    std::ranges::sort(idle, std::greater());
    for (size_t index = 0; index < idle.size() && std::cmp_less(index, excess); ++index)
      file_.release(idle[index].second);
  }

  /// What a loop uses is reloaded before it, if it can then stay.
  void reload_for_loop(Label header) {
    std::vector<Temp> used;
    int64_t in_memory_count = 0;
    for (const Temp temp : lives_.live_in(header)) {
      if (file_.place_of(temp) != in_memory) continue;
      ++in_memory_count;
      if (file_.next_uses().is_used_in_loop(temp, header)) used.push_back(temp);
    }
    if (used.empty()) return;
    const int64_t spare = in_memory_count - file_.excess_in_loop(header);
    for (size_t index = 0; index < used.size() && std::cmp_less(index, spare); ++index) {
      file_.put(used[index], file_.choose_refuge(used[index], {}));
    }
  }

  /// For the edges of which both ends are now allocated. Their placements go at once: all blocks' would be most of the
  /// memory that a large function takes.
  void finish_edges(Label label) {
    const Node& node = function_.blocks[label].node(bank_);
    for (const Label source : node.predecessors) {
      if (source < label) finish_edge(source, label, label);
    }
    for (const Label target : node.successors) {
      if (target <= label) finish_edge(label, target, label);
    }
    if (std::ranges::all_of(node.predecessors, [&](Label source) { return source <= label; }))
      entries_[label] = Placements();
  }

  void finish_edge(Label source, Label target, Label latest) {
    const auto& successors = function_.blocks[source].node(bank_).successors;
    if (successors.size() == 1) reconcile(source, target);
    if (std::ranges::max(successors) <= latest) exits_[source] = Placements();
  }

  void reconcile(Label source, Label target) {
    if (entries_[target].empty()) return;
    restore_exit(source);
    const MachineBlock& block = function_.blocks[source];
    const uint32_t position = lives_.end(source) - (!block.code.empty() && block.code.back().is_branch() ? 1 : 0);
    const std::vector<Operand>& arguments = block.node(bank_).arguments;
    for (size_t index = 0; index < entries_[target].size(); ++index) {
      const auto [temp, place] = entries_[target][index];
      if (index < arguments.size()) {
        const Operand& argument = arguments[index];
        file_.log.copy(
            position, temp, place,
            argument.is_temp() ? file_.log.operand(argument.temp(), file_.place_of(argument.temp())) : argument);
      } else if (file_.place_of(temp) != place) {
        file_.log.move(position, temp, place, file_.place_of(temp));
      }
    }
    for (const auto& [temp, place] : exits_[source]) file_.release(temp);
  }

  [[nodiscard]] bool dies_here(Temp temp) const { return deaths_[temp] <= file_.position; }

  /// One more than the highest register that a call writes, even if it never returns. 0 for a return.
  [[nodiscard]] uint32_t changed_by(const Instruction& instruction) const {
    if (instruction.opcode != Opcode::p_call) return 0;
    const Operand& results = instruction.result_storage[0];
    return std::max(callees_[FunctionId(instruction.target)].registers[static_cast<size_t>(bank_)],
                    results.is_temp(bank_) ? range_.first + results.size : 0);
  }

  void place_operands(Instruction& instruction) {
    if (instruction.opcode == Opcode::p_call || (instruction.opcode == Opcode::p_return && bank_ == Bank::vector)) {
      const Operand& passed = instruction.operands().back();
      file_.clear_for_call(passed.is_temp(bank_) ? run_of(passed) : Run{Temp(0), 0}, changed_by(instruction));
      return;
    }
    // Runs first, as single registers can be put anywhere.
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_temp(bank_) && operand.size > 1) file_.bring_together(with_overlaps(instruction, operand));
    }
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_temp(bank_) && operand.size == 1) file_.bring_together(run_of(operand));
    }
  }

  /// An operand's temporaries, and those of any other that shares some.
  [[nodiscard]] Run with_overlaps(const Instruction& instruction, const Operand& operand) const {
    uint32_t first = operand.value;
    uint32_t end = first + operand.size;
    for (const Operand& other : instruction.operands()) {
      if (!other.is_temp(bank_) || other.value >= end || other.value + other.size <= first) continue;
      first = std::min(first, other.value);
      end = std::max(end, other.value + other.size);
    }
    return {Temp(first), end - first};
  }

  /// Comparisons, selects and carries are four bytes shorter with their mask in VCC, which a long life would block.
  [[nodiscard]] bool suits_vcc(const Instruction& instruction, const Operand& result,
                               const RegisterSet& available) const {
    if (bank_ != Bank::scalar || !is_vector_alu(instruction.format())) return false;
    const OpcodeInfo& about = info(instruction.opcode);
    constexpr uint32_t short_life = 24;
    return (about.result == ValueKind::mask || about.has_mask_result) &&
           lives_.last_use(result.temp()) <= file_.position + short_life &&
           available.run_starts(result.size).has(reg::vcc);
  }

  Place place_result(const Instruction& instruction, const Operand& result, const RegisterSet& reusable) {
    if (result.reg != reg::unassigned) return result.reg - register_at(bank_, 0);
    const RegisterSet available = file_.free() | reusable;
    if (suits_vcc(instruction, result, available)) return reg::vcc;
    const Place place =
        result.size == 1 ? file_.choose(result.temp(), available) : file_.choose(run_of(result), available);
    return place != in_memory ? place : file_.make_room(result.size, reusable);
  }

  void allocate(Instruction& instruction) {
    place_operands(instruction);
    const bool may_reuse = !overwrites_early(instruction, architecture_);
    RegisterSet reusable;
    for (Operand& operand : instruction.operands()) {
      if (!operand.is_temp(bank_)) continue;
      operand.reg = register_at(bank_, file_.place_of(operand.temp()));
      for (const Temp temp : operand.temps()) {
        if (dies_here(temp) && may_reuse) reusable.add(file_.place_of(temp));
      }
    }
    // No instruction has two results in one bank.
    const auto results = instruction.results();
    const auto result = std::ranges::find_if(results, [&](const Operand& operand) { return operand.is_temp(bank_); });
    const Place place = result != results.end() ? place_result(instruction, *result, reusable) : in_memory;
    file_.commit();
    for_each_temp(instruction.operands(), bank_, [&](Temp temp) {
      if (dies_here(temp)) file_.release(temp);
    });
    if (result != results.end()) define(*result, place);
  }

  void define(Operand& result, Place place) {
    result.reg = register_at(bank_, place);
    if (place < range_.first) {
      // The launch puts the work-item's indices where spilled scalars will go.
      file_.log.move_after(file_.position, result.temp(), range_.first, place);
      place = range_.first;
    }
    for (const Temp temp : result.temps()) {
      file_.define(temp, place++);
      if (dies_here(temp)) file_.release(temp);
    }
  }

  MachineFunction& function_;
  const Architecture& architecture_;
  RegisterRange range_;
  Bank bank_;
  const Callees& callees_;
  Lives lives_;
  RegisterFile file_;
  IdVector<Label, Placements> entries_;  ///< Parameters first. Only of blocks whose edges may need copies.
  IdVector<Label, Placements> exits_;
  IdVector<Temp, uint32_t> deaths_;  ///< The last position in the current block at which each is needed.
  TempSet live_out_;
};

}  // namespace

Allocation allocate_registers(MachineFunction& function, const RegisterRange& range, const Callees& callees) {
  if (range.bank == Bank::vector && function.architecture().vector_alignment != 1) separate_overlaps(function);
  return Allocator(function, range, callees).run();
}

}  // namespace heddle::amdgpu
