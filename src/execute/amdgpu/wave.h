// The state of a wave: its registers, which of their bits are undefined, and the accesses that it has not waited for.
//
// Poison is followed by running on two sets of garbage. A register that was never written holds an arbitrary value, and
// its *poison* says which bits would differ had it held the complement. An instruction with a poisoned source is
// computed for both, and the difference is its result's poison. So masking, selecting and shifting undefined bits away
// need no rules, and poison is reported only where a result does depend on garbage.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "execute/amdgpu/step.h"
#include "execute/memory.h"

namespace heddle::emulator {

class Dispatch;

struct Word {
  uint32_t bits = 0;
  uint32_t poison = 0;
};

inline constexpr Word undefined_word = {0x4badf00d, UINT32_MAX};

/// LDS or scratch memory, which keeps the poison of what is stored in it.
class OnChipMemory {
 public:
  void allocate(uint64_t size);
  /// Fills it with garbage. That is not poisoned: what the source leaves uninitialised is not the compiler's fault.
  void reset();

  [[nodiscard]] std::span<uint8_t> bytes() const { return bytes_.span(); }
  /// Null until `make_room_for_poison`.
  [[nodiscard]] uint8_t* poison() const { return has_poison_ ? poison_.data() : nullptr; }
  void make_room_for_poison();

 private:
  execute::Bytes bytes_;
  execute::Bytes poison_;
  bool has_poison_ = false;
};

/// A store to LDS or global memory that may not have finished.
struct PendingStore {
  const Site* site = nullptr;
  uint64_t ticket = 0;  ///< Its place among the events of its counter, from 1.
  const uint8_t* memory = nullptr;
  LaneMask lanes = 0;
  Lanes<uint64_t> offsets;
};

/// What a wave has started and not yet waited for.
class Scoreboard {
 public:
  /// The largest value of a counter. The hardware stalls rather than exceed it.
  static constexpr unsigned most_outstanding = 63;

  void reset();
  void issue(const Site& site);
  /// Lets all but the latest `left` events of a counter finish. Returns whether a load was among them.
  bool wait(unsigned counter, unsigned left);
  /// The load that makes it unsafe to use these registers, if there is one.
  [[nodiscard]] const Site* conflict(Site::Use use, Counters own_counters) const;
  /// The summary of all the registers that loads have still to write.
  [[nodiscard]] uint64_t awaited() const { return awaited_; }

  /// Records a store of the instruction that is about to be issued.
  void add_store(unsigned counter, PendingStore store);
  [[nodiscard]] const std::deque<PendingStore>& stores(unsigned counter) const { return stores_[counter]; }
  void pass_barrier() { issued_at_barrier_ = issued_; }
  /// Whether the event with that ticket was outstanding at the last barrier, and still is.
  [[nodiscard]] bool outlasts_barrier(unsigned counter, uint64_t ticket) const {
    return ticket > finished_[counter] && ticket <= issued_at_barrier_[counter];
  }

 private:
  using Tickets = std::array<uint64_t, counter::count>;
  struct Load {
    const Site* site;
    Counters unfinished;
    Tickets tickets;
  };

  Tickets issued_ = {};
  Tickets finished_ = {};
  Tickets issued_at_barrier_ = {};
  uint64_t awaited_ = 0;
  std::vector<Load> loads_;
  std::array<std::deque<PendingStore>, counter::count> stores_;
};

struct Wave {
  enum class State : uint8_t { running, at_barrier, ended };

  alignas(64) std::array<Words, slot::vectors> vectors;
  std::array<Words, slot::vectors> vector_poison;  ///< Meaningful only in the lanes of `poisoned_lanes`.
  std::array<LaneMask, slot::vectors> poisoned_lanes;
  std::array<Word, slot::scalars> scalars;
  uint64_t next_address = 0;  ///< Of the block after the one that is running.
  uint32_t mode = 0;
  State state = State::ended;
  bool owes_barrier_wait = false;
  uint32_t index = 0;  ///< In its work-group.
  Dispatch* dispatch = nullptr;
  Scoreboard scoreboard;
  OnChipMemory scratch;  ///< Each lane's bytes are together.

  /// Sets the constants.
  Wave();
  /// Makes every register undefined.
  void reset(unsigned vector_registers, unsigned wave_size);

  [[nodiscard]] LaneMask active(const Step& step) const { return scalars[step.active].bits; }

  [[nodiscard]] Word get(Slot place, unsigned lane) const {
    return {vectors[place][lane], has_bit(poisoned_lanes[place], lane) ? vector_poison[place][lane] : 0};
  }
  void set(Slot place, unsigned lane, Word word) {
    vectors[place][lane] = word.bits;
    vector_poison[place][lane] = word.poison;
    poisoned_lanes[place] &= ~execute::lane_bit(lane);
    if (word.poison != 0) poisoned_lanes[place] |= execute::lane_bit(lane);
  }

  /// A scalar value that must be defined. `role` completes "an undefined value decides".
  [[nodiscard]] uint64_t defined(const Step& step, Pair place, std::string_view role) const {
    if ((scalars[place.low].poison | scalars[place.high].poison) != 0) refuse_undefined(step, role);
    return scalars[place.low].bits | uint64_t{scalars[place.high].bits} << 32;
  }
  /// Faults unless the active lanes of a vector value are defined.
  void require_defined(const Step& step, Pair place, std::string_view role) const {
    const LaneMask lanes = (poisoned_lanes[place.low] | poisoned_lanes[place.high]) & active(step);
    if (lanes != 0) refuse_undefined(step, role, execute::first_lane(lanes));
  }
  /// Faults if a load may still write these registers.
  void require_ready(const Step& step, Site::Use use) const;

  /// Without a lane, the whole wave is at fault.
  [[noreturn]] void fault(const Step& step, std::string_view problem, std::optional<unsigned> lane = {}) const;
  [[noreturn]] void refuse_undefined(const Step& step, std::string_view role, std::optional<unsigned> lane = {}) const;
};

/// As the assembler writes it.
std::string register_name(Register number);

}  // namespace heddle::emulator
