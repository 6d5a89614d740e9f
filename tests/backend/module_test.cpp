// Targets, symbols, variables, calls, launch bounds and limits.

#include <fmt/core.h>

#include "backend/lowered.h"
#include "backend/nvptx/emit.h"
#include "driver/ptxas.h"

namespace heddle::test {
namespace {

std::string empty_kernel(std::string_view attributes) {
  return fmt::format("kernel @k() exported {} {{\nb0:\n ret\n}}", attributes);
}

TEST(Targets, EachEmitsWhatItsAssemblerAccepts) {
  const Module module = module_of(R"(
kernel @k(data: global) exported {
b0(v0: global):
  v1: b32 = load align 4 acquire device v0
  v2: b32 = funnel_left v1, v1, 4
  v3: b32 = atomic add align 4 sequential cluster v0, v2
  ret
})");
  const std::optional<Ptxas> ptxas = Ptxas::find({});
  for (const Chip& chip : chips()) {
    if (chip.is_amd()) continue;
    const std::string ptx = lower(module, chip.name);
    EXPECT_TRUE(contains(
        ptx, fmt::format(".version {}.{}\n.target {}\n", chip.ptx_version / 10, chip.ptx_version % 10, chip.name)));
    const std::vector<Argument> arguments = {inout<uint32_t>({0x10000002}, {0x10000023})};
    EXPECT_EQ(mismatches(run_ptx(ptx, 1, arguments), arguments), "") << chip.name;
    if (!ptxas) continue;
    const Chip& assembled_for = chip.generation < 90 && !ptxas->supports(chip) ? find_chip("sm_90") : chip;
    if (!ptxas->supports(assembled_for)) continue;
    const Assembly assembly = ptxas->assemble(ptx, "test.ptx", assembled_for);
    EXPECT_TRUE(assembly.succeeded) << chip.name << ": " << assembly.log;
  }
}

TEST(Kernels, HaveOnlyTheLaunchBoundsOfTheInput) {
  EXPECT_EQ(count_matches(lower(empty_kernel("")), "ntid|minnctapersm|maxnreg"), 0);
  const std::string bounded = lower(empty_kernel("largest_block 256 1 1 blocks_per_multiprocessor 2 registers 40"));
  EXPECT_TRUE(contains(bounded, ".maxntid 256, 1, 1\n.minnctapersm 2\n.maxnreg 40\n"));
  EXPECT_TRUE(assembles(bounded));
  const std::string exact = lower(empty_kernel("required_block 8 4 2 largest_block 64 1 1"));
  EXPECT_TRUE(contains(exact, ".reqntid 8, 4, 2\n"));
  EXPECT_TRUE(assembles(exact));
}

TEST(Kernels, TakeNarrowScalarsAndAggregates) {
  const std::string ptx = lower(R"(
kernel @k(out: global, a: b8, b: b16 float, s: parameter size 12 align 4, index: b64) exported {
b0(v0: global, v1: b8, v2: b16, v3: parameter, v4: b64):
  v5: b32 = sext v1
  v6: b32 = zext v2
  v7: parameter = offset v3, 4:b64
  v8: b32 = load align 4 v7
  v9: parameter = offset v3, v4
  v10: b32 = load align 4 v9
  store align 16 v0, v5, v6, v8, v10
  ret
})");
  EXPECT_TRUE(computes(
      ptx, 1,
      {out<int>({-3, 0xbc00, 20, 30}), int8_t{-3}, uint16_t{0xbc00}, by_value(std::array{10, 20, 30}), uint64_t{8}}));
}

constexpr std::string_view calls = R"(
kernel @k(out: global) exported {
b0(v0: global):
  v1: b16, v2: b16, v3: b16 = call @reverse 1:b16, 2:b16, 3:b16, v0
  v4: global = offset v0, 8:b64
  store align 8 v4, v1, v2, v3, v1
  call @nothing
  ret
}
function @reverse(three: b16 size 6 align 2, out: global) returns (result: b16 size 6 align 2) {
b0(v0: b16, v1: b16, v2: b16, v3: global):
  store align 2 v3, v1
  ret v2, v1, v0
}
function @nothing() exported {
b0:
  ret
})";

TEST(Calls, PassAggregatesToFunctionsDefinedLater) {
  for (const std::string_view chip : {"sm_30", "sm_90"}) {
    EXPECT_TRUE(computes(lower(calls, chip), 1, {out<uint16_t>({2, 0, 0, 0, 3, 2, 1, 3})}));
  }
}

TEST(Calls, OnlyExportedFunctionsAreVisible) {
  EXPECT_TRUE(contains(lower(calls), "\n.func (.param .align 2 .b8 $return0[6]) reverse("));
  EXPECT_TRUE(contains(lower(calls), "\n.visible .func nothing()\n{"));
}

TEST(Calls, AModuleWithoutKernelsKeepsItsDivisions) {
  for (const std::string_view op : {"sdiv", "udiv", "srem", "urem"}) {
    const std::string ptx =
        llvm_ir(fmt::format("define i64 @f(i64 %a, i64 %b) {{\n %r = {} i64 %a, %b\n ret i64 %r\n}}", op)).ptx();
    EXPECT_EQ(count_matches(ptx, R"(\.visible \.func \(.*\) f\([^;]*\{)"), 1) << ptx;
    EXPECT_TRUE(contains(ptx, fmt::format("{}.u32", op.substr(1))));
    EXPECT_TRUE(contains(ptx, fmt::format("{}.{}64", op.substr(1), op[0])));

    const std::string caller = R"(
.visible .entry k(.param .u64 data) {
  .reg .b64 %rd<4>;
  .param .b64 a;
  .param .b64 b;
  .param .b64 result;
  ld.param.u64 %rd0, [data];
  ld.global.v2.u64 {%rd1, %rd2}, [%rd0];
  st.param.b64 [a], %rd1;
  st.param.b64 [b], %rd2;
  call (result), f, (a, b);
  ld.param.b64 %rd3, [result];
  st.global.u64 [%rd0], %rd3;
  ret;
})";
    for (const auto [a, b] : {std::array<int64_t, 2>{4000000000, 7}, {-4000000000, 7}, {1LL << 40, 1000003}}) {
      const auto wide = static_cast<uint64_t>(a);
      const int64_t quotient = op[0] == 's' ? a / b : static_cast<int64_t>(wide / static_cast<uint64_t>(b));
      const auto remainder = static_cast<int64_t>(wide - static_cast<uint64_t>(quotient) * b);
      EXPECT_TRUE(computes(ptx + caller, 1, {inout<int64_t>({a, b}, {op.ends_with("div") ? quotient : remainder, b})}));
    }
  }
}

TEST(Variables, HoldAddressesOfLaterOnes) {
  const std::string ptx = lower(R"(
variable @pointers global size 24 align 8 exported bytes "00000000000000002a"
  relocation 0 @.text 1 generic
  relocation 16 @"1 word" 0
variable @.text constant size 5 align 1 read_only bytes "686900"
variable @"1 word" global size 8 align 4 bytes "ffffffff"
kernel @k(out: global) exported {
b0(v0: global):
  v1: generic = load align 8 @pointers
  v2: b8 = load v1
  v3: b32 = zext v2
  v4: global = offset @pointers, 8:b64
  v5: b32 = load align 4 v4
  v6: global = offset @pointers, 16:b64
  v7: global = load align 8 v6
  v8: b32 = load align 4 v7
  v9: global = offset v7, 4:b64
  v10: b32 = load align 4 v9
  store align 16 v0, v3, v5, v8, v10
  ret
})",
                                "sm_30");
  EXPECT_TRUE(computes(ptx, 1, {out<int>({'i', 42, -1, 0})}));
}

TEST(Symbols, AreLegalAndDistinct) {
  std::string text;
  for (const std::string_view name : {"a.b", "a b", "", "_", "9", "$b1", "$param0", "WARP_SZ", "function_name", "A7"}) {
    text += fmt::format("variable @\"{}\" global size 4 align 4\n", name);
  }
  for (const std::string_view name : {"a_b", "add", "mov", "generic", "exit", "sm_90", "b32", "global"}) {
    text += fmt::format("kernel @{}() exported {{\nb0:\n ret\n}}\n", name);
  }
  const std::string ptx = lower(text);
  EXPECT_TRUE(contains(ptx, ".entry a_b("));
  EXPECT_TRUE(assembles(ptx)) << ptx;
}

TEST(Lines, AreWrittenOnlyOnRequest) {
  Kernels kernels = opencl("kernel void k(global int *out) {\n  out[0] = 1;\n}");
  const std::string ptx = emit_ptx(kernels.optimised(), find_chip("sm_90"), {.line_info = true});
  EXPECT_TRUE(contains(ptx, ".file 1 \"test.cl\""));
  EXPECT_EQ(count_matches(ptx, R"(\.loc 1 2 \d+.*\n\tst\.)"), 1) << ptx;
  EXPECT_FALSE(contains(ptx, "debug"));
  EXPECT_TRUE(assembles(ptx));
  EXPECT_EQ(count_matches(kernels.ptx(), R"(\.loc |\.file)"), 0);
}

TEST(Limits, SharedMemoryCountsForEachKernel) {
  auto module = [](std::string_view second_kernel_also) {
    return fmt::format(R"(
variable @a shared size 40000 align 4
variable @b shared size 40000 align 4
function @touch_a() {{
b0:
  store align 4 @a, 1
  ret
}}
kernel @first() exported {{
b0:
  call @touch_a
  ret
}}
kernel @second() exported {{
b0:
  store align 4 @b, 1
  {}
  ret
}})",
                       second_kernel_also);
  };
  EXPECT_EQ(refusal(module("")), "");
  EXPECT_EQ(refusal(module("call @touch_a"), "sm_90a"), "");
  EXPECT_EQ(count_matches(refusal(module("call @touch_a")),
                          R"(test\.hir:15.*'second' declares 80000 bytes of shared memory, and sm_90 allows 49152)"),
            1);
}

TEST(Limits, WhatCannotFitIsRefused) {
  EXPECT_TRUE(contains(refusal("variable @t constant size 65537 align 1"), "65537 bytes of constant memory"));
  EXPECT_TRUE(contains(refusal(empty_kernel("required_block 64 32 1")), "blocks of 2048 threads"));
  EXPECT_TRUE(contains(refusal("variable @t global size 8 align 8\n relocation 0 @t 0"), "its own address"));

  constexpr std::string_view large =
      "kernel @k(s: parameter size 5000 align 4) exported {\nb0(v0: parameter):\n ret\n}";
  EXPECT_TRUE(contains(refusal(large, "sm_60"), "5000 bytes of parameters"));
  EXPECT_TRUE(contains(lower(large), ".version 8.1"));
  EXPECT_TRUE(assembles(lower(large)));
}

}  // namespace
}  // namespace heddle::test
