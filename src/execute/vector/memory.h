// The vector steps of plain loads and stores. An address is the sum of a surveyed part, a uniform one and a constant,
// so one comparison of the survey's extremes with the site's `Reach` checks every lane.
#pragma once

#include <cstring>

#include "execute/vector/rows.h"

namespace heddle::execute {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see rows.h

HWY_INLINE void summarise(Row<uint32_t> distances, uint64_t reference, Survey& survey) {
  const Tag<int32_t> tag;
  auto least = BitCast(tag, distances[0]);
  auto most = least;
  HEDDLE_EACH_PART(int32_t) {
    least = Min(least, BitCast(tag, distances[part]));
    most = Max(most, BitCast(tag, distances[part]));
  }
  least = MinOfLanes(tag, least);
  HEDDLE_EACH_PART(int32_t) {
    Store(Sub(BitCast(tag, distances[part]), least), tag, &survey.offsets[part * vector_lanes<int32_t>]);
  }
  survey.lowest = reference + GetLane(least);
  survey.span = GetLane(Sub(MaxOfLanes(tag, most), least));
  survey.set_bits = 0;
  for (const int32_t offset : survey.offsets) survey.set_bits |= offset;

  const int32_t stride = survey.offsets[1] - survey.offsets[0];
  const auto ramp = Mul(Iota(tag, 0), Set(tag, stride));
  auto differences = Zero(tag);
  HEDDLE_EACH_PART(int32_t) {
    const int32_t* const offsets = &survey.offsets[part * vector_lanes<int32_t>];
    differences = Or(differences, Xor(Load(tag, offsets), Add(Set(tag, offsets[0]), ramp)));
  }
  survey.stride = AllTrue(tag, Eq(differences, Zero(tag))) ? stride : Survey::irregular;
}

inline const Step* make_survey(HEDDLE_STEP_PARAMETERS) {
  // Lanes further than this from the first are left to the ordinary steps. Two such distances cannot overflow.
  constexpr int near_bits = 29;
  const Tag<uint64_t> tag;
  const LaneMask active = warp.active;
  const uint64_t reference = at<uint64_t>(file, step->operands[0])[first_lane(active)];
  Row<uint64_t> distances = read_row<uint64_t>(file, step->operands[0]);
  HEDDLE_EACH_PART(uint64_t) distances[part] = Sub(distances[part], Set(tag, reference));
  if (active != all_lanes) {
    HEDDLE_EACH_PART(uint64_t) distances[part] = IfThenElseZero(chosen<uint64_t>(active, part), distances[part]);
  }
  auto biased = Zero(tag);
  HEDDLE_EACH_PART(uint64_t) biased = Or(biased, Add(distances[part], Set(tag, uint64_t{1} << near_bits)));

  Survey& survey = *at<Survey>(file, step->result);
  if (AllTrue(tag, Eq(hn::ShiftRight<near_bits + 1>(biased), Zero(tag)))) {
    summarise(halves_of<false>(distances), reference, survey);
  } else {
    survey.span = Survey::scattered;
  }
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

/// An access, found in its site's reach or not.
struct Located {
  const Survey& survey;
  const Reach& reach;
  uint64_t offset;  ///< Of the lowest lane.
  bool is_found;

  HWY_INLINE Located(const VectorStep* step, uint8_t* file, const Warp& warp)
      : survey(*at<Survey>(file, step->operands[0])),
        reach(warp.grid.reaches[step->operands[2]]),
        offset(survey.lowest + *at<uint64_t>(file, step->operands[1]) - reach.start),
        is_found(offset < reach.places && offset + survey.span < reach.places &&
                 (((reach.address + offset) | survey.set_bits) & step->immediate) == 0) {}

  /// A lane's place is this, plus its offset in the survey, plus a `lane_stride` for each lane before it.
  [[nodiscard]] HWY_INLINE uint8_t* start(const Warp& warp) const {
    return (is_local() ? warp.storage.frames.data() + reach.object->frame_offset : reach.host) + offset;
  }
  [[nodiscard]] HWY_INLINE uint64_t lane_stride(const Warp& warp) const {
    return is_local() ? warp.code.frame_size : 0;
  }
  [[nodiscard]] HWY_INLINE bool has_stride(int32_t stride) const { return survey.stride == stride && !is_local(); }
  [[nodiscard]] HWY_INLINE bool is_local() const { return reach.host == nullptr; }
};

template <typename Stored>
HWY_INLINE Stored read(const uint8_t* place) {
  Stored value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <typename Element>
HWY_INLINE Vector<Element> gather(const uint8_t* start, const int32_t* offsets, unsigned first, uint64_t lane_stride) {
  const hn::Rebind<int32_t, Tag<Element>> narrow;
  const auto places = Add(Load(narrow, offsets + first), Mul(Iota(narrow, static_cast<int32_t>(first)),
                                                             Set(narrow, static_cast<int32_t>(lane_stride))));
  if constexpr (sizeof(Element) == 4) {
    return GatherOffset(Tag<Element>(), reinterpret_cast<const Element*>(start), places);
  } else {
    return GatherOffset(Tag<Element>(), reinterpret_cast<const Element*>(start), PromoteTo(Tag<int64_t>(), places));
  }
}

/// Reads every lane's value at `skipped` bytes into its access. Lanes that are not active read within the object too.
template <typename Element>
HWY_INLINE Row<Element> load_row(const Located& access, const Warp& warp, unsigned skipped) {
  const Tag<Element> tag;
  const uint8_t* const start = access.start(warp) + skipped;
  const int32_t* const offsets = access.survey.offsets.data();
  constexpr unsigned lanes = vector_lanes<Element>;
  Row<Element> row;
  if (access.has_stride(sizeof(Element))) {
    HEDDLE_EACH_PART(Element) row[part] = LoadU(tag, reinterpret_cast<const Element*>(start + offsets[part * lanes]));
  } else if (access.has_stride(0)) {
    HEDDLE_EACH_PART(Element) row[part] = Set(tag, read<Element>(start + offsets[part * lanes]));
  } else {
    HEDDLE_EACH_PART(Element) row[part] = gather<Element>(start, offsets, part * lanes, access.lane_stride(warp));
  }
  return row;
}

// These are apart so that the common paths need no stack frame.
HWY_NOINLINE const Step* miss(HEDDLE_STEP_PARAMETERS) {
  access_slowly(step, warp);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

HWY_NOINLINE const Step* miss_word(HEDDLE_STEP_PARAMETERS) {
  clear_vector_registers();
  access_slowly(step, warp);
  const Row<uint32_t> result = read_row<uint32_t>(file, step->result);
  HEDDLE_GO(step + 1, HEDDLE_RESULT);
}

HWY_NOINLINE const Step* track_access(HEDDLE_STEP_PARAMETERS) {
  if (const Located access(step, file, warp); access.is_found) track_surveyed(step, warp, access.offset);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

inline const Step* track_if_needed(HEDDLE_STEP_PARAMETERS) {
  if (warp.code.has_invariant_loads) HEDDLE_LEAVE_TO(track_access);
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

template <Sink TheSink>
const Step* load_word(HEDDLE_STEP_PARAMETERS) {
  const Located access(step, file, warp);
  if (!access.is_found) [[unlikely]]
    HEDDLE_LEAVE_TO(miss_word);
  const Row<uint32_t> result = load_row<uint32_t>(access, warp, 0);
  write_row<TheSink, uint32_t>(file, step->result, result, warp);
  HEDDLE_GO(step + 1, HEDDLE_RESULT);
}

template <typename Stored>
using Held = std::conditional_t<sizeof(Stored) == 8, uint64_t, uint32_t>;

template <typename Stored>
HWY_INLINE void load_lanes(const Located& access, unsigned skipped, uint8_t* file, Register place, const Warp& warp) {
  if constexpr (sizeof(Stored) >= 4) {
    write_row<Sink::active_lanes, Stored>(file, place, load_row<Stored>(access, warp, skipped), warp);
  } else {
    const uint8_t* const start = access.start(warp) + skipped;
    const uint64_t lane_stride = access.lane_stride(warp);
    for (const unsigned lane : EachLane{warp.active}) {
      at<uint32_t>(file, place)[lane] = read<Stored>(start + access.survey.offsets[lane] + lane * lane_stride);
    }
  }
}

/// Loads or stores four words for each lane of a whole warp, where neighbouring lanes have neighbouring places.
template <bool Stores>
HWY_INLINE bool move_quads(const Located& access, const Site& site, uint8_t* file, const Warp& warp) {
  if (site.value_count != 4 || warp.active != all_lanes || !access.has_stride(16)) return false;
  const Tag<uint32_t> tag;
  const Register* const values = &warp.code.value_lists[site.first_value];
  uint8_t* const start = access.start(warp);
  for (unsigned lane = 0; lane < warp_size; lane += vector_lanes<uint32_t>) {
    auto* const words = reinterpret_cast<uint32_t*>(start + access.survey.offsets[lane]);
    const auto part = [&](unsigned position) { return at<uint32_t>(file, values[position]) + lane; };
    if constexpr (Stores) {
      StoreInterleaved4(Load(tag, part(0)), Load(tag, part(1)), Load(tag, part(2)), Load(tag, part(3)), tag, words);
    } else {
      std::array<Words, 4> loaded;
      LoadInterleaved4(tag, words, loaded[0], loaded[1], loaded[2], loaded[3]);
      for (unsigned position = 0; position < 4; ++position) Store(loaded[position], tag, part(position));
    }
  }
  return true;
}

template <typename Stored, bool IsUniform>
const Step* load(HEDDLE_STEP_PARAMETERS) {
  const Located access(step, file, warp);
  if (!access.is_found) [[unlikely]]
    HEDDLE_LEAVE_TO(miss);
  const Site& site = warp.code.sites[step->operands[2]];
  if (sizeof(Stored) == 4 && !IsUniform && move_quads<false>(access, site, file, warp))
    HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
#pragma nounroll
  for (unsigned position = 0; position < site.value_count; ++position) {
    const Register place = warp.code.value_lists[site.first_value + position];
    if constexpr (IsUniform) {
      *at<Held<Stored>>(file, place) = read<Stored>(access.start(warp) + position * sizeof(Stored));
    } else {
      load_lanes<Stored>(access, position * sizeof(Stored), file, place, warp);
    }
  }
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

/// Lanes act in order, so of several stores to one place the last lane's stays.
template <typename Stored>
HWY_INLINE void store_lanes(const Located& access, unsigned skipped, const Held<Stored>* values, const Warp& warp) {
  uint8_t* const start = access.start(warp) + skipped;
  const int32_t* const offsets = access.survey.offsets.data();
  if constexpr (sizeof(Stored) >= 4) {
    if (warp.active == all_lanes && access.has_stride(sizeof(Stored))) {
      constexpr unsigned lanes = vector_lanes<Stored>;
      const Tag<Stored> tag;
      HEDDLE_EACH_PART(Stored) {
        StoreU(Load(tag, values + part * lanes), tag, reinterpret_cast<Stored*>(start + offsets[part * lanes]));
      }
      return;
    }
  }
  const uint64_t lane_stride = access.lane_stride(warp);
  for (const unsigned lane : EachLane{warp.active}) {
    const auto value = static_cast<Stored>(values[lane]);
    std::memcpy(start + offsets[lane] + lane * lane_stride, &value, sizeof value);
  }
}

template <typename Stored>
const Step* store(HEDDLE_STEP_PARAMETERS) {
  const Located access(step, file, warp);
  if (!access.is_found) [[unlikely]]
    HEDDLE_LEAVE_TO(miss);
  const Site& site = warp.code.sites[step->operands[2]];
  if (sizeof(Stored) == 4 && move_quads<true>(access, site, file, warp)) HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
#pragma nounroll
  for (unsigned position = 0; position < site.value_count; ++position) {
    const Register place = warp.code.value_lists[site.first_value + position];
    store_lanes<Stored>(access, position * sizeof(Stored), at<Held<Stored>>(file, place), warp);
  }
  HEDDLE_GO(step + 1, HEDDLE_PREVIOUS);
}

inline VectorHandler find_load_word(Sink sink) {
  if (sink == Sink::none) return erased(load_word<Sink::none>);
  return erased(sink == Sink::all_lanes ? load_word<Sink::all_lanes> : load_word<Sink::active_lanes>);
}

inline VectorHandler find_load(unsigned value_size, bool is_uniform) {
  switch (value_size) {
    case 1: return erased(is_uniform ? load<uint8_t, true> : load<uint8_t, false>);
    case 2: return erased(is_uniform ? load<uint16_t, true> : load<uint16_t, false>);
    case 4: return erased(is_uniform ? load<uint32_t, true> : load<uint32_t, false>);
    default: return erased(is_uniform ? load<uint64_t, true> : load<uint64_t, false>);
  }
}

inline VectorHandler find_store(unsigned value_size) {
  switch (value_size) {
    case 1: return erased(store<uint8_t>);
    case 2: return erased(store<uint16_t>);
    case 4: return erased(store<uint32_t>);
    default: return erased(store<uint64_t>);
  }
}

}  // namespace
}  // namespace heddle::execute
