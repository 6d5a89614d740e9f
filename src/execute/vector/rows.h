// A warp's register as the host's vectors, and the convention by which vector steps call one another.
//
// This folder is compiled once for each instruction set, whose flags the whole file needs: Clang passes wide vectors in
// registers only then. So it must emit nothing that another file could link to, and is all in an unnamed namespace.
#pragma once

#include <hwy/highway.h>

#include <utility>

#include "execute/grid.h"

namespace heddle::execute {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see above

namespace hn = hwy::HWY_NAMESPACE;

template <typename Element>
using Tag = hn::ScalableTag<Element>;
template <typename Element>
using Vector = hn::Vec<Tag<Element>>;
template <typename Element>
constexpr unsigned vector_lanes = hn::MaxLanes(Tag<Element>());
template <typename Element>
constexpr unsigned parts = warp_size / vector_lanes<Element>;

/// A value for each lane of a warp.
template <typename Element>
using Row = std::array<Vector<Element>, parts<Element>>;
using Words = Vector<uint32_t>;

template <Bank TheBank>
using ElementOf = std::conditional_t<TheBank == Bank::wide, uint64_t, uint32_t>;

#define HEDDLE_EACH_PART(Element) _Pragma("unroll") for (unsigned part = 0; part < parts<Element>; ++part)

// The row that is passed along is spelt out, since an aggregate of its size would be passed in memory.
#if HWY_TARGET == HWY_AVX2
#define HEDDLE_PARTS(each) each(0), each(1), each(2), each(3)
#else
#define HEDDLE_PARTS(each) each(0), each(1), each(2), each(3), each(4), each(5), each(6), each(7)
#endif
#define HEDDLE_PARAMETER(part) [[maybe_unused]] Words previous##part
#define HEDDLE_PREVIOUS(part) previous##part
#define HEDDLE_RESULT(part) result[part]

/// A handler's parameters. `file` is the warp's registers.
#define HEDDLE_STEP_PARAMETERS const VectorStep *step, uint8_t *file, Warp &warp, HEDDLE_PARTS(HEDDLE_PARAMETER)
/// Ends a handler by going on to a step, with `HEDDLE_PREVIOUS` or `HEDDLE_RESULT`.
#define HEDDLE_GO(next, row) [[clang::musttail]] return handler_of(next)(next, file, warp, HEDDLE_PARTS(row))
/// Ends a handler by leaving its step to another.
#define HEDDLE_LEAVE_TO(handler) [[clang::musttail]] return handler(step, file, warp, HEDDLE_PARTS(HEDDLE_PREVIOUS))

using TypedHandler = const Step* (*)(HEDDLE_STEP_PARAMETERS);

HWY_INLINE TypedHandler handler_of(const VectorStep* step) { return reinterpret_cast<TypedHandler>(step->run); }
HWY_INLINE VectorHandler erased(TypedHandler handler) { return reinterpret_cast<VectorHandler>(handler); }

/// Comes before a call out of this folder by a handler that ignores the row passed to it. The compiler then takes the
/// vector registers to be clean, and older instructions would stall on them for hundreds of cycles.
HWY_INLINE void clear_vector_registers() {
#if HWY_TARGET == HWY_AVX2
  _mm256_zeroupper();
#endif
}

template <typename Element>
HWY_INLINE Element* at(uint8_t* file, Register place) {
  return reinterpret_cast<Element*>(file + place);
}

template <typename Element>
HWY_INLINE Row<Element> read_row(uint8_t* file, Register place) {
  Row<Element> row;
  HEDDLE_EACH_PART(Element) row[part] = Load(Tag<Element>(), at<Element>(file, place) + part * vector_lanes<Element>);
  return row;
}

template <typename Element>
HWY_INLINE Row<Element> row_of(Element value) {
  Row<Element> row;
  HEDDLE_EACH_PART(Element) row[part] = Set(Tag<Element>(), value);
  return row;
}

template <typename Element>
alignas(64) constexpr Lanes<Element> lane_bits = [] {
  Lanes<Element> bits;
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

/// One part of a set of lanes.
template <typename Element>
HWY_INLINE hn::Mask<Tag<Element>> chosen(LaneMask lanes, unsigned part) {
  const Tag<Element> tag;
  return TestBit(BitCast(tag, Set(Tag<uint32_t>(), lanes)),
                 Load(tag, &lane_bits<Element>[part * vector_lanes<Element>]));
}

template <Sink TheSink, typename Element>
HWY_INLINE void write_row(uint8_t* file, Register place, const Row<Element>& row, const Warp& warp) {
  if constexpr (TheSink != Sink::none) {
    const Tag<Element> tag;
    auto* const target = at<Element>(file, place);
    const LaneMask active = warp.active;
    if (TheSink == Sink::all_lanes || active == warp.live) {
      HEDDLE_EACH_PART(Element) Store(row[part], tag, target + part * vector_lanes<Element>);
      return;
    }
    HEDDLE_EACH_PART(Element) {
      Element* const lanes = target + part * vector_lanes<Element>;
      Store(IfThenElse(chosen<Element>(active, part), row[part], Load(tag, lanes)), tag, lanes);
    }
  }
}

/// The low or the high half of each lane.
template <bool IsHigh>
HWY_INLINE Row<uint32_t> halves_of(const Row<uint64_t>& wide) {
  const Tag<uint32_t> tag;
  Row<uint32_t> halves;
  HEDDLE_EACH_PART(uint32_t) {
    const Words earlier = BitCast(tag, wide[2 * part]);
    const Words later = BitCast(tag, wide[2 * part + 1]);
    halves[part] = IsHigh ? ConcatOdd(tag, later, earlier) : ConcatEven(tag, later, earlier);
  }
  return halves;
}

}  // namespace
}  // namespace heddle::execute
