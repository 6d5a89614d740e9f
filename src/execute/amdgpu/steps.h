// What steps do. The comment on each says which of a step's fields it reads.
#pragma once

#include "execute/amdgpu/wave.h"

namespace heddle::emulator::steps {

// scalar_steps.cpp

/// `scalar` of two sources and the bit in a third, to `result` and `flag`.
void compute_scalar(const Step& step, Wave& wave);
/// `immediate` to the low word of `result`.
void set_scalar(const Step& step, Wave& wave);
/// To the offset `immediate` of the image, if the first source is zero, or if it is not.
void branch_if_zero(const Step& step, Wave& wave);
void branch_unless_zero(const Step& step, Wave& wave);
/// To the address in the first source.
void jump(const Step& step, Wave& wave);
/// Faults if the first source, which is EXEC, is poisoned.
void check_exec(const Step& step, Wave& wave);
void end_program(const Step& step, Wave& wave);
void arrive_at_barrier(const Step& step, Wave& wave);
/// Faults unless signals, for which `immediate` is 1, and waits take turns.
void pair_barrier_halves(const Step& step, Wave& wave);
void trap(const Step& step, Wave& wave);
/// The bits of the first source that are in the mask `immediate`, to the MODE register.
void set_mode(const Step& step, Wave& wave);
/// The instructions executed so far, to `result`.
void read_clock(const Step& step, Wave& wave);
/// Counts the site on its counters.
void issue(const Step& step, Wave& wave);
/// `immediate` has a byte for each counter: the events that may stay outstanding.
void wait(const Step& step, Wave& wave);

// lane_steps.cpp

/// `kernel` of the sources, to `result` and `flag`.
void compute_vector(const Step& step, Wave& wave);
/// The same, for at most three sources and one result, each of one word.
void compute_words(const Step& step, Wave& wave);
/// A scalar to every lane.
void broadcast(const Step& step, Wave& wave);
void broadcast_immediate(const Step& step, Wave& wave);
/// Each bit of a scalar to its lane.
void expand_mask(const Step& step, Wave& wave);
/// The low bit of each active lane to a scalar.
void compress_mask(const Step& step, Wave& wave);
/// Gives each lane the mask of those before it, among the 32 lanes of the half `immediate`.
void mask_lower_lanes(const Step& step, Wave& wave);
/// Sets the host's rounding to the mode `immediate`, numbered as in the MODE register.
void set_rounding(const Step& step, Wave& wave);
/// The first source, in the lane that the scalar second one names, to a scalar. `immediate` is the wave's size.
void read_lane(const Step& step, Wave& wave);
/// The same, in the lowest lane of the mask in the second source.
void read_first_lane(const Step& step, Wave& wave);
/// The reverse of `read_lane`.
void write_lane(const Step& step, Wave& wave);
/// From the lane that the DPP word `immediate` chooses. The scalar `flag` gets the lanes that stay enabled.
void shuffle_rows(const Step& step, Wave& wave);
/// From the lane that the second source names. An inactive lane gives the third source.
void gather(const Step& step, Wave& wave);
/// The same among all 64 lanes, where the first source is that of lanes 0 to 31. An inactive lane gives 0.
void gather_from_wave(const Step& step, Wave& wave);
/// To the lane that the second source names. A lane that gets nothing gets 0.
void scatter(const Step& step, Wave& wave);
/// Gives each lane the number of the lane that it reads, under the DPP8 word `immediate`.
void choose_among_eight(const Step& step, Wave& wave);
/// The same, under the pattern of `ds_swizzle_b32`.
void choose_swizzled(const Step& step, Wave& wave);
/// The same, under the 16 nibbles of a scalar source. `immediate` is XORed in.
void choose_among_sixteen(const Step& step, Wave& wave);

/// The bits of `immediate` that say to which register of a move M0 is added.
inline constexpr uint32_t indexes_source = 1;
inline constexpr uint32_t indexes_result = 2;
/// A move between vectors, or between scalars, if the site's format is scalar.
void move_indexed(const Step& step, Wave& wave);

// memory_steps.cpp. The address is the sum of a vector first source, a scalar second one and `immediate`. The data
// start at the third source, and the value to compare with at the fourth.

void load(const Step& step, Wave& wave);
void store(const Step& step, Wave& wave);
void update_atomically(const Step& step, Wave& wave);
/// Both parts of its address are scalar.
void load_scalars(const Step& step, Wave& wave);

}  // namespace heddle::emulator::steps

namespace heddle::emulator {

/// Each is null for an opcode that it does not compute. Those that also save or write EXEC give the new EXEC, from
/// their source and the old one. Those of `sopk` take their register and the immediate.
ScalarFunction scalar_function(Opcode opcode);
AtomicFunction atomic_function(Opcode opcode);

}  // namespace heddle::emulator
