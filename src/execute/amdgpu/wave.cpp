#include "execute/amdgpu/wave.h"

#include <fmt/format.h>

#include <algorithm>

#include "execute/amdgpu/dispatch.h"

namespace heddle::emulator {
namespace {

/// It differs from register to register, and both it and its complement are ordinary floats.
constexpr uint32_t garbage_for(uint32_t place) { return undefined_word.bits ^ (place * 0x9e3779b1 >> 9); }

}  // namespace

void OnChipMemory::allocate(uint64_t size) {
  if (size == bytes().size()) return;
  bytes_ = execute::Bytes(size);
  poison_ = execute::Bytes(size);
}

void OnChipMemory::reset() {
  std::ranges::fill(bytes(), 0xcd);
  has_poison_ = false;
}

void OnChipMemory::make_room_for_poison() {
  if (!std::exchange(has_poison_, true)) std::ranges::fill(poison_.span(), 0);
}

void Scoreboard::reset() {
  issued_ = finished_ = issued_at_barrier_ = {};
  awaited_ = 0;
  loads_.clear();
  for (auto& stores : stores_) stores.clear();
}

void Scoreboard::issue(const Site& site) {
  for (const unsigned counter : EachLane{site.counters}) {
    if (++issued_[counter] - finished_[counter] > most_outstanding) wait(counter, most_outstanding);
  }
  if (site.loaded.count == 0) return;
  loads_.push_back({&site, site.counters, issued_});
  awaited_ |= site.loaded.summary();
}

bool Scoreboard::wait(unsigned counter, unsigned left) {
  if (issued_[counter] - finished_[counter] <= left) return false;
  finished_[counter] = issued_[counter] - left;
  auto& stores = stores_[counter];
  while (!stores.empty() && stores.front().ticket <= finished_[counter]) stores.pop_front();

  bool found_load = false;
  awaited_ = 0;
  for (Load& load : loads_) {
    if (has_bit(load.unfinished, counter) && load.tickets[counter] <= finished_[counter]) {
      load.unfinished &= ~(1 << counter);
      found_load = true;
    }
    if (load.unfinished != 0) awaited_ |= load.site->loaded.summary();
  }
  std::erase_if(loads_, [](const Load& load) { return load.unfinished == 0; });
  return found_load;
}

const Site* Scoreboard::conflict(Site::Use use, Counters own_counters) const {
  // Loads of one kind write their registers in order, unless they are scalar or the chip is gfx12.
  const bool is_in_order = use.writes && own_counters != 1 << counter::scalar && std::has_single_bit(own_counters);
  for (const Load& load : loads_) {
    if (load.site->loaded.overlaps(use.registers) && (!is_in_order || load.unfinished != own_counters))
      return load.site;
  }
  return nullptr;
}

void Scoreboard::add_store(unsigned counter, PendingStore store) {
  store.ticket = issued_[counter] + 1;
  stores_[counter].push_back(store);
}

// The vectors are left unset, so that the host need not back the registers that no kernel uses.
Wave::Wave() {
  poisoned_lanes.fill(0);
  for (int value = -16; value <= 64; ++value) {
    scalars[slot::constant(value)].bits = static_cast<uint32_t>(value);
    vectors[slot::constant(value)].fill(static_cast<uint32_t>(value));
  }
  std::fill_n(&vectors[slot::first_temporary_vector], slot::temporaries, Words{});
}

void Wave::reset(unsigned vector_registers, unsigned wave_size) {
  for (Slot place = 0; place < source::zero; ++place) scalars[place] = {garbage_for(place), UINT32_MAX};
  scalars[source::scc] = {0, 1};
  scalars[slot::flat_scratch] = scalars[slot::flat_scratch + 1] = undefined_word;
  owes_barrier_wait = false;
  for (unsigned half = 0; half < wave_size / warp_size; ++half) {
    const unsigned first = reg::first_vector + half * slot::per_half;
    for (unsigned place = first; place < first + vector_registers; ++place) {
      vectors[place].fill(garbage_for(place));
      vector_poison[place].fill(UINT32_MAX);
      poisoned_lanes[place] = execute::all_lanes;
    }
  }
  scoreboard.reset();
  scratch.reset();
  state = State::running;
}

void Wave::require_ready(const Step& step, Site::Use use) const {
  const Site* load = scoreboard.conflict(use, dispatch->generation() == Generation::gfx12 ? 0 : step.site->counters);
  if (load == nullptr) return;
  fault(step, fmt::format("missing wait: {} is {} while {} may still be loading it",
                          register_name(std::max(use.registers.first, load->loaded.first)),
                          use.writes ? "overwritten" : "read", describe(*load)));
}

void Wave::fault(const Step& step, std::string_view problem, std::optional<unsigned> lane) const {
  if (lane) *lane += step.half * warp_size;
  dispatch->fault(*this, describe(*step.site), problem, lane);
}

void Wave::refuse_undefined(const Step& step, std::string_view role, std::optional<unsigned> lane) const {
  fault(step, fmt::format("an undefined value decides {}", role), lane);
}

std::string register_name(Register number) {
  if (number >= reg::first_vector) return fmt::format("v{}", number - reg::first_vector);
  if (number == reg::vcc || number == reg::vcc + 1) return number == reg::vcc ? "vcc_lo" : "vcc_hi";
  return fmt::format("s{}", number);
}

}  // namespace heddle::emulator
