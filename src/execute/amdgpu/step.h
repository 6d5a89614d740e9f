// Decoded code. An instruction becomes a few steps: some fetch and modify its operands, one computes, and some finish
// its result. So each operation is written once, for plain vectors of 32 lanes. A wave of 64 takes the steps twice.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <bit>

#include "execute/amdgpu/decode.h"
#include "execute/lanes.h"

namespace heddle::emulator {

using execute::EachLane;
using execute::LaneMask;
using execute::Lanes;

struct Step;
struct Wave;

using Words = Lanes<uint32_t>;

/// A place among a wave's scalars or its vectors. Both are numbered as source operands are, inline integers included.
using Slot = uint16_t;

namespace slot {
inline constexpr Slot first_temporary_vector = 0;
inline constexpr Slot first_temporary_scalar = 256;
inline constexpr Slot temporaries = 128;
inline constexpr Slot flat_scratch = 230;  ///< Two words, which a kernel has to set on gfx10.
inline constexpr Slot unused = 254;        ///< Takes results that nobody wants, and is never read.
inline constexpr Slot per_half = 512;      ///< What is added to a vector register for lanes 32 to 63.
inline constexpr Slot scalars = first_temporary_scalar + temporaries;
inline constexpr Slot vectors = reg::first_vector + 2 * per_half;

/// Of an integer from -16 to 64.
constexpr Slot constant(int value) {
  return static_cast<Slot>(value >= 0 ? source::zero + value : source::last_positive - value);
}
}  // namespace slot

/// The two words of a value.
struct Pair {
  Slot low = source::zero;
  Slot high = source::zero;
};

/// A set of the counters that `s_waitcnt` waits on. Scalar loads finish in any order, and before gfx12 share theirs
/// with LDS. On gfx9, stores count as loads.
using Counters = uint8_t;

namespace counter {
inline constexpr unsigned loads = 0;
inline constexpr unsigned stores = 1;
inline constexpr unsigned shared = 2;
inline constexpr unsigned scalar = 3;
inline constexpr unsigned count = 4;
}  // namespace counter

struct RegisterRun {
  Register first = 0;
  uint8_t count = 0;

  [[nodiscard]] bool overlaps(RegisterRun other) const {
    return first < other.first + other.count && other.first < first + count;
  }
  /// One bit for each register, which several share. Runs whose summaries are disjoint do not overlap.
  [[nodiscard]] uint64_t summary() const {
    return std::rotl((uint64_t{1} << count) - 1, first >= reg::first_vector ? first : first + 40);
  }
};

/// What the steps of one instruction share.
struct Site {
  struct Use {
    RegisterRun registers;
    bool writes = false;
  };

  Opcode opcode = Opcode::s_nop;
  uint32_t offset = 0;  ///< In the code object's image.
  absl::InlinedVector<Use, 6> uses;
  Counters counters = 0;  ///< Those that it counts on until it finishes.
  RegisterRun loaded;     ///< What it then writes.
  Pair scratch_base;      ///< On gfx10, what has to hold the address of the wave's scratch memory for an access to it.
  bool is_coherent = false;  ///< Of an access that is meant to meet those of other waves.

  [[nodiscard]] const OpcodeInfo& info() const { return amdgpu::info(opcode); }
};

struct ScalarResult {
  uint64_t value = 0;
  bool scc = false;
};

using Handler = void (*)(const Step& step, Wave& wave);
/// Computes the active lanes of a step's results from those of its sources.
using Kernel = void (*)(const Step& step, Words* vectors, LaneMask active);
using ScalarFunction = ScalarResult (*)(uint64_t a, uint64_t b, bool scc);
using AtomicFunction = uint64_t (*)(uint64_t old, uint64_t data, uint64_t compared);

struct Step {
  Handler run = nullptr;
  uint64_t touched = 0;  ///< In an instruction's first step, the summary of all its registers.
  union {
    Kernel kernel = nullptr;
    ScalarFunction scalar;
    AtomicFunction atomic;
  };
  const Site* site = nullptr;
  std::array<Pair, 4> sources;
  Pair result = {slot::unused, slot::unused};
  Slot flag = slot::unused;  ///< A further result of one bit.
  Slot active = reg::exec;   ///< The scalar that holds the active lanes.
  uint32_t immediate = 0;
  uint8_t half = 0;
  /// Whether any poison in a source poisons the result. Two undefined values may well compare alike.
  bool compares = false;
  bool extends_sign = false;  ///< Of a load of less than a word.
  uint8_t register_half = 0;  ///< Of an access to half a register: 1 for the low one, 2 for the high one.
};

static_assert(sizeof(Step) == 64, "a step fills a cache line");

}  // namespace heddle::emulator
