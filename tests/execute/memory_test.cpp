// The address spaces, module variables, arguments and atomics.

#include <fmt/format.h>

#include "execute/ptx_kernel.h"

namespace heddle::test {
namespace {

TEST(Memory, OneGenericLoadReachesEverySpace) {
  check_threads(
      ptx_kernel(R"(
      .local .align 4 .b32 own;
      st.local.u32 [own], %r0; st.shared.u32 [common], 100; bar.sync 0;
      and.b32 %r2, %r0, 3;
      cvta.local.u64 %rd2, own;
      setp.eq.u32 %p0, %r2, 1; @%p0 cvta.shared.u64 %rd2, common;
      setp.eq.u32 %p0, %r2, 2; @%p0 cvta.const.u64 %rd2, fixed;
      setp.eq.u32 %p0, %r2, 3; @%p0 cvta.global.u64 %rd2, far;
      ld.u32 %r1, [%rd2];)",
                 ".shared .align 4 .b32 common; .const .align 4 .b32 fixed = 200; .global .align 4 .b32 far = 300;"),
      70, [](uint32_t thread) { return thread % 4 == 0 ? thread : thread % 4 * 100; });
}

TEST(Memory, RelocationsPointAtVariables) {
  check_threads(ptx_kernel(R"(
      ld.global.u64 %rd2, [pointers]; ld.const.u32 %r2, [%rd2];
      ld.global.u64 %rd2, [pointers+8]; ld.u32 %r3, [%rd2];
      add.u32 %r1, %r2, %r3;)",
                           R"(.const .align 4 .b32 table[3] = {1, 20, 300};
      .global .align 8 .u64 pointers[2] = {table+4, generic(table)+8};)"),
                2, [](uint32_t) { return 320; });
}

TEST(Memory, ObjectsAreAlignedAndAddressesAreNumbers) {
  check_threads(opencl(R"(kernel void k(global uint *out) {
    local char tile[3] __attribute__((aligned(512)));
    char own[5] __attribute__((aligned(64)));
    volatile ulong bits[3] = {(ulong)out, (ulong)tile, (ulong)own};
    global uint *mine = (global uint *)(bits[0] + 4 * get_local_id(0));
    *mine = bits[0] % 256 + bits[1] % 512 + bits[2] % 64 + (mine - out) + (mine >= out + 70);
  })"),
                80, [](uint32_t thread) { return thread + (thread >= 70 ? 1 : 0); });
}

TEST(Memory, DynamicSharedMemoryHasTheLaunchsSize) {
  Kernels kernels = ptx_kernel(R"(
      mov.u32 %r2, dynamic; mad.lo.u32 %r3, %r0, 4, %r2;
      mov.u32 %r4, %dynamic_smem_size; add.u32 %r4, %r4, %r0;
      st.shared.u32 [%r3], %r4;
      bar.sync 0;
      ld.shared.u32 %r1, [alias+156];)",
                               ".extern .shared .align 16 .b8 dynamic[]; .extern .shared .align 4 .b8 alias[];");
  kernels.check("k", {.block = {40}, .dynamic_shared_bytes = 160}, {out(std::vector<int>(40, 199))});
  EXPECT_TRUE(contains(kernels.fault("sm_90", "k", {.block = {40}, .dynamic_shared_bytes = 156}, {scratch<int>(40)}),
                       "at offset 156 of the dynamic shared memory"));
}

TEST(Memory, ArgumentsOfEveryKindArrive) {
  struct Pair {
    int8_t small;
    int64_t large;
  };
  opencl(R"(typedef struct { char small; long large; } Pair;
    kernel void k(global long *out, local int *a, local int *b, constant int *table, Pair pair, char c, ushort s, double d) {
      int i = get_local_id(0);
      a[i] = table[i];
      b[i] = 10 * table[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      out[i] = a[1 - i] + b[i] + pair.small + pair.large + c + s + (long)d;
    })")
      .check("k", {.block = {2}},
             {out<int64_t>({(1LL << 40) + 60'512 - 7, (1LL << 40) + 60'521 - 7}), shared(8), shared(8), in<int>({1, 2}),
              by_value(Pair{-3, 1LL << 40}), int8_t{-4}, uint16_t{60'000}, 500.5});
}

TEST(Memory, VariablesLastFromLaunchToLaunch) {
  Kernels kernels = ptx_kernel("ld.const.u32 %r2, [step]; atom.global.add.u32 %r1, [counter], %r2;",
                               ".visible .global .align 4 .u32 counter = 5; .visible .const .align 4 .u32 step = 1;");
  const Module& module = kernels.optimised();
  execute::Memory memory;
  execute::Program program(module, memory);
  const std::vector<execute::Argument> arguments = {memory.allocate(12, "out")};
  program.launch(execute::find_kernel(module, "k"), {.block = {3}}, arguments);
  program.bytes(VariableId(1))[0] = 10;
  program.launch(execute::find_kernel(module, "k"), {.block = {3}}, arguments);
  EXPECT_EQ(program.bytes(VariableId(0))[0], 38);
}

TEST(Atomics, EachReturnsTheOldValueAndLeavesTheNew) {
  struct Case {
    std::string instruction;
    std::string operands;
    int32_t before;
    int32_t after;
  };
  const std::vector<Case> cases = {{"exch.b32", "7", 5, 7},
                                   {"add.s32", "-7", 5, -2},
                                   {"and.b32", "6", 5, 4},
                                   {"or.b32", "6", 5, 7},
                                   {"xor.b32", "6", 5, 3},
                                   {"min.s32", "-1", 5, -1},
                                   {"min.u32", "-1", 5, 5},
                                   {"max.s32", "-1", 5, 5},
                                   {"max.u32", "-1", 5, -1},
                                   {"inc.u32", "9", 5, 6},
                                   {"inc.u32", "5", 5, 0},
                                   {"dec.u32", "9", 5, 4},
                                   {"dec.u32", "9", 0, 9},
                                   {"dec.u32", "3", 5, 3},
                                   {"cas.b32", "5, 8", 5, 8},
                                   {"cas.b32", "4, 8", 5, 5},
                                   {"add.f32", "0f3f800000", 0x40000000, 0x40400000}};
  for (const auto& [instruction, operands, before, after] : cases) {
    SCOPED_TRACE(instruction);
    ptx_kernel(fmt::format("atom.global.{} %r1, [%rd0+4], {};", instruction, operands))
        .check("k", {}, {inout<int32_t>({0, before}, {before, after})});
  }
}

TEST(Atomics, WideOnesCarry) {
  ptx_kernel("red.global.add.u64 [%rd0], 0x80000001; exit;")
      .check("k", {.grid = {3}, .block = {50}}, {out<uint64_t>({150 * 0x80000001ULL})});
}

}  // namespace
}  // namespace heddle::test
