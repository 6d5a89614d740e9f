// Every fault is an error that names the thread and the line.

#include "execute/ptx_kernel.h"
#include "support/error.h"

namespace heddle::test {
namespace {

TEST(Faults, AnOverrunNamesTheThreadAndTheLineByEveryRoute) {
  Kernels kernels = opencl("kernel void k(global int *out) {\n  out[get_global_id(0)] = 1;\n}");
  for (const std::string& route : kernels.routes()) {
    const std::string fault = kernels.fault(route, "k", {.grid = {2}, .block = {64}}, {scratch<int>(100)});
    EXPECT_TRUE(fault.starts_with("test.cl:2:")) << fault;
    EXPECT_TRUE(contains(fault,
                         ": error: out-of-bounds store of 4 bytes at offset 400 of buffer 1, which has 400 bytes, "
                         "in kernel 'k', block (1, 0, 0), thread (36, 0, 0)"));
  }
}

TEST(Faults, NameTheCallsThatLedThere) {
  Kernels kernels = opencl(R"(int peek(global int *p) { return p[-1]; }
    __attribute__((noinline)) int outer(global int *p) { return peek(p) + 1; }
    kernel void k(global int *out) { out[0] = outer(out); })");
  const std::string fault = kernels.fault(route::optimised, "k", {}, {scratch<int>(1)});
  EXPECT_EQ(
      count_matches(
          fault, R"(^test.cl:1:.*offset -4 .*\ntest.cl:2:\d+: note: inlined here\ntest.cl:3:\d+: note: called here)"),
      1)
      << fault;
}

TEST(Faults, EachObjectHasItsOwnBounds) {
  Kernels kernels = opencl(R"(constant int table[4] = {1, 2, 3, 4};
    typedef struct { int items[4]; } Four;
    kernel void k(global int *out, local int *given, Four four, int a, int b, int c, int d) {
      local int tile[4], next_tile[4];
      int own[4] = {0}, next_own[4] = {0};
      next_tile[a & 3] = tile[a] = own[b] = next_own[b & 3] = given[c] = table[d];
      out[0] = own[0] + next_own[0] + tile[0] + next_tile[0] + four.items[0];
    })");
  const auto fault = [&](int a, int b, int c, int d) {
    return kernels.fault(route::unoptimised, "k", {},
                         {scratch<int>(1), shared(16), by_value(std::array<int, 4>{}), a, b, c, d});
  };
  EXPECT_EQ(fault(3, 3, 3, 3), "");
  EXPECT_TRUE(contains(fault(4, 0, 0, 0), "at offset 16 of shared variable"));
  EXPECT_TRUE(contains(fault(0, -1, 0, 0), "at offset -4 of "));
  EXPECT_TRUE(contains(fault(0, 4, 0, 0), "local object"));
  EXPECT_TRUE(contains(fault(0, 0, 4, 0), "at offset 16 of shared argument"));
  EXPECT_TRUE(contains(fault(0, 0, 0, 100), "at offset 400 of constant variable 'table'"));
}

TEST(Faults, AVectorMustFitWhole) {
  EXPECT_TRUE(contains(fault_of(ptx_kernel("st.global.v4.u32 [%rd0], {%r0, %r0, %r0, %r0};"), 3),
                       "out-of-bounds store of 16 bytes at offset 0"));
}

TEST(Faults, WildAddresses) {
  const auto load_from = [](const std::string& address) {
    return fault_of(ptx_kernel("mov.u64 %rd2, " + address + "; ld.volatile.global.u32 %r1, [%rd2];"), 32);
  };
  EXPECT_TRUE(contains(load_from("0"), "a null pointer"));
  EXPECT_TRUE(
      contains(load_from("0xfffffffffffffffc"), "at global address 0xfffffffffffffffc, where there is no object"));
  EXPECT_TRUE(contains(
      fault_of(ptx_kernel("cvta.shared.u64 %rd2, cell; cvta.to.global.u64 %rd2, %rd2; ld.global.u32 %r1, [%rd2];",
                          ".shared .align 4 .b32 cell;"),
               1),
      "where there is no object"));
}

TEST(Faults, AMisalignedAccessIsCaughtInALaterWarpToo) {
  const std::string fault =
      fault_of(ptx_kernel("shr.u32 %r2, %r0, 5; mad.wide.s32 %rd2, %r2, -2, %rd1; ld.global.u32 %r1, [%rd2];"), 64);
  EXPECT_TRUE(contains(fault, "misaligned load of 4 bytes at offset 126"));
  EXPECT_TRUE(contains(fault, "thread (32, 0, 0)"));
}

TEST(Faults, ConstantMemoryCannotBeWritten) {
  EXPECT_TRUE(
      contains(fault_of(ptx_kernel("cvta.const.u64 %rd2, fixed; st.u32 [%rd2], 1;", ".const .align 4 .b32 fixed;"), 1),
               "of constant variable 'fixed', which is read-only"));
}

TEST(Faults, ReadOnlyAndReleasedBuffers) {
  Kernels kernels = ptx_kernel("");
  execute::Memory memory;
  execute::Program program(kernels.optimised(), memory);
  const auto launch = [&](execute::DeviceAddress buffer) {
    program.launch(FunctionId(0), {}, std::vector<execute::Argument>{buffer});
  };
  EXPECT_THROW(launch(memory.allocate(4, "sealed", {.is_read_only = true})), InputError);
  const execute::DeviceAddress buffer = memory.allocate(4, "brief");
  EXPECT_NO_THROW(launch(buffer));
  memory.release(buffer);
  EXPECT_THROW(launch(buffer), InputError);
}

TEST(Faults, AnInvariantLoadMustNotMeetAStoreInEitherOrder) {
  EXPECT_TRUE(contains(fault_of(ptx_kernel("st.global.u8 [%rd0+3], 1; ld.global.nc.u32 %r1, [%rd0];"), 1),
                       "which this launch has written"));
  const std::string fault = fault_of(ptx_kernel("ld.global.nc.u32 %r1, [%rd0+200];"), 64);
  EXPECT_TRUE(
      contains(fault, "store of 4 bytes at offset 200 of buffer 1, which this launch has read with an invariant load"));
  EXPECT_TRUE(contains(fault, "thread (50, 0, 0)"));
  ptx_kernel("ld.global.nc.u32 %r1, [%rd0+4];").check("k", {}, {inout<int>({0, 6}, {6, 6})});
}

TEST(Faults, TrapsAndUnreachableCode) {
  const std::string fault = fault_of(ptx_kernel("setp.eq.u32 %p0, %r0, 33;\n@%p0 trap;"), 64);
  EXPECT_EQ(count_matches(fault, R"(^test.ptx:11:.* error: trap, .*thread \(33, 0, 0\))"), 1) << fault;
  EXPECT_TRUE(
      contains(fault_of(opencl("kernel void k(global int *out) { if (out[0] == 0) __builtin_unreachable(); }"), 1),
               "marked unreachable"));
}

TEST(Faults, ACallToAFunctionThatIsNotDefined) {
  Kernels kernels = ptx_kernel("call elsewhere;", ".func elsewhere() { ret; }");
  Module module = kernels.module(route::unoptimised);
  module.functions[module.find_function("elsewhere")].blocks = {};
  EXPECT_THROW(run_module(module, "k", {}, {scratch<int>(1)}), InputError);
}

TEST(Faults, TheInstructionLimitEndsAnEndlessLoop) {
  EXPECT_TRUE(contains(ptx_kernel("forever: bra forever;")
                           .fault(route::unoptimised, "k", {.instruction_limit = 1000}, {scratch<int>(1)}),
                       "still running after the limit of 1000 instructions"));
}

}  // namespace
}  // namespace heddle::test
