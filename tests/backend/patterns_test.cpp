// Instructions that cover several ops.

#include <fmt/core.h>

#include "backend/lowered.h"

namespace heddle::test {
namespace {

const std::vector<uint32_t> words = {0, 1, 2, 3, 0x7f, 0x80, 0x8001, 0x7fffffff, 0x80000000, 0xfedcba98, UINT32_MAX};
constexpr uint32_t other = 0x87654321;

/// Each thread's word is v10, at the address v9; v11 is `other`. `body` computes the b64 v99.
std::string lower_body(std::string_view body, std::string_view chip = "sm_90") {
  return lower(fmt::format(R"(
kernel @k(out: global, in: global, other: b32) exported {{
b0(v0: global, v1: global, v11: b32):
  v2: b32 = special thread_x
  v3: b32 = shl v2, 3
  v4: b64 = zext v3
  v5: global = offset v0, v4
  v6: b32 = shl v2, 2
  v7: b64 = zext v6
  v9: global = offset v1, v7
  v10: b32 = load align 4 v9
  {}
  store align 8 v5, v99
  ret
}})",
                           body),
               chip);
}

template <typename Model>
testing::AssertionResult follows(const std::string& ptx, const Model& model) {
  const auto wanted = generate<uint64_t>(words.size(), [&](size_t index) { return model(words[index]); });
  return computes(ptx, words.size(), {out(wanted), in(words), other});
}

int64_t as_signed(uint32_t word) { return static_cast<int32_t>(word); }

TEST(Patterns, ProductsOfExtendedWordsAreWide) {
  const std::string plain = lower_body("v20: b64 = zext v10\n v21: b64 = zext v11\n v99: b64 = mul v20, v21");
  EXPECT_TRUE(contains(plain, "mul.wide.u32"));
  EXPECT_TRUE(follows(plain, [](uint32_t x) { return uint64_t{x} * other; }));

  const std::string added = lower_body("v20: b64 = sext v10\n v21: b64 = mul v20, -12:b64\n v99: b64 = add v21, 5:b64");
  EXPECT_TRUE(contains(added, ".wide.s32"));
  EXPECT_FALSE(contains(added, "cvt.s64"));
  EXPECT_TRUE(follows(added, [](uint32_t x) { return as_signed(x) * -12 + 5; }));
}

TEST(Patterns, ProductsThatDoNotFitStayNarrow) {
  EXPECT_TRUE(follows(lower_body("v20: b64 = zext v10\n v21: b64 = sext v11\n v99: b64 = mul v20, v21"),
                      [](uint32_t x) { return uint64_t{x} * as_signed(other); }));
  EXPECT_TRUE(follows(lower_body("v20: b64 = zext v10\n v99: b64 = mul v20, -3:b64"),
                      [](uint32_t x) { return uint64_t{x} * -3; }));
  for (const int amount : {30, 31, 32}) {
    EXPECT_TRUE(follows(lower_body(fmt::format("v20: b64 = sext v10\n v99: b64 = shl v20, {}", amount)),
                        [&](uint32_t x) { return static_cast<uint64_t>(as_signed(x)) << amount; }));
    EXPECT_TRUE(follows(lower_body(fmt::format("v20: b64 = zext v10\n v99: b64 = shl v20, {}", amount)),
                        [&](uint32_t x) { return uint64_t{x} << amount; }));
  }
}

TEST(Patterns, LoadsExtend) {
  const std::string ptx = lower_body(R"(
  v20: b8 = load v9
  v21: b32 = sext v20
  v22: global = offset v9, 2:b64
  v23: b16 = load align 2 v22
  v24: b32 = zext v23
  v99: b64 = join v21, v24)");
  EXPECT_EQ(count_matches(ptx, R"(ld\.global\.s8|ld\.global\.u16 %r\d+, \[%rd\d+\+2\])"), 2);
  EXPECT_EQ(count_matches(ptx, R"(cvt\.s32|and\.)"), 0);
  EXPECT_TRUE(follows(ptx, [](uint32_t x) { return uint64_t{x >> 16} << 32 | (sign_extend(x, 8) & UINT32_MAX); }));
}

TEST(Patterns, OneLoadExtendsBothWays) {
  const std::string ptx = lower_body(R"(
  v20: b8, v21: b8 = load align 2 v9
  v22: b32 = sext v20
  v23: b32 = zext v21
  v99: b64 = join v22, v23)");
  EXPECT_TRUE(follows(ptx, [](uint32_t x) { return uint64_t{x >> 8 & 255} << 32 | (sign_extend(x, 8) & UINT32_MAX); }));
}

TEST(Patterns, NegatedConditionsSwapTheChoice) {
  const std::string ptx = lower_body(R"(
  v20: pred = lt_u v10, 128
  v21: pred = bit_xor v20, true
  v99: b64 = select v21, 7:b64, 9:b64)");
  EXPECT_FALSE(contains(ptx, "not.pred"));
  EXPECT_TRUE(follows(ptx, [](uint32_t x) { return x < 128 ? 9 : 7; }));
}

TEST(Patterns, WholeByteFunnelShiftsPermuteOnKepler) {
  for (const std::string_view amount :
       {"v21: b32 = shl v10, 3", "v21: b32 = mul v10, 8", "v20: b32 = shl v10, 3\n v21: b32 = bit_and v20, 31"}) {
    const std::string ptx = lower_body(fmt::format(R"({}
  v22: b32 = funnel_right v11, v10, v21
  v23: b32 = funnel_left v11, v10, v21
  v99: b64 = join v22, v23)",
                                                   amount),
                                       "sm_30");
    EXPECT_EQ(count_matches(ptx, R"(prmt\.)"), 2);
    EXPECT_TRUE(follows(ptx, [](uint32_t x) {
      const uint64_t both = uint64_t{other} << 32 | x;
      return (both >> x % 4 * 8 & UINT32_MAX) | both << x % 4 * 8 >> 32 << 32;
    }));
  }
}

TEST(Patterns, OnlyPermittedOperationsMayFuse) {
  const std::string ptx = lower_body(R"(
  v20: b32 = fmul v10, v11
  v21: b32 = fadd v20, v11
  v22: b32 = fmul may_fuse v10, v10
  v23: b32 = fsub may_fuse v22, v11
  v24: b32 = fdiv 0x3f800000, v23
  v99: b64 = join v21, v24)");
  for (const char* name : {"mul.rn.f32", "add.rn.f32", "mul.f32", "sub.f32", "rcp.rn.f32"}) {
    EXPECT_TRUE(contains(ptx, name));
  }
}

}  // namespace
}  // namespace heddle::test
