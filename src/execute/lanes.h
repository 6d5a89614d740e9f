// Sets of a warp's lanes, and the means to work on all 32 at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "ir/attributes.h"

#ifdef __x86_64__
/// Compiles a function for wide vectors. It may be called only if `has_wide_vectors()`.
#define HEDDLE_WIDE_VECTORS [[gnu::target("avx2,fma,bmi,bmi2,popcnt")]]
#else
#define HEDDLE_WIDE_VECTORS
#endif

namespace heddle::execute {

inline bool has_wide_vectors() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#else
  return true;
#endif
}

using LaneMask = uint32_t;
inline constexpr LaneMask all_lanes = UINT32_MAX;

template <typename Element>
using Lanes = std::array<Element, warp_size>;

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }
constexpr unsigned first_lane(LaneMask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

/// All ones if the lane is in the set, else zero. Unlike a branch, this vectorises.
template <typename Element>
[[gnu::always_inline]] constexpr Element ones_if_in(LaneMask lanes, unsigned lane) {
  return Element{0} - (Element{lanes} >> lane & 1);
}

/// The lanes of a set, for a range-based loop.
struct EachLane {
  LaneMask rest;

  [[nodiscard]] EachLane begin() const { return *this; }
  [[nodiscard]] static EachLane end() { return {0}; }
  unsigned operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane&) const = default;
};

/// Those of `among` for which `holds(lane)`.
template <typename Predicate>
LaneMask lanes_where(LaneMask among, const Predicate& holds) {
  LaneMask found = 0;
  for (const unsigned lane : EachLane{among}) found |= holds(lane) ? lane_bit(lane) : 0;
  return found;
}

}  // namespace heddle::execute
