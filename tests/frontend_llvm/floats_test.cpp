// Float instructions and intrinsics, against the host's C library.
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <limits>

#include "support/harness.h"

namespace heddle::test {
namespace {

/// Runs code that computes %r from %a and %b, on every pair of the values. T is the type's name and S its suffix.
template <typename Real>
void check(std::string_view code, const std::vector<Real>& values, const std::function<Real(Real, Real)>& model,
           double tolerance = 0) {
  SCOPED_TRACE(code);
  std::string text;
  for (const char letter : fmt::format(R"(
    define ptx_kernel void @k(ptr %out, ptr %in) {{
      %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
      %pa = getelementptr T, ptr %in, i32 %x
      %pb = getelementptr T, ptr %in, i32 %y
      %a = load T, ptr %pa
      %b = load T, ptr %pb
      {}
      %p = getelementptr [{} x T], ptr %out, i32 %y, i32 %x
      store T %r, ptr %p
      ret void
    }})",
                                       code, values.size())) {
    const bool is_single = sizeof(Real) == 4;
    text += letter == 'T'   ? (is_single ? "float" : "double")
            : letter == 'S' ? (is_single ? "f32" : "f64")
                            : std::string{letter};
  }
  const auto count = static_cast<uint32_t>(values.size());
  const auto expected =
      generate<Real>(count * count, [&](size_t i) { return model(values[i % count], values[i / count]); });
  llvm_ir(text, {.chips = {"sm_90"}, .assembles = false})
      .check("k", {.grid = {1}, .block = {count, count}}, {out(expected, tolerance), in(values)});
}

template <typename Real>
class LlvmFloats : public testing::Test {
 public:
  using Limits = std::numeric_limits<Real>;

  static void on_edges(std::string_view code, const std::function<Real(Real, Real)>& model) {
    check<Real>(
        code,
        {0, -Real{0}, 0.5, -0.5, std::nextafter(Real{0.5}, Real{0}), 1.5, -2.5, 3, -1e6, 1 / Limits::epsilon() + 1,
         Limits::denorm_min(), Limits::denorm_min() * 77, Limits::min() * Real{1.3}, -Limits::min() / 4, Limits::min(),
         Limits::max(), Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()},
        model);
  }
  static void on_ordinary(std::string_view code, const std::function<Real(Real, Real)>& model, double ulps) {
    check<Real>(code, {0.125, 0.7, 1, 1.9, 3.25, 11}, model, ulps * Limits::epsilon());
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(LlvmFloats, Precisions);

TYPED_TEST(LlvmFloats, Arithmetic) {
  this->on_edges("%r = fadd T %a, %b", [](auto a, auto b) { return a + b; });
  this->on_edges("%r = fsub T %a, %b", [](auto a, auto b) { return a - b; });
  this->on_edges("%r = fmul T %a, %b", [](auto a, auto b) { return a * b; });
  this->on_edges("%r = fdiv T %a, %b", [](auto a, auto b) { return a / b; });
  this->on_edges("%r = frem T %a, %b", [](auto a, auto b) { return std::fmod(a, b); });
  this->on_edges("%r = fneg T %a", [](auto a, auto) { return -a; });
  this->on_edges("%r = call T @llvm.fmuladd.S(T %a, T %b, T %a)", [](auto a, auto b) { return std::fma(a, b, a); });
  this->on_edges("%r = call T @llvm.sqrt.S(T %a)", [](auto a, auto) { return std::sqrt(a); });
  this->on_edges("%r = call T @llvm.copysign.S(T %a, T %b)", [](auto a, auto b) { return std::copysign(a, b); });
  this->on_edges("%c = fcmp ult T %a, %b\n%r = uitofp i1 %c to T", [](auto a, auto b) { return !(a >= b); });
  this->on_edges("%c = fcmp one T %a, %b\n%r = sitofp i1 %c to T",
                 [](auto a, auto b) { return a < b || a > b ? -1 : 0; });
}

TYPED_TEST(LlvmFloats, Rounding) {
  this->on_edges("%r = call T @llvm.floor.S(T %a)", [](auto a, auto) { return std::floor(a); });
  this->on_edges("%r = call T @llvm.ceil.S(T %a)", [](auto a, auto) { return std::ceil(a); });
  this->on_edges("%r = call T @llvm.trunc.S(T %a)", [](auto a, auto) { return std::trunc(a); });
  this->on_edges("%r = call T @llvm.rint.S(T %a)", [](auto a, auto) { return std::rint(a); });
  this->on_edges("%r = call T @llvm.round.S(T %a)", [](auto a, auto) { return std::round(a); });
}

TYPED_TEST(LlvmFloats, Extrema) {
  auto smaller = [](auto a, auto b) { return a == b && std::signbit(b) ? b : a == b ? a : std::fmin(a, b); };
  this->on_edges("%r = call T @llvm.minimumnum.S(T %a, T %b)", smaller);
  this->on_edges("%r = call T @llvm.maximum.S(T %a, T %b)",
                 [&](auto a, auto b) { return std::isunordered(a, b) ? NAN : -smaller(-a, -b); });
}

TYPED_TEST(LlvmFloats, Classes) {
  auto class_of = [](auto a) {
    const int kind = std::fpclassify(a);
    const int rank = kind == FP_ZERO ? 0 : kind == FP_SUBNORMAL ? 1 : kind == FP_NORMAL ? 2 : 3;
    return kind == FP_NAN ? 1 : std::signbit(a) ? 5 - rank : 6 + rank;
  };
  for (const int classes : {0x001, 0x002, 0x204, 0x090, 0x1f8, 0x03c, 0x2aa, 0x155}) {
    this->on_edges(fmt::format("%c = call i1 @llvm.is.fpclass.S(T %a, i32 {})\n%r = uitofp i1 %c to T", classes),
                   [&](auto a, auto) { return classes >> class_of(a) & 1; });
  }
}

TYPED_TEST(LlvmFloats, Exponents) {
  const std::string split = "%s = call {T, i32} @llvm.frexp.S.i32(T %a)\n";
  int exponent = 0;
  this->on_edges(split + "%r = extractvalue {T, i32} %s, 0", [&](auto a, auto) { return std::frexp(a, &exponent); });
  this->on_edges(split + "%e = extractvalue {T, i32} %s, 1\n%r = sitofp i32 %e to T", [&](auto a, auto) {
    std::frexp(a, &exponent);
    return std::isfinite(a) ? exponent : 0;
  });
  for (const int power : {INT32_MIN, -1074, -1060, -149, -140, -3, 5, 200, 2000, INT32_MAX}) {
    this->on_edges(fmt::format("%r = call T @llvm.ldexp.S.i32(T %a, i32 {})", power),
                   [&](auto a, auto) { return std::ldexp(a, power); });
  }
}

TYPED_TEST(LlvmFloats, ConversionsToIntegers) {
  this->on_edges("%i = call i12 @llvm.fptosi.sat.i12.S(T %a)\n%r = sitofp i12 %i to T",
                 [](auto a, auto) { return std::isnan(a) ? 0 : static_cast<int>(std::clamp<double>(a, -2048, 2047)); });
  this->on_edges("%i = call i8 @llvm.fptoui.sat.i8.S(T %a)\n%r = uitofp i8 %i to T",
                 [](auto a, auto) { return std::isnan(a) ? 0 : static_cast<int>(std::clamp<double>(a, 0, 255)); });
  // The sums have bits on both sides of the point where the conversion back has to round.
  check<TypeParam>(
      "%i = fptosi T %a to i128\n%j = fptosi T %b to i128\n%s = add i128 %i, %j\n%r = sitofp i128 %s to T",
      {0, 1.75, -1, 0x1p63, 0x1.8p64, -0x1.234p70, 0x1p100, 0x1.000002p76, 0x1.0000000000001p47, 0x1p76, 0x1p125},
      [](auto a, auto b) { return static_cast<TypeParam>(static_cast<__int128_t>(a) + static_cast<__int128_t>(b)); });
}

TYPED_TEST(LlvmFloats, MathComesFromTheLibrary) {
  this->on_ordinary("%r = call T @llvm.sin.S(T %a)", [](auto a, auto) { return std::sin(a); }, 4);
  this->on_ordinary("%r = call T @llvm.exp.S(T %a)", [](auto a, auto) { return std::exp(a); }, 3);
  this->on_ordinary("%r = call T @llvm.log2.S(T %a)", [](auto a, auto) { return std::log2(a); }, 3);
  this->on_ordinary("%r = call T @llvm.pow.S(T %a, T %b)", [](auto a, auto b) { return std::pow(a, b); }, 16);
  this->on_ordinary("%r = call T @llvm.powi.S.i32(T %a, i32 -3)", [](auto a, auto) { return std::pow(a, -3); }, 16);
}

TEST(LlvmFloats, HalfPrecisionRoundsEachStep) {
  Kernels kernels = llvm_ir(R"(
    define ptx_kernel void @k(ptr %out, float %x) {
      %h = fptrunc float %x to half
      %sum = fadd half %h, 0xH3C00
      %wide = fpext half %sum to float
      store float %wide, ptr %out
      ret void
    })",
                            {.chips = {"sm_90"}});
  kernels.check("k", {}, {out<float>({2052}), 2050.6F});
}

TEST(LlvmFloats, UndefinedLibdeviceAndOpenClFunctionsAreResolved) {
  Kernels kernels = llvm_ir(R"(
    declare float @__nv_sqrtf(float)
    declare double @__nv_atan2(double, double)
    declare float @_Z4cbrtf(float)
    declare i64 @_Z13get_global_idj(i32)
    define spir_kernel void @k(ptr addrspace(1) %out) {
      %id = call i64 @_Z13get_global_idj(i32 0)
      %x = uitofp i64 %id to float
      %root = call float @__nv_sqrtf(float %x)
      %cube_root = call float @_Z4cbrtf(float %root)
      %wide = fpext float %cube_root to double
      %angle = call double @__nv_atan2(double %wide, double 2.0)
      %p = getelementptr double, ptr addrspace(1) %out, i64 %id
      store double %angle, ptr addrspace(1) %p
      ret void
    })");
  const auto expected = generate<double>(8, [](double id) { return std::atan2(std::pow(id, 1.0 / 6), 2); });
  kernels.check("k", {.grid = {2}, .block = {4}}, {out(expected, 1e-6)});
}

TEST(LlvmFloats, LeaveToBeInexactReachesTheOutput) {
  auto ptx_of = [](std::string_view code, std::string_view attributes = "") {
    return llvm_ir(fmt::format(R"(
      define float @f(float %a, float %b) {} {{
        {}
        ret float %r
      }}
      !0 = !{{float 2.5}})",
                               attributes, code))
        .ptx();
  };
  EXPECT_TRUE(contains(ptx_of("%r = fdiv float %a, %b"), "div.rn.f32"));
  EXPECT_TRUE(contains(ptx_of("%r = fdiv float %a, %b, !fpmath !0"), "div.full.f32"));
  EXPECT_TRUE(contains(ptx_of("%r = fdiv afn float %a, %b"), "div.approx.f32"));
  EXPECT_TRUE(contains(ptx_of("%r = call afn float @llvm.sin.f32(float %a)"), "sin.approx.f32"));
  EXPECT_TRUE(contains(ptx_of("%p = fmul float %a, %b\n%r = fadd float %p, %b"), "mul.rn.f32"));
  EXPECT_FALSE(contains(ptx_of("%p = fmul contract float %a, %b\n%r = fadd contract float %p, %b"), "mul.rn.f32"));
  EXPECT_TRUE(contains(ptx_of("%r = fadd float %a, %b", R"("denormal-fp-math-f32"="preserve-sign")"), ".ftz"));
}

}  // namespace
}  // namespace heddle::test
