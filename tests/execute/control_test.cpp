// Grids, divergence, calls and forward progress.

#include "execute/ptx_kernel.h"

namespace heddle::test {
namespace {

TEST(Control, EveryThreadOfAThreeDimensionalGridKnowsItsPlace) {
  const auto expected = generate<uint32_t>(10 * 9 * 12, [](size_t index) {
    const size_t x = index % 10;
    const size_t y = index / 10 % 9;
    const size_t z = index / 90;
    return x % 5 + y % 3 * 10 + z % 3 * 100 + x / 5 * 1000 + y / 3 * 10'000 + z / 3 * 100'000 + 4'000'000;
  });
  opencl(R"(kernel void k(global uint *out) {
    out[(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)] =
        get_local_id(0) + get_local_id(1) * 10 + get_local_id(2) * 100 + get_group_id(0) * 1000 +
        get_group_id(1) * 10000 + get_group_id(2) * 100000 + get_num_groups(2) * 1000000;
  })")
      .check("k", {.grid = {2, 3, 4}, .block = {5, 3, 3}}, {out(expected)});
}

TEST(Control, APartialWarpHasOnlyItsOwnLanes) {
  check_threads(ptx_kernel("activemask.b32 %r1; mov.u32 %r2, %laneid; add.u32 %r1, %r1, %r2;"), 37,
                [](uint32_t thread) { return (thread < 32 ? UINT32_MAX : 31) + thread % 32; });
}

TEST(Control, LanesMeetAgainAfterALoop) {
  check_threads(ptx_kernel(R"(
      mov.u32 %r2, %r0;
    again:
      st.volatile.global.u32 [%rd1], %r2;
      sub.s32 %r2, %r2, 1;
      setp.gt.s32 %p0, %r2, 0;
      @%p0 bra again;
      activemask.b32 %r1;)"),
                64, [](uint32_t) { return UINT32_MAX; });
}

TEST(Control, LoopValuesMayChangePlaces) {
  check_threads(opencl(R"(kernel void k(global uint *out) {
    uint a = 1, b = 2, c = 3, d = 4;
    for (uint i = 0; i < get_local_id(0); i++) {
      uint t = a; d = a; a = b; b = c; c = t;
      if (i % 4 == 1) continue;
      t = a; a = b; b = t;
    }
    out[get_local_id(0)] = a * 1000 + b * 100 + c * 10 + d;
  })"),
                50, [](uint32_t thread) {
                  std::array<uint32_t, 4> v = {1, 2, 3, 4};
                  for (uint32_t i = 0; i < thread; ++i) {
                    v = {v[1], v[2], v[0], v[0]};
                    if (i % 4 != 1) std::swap(v[0], v[1]);
                  }
                  return v[0] * 1000 + v[1] * 100 + v[2] * 10 + v[3];
                });
}

TEST(Control, LanesThatMeetInACalleeReturnToTheirOwnCallers) {
  check_threads(
      ptx_kernel(
          R"(
      and.b32 %r2, %r0, 1; setp.eq.u32 %p0, %r2, 0;
      @%p0 bra even;
      call (%r1), wait_and_double, (%r0);
      add.u32 %r1, %r1, 1000;
      bra done;
    even:
      add.u32 %r3, %r0, 7;
      call (%r1), wait_and_double, (%r3);
    done:)",
          R"(.func (.reg .b32 %twice) wait_and_double(.reg .b32 %x) { barrier.sync 0; add.u32 %twice, %x, %x; ret; })"),
      64, [](uint32_t thread) { return thread % 2 == 1 ? 2 * thread + 1000 : 2 * thread + 14; });
}

TEST(Control, AThreadMayEndInsideACall) {
  check_threads(
      ptx_kernel("call leave_if_low, (%r0); bar.sync 0; mov.u32 %r1, 9;",
                 ".func leave_if_low(.reg .b32 %x) { .reg .pred %p; setp.lt.u32 %p, %x, 40; @%p exit; ret; }"),
      96, [](uint32_t thread) { return thread < 40 ? 0 : 9; });
}

TEST(Control, ASpinLockWithinAndBetweenWarpsEnds) {
  opencl(R"(kernel void k(volatile global int *lock, volatile global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *total += get_global_id(0);
    atomic_xchg(lock, 0);
  })")
      .check("k", {.grid = {2}, .block = {100}}, {out<int>({0}), out<int>({199 * 200 / 2})});
}

TEST(Control, EarlyThreadsMayWaitForLateOnes) {
  check_threads(opencl(R"(kernel void k(volatile global uint *out) {
    uint thread = get_local_id(0);
    if (thread != 69) while (out[thread + 1] == 0) {}
    out[thread] = thread == 69 ? 1 : out[thread + 1] + 1;
  })"),
                70, [](uint32_t thread) { return 70 - thread; });
}

TEST(Control, TheClockAdvances) {
  check_threads(ptx_kernel(R"(
      mov.u64 %rd2, %clock64;
    wait:
      mov.u64 %rd3, %clock64; sub.u64 %rd3, %rd3, %rd2;
      setp.lt.u64 %p0, %rd3, 1000;
      @%p0 bra wait;
      mov.u32 %r1, 1;)"),
                32, [](uint32_t) { return 1; });
}

TEST(Control, InstructionsAreCountedByWarpAndByThread) {
  Kernels kernels = ptx_kernel("mul.lo.u32 %r1, %r0, %r0;");
  const Function& function = kernels.optimised().functions[FunctionId(0)];
  ASSERT_EQ(function.blocks.size(), 1);
  const size_t length = instruction_count(function) + 1;
  const execute::Statistics counts =
      kernels.run(route::optimised, "k", {.grid = {3}, .block = {40}}, {scratch<int>(40)}).statistics;
  EXPECT_EQ(counts.blocks, 3);
  EXPECT_EQ(counts.threads, 120);
  EXPECT_EQ(counts.warp_instructions, 6 * length);
  EXPECT_EQ(counts.thread_instructions, 120 * length);
}

}  // namespace
}  // namespace heddle::test
