// Loads, stores and atomics. Lanes act in order, so of several stores to one place the last lane's stays.

#include <cstring>
#include <type_traits>

#include "execute/access.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

template <typename Stored>
using Element = std::conditional_t<sizeof(Stored) == 8, uint64_t, uint32_t>;

/// For an access by which threads may tell each other things.
void take_place_in_order(const Site& site, const Warp& warp) {
  if (!has_short_addresses(site.space)) warp.grid.wait_for_earlier_blocks();
}

template <typename Stored>
[[gnu::always_inline]] inline Stored read(const uint8_t* place) {
  Stored value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

/// The two commonest loads by a whole warp: of neighbouring values, and of one value.
template <typename Stored>
[[gnu::always_inline]] inline bool load_regular(const Step* step, const Warp& warp) {
  const Lanes<uint64_t>& addresses = warp.lanes<uint64_t>(step->operands[0]);
  Lanes<Element<Stored>>& results = warp.lanes<Element<Stored>>(step->result);
  if (is_strided(addresses, sizeof(Stored))) {
    const uint8_t* run = locate_run(step, warp, warp_size * sizeof(Stored));
    if (run == nullptr) return false;
    const auto values = read<Lanes<Stored>>(run);
    for (unsigned lane = 0; lane < warp_size; ++lane) results[lane] = values[lane];
    return true;
  }
  const uint8_t* place = is_strided(addresses, 0) ? locate_run(step, warp, sizeof(Stored)) : nullptr;
  if (place != nullptr) results.fill(read<Stored>(place));
  return place != nullptr;
}

template <typename Stored>
[[gnu::always_inline]] inline const Step* load(const Step* step, Warp& warp) {
  const Site& site = warp.code.sites[step->extra];
  if (!site.access.is_plain()) warp.note_polling();
  if (is_ordered(site.access)) take_place_in_order(site, warp);
  if (warp.active == all_lanes && site.size == sizeof(Stored) && load_regular<Stored>(step, warp)) return step + 1;
  HostAddresses places;
  locate(step, warp, places);
  for (size_t position = 0; position < site.value_count; ++position) {
    Lanes<Element<Stored>> values;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      values[lane] = read<Stored>(places[lane] + position * sizeof(Stored));
    warp.write(warp.code.value_lists[site.first_value + position], values);
  }
  return step + 1;
}

template <typename Stored>
[[gnu::always_inline]] inline bool store_neighbours(const Step* step, const Warp& warp) {
  if (!is_strided(warp.lanes<uint64_t>(step->operands[0]), sizeof(Stored))) return false;
  uint8_t* run = locate_run(step, warp, warp_size * sizeof(Stored));
  if (run == nullptr) return false;
  const Lanes<Element<Stored>>& given = warp.lanes<Element<Stored>>(step->operands[1]);
  Lanes<Stored> values;
  for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = static_cast<Stored>(given[lane]);
  std::memcpy(run, &values, sizeof values);
  return true;
}

template <typename Stored>
[[gnu::always_inline]] inline const Step* store(const Step* step, Warp& warp) {
  const Site& site = warp.code.sites[step->extra];
  if (is_ordered(site.access)) take_place_in_order(site, warp);
  if (warp.active == all_lanes && site.size == sizeof(Stored) && store_neighbours<Stored>(step, warp)) return step + 1;
  HostAddresses places;
  locate(step, warp, places);
  for (size_t position = 0; position < site.value_count; ++position) {
    const Lanes<Element<Stored>>& values =
        warp.lanes<Element<Stored>>(warp.code.value_lists[site.first_value + position]);
    for (const unsigned lane : EachLane{warp.active}) {
      const auto value = static_cast<Stored>(values[lane]);
      std::memcpy(places[lane] + position * sizeof(Stored), &value, sizeof value);
    }
  }
  return step + 1;
}

uint64_t atomic_update(const Site& site, const Form& form, uint64_t old, uint64_t operand) {
  const auto apply = [&](Op op) { return evaluate({op, form.type, form.type, form.flags}, old, operand); };
  switch (site.access.atomic) {
    case AtomicOp::exchange: return operand;
    case AtomicOp::add: return apply(Op::add);
    case AtomicOp::bit_and: return apply(Op::bit_and);
    case AtomicOp::bit_or: return apply(Op::bit_or);
    case AtomicOp::bit_xor: return apply(Op::bit_xor);
    case AtomicOp::min_u: return apply(Op::min_u);
    case AtomicOp::min_s: return apply(Op::min_s);
    case AtomicOp::max_u: return apply(Op::max_u);
    case AtomicOp::max_s: return apply(Op::max_s);
    case AtomicOp::increment: return old >= operand ? 0 : old + 1;
    case AtomicOp::decrement: return old == 0 || old > operand ? operand : old - 1;
    case AtomicOp::fadd: return apply(site.has_halves ? Op::half_add : Op::fadd);
  }
  return old;
}

}  // namespace

Handler load_handler(Type type) {
  switch (size_of(type)) {
    case 1: return tuned<load<uint8_t>>();
    case 2: return tuned<load<uint16_t>>();
    case 4: return tuned<load<uint32_t>>();
    default: return tuned<load<uint64_t>>();
  }
}

Handler store_handler(Type type) {
  switch (size_of(type)) {
    case 1: return tuned<store<uint8_t>>();
    case 2: return tuned<store<uint16_t>>();
    case 4: return tuned<store<uint32_t>>();
    default: return tuned<store<uint64_t>>();
  }
}

const Step* atomic(const Step* step, Warp& warp) {
  const Site& site = warp.code.sites[step->extra];
  const Bank bank = bank_of(step->form.type);
  take_place_in_order(site, warp);
  HostAddresses places;
  locate(step, warp, places);
  bool any_unchanged = false;
  for (const unsigned lane : EachLane{warp.active}) {
    uint64_t old = 0;
    std::memcpy(&old, places[lane], site.size);
    const uint64_t operand = warp.get(step->operands[1], bank, lane);
    uint64_t updated = old;
    if (step->form.op == Op::atomic) {
      updated = atomic_update(site, step->form, old, operand);
    } else if (old == operand) {
      updated = warp.get(step->operands[2], bank, lane);
    }
    std::memcpy(places[lane], &updated, site.size);
    warp.set(step->result, bank, lane, old);
    any_unchanged |= updated == old;
  }
  if (any_unchanged) warp.note_polling();
  return step + 1;
}

}  // namespace heddle::execute
