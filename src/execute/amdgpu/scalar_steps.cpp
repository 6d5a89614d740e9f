// The steps that the wave takes as a whole: scalar arithmetic, branches and waits.

#include "execute/amdgpu/dispatch.h"
#include "execute/amdgpu/steps.h"

namespace heddle::emulator::steps {
namespace {

/// The bits of MODE that the emulator follows, and those in which it keeps what `s_set_gpr_idx_on` asks for.
constexpr uint32_t known_modes = 0xf3ff;

uint64_t bits_of(const Wave& wave, Pair place) {
  return wave.scalars[place.low].bits | uint64_t{wave.scalars[place.high].bits} << 32;
}

uint64_t poison_of(const Wave& wave, Pair place) {
  return wave.scalars[place.low].poison | uint64_t{wave.scalars[place.high].poison} << 32;
}

void set(Wave& wave, Pair place, uint64_t bits, uint64_t poison = 0) {
  wave.scalars[place.low] = {static_cast<uint32_t>(bits), static_cast<uint32_t>(poison)};
  wave.scalars[place.high] = {static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(poison >> 32)};
}

bool is_zero(const Step& step, const Wave& wave) { return wave.defined(step, step.sources[0], "a branch") == 0; }

}  // namespace

void compute_scalar(const Step& step, Wave& wave) {
  const uint64_t a = bits_of(wave, step.sources[0]);
  const uint64_t b = bits_of(wave, step.sources[1]);
  const uint64_t a_poison = poison_of(wave, step.sources[0]);
  const uint64_t b_poison = poison_of(wave, step.sources[1]);
  const Word scc = wave.scalars[step.sources[2].low];
  const ScalarResult result = step.scalar(a, b, scc.bits != 0);
  ScalarResult other = result;
  if ((a_poison | b_poison | scc.poison) != 0) [[unlikely]] {
    other = step.scalar(a ^ a_poison, b ^ b_poison, scc.bits != scc.poison);
    if (step.compares) other.scc = !result.scc;
  }
  set(wave, step.result, result.value, result.value ^ other.value);
  wave.scalars[step.flag] = {result.scc ? 1U : 0U, result.scc != other.scc ? 1U : 0U};
}

void set_scalar(const Step& step, Wave& wave) { wave.scalars[step.result.low] = {step.immediate}; }

void branch_if_zero(const Step& step, Wave& wave) {
  if (is_zero(step, wave)) wave.next_address = wave.dispatch->image_address() + step.immediate;
}

void branch_unless_zero(const Step& step, Wave& wave) {
  if (!is_zero(step, wave)) wave.next_address = wave.dispatch->image_address() + step.immediate;
}

void jump(const Step& step, Wave& wave) { wave.next_address = wave.defined(step, step.sources[0], "a jump"); }

void check_exec(const Step& step, Wave& wave) { std::ignore = wave.defined(step, step.sources[0], "EXEC"); }

void end_program(const Step& step, Wave& wave) {
  if (wave.owes_barrier_wait) wave.fault(step, "a barrier is signalled and never waited for");
  wave.state = Wave::State::ended;
}

void pair_barrier_halves(const Step& step, Wave& wave) {
  const bool signals = step.immediate != 0;
  if (std::exchange(wave.owes_barrier_wait, signals) == signals)
    wave.fault(step, signals ? "a barrier is signalled twice" : "a wait for a barrier that was not signalled");
}

void arrive_at_barrier(const Step& /*step*/, Wave& wave) { wave.state = Wave::State::at_barrier; }

void trap(const Step& step, Wave& wave) { wave.fault(step, "trap"); }

void set_mode(const Step& step, Wave& wave) {
  const uint32_t mask = step.immediate & known_modes;
  const Word value = wave.scalars[step.sources[0].low];
  if ((value.poison & mask) != 0) wave.refuse_undefined(step, "the float mode");
  wave.mode = (wave.mode & ~mask) | (value.bits & mask);
}

void read_clock(const Step& step, Wave& wave) { set(wave, step.result, wave.dispatch->clock()); }

void issue(const Step& step, Wave& wave) { wave.scoreboard.issue(*step.site); }

void wait(const Step& step, Wave& wave) {
  bool found_load = false;
  for (unsigned each = 0; each < counter::count; ++each) {
    found_load |= wave.scoreboard.wait(each, field(step.immediate, 8 * each, 8));
  }
  if (found_load) wave.dispatch->count_stall();
}

}  // namespace heddle::emulator::steps
