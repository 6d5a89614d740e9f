#include "backend/amdgpu/register_file.h"

#include <algorithm>
#include <ranges>

#include "support/error.h"

namespace heddle::amdgpu {

RegisterFile::RegisterFile(const Lives& lives, const RegisterRange& range, const Callees& callees)
    : log(lives),
      lives_(lives),
      range_(range),
      widest_alignment_(range.bank == Bank::scalar ? 4 : lives.function.architecture().vector_alignment),
      all_(RegisterSet::range(range.first, range.limit)),
      places_(lives.function.temps.size(), in_memory),
      floors_(lives.function.temps.size()),
      pressures_(lives.function.blocks.size()),
      preferences_(lives, range.first),
      last_in_memory_(lives.function.temps.size()) {
  measure_pressure(callees);
  const uint32_t needed = range.first + *std::ranges::max_element(pressures_);

  needed_ = all_ & RegisterSet::range(0, needed);
  roomy_ = all_ & RegisterSet::range(0, std::max(needed + allocation_slack, range.roomy));
}

void RegisterFile::measure_pressure(const Callees& callees) {
  TempSet live(lives_.function.temps.size());
  for (const Label label : lives_.function.blocks.ids()) {
    lives_.live_out(label, live);
    uint32_t pressure = live.size();
    for (const Instruction& instruction : lives_.function.blocks[label].code | std::views::reverse) {
      if (instruction.opcode == Opcode::p_call) {
        const uint32_t changed = callees[FunctionId(instruction.target)].registers[static_cast<size_t>(range_.bank)];
        for_each_temp(instruction.results(), range_.bank, [&](Temp temp) { live.erase(temp); });
        for (const Temp temp : live) floors_[temp] = std::max<uint32_t>(floors_[temp], changed);
        pressure = std::max(pressure, changed - range_.first + live.size());
      }
      pressure = std::max(pressure, lives_.step_back(instruction, live));
    }
    pressures_[label] = pressure;
  }
  const auto& blocks = lives_.function.blocks;
  for (size_t index = blocks.size(); index-- > 0;) {
    const Label header(index);
    for (Label inner = header.plus(1); blocks[header].loop_end && inner < blocks[header].loop_end;
         inner = blocks[inner].loop_end ? blocks[inner].loop_end : inner.plus(1)) {
      pressures_[header] = std::max(pressures_[header], pressures_[inner]);
    }
  }
}

int64_t RegisterFile::excess_in_loop(Label header) const {
  return int64_t{pressures_[header]} - (range_.limit - range_.first);
}

const NextUses& RegisterFile::next_uses() { return next_uses_ ? *next_uses_ : next_uses_.emplace(lives_); }

void RegisterFile::reset() {
  free_ = all_;
  // VCC is given out only on request.
  if (range_.bank == Bank::scalar) free_ = free_ | RegisterSet::range(reg::vcc, reg::vcc + 2);
}

void RegisterFile::put(Temp temp, Place place) {
  places_[temp] = place;
  if (place == in_memory) return;
  holders_[place] = temp;
  free_.remove(place);
  if (place < range_.limit) high_water_ = std::max(high_water_, place + 1);
}

void RegisterFile::release(Temp temp) {
  if (places_[temp] != in_memory) free_.add(places_[temp]);
  places_[temp] = in_memory;
}

void RegisterFile::define(Temp temp, Place place) {
  put(temp, place);
  log.note_definition(temp, place);
  preferences_.note_definition(temp, place);
}

RegisterSet RegisterFile::starts(const RegisterSet& available, uint32_t size) const {
  if (size == 1) return available;
  return available.run_starts(size) & RegisterSet::multiples_of(alignment_of(size));
}

/// Those that no call changes during a temporary's life, if there are any.
RegisterSet RegisterFile::above_calls(Temp temp, const RegisterSet& available) const {
  if (floors_[temp] == 0) return available;
  const RegisterSet safe = available & RegisterSet::range(floors_[temp], range_.limit);
  return safe.empty() ? available : safe;
}

Place RegisterFile::first_fit(const RegisterSet& available, uint32_t size) const {
  const RegisterSet unwanted = available - preferences_.wanted();
  for (const RegisterSet& candidates : {unwanted & needed_, unwanted & roomy_, available & roomy_}) {
    if (const Place start = starts(candidates, size).first(); start != in_memory) return start;
  }
  return size == 1 ? (available & all_).first() : in_memory;
}

/// A start at which some member has its family's register, and the others find room.
Place RegisterFile::start_by_hints(Run run, const RegisterSet& available, bool allows_relatives) const {
  for (uint32_t member = 0; member < run.size; ++member) {
    const uint32_t hint = preferences_.hint(run.first.plus(member));
    if (hint == in_memory || hint < member) continue;
    const Place start = hint - member;
    const auto has_room = [&](uint32_t index) {
      if (!all_.has(start + index)) return false;
      if (available.has(start + index)) return true;
      return allows_relatives && !free_.has(start + index) &&
             preferences_.are_related(holders_[start + index], run.first.plus(index));
    };
    if (starts(all_, run.size).has(start) && std::ranges::all_of(std::views::iota(0U, run.size), has_room))
      return start;
  }
  return in_memory;
}

/// Settles where the member's run will be, if that is still open.
Place RegisterFile::place_in_run(Temp member, const RegisterSet& available) {
  const Run run = preferences_.run_of(member);
  Place start = preferences_.start_of(run);
  if (start == in_memory) {
    start = start_by_hints(run, available, true);
    if (start == in_memory) start = first_fit(available, run.size);
    if (start == in_memory) return in_memory;
    preferences_.promise(run, start);
  }
  return start + member.index - run.first.index;
}

Place RegisterFile::choose(Temp temp, const RegisterSet& available) {
  const RegisterSet safe = above_calls(temp, available);
  if (preferences_.run_of(temp).size != 0) {
    if (const Place place = place_in_run(temp, safe); safe.has(place)) return place;
  }
  if (const Place hint = preferences_.hint(temp); safe.has(hint)) return hint;
  if (const Temp relative = preferences_.relative_in_run(temp)) {
    if (const Place place = place_in_run(relative, safe); safe.has(place)) return place;
  }
  return first_fit(safe, 1);
}

Place RegisterFile::choose(Run run, const RegisterSet& available) {
  const RegisterSet safe = above_calls(run.first, available);
  if (const Temp relative = preferences_.relative_in_run(run.first);
      relative && preferences_.run_of(relative).size > run.size) {
    if (const Place place = place_in_run(relative, safe); starts(safe, run.size).has(place)) return place;
  }
  Place start = start_by_hints(run, safe, false);
  if (start == in_memory) start = first_fit(safe, run.size);
  return start != in_memory ? start : first_fit(available, run.size);
}

Place RegisterFile::choose_refuge(Temp temp, const RegisterSet& excluded) const {
  const RegisterSet safe = above_calls(temp, (free_ & all_) - excluded - locked);
  return safe.has(preferences_.hint(temp)) ? preferences_.hint(temp) : first_fit(safe, 1);
}

void RegisterFile::lift(Temp temp) {
  if (std::ranges::find(lifted_, temp, &std::pair<Temp, Place>::first) == lifted_.end())
    lifted_.emplace_back(temp, places_[temp]);
  release(temp);
}

/// Spills what is least needed, and returns its register.
Place RegisterFile::evict(const RegisterSet& excluded) {
  Place best = in_memory;
  float most_idle = -1;
  (all_ - free_ - locked - excluded).for_each([&](Place place) {
    // What has been stored already costs only a reload.
    const float weight = last_in_memory_[holders_[place]] != 0 ? 2 : 1;
    const float idleness = weight * next_uses().idleness(holders_[place], position, loops);
    if (idleness <= most_idle) return;
    most_idle = idleness;
    best = place;
  });
  if (best != in_memory) lift(holders_[best]);
  return best;
}

/// Moves the values in a window elsewhere.
void RegisterFile::clear(const RegisterSet& window) {
  (window - free_).for_each([&](Place place) {
    const Temp temp = holders_[place];
    lift(temp);
    put(temp, choose_refuge(temp, window));
  });
}

/// Where the fewest values have to move for a run, whose members may be in registers already, or be new.
Place RegisterFile::cheapest_window(Run run, const RegisterSet& reusable) const {
  Place best = in_memory;
  uint32_t lowest = UINT32_MAX;
  starts(all_, run.size).for_each([&](Place start) {
    uint32_t cost = roomy_.has(start + run.size - 1) ? 0 : 2 * run.size + 1;
    for (uint32_t member = 0; member < run.size; ++member) {
      const Place place = start + member;
      if (run.first && places_[run.first.plus(member)] == place) continue;
      if (locked.has(place) && !reusable.has(place)) return;
      cost += free_.has(place) || reusable.has(place) ? 1 : 2;
    }
    if (cost >= lowest) return;
    lowest = cost;
    best = start;
  });
  if (best == in_memory) throw InternalError("an instruction's operands do not fit in the registers");
  return best;
}

void RegisterFile::bring_together(Run run) {
  Place start = places_[run.first];
  const auto is_in_place = [&](uint32_t member) { return places_[run.first.plus(member)] == start + member; };
  const bool is_aligned = start % alignment_of(run.size) == 0;
  if (start == in_memory || start + run.size > in_memory || !is_aligned ||
      !std::ranges::all_of(std::views::iota(0U, run.size), is_in_place)) {
    start = run.size == 1 ? choose_refuge(run.first, {}) : cheapest_window(run, {});
    if (start == in_memory) start = evict({});
    for (const Temp temp : run.temps()) lift(temp);
    const RegisterSet window = RegisterSet::range(start, start + run.size);
    // Rather than whatever is in the way, spill what is least needed.
    for (uint32_t count = 0;
         count < run.size && !(window - free_).empty() && ((free_ & all_) - window - locked).empty(); ++count)
      evict({});
    clear(window);
    for (uint32_t member = 0; member < run.size; ++member) put(run.first.plus(member), start + member);
  }
  for (uint32_t member = 0; member < run.size; ++member) locked.add(start + member);
}

Place RegisterFile::make_room(uint32_t size, const RegisterSet& reusable) {
  Place start = size == 1 ? evict({}) : in_memory;
  if (start == in_memory) start = cheapest_window({{}, size}, reusable);
  clear(RegisterSet::range(start, start + size) - reusable);
  return start;
}

void RegisterFile::clear_for_call(Run arguments, uint32_t end) {
  for (const Temp temp : arguments.temps()) lift(temp);
  RegisterSet changed = RegisterSet::range(range_.first, std::max(end, range_.first + arguments.size));
  if (range_.bank == Bank::scalar) changed = changed | RegisterSet::range(reg::vcc, reg::vcc + 2);
  clear(changed);
  for (uint32_t member = 0; member < arguments.size; ++member) put(arguments.first.plus(member), range_.first + member);
  high_water_ = std::max(high_water_, end);
}

void RegisterFile::commit() {
  locked = {};
  if (lifted_.empty()) return;
  const uint32_t block_start = lives_.start(lives_.block_at(position));
  for (const auto& [temp, from] : lifted_) {
    const Place to = places_[temp];
    if (to == from) continue;
    if (to != in_memory || last_in_memory_[temp] <= block_start) log.move(position, temp, to, from);
    if (to == in_memory || from == in_memory) last_in_memory_[temp] = position;
  }
  lifted_.clear();
}

}  // namespace heddle::amdgpu
