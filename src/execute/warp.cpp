#include "execute/warp.h"

#include <algorithm>

namespace heddle::execute {

void Warp::fill(Register place, Bank bank, uint64_t bits) const {
  switch (bank) {
    case Bank::mask: mask(place) = bits != 0 ? all_lanes : 0; break;
    case Bank::narrow: lanes<uint32_t>(place).fill(static_cast<uint32_t>(bits)); break;
    case Bank::wide: lanes<uint64_t>(place).fill(bits); break;
  }
}

void Warp::set_uniform(Register place, Bank bank, uint64_t bits) const {
  if (bank == Bank::mask) {
    fill(place, bank, bits);
  } else {
    set(place, bank, 0, bits);
  }
}

void Warp::make_ready(Group group) {
  const auto place = std::ranges::find_if(ready_, [&](const Group& other) { return other.step <= group.step; });
  if (place != ready_.end() && place->step == group.step) {
    place->lanes |= group.lanes;
  } else {
    ready_.insert(place, group);
  }
}

const Step* Warp::yield(const Step* target) {
  turn_left = turn_length;
  return park(target, yielded_);
}

const Step* Warp::park(const Step* step, std::vector<Group>& waiting) {
  if (active != live) fall_out_of_step();
  waiting.push_back({step, active});
  return next_group();
}

void Warp::fall_out_of_step() {
  if (!std::exchange(is_in_step, false)) return;
  for (const auto& [place, bank] : code.vectors.uniform_registers) spread(place, bank);
}

const Step* Warp::next_group() {
  if (ready_.empty()) return nullptr;
  const Group group = ready_.back();
  ready_.pop_back();
  active = group.lanes;
  return group.step;
}

void Warp::take_turn() {
  turn_left = turn_length;
  const Step* step = next_group();
  if (is_in_step) step = code.vectors.handlers->run(step, *this);
  while (step != nullptr) step = step->run(step, *this);
  for (const Group& group : yielded_) make_ready(group);
  yielded_.clear();
}

}  // namespace heddle::execute
