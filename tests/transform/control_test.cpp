#include <fmt/format.h>

#include "transform/shapes.h"

namespace heddle::test {
namespace {

TEST(Inline, ALargeFunctionWithManyCallsStaysACall) {
  const std::string helper =
      "uint churn(uint x) {\n#pragma unroll\nfor (uint i = 0; i < 2000; i++) x = (x ^ i) * 3;\nreturn x; }";
  const auto churn = [](uint32_t x, int times) {
    for (int count = 0; count < 2000 * times; ++count) x = (x ^ count % 2000) * 3;
    return x;
  };
  Kernels once = word_kernel("out[t] = churn(x);", helper, {.assembles = false});
  check_words(once, [&](uint32_t x, uint32_t) { return churn(x, 1); });
  EXPECT_EQ(count_ops(once, Op::call), 0);
  Kernels often =
      word_kernel("out[t] = churn(churn(churn(churn(churn(churn(churn(churn(x))))))));", helper, {.assembles = false});
  check_words(often, [&](uint32_t x, uint32_t) { return churn(x, 8); });
  EXPECT_EQ(count_ops(often, Op::call), 8);
}

TEST(Inline, PtxPassesPrivateObjectsAsIntegers) {
  constexpr uint32_t rounds = 4000;
  std::string text =
      ".version 7.8\n.target sm_90\n.address_size 64\n.func churn(.param .b64 p) {\n"
      ".reg .b64 %a; .reg .b32 %x; ld.param.b64 %a, [p]; ld.u32 %x, [%a];\n";
  for (uint32_t round = 0; round < rounds; ++round)
    text += "xor.b32 %x, %x, " + std::to_string(round) + "; mul.lo.u32 %x, %x, 3;\n";
  text +=
      "st.u32 [%a], %x; ret; }\n.visible .entry k(.param .b64 out) {\n.local .align 4 .b8 word[4];\n"
      ".reg .b64 %a; .reg .b32 %x; mov.u32 %x, %ntid.x; st.local.u32 [word], %x; cvta.local.u64 %a, word;\n";
  uint32_t expected = 1;
  for (int call = 0; call < 4; ++call) {
    text += "{ .param .b64 p; st.param.b64 [p], %a; call.uni churn, (p); }\n";
    for (uint32_t round = 0; round < rounds; ++round) expected = (expected ^ round) * 3;
  }
  Kernels kernels = ptx(text + "ld.local.u32 %x, [word]; ld.param.b64 %a, [out]; st.global.u32 [%a], %x; ret; }",
                        {.assembles = false});
  kernels.check("k", {}, {out<uint32_t>({expected})});
  EXPECT_EQ(count_ops(kernels, Op::load), 0);
}

TEST(Inline, ALongChainOfCallsIsJoinedWhole) {
  constexpr uint32_t depth = 300;
  std::string chain = "void f0(uint *x) { *x += 1; }\n";
  for (uint32_t n = 1; n <= depth; ++n)
    chain += fmt::format("void f{0}(uint *x) {{ *x = *x * *x + {0}; f{1}(x); *x ^= *x >> 3; }}\n", n, n - 1);
  Kernels kernels = word_kernel(fmt::format("f{}(&x); out[t] = x;", depth), chain, {.assembles = false});
  check_words(kernels, [](uint32_t x, uint32_t) {
    for (uint32_t n = depth; n > 0; --n) x = x * x + n;
    x += 1;
    for (uint32_t n = 0; n < depth; ++n) x ^= x >> 3;
    return x;
  });
  EXPECT_EQ(count_ops(kernels, Op::call), 0);
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(Inline, OneCallOfACycleStays) {
  Kernels kernels =
      word_kernel("out[t] = f(x);",
                  "uint g(uint x);\nuint f(uint x) { return x ? g(x - 1) : 0; }\nuint g(uint x) { return f(x) + 1; }");
  EXPECT_EQ(kernels.optimised().functions.size(), 2);
  EXPECT_TRUE(assembles(kernels.ptx()));
}

TEST(Normalise, ALoopWithTwoEntriesIsRepaired) {
  Kernels kernels = word_kernel(R"(
    uint n = t & 7;
    if (x & 1) goto second;
    first: x = x * 3 + 1;
    second: x ^= n;
    if (n--) { if (x & 4) goto second; goto first; }
    out[t] = x;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    bool skips = (x & 1) != 0;
    for (int n = static_cast<int>(t & 7); n >= 0; --n) {
      x = (skips ? x : x * 3 + 1) ^ n;
      skips = (x & 4) != 0;
    }
    return x;
  });
}

TEST(IfConversion, ShortArmsBecomeSelects) {
  Kernels kernels = word_kernel("if (x > 4 && t != 9) { if (x & 1) x += t; else x ^= 5; } out[t] = x;");
  check_words(kernels, [](uint32_t x, uint32_t t) { return x > 4 && t != 9 ? ((x & 1) != 0 ? x + t : x ^ 5) : x; });
  EXPECT_EQ(kernel_of(kernels).blocks.size(), 1);
}

TEST(IfConversion, AnArmThatAWarpOftenSkipsKeepsItsBranch) {
  const std::string arm = "{ x ^= x >> 3; x *= 5; x ^= x >> 7; x *= 9; x ^= x >> 2; } out[t] = x;";
  const auto mixed = [](uint32_t x) {
    x = (x ^ x >> 3) * 5;
    x = (x ^ x >> 7) * 9;
    return x ^ x >> 2;
  };
  Kernels divergent = word_kernel("if (t & 1) " + arm);
  check_words(divergent, [&](uint32_t x, uint32_t t) { return (t & 1) != 0 ? mixed(x) : x; });
  EXPECT_EQ(kernel_of(divergent).blocks.size(), 1);
  Kernels uniform = word_kernel("if (in[1] & 1) " + arm);
  check_words(uniform, [&](uint32_t x, uint32_t) { return mixed(x); });
  EXPECT_GT(kernel_of(uniform).blocks.size(), 1);
}

TEST(IfConversion, AGuardedLoadStaysGuarded) {
  Kernels kernels = word_kernel("out[t] = x < 64 ? in[x] : 1;");
  check_words(kernels, [](uint32_t x, uint32_t) { return x < 64 ? input_word(x) : 1; });
}

TEST(ThreadJumps, AFlagThatDecidesALaterBranchDisappears) {
  Kernels kernels = word_kernel(
      "bool hit = false; if (x & 1) { out[t] = 4; hit = true; } if (hit) atomic_add(&out[t], t); else "
      "atomic_inc(&out[t]);");
  check_words(kernels, [](uint32_t x, uint32_t t) { return (x & 1) != 0 ? 4 + t : 1; });
  EXPECT_EQ(std::ranges::count(kernel_of(kernels).blocks, Exit::branch,
                               [](const Block& block) { return block.terminator.kind; }),
            1);
}

TEST(Unroll, NestedLoopsWithEarlyExits) {
  Kernels kernels = word_kernel(R"(
    uint a[6];
    for (int i = 0; i < 6; i++) { a[i] = x; for (int j = 0; j < i; j++) { if (j == (t & 3)) break; a[i] += a[j]; } }
    out[t] = a[5];)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    std::array<uint32_t, 6> a = {};
    for (uint32_t i = 0; i < 6; ++i) {
      a[i] = x;
      for (uint32_t j = 0; j < std::min(i, t & 3); ++j) a[i] += a[j];
    }
    return a[5];
  });
  EXPECT_EQ(count_loops(kernels), 0);
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(Unroll, PragmasAreObeyed) {
  const auto run = [](const std::string& pragma, const std::string& bound, size_t loops, size_t multiplies) {
    Kernels kernels =
        word_kernel("\n#pragma " + pragma + "\nfor (uint i = 0; i < " + bound + "; i++) x = (x ^ t) * 3; out[t] = x;");
    check_words(kernels, [](uint32_t x, uint32_t t) {
      for (int count = 0; count < 7; ++count) x = (x ^ t) * 3;
      return x;
    });
    EXPECT_EQ(count_loops(kernels), loops) << pragma;
    EXPECT_EQ(count_ops(kernels, Op::mul), multiplies) << pragma;
  };
  run("nounroll", "7", 1, 1);
  run("unroll", "7", 0, 7);
  run("unroll 3", "in[7]", 2, 4);  // With a loop for the remainder.
  run("unroll 3", "in[7] * 2 - i", 1, 3);
}

TEST(DeadLoops, ACountingLoopWithNoUseGoes) {
  Kernels kernels = word_kernel("uint y = x; for (uint i = 0; i < t; i++) y *= 3; out[t] = x;");
  check_words(kernels, [](uint32_t x, uint32_t) { return x; });
  EXPECT_EQ(count_loops(kernels), 0);
}

TEST(DeadLoops, ALoopThatMayNotEndStays) {
  Kernels kernels = word_kernel("for (uint i = 0; i != 2 * in[3]; i += 2) {} out[t] = x;");
  check_words(kernels, [](uint32_t x, uint32_t) { return x; });
  EXPECT_EQ(count_loops(kernels), 1);
}

TEST(Hoist, InvariantWorkLeavesTheLoopButNotItsGuard) {
  Kernels kernels = word_kernel(
      "uint sum = 0; for (uint i = 0; i < (x < 8 ? x : 0); i++) sum += (in[x] + 100) / (t + 1) ^ i; out[t] = sum;");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    uint32_t sum = 0;
    for (uint32_t i = 0; x < 8 && i < x; ++i) sum += (input_word(x) + 100) / (t + 1) ^ i;
    return sum;
  });
  EXPECT_EQ(count_ops_in_loops(kernels, Op::load), 0);
  EXPECT_EQ(count_ops_in_loops(kernels, Op::div_u), 0);
}

TEST(Hoist, ALoadThatTheLoopChangesStays) {
  Kernels kernels = word_kernel("uint i = 0; do { out[t + in[0] * i] = out[t] + 2; } while (++i < t);");
  check_words(kernels, [](uint32_t, uint32_t t) { return 2 * std::max(t, 1U); });
}

TEST(Sink, WorkMovesIntoTheArmThatNeedsIt) {
  Kernels kernels = word_kernel("uint y = x / (t + 1); if (x & 1) out[t] = y;");
  check_words(kernels, [](uint32_t x, uint32_t t) { return (x & 1) != 0 ? x / (t + 1) : 0; });
  const Function& function = kernel_of(kernels);
  EXPECT_EQ(
      std::ranges::count(function.blocks[entry_block].body, Op::div_u, [&](Value value) { return function.op(value); }),
      0);
}

}  // namespace
}  // namespace heddle::test
