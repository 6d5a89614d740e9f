// `convert_*` with every rounding, half storage and the geometric functions, at the edges of their ranges.
#include <fmt/format.h>

#include <cmath>

#include "support/harness.h"

namespace heddle::test {
namespace {

using Exact = long double;

struct Mode {
  std::string_view suffix;
  Exact (*to_integer)(Exact);
};

constexpr std::array<Mode, 4> modes = {{{"rte", [](Exact x) { return std::rint(x); }},
                                        {"rtz", [](Exact x) { return std::trunc(x); }},
                                        {"rtp", [](Exact x) { return std::ceil(x); }},
                                        {"rtn", [](Exact x) { return std::floor(x); }}}};

struct Format {
  int digits;
  int min_exponent;
  int max_exponent;
};

Exact rounded(Exact value, const Mode& mode, Format format) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int unit = std::max(std::ilogb(value) + 1, format.min_exponent) - format.digits;
  const Exact result = std::ldexp(mode.to_integer(std::ldexp(value, -unit)), unit);
  const Exact largest = std::ldexp(1 - std::ldexp(1.0L, -format.digits), format.max_exponent);
  if (std::fabs(result) <= largest) return result;
  const bool rounds_outward = mode.to_integer(std::copysign(0.75L, value)) != 0;
  return std::copysign(rounds_outward ? std::numeric_limits<Exact>::infinity() : largest, value);
}

/// Numbers at and around the powers of two at which some type ends or starts to round.
template <typename Number>
std::vector<Number> edges() {
  using Limits = std::numeric_limits<Number>;
  std::vector<Number> values = {0, Limits::max(), Limits::lowest(), Limits::infinity(), Limits::quiet_NaN()};
  for (const int power :
       {-150, -149, -127, -25, -24, -15, -1, 0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64, 128}) {
    for (const Exact factor : {1.0L, 1.5L, 1.25L, 1 + 0x1p-11L, 1 + 0x1p-11L + 0x1p-40L, 1 + 0x1p-24L + 0x1p-60L,
                               1 + 0x3p-53L, 1 - 0x1p-12L, 1 - 0x1p-24L, 1 - 0x1p-31L, 1 - 0x1p-53L, 1 - 0x1p-63L}) {
      for (const Exact value : {std::ldexp(factor, power), -std::ldexp(factor, power)}) {
        if (value >= Limits::lowest() && value <= Limits::max()) values.push_back(static_cast<Number>(value));
      }
    }
  }
  return values;
}

/// `expression` is of `a`, and has `{0}` where the rounding goes.
template <typename From, typename To, typename Model>
void check_roundings(std::string_view from, std::string_view to, std::string_view expression, const Model& model) {
  SCOPED_TRACE(fmt::format("{} of a {}", expression, from));
  const std::vector<From> values = edges<From>();
  std::string body;
  for (const Mode& mode : modes)
    body += fmt::format("*out++ = {};", fmt::format(fmt::runtime(expression), mode.suffix));
  const auto expected = generate<To>(4 * values.size(), [&](size_t i) { return model(values[i / 4], modes[i % 4]); });
  opencl(fmt::format(R"(
    kernel void k(global {1} *out, global const {0} *in) {{
      const {0} a = in[get_global_id(0)];
      ushort4 bits;
      out += 4 * get_global_id(0);
      {2}
    }})",
                     from, to, body),
         {.chips = {"sm_90"}, .assembles = false})
      .check("k", {.block = {static_cast<uint32_t>(values.size())}}, {out(expected), in(values)});
}

template <typename From, typename To>
void check_saturation(std::string_view from, std::string_view to) {
  using Limits = std::numeric_limits<To>;
  check_roundings<From, To>(from, to, fmt::format("convert_{}_sat_{{0}}(a)", to), [](Exact a, const Mode& mode) {
    return std::isnan(a) ? 0 : std::clamp<Exact>(mode.to_integer(a), Limits::min(), Limits::max());
  });
}

template <typename From>
void check_saturations(std::string_view from) {
  check_saturation<From, int8_t>(from, "char");
  check_saturation<From, uint16_t>(from, "ushort");
  check_saturation<From, int32_t>(from, "int");
  check_saturation<From, uint32_t>(from, "uint");
  check_saturation<From, int64_t>(from, "long");
  check_saturation<From, uint64_t>(from, "ulong");
}

TEST(OpenClConversions, Saturate) {
  check_saturations<float>("float");
  check_saturations<double>("double");
}

template <typename From, typename To>
void check_to_float(std::string_view from, std::string_view to) {
  using Limits = std::numeric_limits<To>;
  check_roundings<From, To>(from, to, fmt::format("convert_{}_{{0}}(a)", to), [](Exact a, const Mode& mode) {
    return rounded(a, mode, {Limits::digits, Limits::min_exponent, Limits::max_exponent});
  });
}

TEST(OpenClConversions, RoundToFloats) {
  check_to_float<int32_t, float>("int", "float");
  check_to_float<uint32_t, float>("uint", "float");
  check_to_float<int64_t, float>("long", "float");
  check_to_float<uint64_t, float>("ulong", "float");
  check_to_float<double, float>("double", "float");
  check_to_float<int64_t, double>("long", "double");
  check_to_float<uint64_t, double>("ulong", "double");
}

TEST(OpenClConversions, HalfStorage) {
  auto model = [](Exact a, const Mode& mode) { return rounded(a, mode, {11, -13, 16}); };
  constexpr std::string_view scalar = "(vstore_half_{0}(a, 1, (half *)&bits), vload_half(1, (half *)&bits))";
  check_roundings<float, float>("float", "float", scalar, model);
  check_roundings<double, float>("double", "float", scalar, model);
  check_roundings<double, float>(
      "double", "float", "(vstorea_half3_{0}((double3)a, 0, (half *)&bits), vloada_half3(0, (half *)&bits).z)", model);
}

TEST(OpenClConversions, AlignedHalfStoresNeedOnlyAHalfsAlignment) {
  opencl("kernel void k(global half *out) { vstorea_half3((float3)(1, 2, -2), 1, out + 1); }")
      .check("k", {}, {out<uint16_t>({0, 0, 0, 0, 0, 0x3c00, 0x4000, 0xc000, 0})});
}

TEST(OpenClGeometry, NeitherOverflowsNorUnderflows) {
  Kernels kernels = opencl(R"(
    kernel void k(global float *out, global const float *scales) {
      const float scale = scales[get_global_id(0)];
      const float4 v = (float4)(1, -2, 2, 4) * scale;
      vstore4((float4)((double)length(v) / scale, (double)distance(v.xyz, -v.xyz) / scale, normalize(v).yw), get_global_id(0), out);
    })");
  const auto expected = generate<float>(16, [](size_t i) { return std::array{5.0F, 6.0F, -0.4F, 0.8F}[i % 4]; });
  kernels.check("k", {.block = {4}}, {out(expected, 1e-6), in<float>({1, 0x1p120, 0x1p-100, 0x1p-140})});
}

}  // namespace
}  // namespace heddle::test
