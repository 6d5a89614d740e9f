// Fusing, cross-lane ops, barriers, atomics and printf on gfx1100.
#include <fmt/core.h>

#include <algorithm>

#include "backend/amdgpu/compile.h"
#include "ir/words.h"
#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

using route::amd;

/// The body has the buffer in v0, the thread's number in v1, and the address of its four words in v4.
Kernels with_body(std::string_view body, std::string_view slots = "") {
  return text_ir(fmt::format(R"(heddle-ir
kernel @k(out: global) exported {{
  {}
b0(v0: global):
  v1: b32 = special thread_x
  v2: b64 = zext v1
  v3: b64 = shl v2, 4
  v4: global = offset v0, v3
  {}
  ret
}})",
                             slots, body),
                 on_amd());
}

/// Compares with the IR executor, on words that differ in every byte.
void expect_as_unoptimised(Kernels kernels, uint32_t threads) {
  const Buffer words = {
      to_bytes(generate<uint32_t>(4 * threads, [](size_t index) { return index * 0x1e3779b9 >> 1; }))};
  const auto run = [&](std::string_view route) {
    return kernels.run(route, "k", {.block = {threads}}, {words}).buffer<uint32_t>(0);
  };
  EXPECT_EQ(run(amd), run(route::unoptimised));
}

std::string refusal_of(Kernels kernels) {
  try {
    kernels.runnable(amd);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

TEST(AmdFloats, FusesOnlyWithLeave) {
  Kernels kernels = opencl(R"(
    kernel void k(global float *x) {
      #pragma OPENCL FP_CONTRACT OFF
      const float product = x[0] * x[1];
      x[3] = product - x[2];
    })",
                           on_amd());
  constexpr float near_one = 1 + 0x1p-13F;
  constexpr float square = 1 + 0x1p-12F;
  kernels.check("k", {}, {inout<float>({near_one, near_one, square, 1}, {near_one, near_one, square, 0})});

  for (const auto& [sum, sign] :
       {std::pair{"fsub may_fuse v8, v7", 1}, {"fsub may_fuse v7, v8", -1}, {"fadd may_fuse v7, v9", -1}}) {
    const std::string body = fmt::format(R"(v5: b32, v6: b32 = load align 8 v4
      v7: b32 = fadd v6, v6
      v8: b32 = fmul may_fuse v5, v5
      v9: b32 = fneg v8
      v10: b32 = {}
      store align 4 v4, v10)",
                                         sum);
    const Outcome outcome = with_body(body).run(amd, "k", {}, {in<float>({near_one, square / 2})});
    EXPECT_EQ(outcome.buffer<float>(0)[0], sign * 0x1p-26F) << sum;
  }
}

TEST(AmdFloats, ConvertsBytesInPlace) {
  expect_as_unoptimised(opencl(R"(
    kernel void k(global float4 *x) {
      const uint word = as_uint(x[get_local_id(0)].x);
      x[get_local_id(0)] = (float4)(word & 255, word >> 8 & 255, word >> 12 & 255, word >> 24);
    })",
                               on_amd()),
                        32);
}

TEST(AmdLanes, Shuffles) {
  for (const std::string_view mode : words::shuffle_modes) {
    for (const std::string_view operands : {"3, 31", "5, 0", "2, 0x181f", "1, 0x1800", "v5, 31", "v5, v6"}) {
      SCOPED_TRACE(fmt::format("{} {}", mode, operands));
      expect_as_unoptimised(with_body(fmt::format(R"(v5: b32, v6: b32 = load align 8 v4
        v7: b32, v8: pred = shuffle {} -1, v5, {}
        v9: b32 = zext v8
        store align 8 v4, v7, v9)",
                                                  mode, operands)),
                            64);
    }
  }
}

TEST(AmdLanes, Votes) {
  for (const std::string_view members : {"-1", "v7", "v8"}) {
    expect_as_unoptimised(with_body(fmt::format(R"(v5: b32 = special lane
      v6: b32 = bit_and v5, 24
      v7: b32 = shl 255:b32, v6
      v8: b32 = active_mask
      v9: pred = lt_u v1, 44
      v10: pred = vote all {0}, v9
      v11: pred = vote any {0}, v9
      v12: pred = vote uniform {0}, v9
      v13: b32 = vote ballot {0}, v9
      warp_barrier v8
      v14: b32 = select v10, v8, v5
      v15: b32 = zext v11
      v16: b32 = zext v12
      store align 16 v4, v13, v14, v15, v16)",
                                                members)),
                          90);
  }
}

TEST(AmdLanes, MeetingFromDifferentBranchesIsRefused) {
  const auto in_branches = [](std::string_view tested, std::string_view first, std::string_view second) {
    return refusal_of(with_body(fmt::format(R"(v5: b32 = special {}
      v6: pred = lt_u v5, 16
      branch v6, b1, b2
    b1:
      v7: b32, v8: pred = shuffle butterfly {}, v1, 1, 31
      store align 4 v4, v7
      ret
    b2:
      v9: b32, v10: pred = shuffle butterfly {}, v1, 2, 31
      store align 4 v0, v9)",
                                            tested, first, second)));
  };
  EXPECT_TRUE(contains(in_branches("thread_x", "-1", "-1"), "different branches"));
  EXPECT_EQ(in_branches("thread_x", "0xffff", "0xffff0000"), "");
  EXPECT_EQ(in_branches("block_x", "-1", "-1"), "");
}

TEST(AmdLanes, TheClockRuns) {
  const Outcome outcome = with_body(R"(v5: b32 = clock
    barrier 0
    v6: b32 = clock
    store align 8 v4, v5, v6)")
                              .run(amd, "k", {}, {scratch<uint32_t>(2)});
  EXPECT_LT(outcome.buffer<uint32_t>(0)[0], outcome.buffer<uint32_t>(0)[1]);
}

TEST(AmdBarriers, Reduce) {
  expect_as_unoptimised(with_body(R"(v5: pred = lt_u v1, 70
    v6: pred = lt_u v1, 100
    v7: b32 = barrier_reduce count 0, v5
    v8: pred = barrier_reduce all 0, v5
    v9: pred = barrier_reduce all 0, v6
    v10: pred = barrier_reduce any 1, v5
    v11: b32 = zext v8
    v12: b32 = zext v9
    v13: b32 = zext v10
    store align 16 v4, v7, v11, v12, v13)"),
                        100);
}

TEST(AmdBarriers, InvalidateCachesOnlyAfterGlobalStores) {
  const auto invalidations = [](std::string_view before, std::string_view after) {
    Kernels kernels = opencl(fmt::format(R"(
      kernel void k(global int *x) {{
        local int tile[64];
        const int id = get_local_id(0);
        int sum = 0;
        for (int round = 0; round < x[64]; ++round) {{
          tile[id] = x[id] + round; {}
          barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
          sum += tile[63 - id]; {}
        }}
        x[id] = sum;
      }})",
                                         before, after),
                             on_amd());
    const amdgpu::MachineModule code = amdgpu::generate_code(kernels.optimised(), find_chip(amd), {});
    size_t count = 0;
    for (const amdgpu::MachineBlock& block : code.functions[FunctionId(0)].blocks) {
      count += std::ranges::count(block.code, amdgpu::Opcode::buffer_gl0_inv, &amdgpu::Instruction::opcode);
    }
    return count;
  };
  EXPECT_EQ(invalidations("", ""), 0);
  EXPECT_GE(invalidations("x[id] = 1;", ""), 1);
  EXPECT_GE(invalidations("", "x[id] = sum;"), 1);
}

TEST(AmdBarriers, WhatAWaveCannotKeepIsRefused) {
  EXPECT_TRUE(contains(refusal_of(with_body("barrier 1, 64")), "a barrier with a thread count"));
  EXPECT_TRUE(contains(refusal_of(with_body(R"(v5: pred = lt_u v1, 7
    branch v5, b1, b2
  b1:
    barrier unaligned 0
    store align 4 v4, v1
    ret
  b2:
    barrier unaligned 0)")),
                       "different branches"));
}

TEST(AmdAtomics, NarrowOrLocal) {
  for (const std::string_view type : {"b8", "b16", "b32", "b64"}) {
    for (size_t number = 0; number <= words::atomic_ops.size(); ++number) {
      const bool exchanges = number == words::atomic_ops.size();
      if (type == "b8" && number == static_cast<size_t>(AtomicOp::fadd)) continue;
      const std::string op = exchanges ? "compare_exchange" : fmt::format("atomic {}", words::atomic_ops[number]);
      const int size = std::stoi(std::string(type.substr(1))) / 8;
      SCOPED_TRACE(fmt::format("{} {}", op, type));
      // No float is a NaN, whose bits may differ.
      expect_as_unoptimised(
          with_body(fmt::format(R"(v5: {0} = load align 8 v4
        v6: {0} = bit_and v5, {3}:{0}
        v7: global = offset v4, {2}:b64
        store align {2} v7, v6
        v8: {0} = {1} align {2} relaxed device v7, 77:{0}{4}
        store align {2} s0, v8
        v9: {0} = {1} align {2} relaxed block s0, v6{4}
        v10: {0} = load align {2} s0
        v11: {0} = sub v9, v10
        store align {2} v4, v11)",
                                type, op, size, 0x3b7b3b7b3b7b3b7b & low_mask(8 * size), exchanges ? ", v5" : ""),
                    "slot s0 own size 8 align 8"),
          32);
    }
  }
}

TEST(AmdAtomics, AGenericAddressMayLeadToPrivateMemory) {
  for (const std::string_view op : {"add", "fadd"}) {
    Kernels kernels = with_body(fmt::format(R"(store align 8 s0, v2
      v5: generic = cast_space s0
      v6: generic = cast_space v4
      v7: pred = lt_u v1, 9
      v8: generic = select v7, v5, v6
      v9: b64 = atomic {} align 8 relaxed device v8, 0x4008000000000005:b64
      v10: b64 = load align 8 s0
      v11: b64 = add v9, v10
      v12: global = offset v4, 8:b64
      store align 8 v12, v11)",
                                            op),
                                "slot s0 own size 8 align 8");
    expect_as_unoptimised(std::move(kernels), 32);
  }
}

TEST(AmdAtomics, ALoopLosesNoUpdate) {
  with_body("v5: b64 = atomic fadd align 8 relaxed device v0, 0x3ff8000000000000:b64")
      .check("k", {.grid = {2}, .block = {50}}, {out<double>({150})});
  with_body("v5: b32 = atomic fadd align 4 relaxed system v0, 0x3fc00000:b32")
      .check("k", {.grid = {2}, .block = {50}}, {out<float>({150})});
}

std::string printed(std::string_view body) {
  std::string text;
  opencl(fmt::format(R"(constant char *constant names[] = {{"zero", "one", "two"}};
                        kernel void k() {{ const int id = get_local_id(0); {} }})",
                     body),
         on_amd())
      .run(amd, "k", {.block = {3}, .print = [&](std::string_view part) { text += part; }}, {});
  return text;
}

TEST(AmdPrintf, KeepsWhatTheRuntimeWouldTakeForEscapes) {
  EXPECT_EQ(printed(R"(if (id == 2) printf("a:\\n\\72\t%ld%% %s\n", -1L << 40, "5%:\\");)"),
            "a:\\n\\72\t-1099511627776% 5%:\\\n");
}

TEST(AmdPrintf, ChoosesAmongConstantStrings) {
  const std::string text = printed(R"(
    printf("%-5s|%4.3s|%d\n", names[id], id < 2 ? &"abcdef"[1] : "z", id);)");
  for (const std::string_view line : {"zero | bcd|0\n", "one  | bcd|1\n", "two  |   z|2\n"})
    EXPECT_TRUE(contains(text, line));
  EXPECT_EQ(count_matches(text, "\n"), 3);
}

TEST(AmdPrintf, RefusesOtherStrings) {
  EXPECT_TRUE(contains(refusal_of(opencl(R"(kernel void k(constant char *text) { printf("%s", text); })", on_amd())),
                       "test.cl:1:38: error: printf's '%s' with a string that is not constant"));
}

}  // namespace
}  // namespace heddle::test
