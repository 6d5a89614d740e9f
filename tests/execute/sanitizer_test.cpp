// The sanitizer: a failing kernel for each kind of finding, and silence on correct kernels.

#include <cstring>

#include "driver/driver.h"
#include "execute/program.h"
#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

enum class Stage : uint8_t { as_written, through_ptx };

constexpr size_t buffer_words = 1024;
using Words = std::array<int32_t, buffer_words>;

struct Result {
  std::string finding;
  Words out = {};
};

/// Runs `k(out, spare)`. `out` is zeroed; of `spare` only the first word is initialised.
Result sanitize(const Module& module, const Launch& launch) {
  execute::Memory memory;
  const auto out = memory.allocate(sizeof(Words), "buffer 'out'");
  const auto spare = memory.allocate(sizeof(Words), "buffer 'spare'", {.is_uninitialised = true});
  memory.mark_initialised(spare, sizeof(int32_t));
  Result result;
  try {
    execute::Program(module, memory)
        .launch(execute::find_kernel(module, "k"), launch, std::vector<execute::Argument>{out, spare});
  } catch (const InputError& error) {
    result.finding = error.what();
  }
  std::memcpy(result.out.data(), memory.bytes(out).data(), sizeof(Words));
  return result;
}

/// An OpenCL kernel whose body starts on line 2, in blocks of 64 threads.
struct Kernel {
  std::string body;
  uint32_t blocks = 1;
  std::string declarations;

  [[nodiscard]] Result run(Stage stage) const {
    const std::string text = declarations +
                             "kernel void k(global int *out, global int *spare) { local int tile[64];"
                             " int i = get_local_id(0), block = get_group_id(0);\n" +
                             body + "}";
    const bool is_as_written = stage == Stage::as_written;
    Module module = compile_to_ir({"k.cl", text, Language::opencl}, {.level = is_as_written ? 0 : 3});
    if (!is_as_written) {
      const std::string code = compile_to_ptx(module, find_chip("sm_90"), {.line_info = true});
      module = compile_to_ir({"k.ptx", code, Language::ptx}, {.level = 0});
    }
    return sanitize(module, {.grid = {blocks}, .block = {64}, .sanitizing = {{true, is_as_written}}});
  }
};

void expect_parts(const Result& result, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) EXPECT_TRUE(contains(result.finding, part));
}

void expect_finding(const Kernel& kernel, std::initializer_list<std::string_view> parts) {
  SCOPED_TRACE(kernel.body);
  for (const Stage stage : {Stage::as_written, Stage::through_ptx}) expect_parts(kernel.run(stage), parts);
}

void expect_correct(const Kernel& kernel, size_t index, int32_t value) {
  SCOPED_TRACE(kernel.body);
  for (const Stage stage : {Stage::as_written, Stage::through_ptx}) {
    const Result result = kernel.run(stage);
    EXPECT_EQ(result.finding, "");
    EXPECT_EQ(result.out[index], value);
  }
}

/// The body finds the thread's index in %r0, `out` in %rd0, `&out[%r0]` in %rd1 and `&tile[%r0]` in %r2.
Result run_ptx(const std::string& body, uint32_t threads) {
  const std::string text = R"(.version 7.8
      .target sm_90
      .address_size 64
      .visible .entry k(.param .u64 out, .param .u64 spare) {
      .reg .pred %p<2>; .reg .b32 %r<8>; .reg .b64 %rd<2>; .shared .align 4 .b8 tile[256];
      mov.u32 %r0, %tid.x; ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r0, 4, %rd0;
      mov.u32 %r1, tile; mad.lo.u32 %r2, %r0, 4, %r1;
      )" + body + " ret; }";
  return sanitize(compile_to_ir({"k.ptx", text, Language::ptx}, {.level = 0}),
                  {.block = {threads}, .sanitizing = execute::Sanitizing()});
}

constexpr int32_t sum_below(int32_t count) { return count * (count - 1) / 2; }

TEST(Sanitizer, FindsBadAddressesInEverySpace) {
  const auto finding = [](const std::string& body) {
    return Kernel{body, 1, "constant int table[4] = {1, 2, 3, 4};"}.run(Stage::as_written);
  };
  expect_parts(finding("int unused = out[1000 + i];"),
               {"k.cl:2:", "out-of-bounds load", "buffer 'out'", "thread (24, 0, 0)"});
  expect_parts(finding("tile[i + 1] = 0;"), {"out-of-bounds store", "shared variable", "thread (63, 0, 0)"});
  expect_parts(finding("int a[4]; a[i] = 0;"), {"out-of-bounds store", "local object", "thread (4, 0, 0)"});
  expect_parts(finding("out[i] = table[i];"), {"out-of-bounds load", "constant variable", "thread (4, 0, 0)"});
  expect_parts(finding("local char *p = (local char *)tile + 1; *(local int *)p = 0;"), {"misaligned store"});
}

TEST(Sanitizer, FindsRacesBetweenLanesWarpsAndBlocks) {
  expect_finding({"tile[i] = i;\n out[i] = tile[i ^ 1];"},
                 {"k.cl:3:", "data race: load of 4 bytes at offset 4 of shared variable", "thread (0, 0, 0)",
                  "k.cl:2:9: note: it races with this store of 4 bytes, in block (0, 0, 0), thread (1, 0, 0)"});
  expect_finding({"tile[i] = i;\n out[i] = tile[i ^ 32] + 1;"},
                 {"k.cl:2:9: error: data race: store", "thread (32, 0, 0)", "this load of 4 bytes"});
  expect_finding({"out[i] = block; barrier(CLK_GLOBAL_MEM_FENCE);", 2},
                 {"data race: store", "buffer 'out', in kernel 'k', block (1, 0, 0)", "in block (0, 0, 0)"});
}

TEST(Sanitizer, FindsAStoreThatRacesWithAnotherThreadsLoad) {
  expect_finding({"int x = out[64]; out[i] = x; if (i == 63) out[64] = 1;"}, {"data race: store", "this load"});
}

TEST(Sanitizer, FindsARaceBetweenAnAtomicAndAPlainAccess) {
  expect_finding({"atomic_inc(out); if (i == 63) out[1] = out[0];"}, {"data race: load", "this atomic access"});
}

TEST(Sanitizer, TellsTheBytesOfAWordApart) {
  expect_correct({"((global char *)out)[i] = 1;"}, 15, 0x01010101);
  expect_finding({"((global char *)out)[i] = 1; if (i == 3) out[16] = out[0];"}, {"data race"});
}

Kernel last_block_reduction(const std::string& fence) {
  return {R"(
      local int is_last;
      if (i == 0) {
        spare[1 + block] = block;)" +
              fence + R"(
        is_last = atomic_inc(spare) == get_num_groups(0) - 1;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (is_last)
        for (int j = i; j < get_num_groups(0); j += 64) atomic_add(out, spare[1 + j]);)",
          100};
}

TEST(Sanitizer, AtomicsOrderBlocksOnlyAfterAGlobalFence) {
  expect_correct(last_block_reduction("mem_fence(CLK_GLOBAL_MEM_FENCE);"), 0, sum_below(100));
  expect_finding(last_block_reduction("mem_fence(CLK_LOCAL_MEM_FENCE);"), {"data race", "block (99, 0, 0)"});
  expect_finding(last_block_reduction(""), {"data race", "block (99, 0, 0)"});
}

TEST(Sanitizer, AFenceDoesNotPublishLaterStores) {
  expect_finding({R"(
      if (i == 0 && block == 0) { mem_fence(CLK_GLOBAL_MEM_FENCE); out[1] = 1; atomic_inc(out); }
      if (i == 0 && block == 1 && atomic_inc(out) == 1) out[2] = out[1];)",
                  2},
                 {"data race"});
}

TEST(Sanitizer, AcceptsASpinLock) {
  expect_correct({R"(
      for (bool done = false; !done;) {
        if (atomic_cmpxchg(spare, 0, 1) != 0) continue;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        ++*out;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(spare, 0);
        done = true;
      })",
                  3},
                 0, 3 * 64);
}

TEST(Sanitizer, AWarpBarrierOrdersOnlyItsLanes) {
  const auto exchange = [](const std::string& distance) {
    return run_ptx("st.shared.u32 [%r2], %r0; bar.warp.sync -1; xor.b32 %r3, %r0, " + distance +
                       "; mad.lo.u32 %r3, %r3, 4, %r1; ld.shared.u32 %r4, [%r3]; st.global.u32 [%rd1], %r4;",
                   64);
  };
  const Result within = exchange("1");
  EXPECT_EQ(within.finding, "");
  EXPECT_EQ(within.out[40], 41);
  expect_parts(exchange("32"), {"data race"});
}

TEST(Sanitizer, FindsUninitialisedValuesInEverySpace) {
  expect_finding({"if (i < 63) tile[i] = i; barrier(CLK_LOCAL_MEM_FENCE); int x = tile[63 - i];\n out[i] = x * 3;"},
                 {"k.cl:3:", "an uninitialised value is stored in buffer 'out'", "thread (0, 0, 0)",
                  "k.cl:2:", "it was read here, at offset 252 of shared variable"});
  expect_finding({"int a[64]; a[out[0]] = 1; out[i + 1] = a[i] * 3;"},
                 {"an uninitialised value", "thread (1, 0, 0)", "at offset 4 of"});
  expect_finding({"if (spare[i]) atomic_inc(out);"}, {"decides a branch", "at offset 4 of buffer 'spare'"});
  expect_finding({"out[i] = out[64 + spare[i]];"}, {"is used as an address"});
  expect_finding({"atomic_inc(tile + i);"}, {"is updated by an atomic"});
}

TEST(Sanitizer, FindsUninitialisedCopiesInCodeAsWritten) {
  expect_parts(Kernel{"out[i] = tile[i];"}.run(Stage::as_written), {"an uninitialised value is stored"});
  expect_parts(Kernel{"int x; if (i != 7) x = 1; out[i] = x;"}.run(Stage::as_written),
               {"never assigned", "thread (7, 0, 0)"});
}

TEST(Sanitizer, ForgetsEarlierBlocksAndCalls) {
  expect_finding({"if (block == 0) tile[i] = 1; out[64 * block + i] = tile[i ^ out[999]] * 3;", 2},
                 {"uninitialised", "block (1, 0, 0)"});
  const Kernel twice{"out[i] = f(0) + f(1);", 1, "int f(int n) { int a[2]; a[n] = 1; return a[0]; }"};
  expect_parts(twice.run(Stage::as_written), {"uninitialised"});
}

TEST(Sanitizer, FollowsUninitialisedValuesThroughShuffles) {
  const auto broadcast = [](const std::string& lane) {
    return run_ptx(
        "setp.eq.u32 %p0, %r0, 0; @%p0 st.shared.u32 [%r2], 5; ld.shared.u32 %r3, [%r2];"
        "shfl.sync.idx.b32 %r4, %r3, " +
            lane + ", 31, -1; add.u32 %r4, %r4, 1; st.global.u32 [%rd1], %r4;",
        32);
  };
  EXPECT_EQ(broadcast("0").finding, "");
  expect_parts(broadcast("1"), {"uninitialised", "at offset 4 of"});
}

TEST(Sanitizer, AcceptsCopiesOfPaddingAndUnwrittenMembers) {
  expect_correct({R"(
      local S staged[64];
      staged[i] = pass(make(i));
      barrier(CLK_LOCAL_MEM_FENCE);
      S s = staged[63 - i];
      ((global S *)out)[i] = s;
      ((global S *)spare)[i] = make(i);
      float3 v; v.x = 1; v.y = 2; v.z = s.c;
      ((global float3 *)out)[128 + i] = v * 2;)",
                  1,
                  "typedef struct { char c; int unwritten; int n; } S;"
                  "S make(int n) { S s; s.c = 1; s.n = n; return s; } S pass(S s) { return s; }"},
                 2, 63);
}

TEST(Sanitizer, FindsBarriersUnderDivergence) {
  expect_finding({"if (i < 16) barrier(CLK_LOCAL_MEM_FENCE); out[i] = 1;"},
                 {"k.cl:2:13: error: barrier under divergence", "thread (16, 0, 0) has ended"});
  expect_finding({"for (int j = 0; j <= i / 32; ++j) barrier(CLK_LOCAL_MEM_FENCE);"}, {"barrier under divergence"});
  const Kernel calls{"if (i < 32) wait();\n else wait();", 1, "void wait() { barrier(CLK_LOCAL_MEM_FENCE); }"};
  expect_parts(calls.run(Stage::as_written), {"different barriers", "k.cl:2:13: note: thread (0, 0, 0) waits here"});
}

TEST(Sanitizer, HoldsPtxToItsOwnRulesForBarriers) {
  const auto split = [](const std::string& barrier, const std::string& lanes) {
    return run_ptx("setp.lt.u32 %p0, %r0, " + lanes + "; @%p0 bra other; " + barrier + " ret; other: " + barrier, 64);
  };
  expect_parts(split("bar.sync 0;", "16"), {"barrier under divergence"});
  EXPECT_EQ(split("bar.sync 0;", "32").finding, "");
  EXPECT_EQ(split("barrier.sync 0;", "16").finding, "");
}

TEST(Sanitizer, AcceptsAReduction) {
  expect_correct({R"(
      tile[i] = i;
      for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) tile[i] += tile[i + step];
      }
      if (i == 0) out[block] = tile[0];)",
                  3},
                 2, sum_below(64));
}

TEST(Sanitizer, AcceptsAScan) {
  expect_correct({R"(
      tile[i] = i;
      for (int step = 1; step < 64; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = i >= step ? tile[i - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[i] += before;
      }
      out[64 * block + i] = tile[i];)",
                  2},
                 64 + 40, sum_below(41));
}

TEST(Sanitizer, AcceptsATiledProduct) {
  expect_correct({R"(
      local int other[64];
      int row = i / 8, column = i % 8, sum = 0;
      for (int start = 0; start < 32; start += 8) {
        tile[i] = start + column;
        other[i] = column;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 8; ++j) sum += tile[8 * row + j] * other[8 * j + column];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[64 * block + i] = sum;)",
                  2},
                 3, 3 * sum_below(32));
}

TEST(Sanitizer, AcceptsAHistogram) {
  expect_correct({R"(
      tile[i] = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_inc(tile + i % 4);
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_add(out + i, tile[i]);)",
                  5},
                 3, 5 * 16);
}

}  // namespace
}  // namespace heddle::test
