// Block parameters become copies on edges.

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "backend/lowered.h"

namespace heddle::test {
namespace {

constexpr uint32_t threads = 8;

/// The entry block has the thread's number in v1, and its place in the output in v4.
std::string lower_blocks(std::string_view blocks) {
  return lower(fmt::format(R"(
kernel @k(out: global) exported {{
b0(v0: global):
  v1: b32 = special thread_x
  v2: b64 = zext v1
  v3: b64 = shl v2, 2
  v4: global = offset v0, v3
  {}
}})",
                           blocks));
}

template <typename Model>
testing::AssertionResult follows(const std::string& ptx, const Model& model) {
  return computes(ptx, threads, {out(generate<uint32_t>(threads, model))});
}

TEST(Branches, ALoopIsOneBranch) {
  const std::string ptx = lower_blocks(R"(jump b1(0, 0)
b1(v10: b32, v11: b32):
  v12: b32 = add v11, v10
  v13: b32 = add v10, 1
  v14: pred = lt_u v1, v13
  branch v14, b2, b1(v13, v12)
b2:
  store align 4 v4, v12
  ret)");
  EXPECT_EQ(count_matches(ptx, "bra"), 1);
  EXPECT_TRUE(contains(ptx, "@!%p"));
  EXPECT_FALSE(contains(ptx, "nounroll"));
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n * (n + 1) / 2; }));
}

TEST(Branches, AParameterOutlivesItsLoop) {
  for (const std::string_view exit :
       {"b2\nb2:\n store align 4 v4, v10", "b2(v10)\nb2(v20: b32):\n store align 4 v4, v20"}) {
    EXPECT_TRUE(follows(lower_blocks(fmt::format(R"(jump b1(0)
b1(v10: b32):
  v11: b32 = add v10, 1
  v12: pred = le_u v11, v1
  branch v12, b1(v11), {}
  ret)",
                                                 exit)),
                        [](size_t n) { return n; }));
  }
}

TEST(Branches, AFoldedAddressOutlivesItsLoop) {
  const std::string ptx = lower_blocks(R"(v5: global = offset v0, -4:b64
  jump b1(v5, 0)
b1(v10: global, v11: b32):
  v12: global = offset v10, 4:b64
  v13: b32 = add v11, 1
  v14: pred = le_u v13, v1
  branch v14, b1(v12, v13), b2
b2:
  store align 4 v12, v13
  ret)");
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n + 1; }));
}

TEST(Branches, TheConditionIsAParameter) {
  const std::string ptx = lower_blocks(R"(jump b1(true, 0)
b1(v10: pred, v11: b32):
  v12: b32 = add v11, 1
  v13: pred = lt_u v11, v1
  branch v10, b1(v13, v12), b2
b2:
  store align 4 v4, v12
  ret)");
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n + 2; }));
}

TEST(Branches, BothEdgesHaveOneTarget) {
  const std::string ptx = lower_blocks(R"(v5: pred = lt_u v1, 3
  branch v5, b1(v1), b1(70)
b1(v10: b32):
  store align 4 v4, v10
  ret)");
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n < 3 ? n : 70; }));
}

TEST(Branches, AnInnerLoopReadsTheOuterParameterAfterTheBackEdge) {
  const std::string ptx = lower_blocks(R"(jump b1(0)
b1(v10: b32):
  jump b2(0)
b2(v11: b32):
  v12: b32 = add v10, v11
  store align 4 v4, v12
  v13: pred = lt_u v10, v1
  v14: b32 = add v10, 1
  branch v13, b1(v14), b3
b3:
  v15: pred = lt_u v11, 200
  v16: b32 = add v11, 100
  branch v15, b2(v16), b4
b4:
  ret)");
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n + 200; }));
}

/// Four parameters are passed to each other in every kind of chain, fan and cycle.
TEST(Branches, ParametersAreCopiedInParallel) {
  std::string blocks = "jump b1(0, 1, 2, 3, 4)\n";
  std::vector<uint32_t> wanted(threads);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable
  constexpr size_t loops = 60;
  for (size_t loop = 0; loop < loops; ++loop) {
    std::array<size_t, 4> from = {0, 1, 2, 3};
    std::ranges::shuffle(from, random);
    if (loop % 2 == 0) from[random() % 4] = random() % 4;
    const size_t base = 100 * (loop + 1);
    blocks += fmt::format(R"(b{0}(v{2}0: b32, v{2}1: b32, v{2}2: b32, v{2}3: b32, v{2}4: b32):
  v{2}5: b32 = load align 4 v4
  v{2}6: b32 = mul v{2}5, 31
  v{2}7: b32 = add v{2}6, v{2}{3}
  store align 4 v4, v{2}7
  v{2}8: b32 = add v{2}0, 1
  v{2}9: pred = le_u v{2}8, v1
  branch v{2}9, b{0}(v{2}8, v{2}{3}, v{2}{4}, v{2}{5}, v{2}{6}), b{1}(0, 1, 2, 3, 4)
)",
                          loop + 1, loop + 2, base, from[0] + 1, from[1] + 1, from[2] + 1, from[3] + 1);
    for (uint32_t thread = 0; thread < threads; ++thread) {
      std::array<uint32_t, 4> held = {1, 2, 3, 4};
      for (uint32_t round = 0; round <= thread; ++round) {
        held = {held[from[0]], held[from[1]], held[from[2]], held[from[3]]};
        wanted[thread] = wanted[thread] * 31 + held[0];
      }
    }
  }
  blocks += fmt::format("b{}(v5: b32, v6: b32, v7: b32, v8: b32, v9: b32):\n ret", loops + 1);
  EXPECT_TRUE(computes(lower_blocks(blocks), threads, {out(wanted)}));
}

TEST(Branches, PathsThatNeverReturnExit) {
  const std::string ptx = lower_blocks(R"(v5: pred = eq v1, 100
  branch v5, b1, b2
b1:
  trap
b2:
  v6: pred = eq v1, 101
  branch v6, b3, b4
b3:
  unreachable
b4:
  store align 4 v4, v1
  end_thread)");
  EXPECT_TRUE(contains(ptx, "trap;\n\texit;"));
  EXPECT_EQ(count_matches(ptx, "exit;"), 3);
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n; }));
}

TEST(Branches, OnlyAMarkedLoopForbidsUnrolling) {
  const std::string ptx = lower_blocks(R"(jump b1(0)
b1(v10: b32): unroll 1
  v11: b32 = add v10, 1
  v12: pred = le_u v11, v1
  branch v12, b1(v11), b2
b2:
  store align 4 v4, v11
  ret)");
  EXPECT_TRUE(contains(ptx, "$b1:\n\t.pragma \"nounroll\";"));
  EXPECT_TRUE(follows(ptx, [](size_t n) { return n + 1; }));
}

}  // namespace
}  // namespace heddle::test
