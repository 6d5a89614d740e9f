#include <fmt/format.h>

#include <limits>

#include "transform/shapes.h"

namespace heddle::test {
namespace {

template <typename Integer>
void check_division_by_constants(const std::string& type) {
  using Limits = std::numeric_limits<Integer>;
  std::vector<Integer> divisors = {2,
                                   3,
                                   5,
                                   6,
                                   7,
                                   10,
                                   14,
                                   19,
                                   641,
                                   1000,
                                   65536,
                                   1000000007,
                                   Limits::max(),
                                   Limits::max() - 1,
                                   Limits::max() / 2 + 1,
                                   Limits::max() / 2 + 2};
  if (Limits::is_signed)
    divisors.insert(divisors.end(), {static_cast<Integer>(-2), static_cast<Integer>(-3), static_cast<Integer>(-7),
                                     static_cast<Integer>(-16), Limits::min()});
  std::vector<Integer> dividends = {0, Limits::min(), Limits::min() + 1};
  for (const Integer divisor : divisors) {
    const Integer multiple = Limits::max() / divisor * divisor;
    dividends.insert(dividends.end(),
                     {divisor, multiple, static_cast<Integer>(multiple - 1), static_cast<Integer>(-multiple)});
  }
  for (uint64_t index = 0; index < 100; ++index) dividends.push_back(static_cast<Integer>(index * 0x9e3779b97f4a7c15));

  std::string body;
  for (const Integer divisor : divisors) {
    body += fmt::format("*out++ = x / ({0}){1}UL; *out++ = x % ({0}){1}UL; *out++ = (x & 0xffffff) / ({0}){1}UL;\n",
                        type, static_cast<uint64_t>(divisor));
  }
  std::vector<Integer> expected;
  for (const Integer x : dividends) {
    for (const Integer divisor : divisors)
      expected.insert(expected.end(), {x / divisor, x % divisor, (x & 0xffffff) / divisor});
  }
  Kernels kernels = opencl("kernel void k(global " + type + " *out, global " + type + " *in) {\n" + type +
                           " x = in[get_local_id(0)];\n"
                           "out += get_local_id(0) * " +
                           std::to_string(3 * divisors.size()) + ";\n" + body + "}");
  kernels.check("k", {.block = {static_cast<uint32_t>(dividends.size())}}, {out(expected), in(dividends)});
  for (const Op op : {Op::div_u, Op::div_s, Op::rem_u, Op::rem_s}) EXPECT_EQ(count_ops(kernels, op), 0) << name_of(op);
}

TEST(Division, ByConstants) {
  check_division_by_constants<uint32_t>("uint");
  check_division_by_constants<int32_t>("int");
  check_division_by_constants<uint64_t>("ulong");
  check_division_by_constants<int64_t>("long");
}

TEST(Division, AQuotientAndItsRemainderDivideOnce) {
  Kernels kernels =
      word_kernel("int r = (int)x % (int)(in[3] + t); out[t] = r * 1000 + (uint)((int)x / (int)(in[3] + t));");
  check_words(kernels, [](int32_t x, int32_t t) { return static_cast<uint32_t>(x % (3 + t) * 1000) + x / (3 + t); });
  EXPECT_EQ(count_ops(kernels, Op::div_s), 1);
  EXPECT_EQ(count_ops(kernels, Op::rem_s), 0);
}

TEST(Division, ExtendedSignedOperandsStayWideWhereTheQuotientMayNotFit) {
  Kernels kernels = opencl("kernel void k(global long *out, int a, int b) { *out = (long)a / (long)b; }");
  kernels.check("k", {}, {out<int64_t>({int64_t{1} << 31}), INT32_MIN, -1});
}

TEST(Rotates, UsualSpellingsAreFunnelShifts) {
  for (const std::string spelling :
       {"(x << t) | (x >> (32 - t))", "(x >> (-t & 31)) | (x << (t % 32))",
        "(x << (t & 31)) | (x >> ((32 - (t & 31)) & 31))", "(t & 31) ? (x << (t & 31)) | (x >> (32 - (t & 31))) : x",
        "(t & 31) ? (x << (t & 31)) + (x >> (32 - (t & 31))) : x",
        "(t & 31) ? (x << (t & 31)) ^ (x >> (32 - (t & 31))) : x", "(x << (t & 31)) | (x >> 1 >> (31 - (t & 31)))",
        "(x << (t & 31)) | (x >> 1 >> (~t & 31))", "rotate((uint2)(x, 0), (uint2)(t)).x",
        "(((uint4)(x) << (uint4)(t)) | ((uint4)(x) >> (32 - (uint4)(t)))).z",
        "(uint)((upsample(x, x) << (t & 31)) >> 32)", "(uint)(((ulong)x << 32 | x) >> (-t & 31))",
        "(uint)(as_ulong((uint2)(x, x)) >> (32 - t) % 32)"}) {
    SCOPED_TRACE(spelling);
    Kernels kernels = word_kernel("out[t] = " + spelling + ";");
    check_words(kernels, [](uint32_t x, uint32_t t) { return std::rotl(x, static_cast<int>(t)); });
    EXPECT_EQ(count_matches(kernels.ptx(), R"(shf\.)"), 1);
    EXPECT_EQ(count_matches(kernels.ptx(), R"(sh[lr]\.|selp)"), 0);
  }
}

TEST(Rotates, WideOnesAreTwoFunnelShifts) {
  for (const std::string spelling :
       {"rotate(w, (ulong)t)", "(w << t) | (w >> (64 - t))", "(w << (t & 63)) | (w >> (-t & 63))"}) {
    SCOPED_TRACE(spelling);
    Kernels kernels =
        word_kernel("ulong w = upsample(x, t); w = " + spelling + "; out[t] = (uint)w - (uint)(w >> 32);");
    check_words(kernels, [](uint64_t x, uint32_t t) {
      const uint64_t wide = std::rotl(x << 32 | t, static_cast<int>(t));
      return static_cast<uint32_t>(wide - (wide >> 32));
    });
    EXPECT_EQ(count_matches(kernels.ptx(), R"(shf\.)"), 2);
  }
}

TEST(Rotates, AddingTheHalvesIsNoRotateByZero) {
  Kernels kernels = word_kernel("out[t] = (x << (t & 31)) + (x >> (-t & 31));");
  check_words(kernels, [](uint32_t x, uint32_t t) { return (x << (t & 31)) + (x >> (-t & 31)); });
}

TEST(Permutes, ByteShufflesAreOneInstruction) {
  const auto run = [](const std::string& expression, uint32_t (*model)(uint32_t, uint32_t)) {
    SCOPED_TRACE(expression);
    Kernels kernels = word_kernel("uint y = in[63 - t]; out[t] = " + expression + ";");
    check_words(kernels, [&](uint32_t x, uint32_t t) { return model(x, input_word(63 - t)); });
    EXPECT_EQ(count_ops(kernels, Op::permute), 1);
    EXPECT_EQ(count_ops(kernels, Op::bit_or), 0);
  };
  const auto swapped = [](uint32_t x, uint32_t) { return __builtin_bswap32(x); };
  run("x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24", swapped);
  run("as_uint(as_uchar4(x).wzyx)", swapped);
  run("(rotate(x, 24u) & 0xff00ff00) | (rotate(x, 8u) & 0x00ff00ff)", swapped);
  run("(x & 0xff00ff) | (y & 0xff00ff) << 8",
      [](uint32_t x, uint32_t y) { return (x & 0xff00ff) | (y & 0xff00ff) << 8; });
}

TEST(Promises, AWrappingSumDoesNotInheritThemFromAnEqualOne) {
  Kernels kernels = llvm_ir(R"(
    define ptx_kernel void @k(ptr addrspace(1) %out, i32 %a) {
      %small = and i32 %a, 2147483647
      %promised = add nsw i32 %small, 1
      %unobserved = ashr i32 %promised, 31
      %wrapping = add i32 %small, 1
      %sign = ashr i32 %wrapping, 31
      %is_top = icmp eq i32 %small, 2147483647
      %result = select i1 %is_top, i32 %sign, i32 %unobserved
      store i32 %result, ptr addrspace(1) %out
      ret void
    })");
  kernels.check("k", {}, {out<int>({-1}), INT32_MAX});
}

TEST(Offsets, AConstantLeavesAnIndexOnlyIfTheSumCannotWrap) {
  Kernels kernels = word_kernel("int i = in[5]; uint below = -in[2]; out[t] = in[i + 1] + in[i + 2] + in[below + 5];");
  check_words(kernels, [](uint32_t, uint32_t) { return 6 + 7 + 3; });
  EXPECT_EQ(count_matches(kernels.ptx(), R"(wide\.s32 [^;]*, 4;)"), 1);
}

}  // namespace
}  // namespace heddle::test
