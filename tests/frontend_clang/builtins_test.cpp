// OpenCL's built-in functions, both Heddle's own and libclc's, against the host.
#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "support/harness.h"

namespace heddle::test {
namespace {

template <typename Number>
struct Row {
  std::string expression;  ///< Of `a` and `b`.
  std::function<Number(Number, Number)> model;
};

/// Evaluates every row on every pair of the values, in one kernel.
template <typename Number>
void check_rows(std::string_view type, const std::vector<Number>& values, const std::vector<Row<Number>>& rows,
                double tolerance = 0) {
  std::string body;
  for (const Row<Number>& row : rows) body += fmt::format("*out++ = {};\n", row.expression);
  std::vector<Number> expected;
  for (const Number b : values) {
    for (const Number a : values) {
      for (const Row<Number>& row : rows) expected.push_back(row.model(a, b));
    }
  }
  Kernels kernels = opencl(fmt::format(R"(
    typedef {} T;
    kernel void k(global T *out, global const T *in) {{
      const T a = in[get_global_id(0)], b = in[get_global_id(1)];
      out += (get_global_id(1) * get_global_size(0) + get_global_id(0)) * {};
      {}
    }})",
                                       type, rows.size(), body));
  const auto count = static_cast<uint32_t>(values.size());
  kernels.check("k", {.grid = {1, count}, .block = {count}}, {out(expected, tolerance), in(values)});
}

template <typename Number>
void check_integers(std::string_view type) {
  using Bits = std::make_unsigned_t<Number>;
  using Wide = std::conditional_t<std::is_signed_v<Number>, __int128_t, __uint128_t>;
  constexpr Number low = std::numeric_limits<Number>::min();
  constexpr Number high = std::numeric_limits<Number>::max();
  auto saturated = [&](__int128_t exact) { return std::clamp<__int128_t>(exact, low, high); };
  check_rows<Number>(
      type, {0, 1, 5, 67, static_cast<Number>(-3), static_cast<Number>(0x9e3779b97f4a7c15), low, high},
      {
          {"min(a, b)", [](auto a, auto b) { return std::min(a, b); }},
          {"max(a, b)", [](auto a, auto b) { return std::max(a, b); }},
          {"clamp(a, (T)2, (T)70)", [](auto a, auto) { return std::clamp<Number>(a, 2, 70); }},
          {"abs(a)", [](__int128_t a, auto) { return a < 0 ? -a : a; }},
          {"abs_diff(a, b)", [](__int128_t a, auto b) { return a < b ? b - a : a - b; }},
          {"mul_hi(a, b)", [](Wide a, Wide b) { return a * b >> 8 * sizeof(Number); }},
          {"clz(a)", [](Bits a, auto) { return std::countl_zero(a); }},
          {"popcount(a)", [](Bits a, auto) { return std::popcount(a); }},
          {"rotate(a, b)", [](Bits a, auto b) { return std::rotl(a, static_cast<int>(b & 63)); }},
          {"bitselect(a, b, (T)0x5c)", [](auto a, auto b) { return (a & ~0x5c) | (b & 0x5c); }},
          {"hadd(a, b)", [](Wide a, Wide b) { return (a + b) >> 1; }},
          {"add_sat(a, b)", [&](__int128_t a, auto b) { return saturated(a + b); }},
          {"sub_sat(a, b)", [&](__int128_t a, auto b) { return saturated(a - b); }},
          {"convert_char_sat(a)", [](__int128_t a, auto) { return std::clamp<__int128_t>(a, -128, 127); }},
      });
}

TEST(OpenClBuiltins, Integers) {
  check_integers<int8_t>("char");
  check_integers<uint16_t>("ushort");
  check_integers<int32_t>("int");
  check_integers<uint32_t>("uint");
  check_integers<int64_t>("long");
  check_integers<uint64_t>("ulong");
}

template <typename Real>
void check_exact_math(std::string_view type) {
  check_rows<Real>(type, {-1e10, -2.5, -0.3, 0.5, 1, 3.5, 1234.567},
                   {
                       {"fabs(a)", [](auto a, auto) { return std::fabs(a); }},
                       {"floor(a)", [](auto a, auto) { return std::floor(a); }},
                       {"ceil(a)", [](auto a, auto) { return std::ceil(a); }},
                       {"trunc(a)", [](auto a, auto) { return std::trunc(a); }},
                       {"rint(a)", [](auto a, auto) { return std::rint(a); }},
                       {"round(a)", [](auto a, auto) { return std::round(a); }},
                       {"fmin(a, b)", [](auto a, auto b) { return std::fmin(a, b); }},
                       {"max(a, b)", [](auto a, auto b) { return std::fmax(a, b); }},
                       {"clamp(a, (T)-1, (T)2)", [](auto a, auto) { return std::clamp<Real>(a, -1, 2); }},
                       {"fma(a, b, a)", [](auto a, auto b) { return std::fma(a, b, a); }},
                       {"fmod(a, b)", [](auto a, auto b) { return std::fmod(a, b); }},
                       {"copysign(a, b)", [](auto a, auto b) { return std::copysign(a, b); }},
                       {"nextafter(a, b)", [](auto a, auto b) { return std::nextafter(a, b); }},
                       {"ldexp(a, 5)", [](auto a, auto) { return a * 32; }},
                       {"ilogb(a)", [](auto a, auto) { return std::ilogb(a); }},
                       {"convert_long_rtn(a)", [](auto a, auto) { return std::floor(a); }},
                       {"convert_short_sat_rte(a)",
                        [](auto a, auto) { return static_cast<int>(std::clamp<Real>(std::rint(a), -32768, 32767)); }},
                   });
}

template <typename Real>
void check_inexact_math(std::string_view type) {
  check_rows<Real>(type, {0.01, 0.4, 1, 2.75, 9.5},
                   {
                       {"sqrt(a)", [](auto a, auto) { return std::sqrt(a); }},
                       {"rsqrt(a)", [](auto a, auto) { return 1 / std::sqrt(a); }},
                       {"cbrt(-a)", [](auto a, auto) { return std::cbrt(-a); }},
                       {"sin(a)", [](auto a, auto) { return std::sin(a); }},
                       {"cos(a * 0x1p60f)", [](auto a, auto) { return std::cos(a * 0x1p60F); }},
                       {"tan(a)", [](auto a, auto) { return std::tan(a); }},
                       {"asin(a / 16)", [](auto a, auto) { return std::asin(a / 16); }},
                       {"atan2(a, -b)", [](auto a, auto b) { return std::atan2(a, -b); }},
                       {"sinh(a)", [](auto a, auto) { return std::sinh(a); }},
                       {"tanh(a)", [](auto a, auto) { return std::tanh(a); }},
                       {"exp(a)", [](auto a, auto) { return std::exp(a); }},
                       {"expm1(a)", [](auto a, auto) { return std::expm1(a); }},
                       {"log(a)", [](auto a, auto) { return std::log(a); }},
                       {"log10(a)", [](auto a, auto) { return std::log10(a); }},
                       {"pow(a, b)", [](auto a, auto b) { return std::pow(a, b); }},
                       {"hypot(a, b)", [](auto a, auto b) { return std::hypot(a, b); }},
                       {"erf(a)", [](auto a, auto) { return std::erf(a); }},
                       {"lgamma(a)", [](auto a, auto) { return std::lgamma(a); }},
                   },
                   16 * std::numeric_limits<Real>::epsilon());
}

TEST(OpenClBuiltins, ExactMath) {
  check_exact_math<float>("float");
  check_exact_math<double>("double");
}

TEST(OpenClBuiltins, InexactMath) {
  check_inexact_math<float>("float");
  check_inexact_math<double>("double");
}

TEST(OpenClBuiltins, NativeMath) {
  check_rows<float>("float", {0.01, 0.4, 1, 2.75},
                    {
                        {"native_sqrt(a)", [](auto a, auto) { return std::sqrt(a); }},
                        {"native_rsqrt(a)", [](auto a, auto) { return 1 / std::sqrt(a); }},
                        {"native_recip(a)", [](auto a, auto) { return 1 / a; }},
                        {"native_divide(a, b)", [](auto a, auto b) { return a / b; }},
                        {"native_sin(a)", [](auto a, auto) { return std::sin(a); }},
                        {"native_cos(a)", [](auto a, auto) { return std::cos(a); }},
                        {"native_exp(a)", [](auto a, auto) { return std::exp(a); }},
                        {"native_exp10(a)", [](auto a, auto) { return std::pow(10.0F, a); }},
                        {"native_log(a)", [](auto a, auto) { return std::log(a); }},
                        {"native_log10(a)", [](auto a, auto) { return std::log10(a); }},
                        {"native_powr(a, b)", [](auto a, auto b) { return std::pow(a, b); }},
                    },
                    1e-5);
}

TEST(OpenClBuiltins, Vectors) {
  Kernels kernels = opencl(R"(
    kernel void k(global float *out, global const float *in, global const half *halves) {
      const float3 a = vload3(0, in), b = vload3(1, in);
      vstore3(cross(a, b), 0, out);
      out[3] = dot(a, b);
      vstore4(shuffle(max((float4)(a, b.x), 2.0f), (uint4)(3, 0, 2, 1)), 1, out);
      vstore2(convert_float2(convert_uchar2_sat(a.xz * 100)), 4, out);
      vstore2(vload_half2(0, halves), 5, out);
      float2 whole;
      vstore2(select(fract(a.xy / 4, &whole), b.xy, isgreater(a.xy, (float2)1)), 6, out);
      out[14] = all(a < b) + 2 * any(a > b);
      vstore_half_rtp(2049.0f, 31, (global half *)out);
    })");
  kernels.check("k", {},
                {out<float>({-3, 6, -3, 32, 4, 2, 3, 2, 100, 255, 1, -2, 0.25, 5, 1, std::bit_cast<float>(0x68010000)}),
                 in<float>({1, 2, 3, 4, 5, 6}), in<uint16_t>({0x3c00, 0xc000})});
}

TEST(OpenClBuiltins, WorkItemsByRunTimeDimension) {
  Kernels kernels = opencl(R"(
    kernel void k(global ulong *out, uint d) {
      if (get_global_id(0) != 4 || get_global_id(1) != 13 || get_global_id(2) != 0) return;
      vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d), get_local_size(d),
                       get_num_groups(d), get_global_offset(d), get_work_dim()), 0, out);
    })");
  const Launch launch{.grid = {2, 4}, .block = {3, 5}};
  kernels.check("k", launch, {out<uint64_t>({4, 1, 1, 6, 3, 2, 0, 2}), 0});
  kernels.check("k", launch, {out<uint64_t>({13, 3, 2, 20, 5, 4, 0, 2}), 1});
  kernels.check("k", launch, {out<uint64_t>({0, 0, 0, 1, 1, 1, 0, 2}), 7});
}

TEST(OpenClBuiltins, Atomics) {
  Kernels kernels = opencl(R"(
    kernel void k(global int *words, global long *longs) {
      local uint count;
      const int id = get_local_id(0);
      if (id == 0) count = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_inc(&count);
      atomic_sub(words + 1, id);
      atomic_min(words + 2, id - 5);
      atomic_max((global uint *)words + 3, id - 5);
      atom_xor(words + 4, 1 << id % 3);
      if (atomic_cmpxchg(words + 5, 0, 9) == 0) atomic_dec(words + 6);
      atomic_xchg((global float *)words + 7, 1.0f);
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atom_add(longs, 1L << 32);
      atom_dec(longs + 1);
      atom_max(longs + 2, (long)id << 40);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (id == 0) words[0] = count;
    })",
                           {.chips = {"sm_90", "sm_35"}});
  kernels.check("k", {.grid = {1}, .block = {40}},
                {out<int>({40, -780, -5, -1, 6, 9, -1, 0x3f800000}), out<int64_t>({40LL << 32, -40, 39LL << 40})});
}

TEST(OpenClBuiltins, AsynchronousCopies) {
  Kernels kernels = opencl(R"(
    kernel void k(global int *out, global const int *in, local int *tile) {
      event_t copied = async_work_group_copy(tile, in, 6, 0);
      wait_group_events(1, &copied);
      out[get_local_id(0)] = tile[5 - get_local_id(0)];
    })");
  kernels.check("k", {.grid = {1}, .block = {4}}, {out<int>({6, 5, 4, 3}), in<int>({1, 2, 3, 4, 5, 6}), shared(24)});
}

TEST(OpenClBuiltins, StridedCopiesInABlockOfThreeDimensions) {
  Kernels kernels = opencl(R"(
    kernel void k(global short2 *out, global const short2 *in) {
      local short2 tile[50];
      prefetch(in, 150);
      event_t copied = async_work_group_strided_copy(tile, in, 50, 3, 0);
      wait_group_events(1, &copied);
      copied = async_work_group_strided_copy(out, tile, 25, 2, 0);
      copied = async_work_group_copy(out + 50, tile + 25, 25, copied);
      wait_group_events(1, &copied);
    })");
  const auto expected = generate<int>(75, [](size_t i) { return i >= 50 ? 3 * (i - 25) : i % 2 == 0 ? 3 * i / 2 : 0; });
  kernels.check("k", {.block = {3, 4, 3}}, {out(expected), in(generate<int>(150, [](size_t i) { return i; }))});
}

TEST(OpenClBuiltins, SimpleOnesAreSingleOps) {
  Kernels kernels = opencl(R"(
    kernel void k(global uint *x, global float *y) {
      x[0] = mul_hi(rotate(x[1], x[2]), popcount(x[3]));
      y[0] = mad(floor(y[1]), sqrt(y[2]), native_sin(y[3]));
    })");
  for (const Op op : {Op::mul_high_u, Op::popcount, Op::fma, Op::round, Op::sqrt, Op::sin}) {
    EXPECT_EQ(count_ops(kernels.optimised(), op), 1U) << name_of(op);
  }
  EXPECT_EQ(count_matches(kernels.ptx(), R"(shf\.)"), 1U);
  EXPECT_EQ(count_ops(kernels.optimised(), Op::call), 0U);
}

}  // namespace
}  // namespace heddle::test
