// Unrolling by a factor, the forecast for complete unrolling, and the rotation of nests.
#include <climits>

#include "transform/shapes.h"

namespace heddle::test {
namespace {

/// The body, which returns a word, is both OpenCL C and C++.
template <typename Host>
Kernels check_body(const std::string& body, const Host& host) {
  Kernels kernels = word_kernel("out[t] = f(x, t);", "uint f(uint x, uint t) {" + body + "}",
                                {.chips = {"sm_90", "gfx1100"}, .assembles = false});
  check_words(kernels, host);
  return kernels;
}

#define CHECK_BODY(...) check_body(#__VA_ARGS__, [](uint x, [[maybe_unused]] uint t) -> uint { __VA_ARGS__ })
#define EXPECT_LOOPS(count, ...)               \
  {                                            \
    Kernels kernels = CHECK_BODY(__VA_ARGS__); \
    EXPECT_EQ(count_loops(kernels), count);    \
  }
// The copies, and the original for the remainder.
#define EXPECT_UNROLLED(...) EXPECT_LOOPS(2, for (__VA_ARGS__) x = x * x + (i ^ t); return x;)

// NOLINTBEGIN(modernize-avoid-c-style-cast): OpenCL C has no other casts.

TEST(UnrollCounted, EveryTestWithEveryRemainder) {
  EXPECT_UNROLLED(uint i = 0; i < t; ++i);
  EXPECT_UNROLLED(uint i = 3; i <= t; i += 2);
  EXPECT_UNROLLED(uint i = 0; i != t; ++i);
  EXPECT_UNROLLED(uint i = 3 * t + 5; i != 5; i -= 3);
  EXPECT_UNROLLED(int i = -9; i < (int)t - 20; i += 3);
  EXPECT_UNROLLED(int i = 40; i > (int)t - 5; --i);
  EXPECT_UNROLLED(int i = 40; i >= (int)t - 5; i -= 2);
  EXPECT_UNROLLED(ulong i = 0xfffffff0; i < 0xfffffff0UL + t; ++i);
}

TEST(UnrollCounted, BoundsAtTheEndsOfTheType) {
  EXPECT_UNROLLED(int i = INT_MIN; i < INT_MIN + (int)t; ++i);
  EXPECT_UNROLLED(int i = INT_MAX - 70; i < INT_MAX - (int)t; ++i);
  EXPECT_UNROLLED(int i = INT_MAX; i > INT_MAX - (int)t; --i);
  EXPECT_UNROLLED(uint i = UINT_MAX; i > UINT_MAX - t; --i);
  EXPECT_UNROLLED(uint i = UINT_MAX - 9; i != t; ++i);
  // The counter starts beyond the bound, and comes under it by wrapping.
  CHECK_BODY(uint i = UINT_MAX; do { x = x * x + i; } while (++i < t); return x;);
  CHECK_BODY(uint i = t % 3; do { x = x * x + i; } while (i++ < t / 2); return x;);
}

TEST(UnrollCounted, AKnownTripCountNeedsNoRemainder) {
  EXPECT_LOOPS(1, for (uint i = 0; i < 1000; ++i) x = x * x + i; return x;);
  EXPECT_LOOPS(1, for (int i = 2002; i > 0; i -= 2) x = x * x + i; return x;);
  EXPECT_UNROLLED(uint i = 0; i < 1009; ++i);
}

TEST(UnrollCounted, OtherExitsStay) {
  EXPECT_LOOPS(
      2, for (uint i = 0; i < t; ++i) {
        x = x * x + i;
        if (x % 16 == 1) return x + i;
      } return ~x;);
}

// NOLINTEND(modernize-avoid-c-style-cast)

TEST(UnrollCounted, LeavesWhatItCannotCountOrMustNotPart) {
  EXPECT_LOOPS(1, for (uint i = 1; i < t; i += i) x = x * x + i; return x;);
  EXPECT_LOOPS(1, for (uint i = 0; i < x % 64; ++i) x = x * x + i; return x;);
  for (const std::string loop : {"for (uint i = 0; i < in[7]; i++) { x *= x; barrier(CLK_LOCAL_MEM_FENCE); }",
                                 "\n#pragma nounroll\nfor (uint i = 0; i < t; i++) x *= x;"}) {
    Kernels kernels = word_kernel(loop + "out[t] = x;");
    EXPECT_EQ(count_ops(kernels, Op::mul), 1) << loop;
  }
}

TEST(UnrollCounted, PointersCountToo) {
  Kernels kernels = word_kernel("for (global const uint *p = in; p < in + t; p++) x += *p; out[t] = x;");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    for (uint32_t index = 0; index < t; ++index) x += input_word(index);
    return x;
  });
  EXPECT_EQ(count_loops(kernels), 2);
}

TEST(UnrollCounted, StopsShortOfTheNextStepOfOccupancy) {
  const auto loads_with_live_values = [](uint32_t count) {
    const std::string each = "_Pragma(\"unroll\") for (uint j = 0; j < " + std::to_string(count) + "; j++) ";
    Kernels kernels = word_kernel("uint held[32];" + each + "held[j] = in[j] * x;" +
                                  "for (uint i = 0; i < t / 2; i++) x += in[i] * in[i + 32] + in[i + 9];" + each +
                                  "x = x * 3 ^ held[j]; out[t] = x;");
    check_words(kernels, [&](uint32_t x, uint32_t t) {
      const uint32_t first = x;
      for (uint32_t i = 0; i < t / 2; ++i) x += input_word(i) * input_word(i + 32) + input_word(i + 9);
      for (uint32_t j = 0; j < count; ++j) x = x * 3 ^ input_word(j) * first;
      return x;
    });
    return count_ops_in_loops(kernels, Op::load);
  };
  EXPECT_EQ(loads_with_live_values(2), 3 * (4 + 1));
  EXPECT_EQ(loads_with_live_values(16), 3 * (2 + 1));
}

TEST(Unroll, ALoopOverATileBecomesOffsets) {
  Kernels kernels = word_kernel(R"(
    local uint tile[64];
    tile[t] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < 60; i++) x = (x ^ tile[t % 4 + i]) * (x >> 3 | 1) + (x >> 7);
    out[t] = x;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    for (uint32_t i = 0; i < 60; ++i) x = (x ^ input_word(t % 4 + i)) * (x >> 3 | 1) + (x >> 7);
    return x;
  });
  EXPECT_EQ(count_loops(kernels), 0);
}

TEST(Unroll, ASmallTriangleGoesEntirely) {
  EXPECT_LOOPS(
      0, for (uint k = 2; k <= 32; k *= 2) {
        for (uint j = k / 2; j > 0; j /= 2) x = x * x + (t ^ j);
      } return x;);
}

TEST(PowerDivisors, StridesThatDoubleOrHalveNeedNoDivision) {
  const auto divisions = [](Kernels kernels) {
    return count_ops(kernels, Op::div_u) + count_ops(kernels, Op::rem_u) + count_ops(kernels, Op::div_s) +
           count_ops(kernels, Op::rem_s);
  };
  EXPECT_EQ(divisions(CHECK_BODY(for (uint s = 1; s < t; s *= 2) x = x / s + x % (2 * s) * 3; return x;)), 0);
  EXPECT_EQ(divisions(CHECK_BODY(for (uint s = 1U << t % 32; s != 0; s /= 2) x += x / s; return x;)), 0);
  EXPECT_EQ(divisions(CHECK_BODY(const int y = x / 2; const int s = 1U << t % 32; return y / s + y % s * 5;)), 0);
  EXPECT_GT(divisions(CHECK_BODY(const int y = x; const int s = 1 << t % 30; return y / s;)), 0);
  EXPECT_GT(divisions(CHECK_BODY(uint r = 1; for (uint s = 1; s < t; s = r, r = 2 * r + 1) x += x / s; return x;)), 0);
}

TEST(RotateLoops, ALoopThatStartsWithAnotherTestsAtItsBottom) {
  Kernels kernels = CHECK_BODY(for (uint i = 1; i < t; i += i) {
    for (uint j = 1; j < t / 2; j += j) x = x * x + j;
  } return x;);
  const Function& function = kernel_of(kernels);
  const Predecessors predecessors = predecessors_of(function);
  const Loops loops(function);
  ASSERT_EQ(loops.size(), 2);
  EXPECT_EQ(function.blocks[predecessors[loops[LoopId(0)].header()].back().source].terminator.kind, Exit::branch);
}

TEST(Forward, AWordThatIsMovedStaysKnownWhereItWas) {
  Kernels kernels = word_kernel(R"(
    local uint words[128];
    words[2 * t] = x, words[2 * t + 1] = t;
    barrier(CLK_LOCAL_MEM_FENCE);
    local uint *from = words + 2 * t, *to = from + x % 2;
    *to = *from;
    out[t] = *from;)");
  check_words(kernels, [](uint32_t x, uint32_t) { return x; });
  EXPECT_EQ(count_ops(kernels, Op::load), 2);
}

}  // namespace
}  // namespace heddle::test
