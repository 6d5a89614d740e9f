// Fusing, cross-lane ops, barriers, atomics and printf on AMD's chips.
#include <fmt/core.h>

#include <algorithm>

#include "backend/amdgpu/compile.h"
#include "driver/amd.h"
#include "ir/words.h"
#include "support/bits.h"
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
  const std::vector<uint32_t> expected = run(route::unoptimised);
  for (const std::string& chip : on_amd().chips) EXPECT_EQ(run(chip), expected) << chip;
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

TEST(AmdIntegers, PairsOf16BitsArePacked) {
  const std::vector<std::array<std::string_view, 3>> cases = {
      {"ushort", "a * b + (ushort4)(1, 2, 40000, 65535)", "v_pk_mul_lo_u16"},
      {"ushort", "(a ^ b) - (b << (ushort4)3)", "v_pk_sub_u16"},
      {"ushort", "min(a, b) | a >> (ushort4)(1, 15, 2, 9)", "v_pk_lshrrev_b16"},
      {"ushort", "max(a, b) & b", "v_pk_max_u16"},
      {"short", "max(a, b) + (a >> (short4)5)", "v_pk_ashrrev_i16"},
      {"short", "min(a, b) << (b & (short4)15)", "v_pk_min_i16"},
      // These need more than 16 bits on the way, or mix the halves.
      {"ushort", "hadd(a, b)", "global_store"},
      {"short", "convert_short4(convert_int4(a) * convert_int4(b) >> 7)", "global_store"},
      {"short", "a.yxwz + b", "global_store"},
  };
  for (const auto& [type, expression, instruction] : cases) {
    SCOPED_TRACE(expression);
    Kernels kernels = opencl(
        fmt::format(
            "kernel void k(global {0}4 *x) {{ x += 2 * get_local_id(0); const {0}4 a = x[0], b = x[1]; *x = {1}; }}",
            type, expression),
        on_amd());
    EXPECT_TRUE(contains(compile_to_assembly(kernels.optimised(), find_chip(amd), {}), instruction));
    expect_as_unoptimised(std::move(kernels), 64);
  }
}

TEST(AmdLanes, Shuffles) {
  for (const std::string_view mode : words::shuffle_modes) {
    for (const std::string_view operands : {"3, 31", "5, 0", "2, 0x181f", "1, 0x1800", "v5, 31", "v5, v6", "1, 31",
                                            "8, 31", "16, 31", "7, 0x101f", "3, 0x1c1f", "3, 0x1000", "0, 0x101f"}) {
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

TEST(AmdLanes, FixedPatternsNeedNoAddress) {
  const auto code_for = [](std::string_view chip, std::string_view shuffle) {
    Kernels kernels = with_body(fmt::format("v5: b32, v6: pred = shuffle {}\nstore align 4 v4, v5", shuffle));
    return compile_to_assembly(kernels.optimised(), find_chip(chip), {});
  };
  EXPECT_TRUE(contains(code_for("gfx1030", "butterfly -1, v1, 8, 31"), "row_xmask:8"));
  EXPECT_TRUE(contains(code_for("gfx942", "butterfly -1, v1, 1, 31"), "quad_perm:[1,0,3,2]"));
  EXPECT_TRUE(contains(code_for("gfx942", "up -1, v1, 2, 0x1000"), "row_shr:2"));
  EXPECT_TRUE(contains(code_for("gfx1100", "butterfly -1, v1, 16, 31"), "ds_swizzle_b32"));
  EXPECT_TRUE(contains(code_for("gfx1200", "index -1, v1, 5, 31"), "v_readlane_b32"));
}

TEST(AmdLanes, TheWarpsOfAWaveMayPartAtAVote) {
  expect_as_unoptimised(with_body(R"(jump b1(0)
  b1(v5: b32):
    v6: b32 = add v5, 7
    v7: pred = lt_u v6, v1
    v8: pred = vote any -1, v7
    branch v8, b1(v6), b2
  b2:
    v9: b32 = active_mask
    v10: b32 = popcount v9
    v11: b32, v12: pred = shuffle index v9, v1, 3, 31
    v13: b32 = special lane
    store align 16 v4, v6, v10, v11, v13)"),
                        120);
}

/// The body has its thread's number in %r0, and leaves words in %r1 and %r2.
Kernels with_ptx(std::string_view body) {
  return ptx(fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 out) {{
  .reg .b32 %r<8>; .reg .b64 %rd<4>; .reg .pred %p;
  mov.u32 %r0, %tid.x; mov.u32 %r1, 0; mov.u32 %r2, 0;
  {}
  ld.param.u64 %rd0, [out]; mad.wide.u32 %rd0, %r0, 16, %rd0; st.global.v2.u32 [%rd0], {{%r1, %r2}};
}})",
                         body),
             on_amd());
}

TEST(AmdLanes, MatchReduceAndElect) {
  const std::string eights = "and.b32 %r3, %r0, 24; shl.b32 %r3, 255, %r3; mad.lo.s32 %r4, %r0, 77777777, 5;";
  for (const std::string& body :
       {std::string("rem.u32 %r3, %r0, 5; match.any.sync.b32 %r1, %r3, -1; nanosleep.u32 9;"),
        std::string("div.u32 %r3, %r0, 50; mov.b64 %rd1, {7, %r3}; match.all.sync.b64 "
                    "%r1|%p, %rd1, -1; selp.u32 %r2, 1, 0, %p;"),
        eights + "redux.sync.add.s32 %r1, %r4, -1; redux.sync.min.s32 %r2, %r4, -1;",
        eights + "redux.sync.max.u32 %r1, %r4, %r3; redux.sync.xor.b32 %r2, %r4, %r3;",
        eights + "sub.s32 %r5, %r0, 45; div.s32 %r5, %r5, 4; and.b32 %r6, %r4, 31; fns.b32 %r1, %r4, %r6, %r5;" +
            "fns.b32 %r2, %r3, 31, -2; ld.param.u64 %rd2, [out]; prefetch.global.L2 [%rd2];",
        eights + "elect.sync %r1|%p, %r3; selp.u32 %r2, 1, 0, %p;"}) {
    SCOPED_TRACE(body);
    expect_as_unoptimised(with_ptx(body), 90);
  }
}

TEST(AmdLanes, TensorInstructionsAreRefusedByName) {
  EXPECT_TRUE(contains(refusal_of(with_ptx("movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r0;")),
                       "test.ptx:7:3: error: the PTX instruction 'movmatrix.sync.aligned.m8n8.trans.b16' is not"));
}

TEST(AmdLanes, WavesOf64AreOnlyForChipsThatHaveThem) {
  Kernels kernels = llvm_ir(R"(target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %chosen) "target-cpu"="gfx942" {
      %t = call i32 @llvm.amdgcn.workitem.id.x()
      %works = icmp uge i32 %t, 3
      br i1 %works, label %work, label %done
    work:
      %third = urem i32 %t, 3
      %is_third = icmp eq i32 %third, 0
      %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 %is_third)
      %halves = bitcast i64 %ballot to <2 x i32>
      %low = extractelement <2 x i32> %halves, i32 0
      %high = extractelement <2 x i32> %halves, i32 1
      %some = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 0)
      %before = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %some)
      %part = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %part)
      %partner = or i32 %t, 36
      %address = shl i32 %partner, 2
      %fetched = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %t)
      %read = call i32 @llvm.amdgcn.readlane(i32 %t, i32 %chosen)
      %first = call i32 @llvm.amdgcn.readfirstlane(i32 %t)
      %size = call i32 @llvm.amdgcn.wavefrontsize()
      %own = getelementptr [7 x i32], ptr addrspace(1) %out, i32 %t
      %a0 = insertvalue [7 x i32] poison, i32 %high, 0
      %a1 = insertvalue [7 x i32] %a0, i32 %before, 1
      %a2 = insertvalue [7 x i32] %a1, i32 %lane, 2
      %a3 = insertvalue [7 x i32] %a2, i32 %fetched, 3
      %a4 = insertvalue [7 x i32] %a3, i32 %read, 4
      %a5 = insertvalue [7 x i32] %a4, i32 %first, 5
      %a6 = insertvalue [7 x i32] %a5, i32 %size, 6
      store [7 x i32] %a6, ptr addrspace(1) %own
      br label %done
    done:
      ret void
    })");
  const auto expected = generate<uint32_t>(7 * 128, [](size_t index) {
    const auto t = static_cast<uint32_t>(index / 7);
    const uint32_t start = t & 64;
    uint64_t ballot = 0;
    for (uint32_t lane = 0; lane < 64; ++lane) ballot |= uint64_t{start + lane >= 3 && (start + lane) % 3 == 0} << lane;
    const std::array<uint64_t, 7> words = {ballot >> 32,
                                           static_cast<uint64_t>(std::popcount(ballot & low_mask(t % 64))),
                                           t % 64,
                                           t | 36,
                                           start + 50,
                                           std::max(start, 3U),
                                           64};
    return t < 3 ? 0 : static_cast<uint32_t>(words[index % 7]);
  });
  const std::vector<Argument> arguments = {inout(std::vector<uint32_t>(expected.size()), expected), 50};
  EXPECT_EQ(mismatches(kernels.run("gfx942", "k", {.block = {128}}, arguments), arguments), "");
  EXPECT_TRUE(contains(kernels.fault(route::optimised, "k", {.block = {128}}, arguments), "64 lanes of a wave"));
  EXPECT_THROW(kernels.ptx(), InputError);
  EXPECT_TRUE(contains(refusal_of(std::move(kernels)), "64 lanes of a wave is not supported on gfx1100"));
  EXPECT_TRUE(contains(refusal_of(llvm_ir(R"(target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @k() "target-cpu"="gfx942" { call void @llvm.amdgcn.wave.barrier() ret void })")),
                       "64 lanes"));
}

std::string warnings_of(std::string_view chip, std::string_view body) {
  Kernels kernels =
      opencl(fmt::format("kernel void k(volatile global int *lock, volatile global int *total) {{\n{} }}", body));
  return amdgpu::generate_code(kernels.optimised(), find_chip(chip), {}).warnings;
}

TEST(AmdWarnings, NameALockThatNeedsItsLanesToRunApart) {
  const std::string locked = "while (atomic_cmpxchg(lock, 0, 1) != 0) {} *total += 1; atomic_xchg(lock, 0);";
  EXPECT_TRUE(contains(warnings_of(amd, locked), "test.cl:2:8: warning: this spin lock"));
  EXPECT_TRUE(contains(warnings_of(amd, "int turn = atomic_inc(total); while (*lock != turn) {} *lock = turn + 1;"),
                       "spin lock"));
  EXPECT_EQ(warnings_of(amd, "if (get_local_id(0) == 0) {" + locked + "}"), "");
  EXPECT_EQ(
      warnings_of(
          amd,
          "for (int old = 0, seen; (seen = atomic_cmpxchg(lock, old, old * 3 + 1)) != old;) old = seen; *lock = 0;"),
      "");
  EXPECT_EQ(warnings_of(amd,
                        "for (bool done = false; !done;) if (atomic_cmpxchg(lock, 0, 1) == 0) { *total += 1; "
                        "atomic_xchg(lock, 0); done = true; }"),
            "");
}

TEST(AmdWarnings, NameBarriersAtWhichTheWarpsOfAWaveMayPart) {
  const std::string_view body =
      "if (get_local_id(0) < 32) { *lock = 1; barrier(CLK_GLOBAL_MEM_FENCE); } else { barrier(CLK_GLOBAL_MEM_FENCE); "
      "*total = *lock; }";
  EXPECT_TRUE(contains(warnings_of("gfx942", body), "warning: barriers are in different branches"));
  EXPECT_EQ(warnings_of(amd, body), "");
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

TEST(AmdLanes, EachWarpMayHaveItsOwn) {
  for (const std::string_view warp : {"shr.u32 %w, %t, 5;", "shfl.sync.idx.b32 %w, %t, 0, 31, -1;"}) {
    ptx(fmt::format(R"(.version 7.8
      .target sm_90
      .address_size 64
      .visible .entry k(.param .u64 out) {{
        .reg .b32 %t, %w, %x; .reg .b64 %at; .reg .pred %p;
        ld.param.u64 %at, [out]; cvta.to.global.u64 %at, %at; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 4, %at;
        {} setp.eq.u32 %p, %w, 0; @%p bra first;
        shfl.sync.bfly.b32 %x, %t, 2, 31, -1; st.global.u32 [%at], %x; ret;
      first:
        shfl.sync.bfly.b32 %x, %t, 1, 31, -1; red.global.add.u32 [%at], %x; ret;
      }})",
                    warp),
        {.chips = {"gfx1100", "gfx942"}})
        .check("k", {.block = {96}}, {out(generate<uint32_t>(96, [](size_t t) { return t ^ (t < 32 ? 1 : 2); }))});
  }
}

TEST(AmdLanes, TheClockRuns) {
  Kernels kernels = with_body(R"(v5: b32 = clock
    barrier 0
    v6: b32 = clock
    store align 8 v4, v5, v6)");
  for (const std::string& chip : on_amd().chips) {
    const auto times = kernels.run(chip, "k", {}, {scratch<uint32_t>(2)}).buffer<uint32_t>(0);
    EXPECT_LT(times[0], times[1]) << chip;
  }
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

TEST(AmdAtomics, FloatsAreAddedNativelyWhereTheChipCan) {
  const auto loops = [](std::string_view chip, std::string_view type, std::string_view scope) {
    Kernels kernels = with_body(fmt::format("v5: {0} = atomic fadd align 8 relaxed {1} v0, 1:{0}", type, scope));
    return compile_to_assembly(kernels.optimised(), find_chip(chip), {}).find("cmpswap") != std::string::npos;
  };
  EXPECT_TRUE(loops("gfx1030", "b32", "device"));
  EXPECT_FALSE(loops("gfx1200", "b32", "device"));
  EXPECT_TRUE(loops("gfx1200", "b64", "device"));
  EXPECT_FALSE(loops("gfx942", "b64", "device"));
  EXPECT_TRUE(loops("gfx942", "b64", "system"));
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
