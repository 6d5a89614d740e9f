// The steps on vector registers: running a kernel, and moving values between lanes and to and from scalars.

#include <fmt/format.h>

#include <cfenv>

#include "execute/amdgpu/dispatch.h"
#include "execute/amdgpu/steps.h"

#ifdef __x86_64__
#define HEDDLE_ALSO_FOR_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define HEDDLE_ALSO_FOR_WIDE_VECTORS
#endif

namespace heddle::emulator::steps {
namespace {

using execute::all_lanes;
using execute::lane_bit;

constexpr unsigned row_size = 16;
constexpr Register scalar_registers = reg::vcc;

/// Runs the kernel twice, the first time on what its sources would hold with the other garbage.
[[gnu::noinline]] void compute_with_poison(const Step& step, Wave& wave, LaneMask active, LaneMask poisoned) {
  constexpr Slot first_result = 8;
  std::array<Words, first_result + 3> others = {};
  Step other = step;
  Slot next = 0;
  for (Pair& source : other.sources) {
    for (Slot* place : {&source.low, &source.high}) {
      others[next] = wave.vectors[*place];
      for (const unsigned lane : EachLane{wave.poisoned_lanes[*place] & poisoned}) {
        others[next][lane] ^= wave.vector_poison[*place][lane];
      }
      *place = next++;
    }
  }
  other.result = {first_result, first_result + 1};
  other.flag = first_result + 2;
  step.kernel(other, others.data(), poisoned);
  step.kernel(step, wave.vectors.data(), active);
  for (const Slot place : {step.result.low, step.result.high, step.flag}) {
    const Words& values = others[next++];
    wave.poisoned_lanes[place] &= ~active;
    for (const unsigned lane : EachLane{place != slot::unused ? poisoned : 0}) {
      const uint32_t bits = wave.vectors[place][lane];
      wave.set(place, lane, {bits, step.compares ? 1 : bits ^ values[lane]});
    }
  }
}

HEDDLE_ALSO_FOR_WIDE_VECTORS void fill(Words& lanes, uint32_t value) { lanes.fill(value); }

HEDDLE_ALSO_FOR_WIDE_VECTORS void expand(Words& lanes, LaneMask mask) {
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes[lane] = mask >> lane & 1;
}

HEDDLE_ALSO_FOR_WIDE_VECTORS LaneMask compress(const Words& lanes) {
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) mask |= (lanes[lane] & 1) << lane;
  return mask;
}

template <typename Function>
void generate(const Step& step, Wave& wave, const Function& function) {
  for (unsigned lane = 0; lane < warp_size; ++lane) wave.vectors[step.result.low][lane] = function(lane);
  wave.poisoned_lanes[step.result.low] = 0;
}

/// The register and the lane within it, for a lane of the whole wave.
std::pair<Slot, unsigned> locate_lane(Slot first_half, uint64_t lane) {
  return {first_half + lane / warp_size * slot::per_half, lane % warp_size};
}

uint64_t named_lane(const Step& step, const Wave& wave) {
  return wave.defined(step, step.sources[1], "a lane's number") % step.immediate;
}

/// The lane of its row that a lane reads under a DPP control. It may be outside the row.
int lane_in_row(uint32_t control, unsigned lane) {
  const auto own = static_cast<int>(lane % row_size);
  const auto amount = static_cast<int>(control % row_size);
  if (control < 0x100) return (own & ~3) | static_cast<int>(field(control, 2 * (lane % 4), 2));
  switch (control / row_size) {
    case 0x10: return own + amount;
    case 0x11: return own - amount;
    case 0x12: return (own - amount) & 15;
    case 0x14: return own ^ (amount == 0 ? 15 : 7);
    case 0x15: return amount;
    default: return own ^ amount;
  }
}

}  // namespace

void compute_vector(const Step& step, Wave& wave) {
  const LaneMask active = wave.active(step);
  LaneMask poisoned = 0;
  for (const Pair source : step.sources) poisoned |= wave.poisoned_lanes[source.low] | wave.poisoned_lanes[source.high];
  if ((poisoned & active) != 0) [[unlikely]] {
    compute_with_poison(step, wave, active, poisoned & active);
    return;
  }
  for (const Slot place : {step.result.low, step.result.high, step.flag}) wave.poisoned_lanes[place] &= ~active;
  step.kernel(step, wave.vectors.data(), active);
}

void compute_words(const Step& step, Wave& wave) {
  const LaneMask active = wave.active(step);
  const LaneMask poisoned = wave.poisoned_lanes[step.sources[0].low] | wave.poisoned_lanes[step.sources[1].low] |
                            wave.poisoned_lanes[step.sources[2].low];
  if ((poisoned & active) != 0) [[unlikely]] {
    compute_with_poison(step, wave, active, poisoned & active);
    return;
  }
  wave.poisoned_lanes[step.result.low] &= ~active;
  step.kernel(step, wave.vectors.data(), active);
}

void broadcast(const Step& step, Wave& wave) {
  const Word word = wave.scalars[step.sources[0].low];
  wave.poisoned_lanes[step.result.low] = word.poison != 0 ? all_lanes : 0;
  if (word.poison != 0) fill(wave.vector_poison[step.result.low], word.poison);
  fill(wave.vectors[step.result.low], word.bits);
}

void broadcast_immediate(const Step& step, Wave& wave) {
  wave.poisoned_lanes[step.result.low] = 0;
  fill(wave.vectors[step.result.low], step.immediate);
}

void expand_mask(const Step& step, Wave& wave) {
  const Word mask = wave.scalars[step.sources[0].low];
  wave.poisoned_lanes[step.result.low] = mask.poison;
  if (mask.poison != 0) fill(wave.vector_poison[step.result.low], 1);
  expand(wave.vectors[step.result.low], mask.bits);
}

void compress_mask(const Step& step, Wave& wave) {
  const Slot flags = step.sources[0].low;
  const LaneMask active = wave.active(step);
  wave.scalars[step.result.low] = {compress(wave.vectors[flags]) & active, wave.poisoned_lanes[flags] & active};
}

void mask_lower_lanes(const Step& step, Wave& wave) {
  generate(step, wave, [&](unsigned lane) {
    return step.half == step.immediate ? lane_bit(lane) - 1 : step.half > step.immediate ? all_lanes : 0;
  });
}

void set_rounding(const Step& step, Wave& /*wave*/) {
  constexpr std::array modes = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(modes[step.immediate]);
}

void read_lane(const Step& step, Wave& wave) {
  const auto [place, lane] = locate_lane(step.sources[0].low, named_lane(step, wave));
  wave.scalars[step.result.low] = wave.get(place, lane);
}

void read_first_lane(const Step& step, Wave& wave) {
  const auto [place, lane] =
      locate_lane(step.sources[0].low, std::countr_zero(wave.defined(step, step.sources[1], "EXEC")) % 64);
  wave.scalars[step.result.low] = wave.get(place, lane);
}

void write_lane(const Step& step, Wave& wave) {
  const auto [place, lane] = locate_lane(step.result.low, named_lane(step, wave));
  wave.set(place, lane, wave.scalars[step.sources[0].low]);
}

void shuffle_rows(const Step& step, Wave& wave) {
  const uint32_t word = step.immediate;
  const LaneMask active = wave.active(step);
  const LaneMask readable = has_bit(word, 18) ? all_lanes : active;
  const bool reads_zero_instead = has_bit(word, 19);
  LaneMask enabled = 0;
  for (const unsigned lane : EachLane{active}) {
    const unsigned row = lane / row_size;
    if (!has_bit(word, 28 + 2 * step.half + row) || !has_bit(word, 24 + lane / 4 % 4)) continue;
    const auto from = static_cast<unsigned>(lane_in_row(field(word, 8, 9), lane));
    const bool is_valid = from < row_size && has_bit(readable, row * row_size + from);
    wave.set(step.result.low, lane, is_valid ? wave.get(step.sources[0].low, row * row_size + from) : Word{});
    if (is_valid || reads_zero_instead) enabled |= lane_bit(lane);
  }
  wave.scalars[step.flag] = {enabled};
}

void gather(const Step& step, Wave& wave) {
  const LaneMask active = wave.active(step);
  for (const unsigned lane : EachLane{active}) {
    const auto [from, poison] = wave.get(step.sources[1].low, lane);
    const Word word = has_bit(active, from) ? wave.get(step.sources[0].low, from) : wave.get(step.sources[2].low, lane);
    wave.set(step.result.low, lane, poison != 0 ? undefined_word : word);
  }
}

void gather_from_wave(const Step& step, Wave& wave) {
  for (const unsigned lane : EachLane{wave.active(step)}) {
    const auto [from, poison] = wave.get(step.sources[1].low, lane);
    const auto [place, position] = locate_lane(step.sources[0].low, from);
    const Word word =
        has_bit(wave.scalars[reg::exec + from / warp_size].bits, position) ? wave.get(place, position) : Word{};
    wave.set(step.result.low, lane, poison != 0 ? undefined_word : word);
  }
}

void scatter(const Step& step, Wave& wave) {
  wave.require_defined(step, step.sources[1], "a lane's number");
  generate(step, wave, [](unsigned /*lane*/) { return 0; });
  for (const unsigned lane : EachLane{wave.active(step)}) {
    wave.set(step.result.low, wave.vectors[step.sources[1].low][lane], wave.get(step.sources[0].low, lane));
  }
}

void choose_among_eight(const Step& step, Wave& wave) {
  generate(step, wave, [&](unsigned lane) { return (lane & ~7U) | field(step.immediate, 8 + 3 * (lane % 8), 3); });
}

void choose_swizzled(const Step& step, Wave& wave) {
  const uint32_t pattern = step.immediate;
  generate(step, wave, [&](unsigned lane) {
    if (has_bit(pattern, 15)) return (lane & ~3U) | field(pattern, 2 * (lane % 4), 2);
    return ((lane & field(pattern, 0, 5)) | field(pattern, 5, 5)) ^ field(pattern, 10, 5);
  });
}

void choose_among_sixteen(const Step& step, Wave& wave) {
  const uint64_t nibbles = wave.defined(step, step.sources[0], "a lane's number");
  generate(step, wave, [&](unsigned lane) {
    return ((lane & row_size) | field(nibbles, 4 * (lane % row_size), 4)) ^ step.immediate;
  });
}

void move_indexed(const Step& step, Wave& wave) {
  const bool is_scalar = amdgpu::is_scalar_alu(step.site->info().format);
  const uint64_t index = wave.defined(step, {reg::m0}, "a register's number");
  const Slot half = is_scalar ? 0 : step.half * slot::per_half;
  const uint64_t end = is_scalar ? scalar_registers : reg::first_vector + wave.dispatch->vector_registers();
  const auto indexed = [&](Slot place, uint32_t role) -> std::optional<Slot> {
    if ((step.immediate & role) == 0) return place;
    const uint64_t number = place - half + index;
    if (number >= end) return std::nullopt;
    wave.require_ready(step, {{static_cast<Register>(number), 1}, role == indexes_result});
    return place + index;
  };
  // A read may be speculative, so one that is out of range gives only poison.
  const std::optional<Slot> from = indexed(step.sources[0].low, indexes_source);
  const std::optional<Slot> to = indexed(step.result.low, indexes_result);
  if (!to) wave.fault(step, fmt::format("the index {} in M0 leads beyond the kernel's registers", index));
  if (is_scalar) {
    wave.scalars[*to] = from ? wave.scalars[*from] : undefined_word;
    return;
  }
  for (const unsigned lane : EachLane{wave.active(step)})
    wave.set(*to, lane, from ? wave.get(*from, lane) : undefined_word);
}

}  // namespace heddle::emulator::steps
