// A warp: the registers of 32 threads, and the groups into which its lanes have diverged.
//
// Each group has its own position. The earliest runs, and groups that reach the same step merge. A group parks at a
// barrier or a `.sync` operation, and yields on a back edge once it has used up its turn, so every lane makes progress.
#pragma once

#include <algorithm>
#include <vector>

#include "execute/code.h"
#include "execute/lanes.h"

namespace heddle::execute {

class Grid;

struct Group {
  const Step* step = nullptr;
  LaneMask lanes = 0;
};

struct WarpLanes {
  uint32_t warp = 0;
  LaneMask lanes = 0;
};

/// What a warp needs from its start to its end. The next warp then reuses it, constants and all.
struct WarpStorage {
  Bytes registers;
  Bytes frames;  ///< Each lane's local memory in turn.
};

/// The bytes of one lane's access.
using Payload = std::array<uint32_t, 8>;

/// A `cp.async` whose source has been read, and whose destination is written when its thread waits for it.
struct PendingCopy {
  const Step* store = nullptr;
  unsigned lane = 0;
  uint64_t address = 0;
  Payload payload = {};
  uint32_t age = 0;  ///< The groups that its thread has committed since.
};

struct CallStack {
  std::vector<const Step*> calls;  ///< Those that are open, the outermost first.
  std::vector<uint64_t> saved;     ///< The registers of recursive functions.
};

class Warp {
 public:
  /// The back edges that a group may take before it yields.
  static constexpr int32_t turn_length = 1 << 18;

  Warp(Grid& grid, const Code& code, uint32_t index) : grid(grid), code(code), index(index) {}

  Grid& grid;
  const Code& code;
  uint32_t index;  ///< In its block.
  WarpStorage storage;
  LaneMask live = 0;    ///< The lanes that exist and have not exited.
  LaneMask active = 0;  ///< The running group's.
  int32_t turn_left = 0;
  bool is_in_step = false;  ///< Whether it runs vector code.
  std::vector<Group> at_barrier;
  std::vector<Group> at_sync;
  Lanes<CallStack> stacks;
  std::vector<PendingCopy> copies;

  template <typename Element>
  [[nodiscard]] Lanes<Element>& lanes(Register place) const {
    return *reinterpret_cast<Lanes<Element>*>(storage.registers.data() + place);
  }
  [[nodiscard]] LaneMask& mask(Register place) const {
    return *reinterpret_cast<LaneMask*>(storage.registers.data() + place);
  }

  /// Sets the active lanes. Lanes that are not live hold nothing, so a warp that has not diverged is simply copied.
  template <typename Element>
  [[gnu::always_inline]] void write(Register place, const Lanes<Element>& values) const {
    Lanes<Element>& target = lanes<Element>(place);
    const LaneMask chosen = active;
    if (chosen == live) [[likely]] {
      target = values;
      return;
    }
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      target[lane] ^= (target[lane] ^ values[lane]) & ones_if_in<Element>(chosen, lane);
    }
  }
  void write_mask(Register place, LaneMask values) const { mask(place) ^= (mask(place) ^ values) & active; }

  [[nodiscard]] uint64_t get(Register place, Bank bank, unsigned lane) const {
    if (bank == Bank::mask) return mask(place) >> lane & 1;
    return bank == Bank::wide ? lanes<uint64_t>(place)[lane] : lanes<uint32_t>(place)[lane];
  }
  void set(Register place, Bank bank, unsigned lane, uint64_t bits) const {
    switch (bank) {
      case Bank::mask: mask(place) = (mask(place) & ~lane_bit(lane)) | (bits != 0 ? lane_bit(lane) : 0); break;
      case Bank::narrow: lanes<uint32_t>(place)[lane] = static_cast<uint32_t>(bits); break;
      case Bank::wide: lanes<uint64_t>(place)[lane] = bits; break;
    }
  }
  /// A cell with no register is a sink, and reads as 0.
  [[nodiscard]] uint64_t get(Cell cell, unsigned lane) const {
    return cell.place == no_register ? 0 : get(cell.place, bank_of(cell.type), lane);
  }
  /// Cuts the bits to the cell's width.
  void set(Cell cell, unsigned lane, uint64_t bits) const {
    if (cell.place != no_register) set(cell.place, bank_of(cell.type), lane, bits & low_mask(width_of(cell.type)));
  }
  void fill(Register place, Bank bank, uint64_t bits) const;
  /// Sets as much of a uniform register as vector code reads.
  void set_uniform(Register place, Bank bank, uint64_t bits) const;
  /// Gives every lane of a uniform register its value.
  void spread(Register place, Bank bank) const { fill(place, bank, get(place, bank, 0)); }

  [[nodiscard]] const Step* step_at(uint32_t position) const { return &code.steps[position]; }
  [[nodiscard]] uint32_t position_of(const Step* step) const { return static_cast<uint32_t>(step - code.steps.data()); }

  /// Whether no other group is ready at or before a step.
  [[nodiscard]] bool is_earliest(const Step* step) const { return ready_.empty() || step < ready_.back().step; }
  /// Moves the active lanes to `target`, and returns the step to run next.
  const Step* go_to(const Step* target) {
    if (is_earliest(target)) [[likely]]
      return target;
    make_ready({target, active});
    return next_group();
  }
  /// Shortens the turn after an access that may be waiting for another thread, so that the other soon runs.
  void note_polling() { turn_left = std::max(turn_left - turn_length / 16, 0); }
  void make_ready(Group group);
  /// Sets the active lanes aside until the warp's next turn, and returns the step to run instead.
  const Step* yield(const Step* target);
  /// Adds the active lanes to those that wait for something, and returns the step to run instead.
  const Step* park(const Step* step, std::vector<Group>& waiting);
  /// Leaves vector code for good, as groups that are later in the code may now run first.
  void fall_out_of_step();
  /// Makes the earliest ready group the active one and returns its step, or null if there is none.
  const Step* next_group();

  [[nodiscard]] bool can_run() const { return !ready_.empty(); }
  /// Runs until each lane has exited, parked or yielded.
  void take_turn();

 private:
  std::vector<Group> ready_;  ///< The earliest is last.
  std::vector<Group> yielded_;
};

}  // namespace heddle::execute
