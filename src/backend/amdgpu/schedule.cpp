// Two reorderings within a block, both in linear time.
//
// Where registers limit occupancy, the block is rebuilt from its end, and an instruction goes right before its first
// user if that shortens more lives than it lengthens. Then each load moves up, with the few instructions that
// compute its address, to join the load before it, so that they wait for memory together.
#include <algorithm>
#include <ranges>

#include "backend/amdgpu/lives.h"
#include "backend/amdgpu/memory_order.h"
#include "backend/amdgpu/passes.h"

namespace heddle::amdgpu {
namespace {

bool uses_scc(const Instruction& instruction) {
  return info(instruction.opcode).reads_scc || info(instruction.opcode).writes_scc;
}

/// Whether it depends on its operands alone.
bool is_free_to_move(const Instruction& instruction) {
  return info(instruction.opcode).access == MemoryAccess::none && !uses_scc(instruction) && !instruction.has_effects();
}

template <typename Visitor>
void for_any_temp(std::span<const Operand> operands, const Visitor& visit) {
  for_each_temp(operands, Bank::scalar, visit);
  for_each_temp(operands, Bank::vector, visit);
}

uint32_t vector_results(const Instruction& instruction) {
  return instruction.result_count != 0 && instruction.result_storage[0].is_vector() ? instruction.result_storage[0].size
                                                                                    : 0;
}

/// What reads the SCC that is live at some place, while instructions move up past others.
enum class SccReader : uint8_t { none, moving, staying };

/// Takes `reader` from after an instruction to before it. False if a reader would be parted from its writer.
bool step_back_scc(SccReader& reader, const OpcodeInfo& about, bool moves) {
  if (!about.reads_scc && !about.writes_scc) return true;
  const SccReader own = moves ? SccReader::moving : SccReader::staying;
  if (reader != SccReader::none && reader != own) return false;
  reader = about.reads_scc ? own : SccReader::none;
  return true;
}

class Scheduler {
 public:
  Scheduler(MachineFunction& function, uint32_t limit)
      : function_(function),
        chip_(*function.chip),
        limit_(limit),
        lives_(function, Bank::vector),
        live_(function.temps.size()),
        needed_(function.temps.size()),
        producers_(function.temps.size()) {}

  void run() {
    uint32_t peak = 0;
    for (const Label label : function_.blocks.ids()) {
      uint32_t pressure = measure(label, function_.blocks[label].code);
      if (pressure > same_occupancy(1)) pressure = relieve(label, pressure);
      peak = std::max(peak, pressure);
    }
    // Even where registers are free, a few loads in flight hide most of the latency that more would.
    constexpr uint32_t in_flight = 32;
    const uint32_t budget = std::max(peak, std::min(peak + in_flight, same_occupancy(peak) - allocation_slack));
    for (const Label label : function_.blocks.ids()) {
      std::vector<Instruction>& code = function_.blocks[label].code;
      if (std::ranges::none_of(code, is_load)) continue;
      measure(label, code);
      // Raising a load changes nothing after it, so this goes through the block once.
      size_t scc_user = 0;
      for (size_t position = 0; position < code.size(); ++position) {
        if (!is_load(code[position])) continue;
        for (scc_user = std::max(scc_user, position); scc_user < code.size() && !uses_scc(code[scc_user]);) ++scc_user;
        const bool is_scc_live = scc_user < code.size() && info(code[scc_user].opcode).reads_scc;
        raise(code, position, budget, is_scc_live ? SccReader::staying : SccReader::none);
      }
    }
  }

 private:
  /// The most registers that allow as many waves as these do.
  [[nodiscard]] uint32_t same_occupancy(uint32_t registers) const {
    return std::min(limit_, chip_.registers_for_waves(chip_.waves_with(std::min(registers, limit_))));
  }

  /// Fills `pressures_`, and returns the highest.
  uint32_t measure(Label label, const std::vector<Instruction>& code) {
    lives_.live_out(label, live_);
    pressures_.resize(code.size());
    uint32_t peak = 0;
    for (size_t position = code.size(); position-- > 0;) {
      pressures_[position] = lives_.step_back(code[position], live_);
      peak = std::max(peak, pressures_[position]);
    }
    return peak;
  }

  /// How many more vector registers are live before an instruction than after it.
  [[nodiscard]] int growth(const Instruction& instruction) const {
    int count = 0;
    for_each_temp(instruction.operands(), Bank::vector, [&](Temp temp) { count += live_.contains(temp) ? 0 : 1; });
    for_each_temp(instruction.results(), Bank::vector, [&](Temp temp) { count -= live_.contains(temp) ? 1 : 0; });
    return count;
  }

  /// The block in its new order, last instruction first.
  std::vector<Instruction> sink_to_users(Label label) {
    const std::vector<Instruction>& code = function_.blocks[label].code;
    std::vector<uint32_t> users(code.size());
    std::vector<uint8_t> is_placed(code.size());
    const auto for_each_producer = [&](const Instruction& instruction, const auto& visit) {
      for_any_temp(instruction.operands(), [&](Temp temp) {
        if (producers_[temp].first == label) visit(producers_[temp].second);
      });
    };
    for (uint32_t position = 0; position < code.size(); ++position) {
      for_each_producer(code[position], [&](uint32_t producer) { ++users[producer]; });
      for_any_temp(code[position].results(), [&](Temp temp) { producers_[temp] = {label, position}; });
    }
    // The last fence, and the last effect of any kind, before the position that the walk has come to.
    std::vector<std::pair<uint32_t, uint32_t>> obstacles(code.size() + 1);
    for (uint32_t position = 0; position < code.size(); ++position) {
      obstacles[position + 1] = {is_fence(code[position]) ? position + 1 : obstacles[position].first,
                                 code[position].has_effects() ? position + 1 : obstacles[position].second};
    }

    std::vector<Instruction> reversed;
    reversed.reserve(code.size());
    std::vector<uint32_t> ready;
    lives_.live_out(label, live_);
    for (uint32_t position = code.size(); position-- > 0;) {
      const auto can_sink = [&](uint32_t producer) {
        const Instruction& instruction = code[producer];
        const uint32_t obstacle =
            is_load(instruction) && !instruction.is_invariant ? obstacles[position].second : obstacles[position].first;
        return producer >= obstacle && (is_load(instruction) || is_free_to_move(instruction)) &&
               vector_results(instruction) != 0 && growth(instruction) <= 0;
      };
      if (is_placed[position] == 0) ready.push_back(position);
      while (!ready.empty()) {
        const uint32_t next = ready.back();
        ready.pop_back();
        if (next != position && !can_sink(next)) continue;
        is_placed[next] = 1;
        reversed.push_back(code[next]);
        lives_.step_back(code[next], live_);
        for_each_producer(code[next], [&](uint32_t producer) {
          if (--users[producer] == 0) ready.push_back(producer);
        });
      }
    }
    return reversed;
  }

  uint32_t relieve(Label label, uint32_t pressure) {
    std::vector<Instruction> code = sink_to_users(label);
    std::ranges::reverse(code);
    const uint32_t relieved = measure(label, code);
    if (relieved >= pressure) return pressure;
    function_.blocks[label].code = std::move(code);
    return relieved;
  }

  [[nodiscard]] bool is_needed(const Instruction& instruction) const {
    bool found = false;
    for_any_temp(instruction.results(), [&](Temp temp) { found |= needed_.contains(temp); });
    return found;
  }

  /// Moves a load up as far as pays.
  void raise(std::vector<Instruction>& code, size_t position, uint32_t budget, SccReader reader) {
    constexpr size_t window = 64;
    constexpr size_t most_companions = 8;
    const Instruction& load = code[position];
    needed_.clear();
    movers_.clear();
    const auto take_along = [&](size_t mover) {
      for_any_temp(code[mover].operands(), [&](Temp temp) { needed_.insert(temp); });
      movers_.push_back(mover);
    };
    take_along(position);
    const uint32_t added = vector_results(load);
    size_t top = position;
    for (size_t above = position; above-- > position - std::min(position, window);) {
      const Instruction& other = code[above];
      const OpcodeInfo& about = info(other.opcode);
      const bool moves = is_needed(other) || (about.writes_scc && reader == SccReader::moving);
      if (!step_back_scc(reader, about, moves)) break;
      if (moves) {
        if (about.access != MemoryAccess::none || other.has_effects() || movers_.size() > most_companions) break;
        take_along(above);
        continue;
      }
      const bool is_alike = is_load(other) && other.format() == load.format();
      if (is_alike || is_fence(other) || (is_plain_store(other) && may_overlap(other, load)) ||
          pressures_[above] + added > budget)
        break;
      if (reader == SccReader::none) top = above;
    }
    if (top == position) return;
    size_t next = top;
    for (const size_t from : movers_ | std::views::reverse) {
      if (from > top) std::rotate(&code[next++], &code[from], &code[from] + 1);
    }
    const uint32_t highest = *std::max_element(pressures_.begin() + top, pressures_.begin() + position) + added;
    std::fill(pressures_.begin() + top, pressures_.begin() + position + 1, highest);
  }

  MachineFunction& function_;
  const Chip& chip_;
  uint32_t limit_;
  Lives lives_;
  TempSet live_;
  TempSet needed_;              ///< By the load that is moving.
  std::vector<size_t> movers_;  ///< The positions of that load and of what it takes along, last first.
  IdVector<Temp, std::pair<Label, uint32_t>> producers_;
  std::vector<uint32_t> pressures_;  ///< At each instruction of the current block.
};

}  // namespace

void schedule(MachineFunction& function, uint32_t register_limit) { Scheduler(function, register_limit).run(); }

}  // namespace heddle::amdgpu
