#include <gtest/gtest.h>

#include "instruction_check.h"

namespace heddle::test {
namespace {

template <typename Real>
Real flushed(Real value) {
  const double smallest_normal = sizeof(Real) == 2 ? 0x1p-14 : 0x1p-126;
  return std::abs(static_cast<double>(value)) < smallest_normal
             ? static_cast<Real>(std::copysign(0.0, static_cast<double>(value)))
             : value;
}

float to_unit_range(float value) { return value > 0 ? std::min(value, 1.0F) : 0; }

/// Puts -0 below +0, which `std::fmin` need not.
template <typename Real>
Real minimum(Real a, Real b) {
  return a == b ? from_bits<Real>(bits_of(a) | bits_of(b))
                : static_cast<Real>(std::fmin(static_cast<double>(a), static_cast<double>(b)));
}

template <typename Real>
std::vector<Case> rounded_arithmetic() {
  const std::string width = std::to_string(8 * sizeof(Real));
  std::vector<Case> cases;
  for (const auto& [name, mode] : {std::pair("rn", Rounding::nearest_even), std::pair("rz", Rounding::toward_zero),
                                   std::pair("rm", Rounding::down), std::pair("rp", Rounding::up)}) {
    auto add = [&](const std::string& opcode, std::string_view operands, Real (*compute)(Real, Real, Real)) {
      std::string code = opcode;
      code.append(".")
          .append(name)
          .append(opcode == "cvt" ? "i.f" + width : "")
          .append(".f" + width)
          .append(" d" + width);
      for (const char operand : operands) code.append(", ").append(1, operand).append(width);
      cases.emplace_back(code,
                         [mode, compute](Real a, Real b, Real c) { return host_rounded(mode, compute, a, b, c); });
    };
    add("add", "ab", [](Real a, Real b, Real /*c*/) { return a + b; });
    add("sub", "ab", [](Real a, Real b, Real /*c*/) { return a - b; });
    add("mul", "ab", [](Real a, Real b, Real /*c*/) { return a * b; });
    add("div", "ab", [](Real a, Real b, Real /*c*/) { return a / b; });
    add("fma", "abc", [](Real a, Real b, Real c) { return std::fma(a, b, c); });
    add("mad", "abc", [](Real a, Real b, Real c) { return std::fma(a, b, c); });
    add("rcp", "a", [](Real a, Real /*b*/, Real /*c*/) { return 1 / a; });
    add("sqrt", "a", [](Real a, Real /*b*/, Real /*c*/) { return std::sqrt(a); });
    add("cvt", "a", [](Real a, Real /*b*/, Real /*c*/) { return std::nearbyint(a); });
  }
  return cases;
}

TEST(PtxFloat, SinglesInEveryRounding) { check_cases(float_operands(32), rounded_arithmetic<float>()); }
TEST(PtxFloat, DoublesInEveryRounding) { check_cases(float_operands(64), rounded_arithmetic<double>()); }

// clang-format off
TEST(PtxFloat, SingleModifiers) {
  check_cases(float_operands(32), {
    {"add.f32 d32, a32, 0f40800000", [](float a) { return a + 4; }},
    {"mul.f32 d32, a32, -1.5e-1", [](float a) { return a * -0.15F; }},
    {"sub.f32 d32, 0d3FF8000000000000, a32", [](float a) { return 1.5F - a; }},
    {"mul.f32.ftz d32, a32, b32", [](float a, float b) { return flushed(flushed(a) * flushed(b)); }},
    {"add.sat.f32 d32, a32, b32", [](float a, float b) { return to_unit_range(a + b); }},
    {"fma.rn.ftz.sat.f32 d32, a32, b32, c32", [](float a, float b, float c) {
      return to_unit_range(flushed(std::fma(flushed(a), flushed(b), flushed(c))));
    }},
    {"neg.ftz.f32 d32, a32", [](float a) { return -flushed(a); }},
    {"abs.f32 d32, a32", [](float a) { return std::abs(a); }},
    {"min.f32 d32, a32, b32", minimum<float>},
    {"max.NaN.f32 d32, a32, b32", [](float a, float b) { return std::isunordered(a, b) ? NAN : -minimum(-a, -b); }},
    {"copysign.f32 d32, a32, b32", [](float a, float b) { return std::copysign(b, a); }},
    {"slct.b32.f32 d32, a32, b32, c32", [](uint32_t a, uint32_t b, float c) { return c >= 0 ? a : b; }},
    {"slct.ftz.b32.f32 d32, 1, 2, a32", [](float a) { return flushed(a) >= 0 ? 1 : 2; }},
    {"testp.finite.f32 dp, a32", [](float a) { return std::isfinite(a); }},
    {"testp.infinite.f32 dp, a32", [](float a) { return std::isinf(a); }},
    {"testp.number.f32 dp, a32", [](float a) { return !std::isnan(a); }},
    {"testp.notanumber.f32 dp, a32", [](float a) { return std::isnan(a); }},
    {"testp.normal.f32 dp, a32", [](float a) { return std::isnormal(a) || a == 0; }},
    {"testp.subnormal.f32 dp, a32", [](float a) { return std::fpclassify(a) == FP_SUBNORMAL; }},
    {"cvt.rzi.s32.f32 d32, a32", [](float a) { return saturated<int32_t>(std::trunc(a)); }},
    {"cvt.rpi.ftz.u32.f32 d32, a32", [](float a) { return saturated<uint32_t>(std::ceil(flushed(a))); }},
    {"cvt.rmi.s8.f32 d32, a32", [](float a) -> int32_t { return saturated<int8_t>(std::floor(a)); }},
    {"cvt.rni.sat.u16.f32 d16, a32", [](float a) { return saturated<uint16_t>(std::nearbyint(a)); }},
    {"cvt.ftz.f64.f32 d64, a32", [](float a) -> double { return flushed(a); }},
    {"cvt.ftz.f32.f32 d32, a32", flushed<float>},
    {"cvt.sat.f32.f32 d32, a32", to_unit_range},
    {"cvt.rn.f16.f32 d16, a32", [](float a) { return static_cast<Half>(a); }},
    {"cvt.rn.f16x2.f32 d32, a32, b32; mov.b32 {d16, _}, d32", [](float /*a*/, float b) { return static_cast<Half>(b); }},
    {"cvt.rn.f16x2.f32 d32, a32, b32; mov.b32 {_, d16}, d32", [](float a) { return static_cast<Half>(a); }},
  });
}

TEST(PtxFloat, Comparisons) {
  check_cases(float_operands(32), {
    {"setp.eq.f32 dp, a32, b32", [](float a, float b) { return a == b; }},
    {"setp.ne.f32 dp, a32, b32", [](float a, float b) { return std::islessgreater(a, b); }},
    {"setp.lt.f32 dp, a32, b32", [](float a, float b) { return a < b; }},
    {"setp.le.f32 dp, a32, b32", [](float a, float b) { return a <= b; }},
    {"setp.gt.f32 dp, a32, b32", [](float a, float b) { return a > b; }},
    {"setp.ge.f32 dp, a32, b32", [](float a, float b) { return a >= b; }},
    {"setp.equ.f32 dp, a32, b32", [](float a, float b) { return !std::islessgreater(a, b); }},
    {"setp.neu.f32 dp, a32, b32", [](float a, float b) { return a != b; }},
    {"setp.ltu.f32 dp, a32, b32", [](float a, float b) { return !(a >= b); }},
    {"setp.leu.f32 dp, a32, b32", [](float a, float b) { return !(a > b); }},
    {"setp.gtu.f32 dp, a32, b32", [](float a, float b) { return !(a <= b); }},
    {"setp.geu.f32 dp, a32, b32", [](float a, float b) { return !(a < b); }},
    {"setp.num.f32 dp, a32, b32", [](float a, float b) { return !std::isunordered(a, b); }},
    {"setp.nan.f32 dp, a32, b32", [](float a, float b) { return std::isunordered(a, b); }},
    {"setp.lt.ftz.f32 tp|dp, a32, b32", [](float a, float b) { return !(flushed(a) < flushed(b)); }},
    {"set.gt.f32.f32 d32, a32, b32", [](float a, float b) { return a > b ? 1.0F : 0.0F; }},
  });
}

TEST(PtxFloat, Approximations) {
  constexpr double close = 1e-6;
  check_cases({bits_of(0.01F), bits_of(0.4F), bits_of(1.0F), bits_of(2.7F)}, {
    {"div.approx.f32 d32, a32, b32", [](float a, float b) { return a / b; }, close},
    {"div.full.ftz.f32 d32, a32, b32", [](float a, float b) { return a / b; }, close},
    {"rcp.approx.ftz.f32 d32, a32", [](float a) { return 1 / a; }, close},
    {"sqrt.approx.f32 d32, a32", [](float a) { return std::sqrt(a); }, close},
    {"rsqrt.approx.f32 d32, a32", [](float a) { return 1 / std::sqrt(a); }, close},
    {"ex2.approx.f32.ftz d32, a32", [](float a) { return std::exp2(a); }, close},
    {"lg2.approx.ftz.f32 d32, a32", [](float a) { return std::log2(a); }, close},
    {"sin.approx.f32 d32, a32", [](float a) { return std::sin(a); }, close},
    {"cos.approx.f32 d32, a32", [](float a) { return std::cos(a); }, close},
    {"tanh.approx.f32 d32, a32", [](float a) { return std::tanh(a); }, 0x1p-11},
    {"cvt.f64.f32 d64, a32; rcp.approx.ftz.f64 d64, d64", [](float a) { return 1.0 / a; }, close},
    {"cvt.f64.f32 d64, a32; rsqrt.approx.f64 d64, d64", [](float a) { return 1 / std::sqrt(double{a}); }, close},
    {"cvt.rn.f16.f32 d16, a32; ex2.approx.f16 d16, d16", [](float a) { return static_cast<Half>(std::exp2(a)); }, 0x1p-8},
  });
}

TEST(PtxFloat, Doubles) {
  check_cases(float_operands(64), {
    {"mov.f64 d64, 0d400921FB54442D18; add.f64 d64, d64, a64", [](double a) { return M_PI + a; }},
    {"neg.f64 d64, a64", [](double a) { return -a; }},
    {"min.f64 d64, a64, b64", minimum<double>},
    {"copysign.f64 d64, a64, b64", [](double a, double b) { return std::copysign(b, a); }},
    {"setp.ltu.f64 dp, a64, b64", [](double a, double b) { return !(a >= b); }},
    {"testp.subnormal.f64 dp, a64", [](double a) { return std::fpclassify(a) == FP_SUBNORMAL; }},
    {"cvt.rn.f32.f64 d32, a64", [](double a) { return static_cast<float>(a); }},
    {"cvt.rz.f32.f64 d32, a64", [](double a) {
      return host_rounded(Rounding::toward_zero, [](double x) { return static_cast<float>(x); }, a);
    }},
    {"cvt.rn.f16.f64 d16, a64", [](double a) { return static_cast<Half>(a); }},
    {"max.f64 d64, a64, -1e300; cvt.rzi.s64.f64 d64, d64", [](double a) { return saturated<int64_t>(std::trunc(std::fmax(a, -1e300))); }},
  });
}

TEST(PtxFloat, HalvesAndPairsOfThem) {
  const std::string pairs = "mov.b32 d32, {a16, b16}; mov.b32 t32, {c16, a16}; ";
  check_cases(float_operands(16), {
    {"add.f16 d16, a16, b16", [](Half a, Half b) { return static_cast<Half>(double{a} + b); }},
    {"mul.rn.ftz.f16 d16, a16, b16", [](Half a, Half b) { return flushed(static_cast<Half>(double{flushed(a)} * flushed(b))); }},
    {"sub.sat.f16 d16, a16, b16", [](Half a, Half b) { return static_cast<Half>(to_unit_range(static_cast<Half>(double{a} - b))); }},
    {"fma.rn.f16 d16, a16, b16, c16", [](Half a, Half b, Half c) { return static_cast<Half>(static_cast<long double>(a) * b + c); }},
    {"fma.rn.relu.f16 d16, a16, b16, c16", [](Half a, Half b, Half c) {
      const auto d = static_cast<Half>(static_cast<long double>(a) * b + c);
      return d <= 0 ? Half{0} : d;
    }},
    {"neg.f16 d16, a16", [](Half a) -> Half { return -a; }},
    {"min.f16 d16, a16, b16", minimum<Half>},
    {"setp.gt.ftz.f16 dp, a16, b16", [](Half a, Half b) { return flushed(a) > flushed(b); }},
    {"set.le.f16.f16 d16, a16, b16", [](Half a, Half b) -> Half { return a <= b ? 1 : 0; }},
    {"cvt.f32.f16 d32, a16", [](Half a) -> float { return a; }},
    {"cvt.rzi.s32.f16 d32, a16", [](Half a) { return saturated<int32_t>(std::trunc(float{a})); }},
    {pairs + "mul.f16x2 d32, d32, t32; mov.b32 {d16, _}, d32", [](Half a, Half /*b*/, Half c) { return static_cast<Half>(double{a} * c); }},
    {pairs + "sub.f16x2 d32, d32, t32; mov.b32 {_, d16}, d32", [](Half a, Half b) { return static_cast<Half>(double{b} - a); }},
    {pairs + "setp.lt.f16x2 tp|dp, d32, t32", [](Half a, Half b) { return b < a; }},
    {pairs + "set.lt.u32.f16x2 d32, d32, t32", [](Half a, Half b, Half c) { return (a < c ? 0xffffU : 0) | (b < a ? 0xffff0000 : 0); }},
  });
}
// clang-format on

}  // namespace
}  // namespace heddle::test
