// What is in each register of a bank at the allocator's position, and the choice of registers and of what to evict.
#pragma once

#include <optional>

#include "backend/amdgpu/copy_log.h"
#include "backend/amdgpu/preferences.h"
#include "backend/amdgpu/spills.h"

namespace heddle::amdgpu {

class RegisterFile {
 public:
  RegisterFile(const Lives& lives, const RegisterRange& range, const Callees& callees);

  uint32_t position = 0;
  std::vector<Label> loops;  ///< The headers of those around the position, outermost first.
  /// What the current instruction needs where it is, until `commit`.
  RegisterSet locked;
  CopyLog log;

  [[nodiscard]] Place place_of(Temp temp) const { return places_[temp]; }
  [[nodiscard]] const RegisterSet& free() const { return free_; }
  /// One more than the highest register that has been used.
  [[nodiscard]] uint32_t high_water() const { return high_water_; }
  /// How many more registers a loop needs than there are.
  [[nodiscard]] int64_t excess_in_loop(Label header) const;
  const NextUses& next_uses();

  /// Empties all registers.
  void reset();
  /// Says where a temporary is, without a copy.
  void put(Temp temp, Place place);
  void release(Temp temp);
  void define(Temp temp, Place place);

  /// The best of `available` for a new temporary, or `in_memory` if it has none.
  Place choose(Temp temp, const RegisterSet& available);
  /// The same for new consecutive ones, among the registers that cost nothing.
  Place choose(Run run, const RegisterSet& available);
  /// The best free register for a temporary that is on the move, or `in_memory`.
  [[nodiscard]] Place choose_refuge(Temp temp, const RegisterSet& excluded) const;

  // These move values, by copies that all happen at once before the instruction at the position.
  /// Brings temporaries side by side, and locks them.
  void bring_together(Run run);
  /// Frees and returns consecutive registers, of which those in `reusable` count as free.
  Place make_room(uint32_t size, const RegisterSet& reusable);
  /// Moves everything out of the registers below `end`, except `arguments`, which go to the start of the range.
  void clear_for_call(Run arguments, uint32_t end);
  /// Logs the copies and unlocks everything.
  void commit();

 private:
  void measure_pressure(const Callees& callees);
  [[nodiscard]] uint32_t alignment_of(uint32_t size) const { return std::min(size, widest_alignment_); }
  [[nodiscard]] RegisterSet starts(const RegisterSet& available, uint32_t size) const;
  [[nodiscard]] RegisterSet above_calls(Temp temp, const RegisterSet& available) const;
  [[nodiscard]] Place first_fit(const RegisterSet& available, uint32_t size) const;
  [[nodiscard]] Place start_by_hints(Run run, const RegisterSet& available, bool allows_relatives) const;
  Place place_in_run(Temp member, const RegisterSet& available);
  [[nodiscard]] Place cheapest_window(Run run, const RegisterSet& reusable) const;
  void lift(Temp temp);
  void clear(const RegisterSet& window);
  Place evict(const RegisterSet& excluded);

  const Lives& lives_;
  RegisterRange range_;
  uint32_t widest_alignment_;
  RegisterSet all_;
  RegisterSet needed_;  ///< As many as are ever live at once.
  RegisterSet roomy_;
  RegisterSet free_;
  std::array<Temp, RegisterSet::capacity> holders_;
  IdVector<Temp, uint16_t> places_;
  IdVector<Temp, uint16_t> floors_;      ///< The most registers that a call changes while it is live.
  IdVector<Label, uint32_t> pressures_;  ///< For a header, the highest in its loop.
  Preferences preferences_;
  std::optional<NextUses> next_uses_;
  std::vector<std::pair<Temp, Place>> lifted_;  ///< With where each was before this position.
  IdVector<Temp, uint32_t> last_in_memory_;     ///< The last position at which it was stored or reloaded.
  uint32_t high_water_ = 0;
};

}  // namespace heddle::amdgpu
