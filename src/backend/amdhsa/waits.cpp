// Waits for each load before its registers are read or written.
//
// A wait holds the wave until at most so many accesses are unfinished on a counter. While these finish in order, the
// loosest count for a load is the number issued after it; otherwise it is 0. Lanes are not told apart, as a load may
// disturb even those that it does not write, so this follows the linear graph for vector registers too.
//
// Only stores with their own counter may outlast a call or a return. So neither side waits for what the other did not
// start, and a function that is not a kernel has only to assume that stores are on their way.

#include <algorithm>
#include <utility>

#include "backend/amdhsa/edits.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/passes.h"

namespace heddle::amdgpu {
namespace {

constexpr uint8_t no_wait = UINT8_MAX;

/// For each counter, the count to wait for, or `no_wait`.
using Counts = std::array<uint8_t, most_counters>;
constexpr Counts no_waits = [] {
  Counts counts;
  counts.fill(no_wait);
  return counts;
}();

/// What may be unfinished between two blocks.
struct Pending {
  struct Load {
    Register reg = 0;
    Counts younger = no_waits;  ///< The fewest accesses that have been issued since.
  };

  std::array<Events, most_counters> events = {};
  std::vector<Load> loads;  ///< Ordered by register.

  bool merge(const Pending& other) {
    bool has_grown = false;
    for (size_t counter = 0; counter < most_counters; ++counter) {
      has_grown |= (other.events[counter] & ~events[counter]) != 0;
      events[counter] |= other.events[counter];
    }
    auto mine = loads.begin();
    for (const Load& load : other.loads) {
      while (mine != loads.end() && mine->reg < load.reg) ++mine;
      if (mine == loads.end() || mine->reg != load.reg) mine = loads.insert(mine, {load.reg});
      for (size_t counter = 0; counter < most_counters; ++counter) {
        has_grown |= load.younger[counter] < mine->younger[counter];
        mine->younger[counter] = std::min(mine->younger[counter], load.younger[counter]);
      }
    }
    return has_grown;
  }
};

Events event_of(const Instruction& instruction) {
  // What invalidates a cache is left out, which only makes the counts of earlier loads stricter.
  if (instruction.opcode == Opcode::global_inv) return 0;
  if (instruction.opcode == Opcode::buffer_wbl2) return event::vector_store;
  const bool returns = instruction.result_count != 0;
  switch (instruction.format()) {
    case Format::smem: return event::scalar | (instruction.is_invariant ? 0 : event::changeable_scalar);
    case Format::ds: return event::shared;
    case Format::flat: return returns ? event::flat_load : event::flat_store;
    case Format::global:
    case Format::scratch: return returns ? event::vector_load : event::vector_store;
    default: break;
  }
  const Opcode opcode = instruction.opcode;
  const bool is_message =
      opcode == Opcode::s_sendmsg || opcode == Opcode::s_sendmsg_rtn_b32 || opcode == Opcode::s_sendmsg_rtn_b64;
  return is_message ? event::scalar : 0;
}

bool writes_global_memory(const Instruction& instruction) {
  const OpcodeInfo& about = info(instruction.opcode);
  return about.access >= MemoryAccess::store && (about.format == Format::global || about.format == Format::flat);
}

/// The accesses that may be unfinished on a counter at a call or a return.
Events crossing_calls(const Counter& counter) { return (counter.events & event::loads) == 0 ? event::vector_store : 0; }

/// One instruction for two of gfx12's waits, if there is one.
bool join_waits(Instruction& earlier, Opcode wait, uint8_t count) {
  if (wait != Opcode::s_wait_dscnt) return false;
  earlier.opcode =
      earlier.opcode == Opcode::s_wait_loadcnt ? Opcode::s_wait_loadcnt_dscnt : Opcode::s_wait_storecnt_dscnt;
  earlier.offset = earlier.offset << 8 | count;
  return true;
}

/// Follows one block. The accesses on each counter are numbered, and a register has the number of its last load.
class Scoreboard {
 public:
  explicit Scoreboard(const Architecture& architecture)
      : counters_(architecture.counters), idle_wait_(architecture.idle_wait) {}

  void operator()(const std::vector<Instruction>& code, Pending& state, std::vector<Edit>& edits) {
    enter(state);
    Counts wanted = no_waits;
    for (size_t position = 0; position < code.size(); ++position) {
      const Instruction& instruction = code[position];
      if (instruction.opcode == Opcode::p_wait) {
        add_explicit(instruction, wanted);
        edits.push_back({position});
        continue;
      }
      if (may_be_loading()) add_needed(instruction, wanted);
      if (leaves_function(instruction)) add_for_call(wanted);
      if (writes_global_memory(instruction)) add_for_store(wanted);
      if (wanted != no_waits) add_for_neighbours(std::span(code).subspan(position), wanted);
      if (wanted != no_waits) wait(std::exchange(wanted, no_waits), position, edits);
      if (const Events event = event_of(instruction)) issue(event, instruction.results());
      if (instruction.opcode == Opcode::p_call) note_stores_of_callee();
    }
    wait(wanted, code.size(), edits);
    leave(state);
  }

 private:
  struct Tally {
    uint32_t issued = 0;
    uint32_t finished = 0;   ///< No register is waiting for an access up to this one.
    uint32_t last_load = 0;  ///< The last access that writes a register.
    Events events = 0;
  };
  using Numbers = std::array<uint32_t, most_counters>;

  void enter(const Pending& state) {
    // Numbers only rise, which makes those of earlier blocks count as finished.
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      Tally& tally = tallies_[counter];
      tally.finished = tally.issued;
      tally.issued += counters_[counter].largest();
      tally.events = state.events[counter];
    }
    loaded_.clear();
    for (const Pending::Load& load : state.loads) {
      for (size_t counter = 0; counter < counters_.size(); ++counter) {
        if (load.younger[counter] != no_wait)
          note_load(load.reg, counter, tallies_[counter].issued - load.younger[counter]);
      }
    }
  }

  void leave(Pending& state) {
    for (size_t counter = 0; counter < counters_.size(); ++counter) state.events[counter] = tallies_[counter].events;
    state.loads.clear();
    if (!may_be_loading()) return;
    std::erase_if(loaded_, [&](Register reg) { return younger_than(reg) == no_waits; });
    std::ranges::sort(loaded_);
    for (const Register reg : loaded_) {
      if (state.loads.empty() || state.loads.back().reg != reg) state.loads.push_back({reg, younger_than(reg)});
    }
  }

  [[nodiscard]] bool may_be_loading() const {
    return std::ranges::any_of(tallies_, [](const Tally& tally) { return tally.last_load > tally.finished; });
  }

  [[nodiscard]] Counts younger_than(Register reg) const {
    Counts counts = no_waits;
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      const Tally& tally = tallies_[counter];
      if (numbers_[reg][counter] <= tally.finished) continue;
      counts[counter] = std::min<uint32_t>(tally.issued - numbers_[reg][counter], counters_[counter].largest() - 1);
    }
    return counts;
  }

  void add_for_registers(const Operand& operand, Counts& wanted) const {
    if (!operand.is_register()) return;
    for (Register reg = operand.reg; reg < operand.reg + operand.size; ++reg) {
      const Counts counts = younger_than(reg);
      for (size_t counter = 0; counter < counters_.size(); ++counter) {
        wanted[counter] = std::min(wanted[counter], counts[counter]);
      }
    }
  }

  void add_needed(const Instruction& instruction, Counts& wanted) const {
    for (const Operand& operand : instruction.operands()) add_for_registers(operand, wanted);
    for (const Operand& result : instruction.results()) add_for_registers(result, wanted);
    if (branches_on_vcc(instruction)) add_for_registers(Operand::fixed(reg::vcc, 2), wanted);
  }

  /// Loads that were issued together arrive together, so one wait serves the next few instructions too.
  void add_for_neighbours(std::span<const Instruction> code, Counts& wanted) const {
    constexpr size_t reach = 12;
    Counts soon = no_waits;
    for (const Instruction& instruction : code.first(std::min(code.size(), reach))) {
      if (info(instruction.opcode).access == MemoryAccess::load && &instruction != code.data()) break;
      add_needed(instruction, soon);
    }
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      if (wanted[counter] != no_wait) wanted[counter] = std::min(wanted[counter], soon[counter]);
    }
  }

  void add_for_store(Counts& wanted) const {
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      if ((tallies_[counter].events & event::changeable_scalar) != 0) wanted[counter] = 0;
    }
  }

  void add_explicit(const Instruction& wait, Counts& wanted) const {
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      if ((counters_[counter].events & wait.offset) != 0) wanted[counter] = 0;
    }
  }

  void add_for_call(Counts& wanted) const {
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      if (crossing_calls(counters_[counter]) == 0) wanted[counter] = 0;
    }
  }

  void note_stores_of_callee() {
    for (size_t counter = 0; counter < counters_.size(); ++counter)
      tallies_[counter].events |= crossing_calls(counters_[counter]);
  }

  void wait(const Counts& wanted, size_t position, std::vector<Edit>& edits) {
    Instruction* last = nullptr;
    for (size_t index = 0; index < counters_.size(); ++index) {
      Tally& tally = tallies_[index];
      if (wanted[index] == no_wait || tally.events == 0) continue;
      const uint8_t count = (tally.events & event::unordered) != 0 ? 0 : wanted[index];
      tally.finished = std::max(tally.finished, tally.issued - count);
      if (count == 0) tally.events = 0;

      const Counter& counter = counters_[index];
      if (last != nullptr && join_waits(*last, counter.wait, count)) continue;
      if (last == nullptr || last->opcode != counter.wait) {
        edits.push_back(
            {position, Instruction(counter.wait, {}, {}, counter.wait == Opcode::s_waitcnt ? idle_wait_ : 0)});
        last = &*edits.back().inserted;
      }
      last->offset = counter.with_count(last->offset, count);
    }
  }

  void issue(Events event, std::span<const Operand> results) {
    for (size_t counter = 0; counter < counters_.size(); ++counter) {
      if ((counters_[counter].events & event) == 0) continue;
      Tally& tally = tallies_[counter];
      tally.events |= event;
      ++tally.issued;
      for (const Operand& result : results) {
        for (Register reg = result.reg; reg < result.reg + result.size; ++reg) note_load(reg, counter, tally.issued);
      }
    }
  }

  void note_load(Register reg, size_t counter, uint32_t number) {
    numbers_[reg][counter] = number;
    tallies_[counter].last_load = std::max(tallies_[counter].last_load, number);
    loaded_.push_back(reg);
  }

  std::span<const Counter> counters_;
  int32_t idle_wait_;
  std::array<Tally, most_counters> tallies_;
  std::array<Numbers, reg::in_memory> numbers_ = {};
  std::vector<Register> loaded_;  ///< In this block or before it, perhaps more than once.
};

}  // namespace

void insert_waits(MachineFunction& function) {
  const Architecture& architecture = function.architecture();
  Pending entry;
  if (!function.is_kernel) std::ranges::transform(architecture.counters, entry.events.begin(), crossing_calls);
  edit_along_graph(function, entry, Scoreboard(architecture));
}

}  // namespace heddle::amdgpu
