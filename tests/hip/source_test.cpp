// HIP. A source is told of its target's wave size, so each test runs for a chip of each size, and for NVIDIA's.
#include <bit>
#include <numbers>

#include "driver/amd.h"
#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

Launch threads(uint32_t count) { return {.grid = {1}, .block = {count}}; }

Runnable build(const Source& source, const std::string& target, std::vector<std::string> flags = {}) {
  const CompileOptions options = {.clang_flags = std::move(flags), .passes = {.verify = true}, .target = target};
  return make_runnable(compile_to_ir(source, options), &find_chip(target), options);
}

class Hip : public testing::TestWithParam<std::string> {
 protected:
  static const Runnable& code() {
    static std::map<std::string, Runnable> built;
    if (!built.contains(GetParam()))
      built.emplace(GetParam(), build(load_source(HEDDLE_HIP_KERNELS "/language.hip"), GetParam()));
    return built.at(GetParam());
  }

  static int wave_size() { return GetParam() == "gfx942" ? 64 : 32; }

  static void check(std::string_view kernel, const Launch& launch, const std::vector<Argument>& arguments) {
    EXPECT_EQ(mismatches(run_code(code(), kernel, launch, arguments), arguments), "") << kernel;
  }

  template <typename Real>
  static void check_math(std::string_view kernel, double tolerance) {
    const std::vector<Real> inputs = {0.25, 1, 3.5, 11};
    std::vector<Real> expected;
    for (const double x : inputs) {
      int power = 0;
      const double fraction = std::frexp(x, &power);
      for (const double result : {std::sin(x) * std::exp(-x), std::pow(x, 1.5), fraction + x + 2 * power - 1,
                                  std::atan2(x, 3) + std::tgamma(x) + std::fmod(x, 0.75)}) {
        expected.push_back(result);
      }
    }
    check(kernel, threads(4), {out(expected, tolerance), in(inputs)});
  }

  template <typename Real>
  static void check_special_functions(std::string_view kernel, double tolerance);
};

INSTANTIATE_TEST_SUITE_P(Targets, Hip, testing::Values("gfx1030", "gfx1100", "gfx1200", "gfx942", "sm_90"),
                         [](const auto& each) { return each.param; });

/// The x at which a falling function has a value.
template <typename Function>
long double solve(const Function& function, long double value) {
  long double low = -30;
  long double high = 30;
  for (int step = 0; step < 300; ++step) (function((low + high) / 2) > value ? low : high) = (low + high) / 2;
  return low;
}

template <typename Real>
void Hip::check_special_functions(std::string_view kernel, double tolerance) {
  const std::vector<Real> inputs = {0x1p-100, 0x1p-10, 0.125, 0.25, 0.375, 0.53125, 0.875, 1 - 0x1p-10};
  const auto results = run_code(code(), kernel, threads(inputs.size()), {scratch<Real>(7 * inputs.size()), in(inputs)})
                           .template buffer<Real>(0);
  const auto erfc = [](long double x) { return std::erfc(x); };
  constexpr long double root_two = std::numbers::sqrt2_v<long double>;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const long double x = inputs[index];
    const std::array expected = {solve([](long double y) { return -std::erf(y); }, -x),
                                 solve(erfc, x),
                                 -root_two * solve(erfc, 2 * x),
                                 erfc(8 * x / root_two) / 2,
                                 std::exp(1024 * x * x) * erfc(32 * x),
                                 1 / std::sqrt(x * x + 5),
                                 std::sin(x) + std::cos(x)};
    for (size_t column = 0; column < expected.size(); ++column) {
      EXPECT_NEAR(results[7 * index + column] / expected[column], 1, tolerance)
          << kernel << ' ' << column << " of " << x;
    }
  }
}

TEST_P(Hip, MatrixProduct) {
  constexpr int rows = 20;
  constexpr int depth = 37;
  constexpr int columns = 18;
  const auto a = generate<float>(rows * depth, [](size_t index) { return index * 7 % 11; });
  const auto b = generate<float>(depth * columns, [](size_t index) { return index * 5 % 13; });
  const auto c = generate<float>(rows * columns, [&](size_t index) {
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[index / columns * depth + k] * b[k * columns + index % columns];
    return sum;
  });
  check("_Z7productILi16EEvPfPKfS2_iii", {.grid = {2, 2}, .block = {16, 16}},
        {out(c), in(a), in(b), rows, depth, columns});
}

TEST_P(Hip, VectorsHaveTheirOperatorsAndRocmsNames) {
  struct Scale {
    std::array<float, 3> factors;
    int shift;
  };
  const auto expected = generate<float>(16, [](size_t index) {
    const size_t t = index / 4;
    const size_t part = index % 4;
    double value = 2.0 * index + (part < 3 ? 10.0 * (part + 1) : 1);
    if (part == t) value += 4 * (t + 1) + 200 * (t % 2 + 1);
    return part == 0 ? -(value + 1 - index) : -value;
  });
  check("_ZL7vectorsP15HIP_vector_typeIfLj4EE5Scale", threads(4),
        {inout(generate<float>(16, std::identity()), expected), by_value(Scale{{10, 20, 30}, 2})});
}

TEST_P(Hip, LanesAreThoseOfTheTargetsWave) {
  constexpr int64_t count = 128;
  const int64_t size = wave_size();
  const auto expected = generate<int64_t>(12 * count, [&](int64_t index) {
    const int64_t t = index % count;
    const int64_t first = t / size * size;
    const auto ballot = [&](const auto& holds) {
      uint64_t mask = 0;
      for (int64_t lane = 0; lane < size; ++lane) mask |= uint64_t{holds(first + lane)} << lane;
      return static_cast<int64_t>(mask);
    };
    return std::array<int64_t, 12>{
        size,
        t - first,
        size * first + size * (size - 1) / 2,
        t % 8 < 3 ? t : t - 3,
        t ^ (size - 1),
        t % 8 < 4 ? t : t - 4,
        ballot([](int64_t each) { return each % 8 == 7; }),
        int64_t{first == 40 / size * size} + 2 * int64_t{first + size <= 32} + 4 * int64_t{size == 32},
        ballot([&](int64_t each) { return each / 3 == t / 3; }),
        (1 << t / 16) + 1000 * (t / 16 * 16 + 2),
        t % 4 == 1 ? size / 4 + 100 * ((t - first) / 4) : -1,
        26 + 100}[index / count];
  });
  check("lanes", threads(count), {out(expected)});
}

TEST_P(Hip, DppAndSwizzles) {
  constexpr int count = 64;
  const auto expected = generate<int>(10 * count, [&](int index) {
    const int t = index % count;
    const auto from = [](int lane, int otherwise, bool exists = true) {
      return exists && lane != 5 ? lane : otherwise;
    };
    const std::array common = {from(t ^ 3, -1),
                               from(t + 2, 0, t % 16 < 14),
                               from(t - 3, -1, t % 16 >= 3),
                               from(t - 1, -1, t % 16 >= 4 && t / 16 % 2 == 0),
                               from(t ^ 7, -1),
                               from((t / 4 * 4 + 1) ^ 4, 0),
                               from(t / 4 * 4 + 1, 0)};
    const std::array wide = {from(t / 16 * 16 - 1, -1, t / 16 % 2 == 1), from(31, -1, t >= 32), from(t - 1, -1, t > 0)};
    const std::array narrow = {from(t / 16 * 16 + 3, -1), from(t ^ 9, -1), from(t ^ 15, -1)};
    const size_t row = index / count;
    return t == 5 ? 0 : row < common.size() ? common[row] : (wave_size() == 64 ? wide : narrow)[row - common.size()];
  });
  check("moves", threads(count), {out(expected)});
}

TEST_P(Hip, Atomics) {
  check("atomics", {.grid = {1}, .block = {64}, .dynamic_shared_bytes = 4},
        {out<uint32_t>({2016, 4, 63U << 26, 7}), out<float>({32, -63}), out<double>({2016})});
}

TEST_P(Hip, IntegerIntrinsics) {
  constexpr uint32_t x = 0x12345678;
  check("integers", threads(1),
        {out<uint32_t>({13, 3 + 64, 4, 0x1e6a2c48, 0x014b66dc, static_cast<uint32_t>(-0x300000), 0x8756ed78, 0x11, 5,
                        0x67, 0x12345f78, 0x891a2b3c, 0x4d91a2b4, static_cast<uint32_t>(-5)}),
         x});
}

TEST_P(Hip, HalvesAndBfloat) {
  // bfloat16 has only even numbers from 256, and rounds a tie to a multiple of four.
  constexpr std::array rough = {256, 256, 258, 260, 260, 260, 262, 264};
  const auto expected =
      generate<float>(8, [&](size_t t) { return t / 2.0 + 1 + 16 * std::max(2 - t / 2.0, 1.0) + 2 * rough[t]; });
  constexpr uint16_t twenty_two = 0x4d80;
  check("small_floats", threads(8),
        {inout(generate<float>(8, std::identity()), expected), out<uint16_t>({twenty_two, 0})});
}

TEST_P(Hip, MathComesFromLibclc) {
  check_math<float>("_Z4mathIfEvPT_PKS0_", 2e-6);
  check_math<double>("_Z4mathIdEvPT_PKS0_", 1e-14);
}

TEST_P(Hip, MathThatOpenclLacks) {
  check_special_functions<float>("special_float", 1e-6);
  check_special_functions<double>("special_double", 2e-15);
}

TEST_P(Hip, PrintfAndAssert) {
  std::string printed;
  Launch launch = threads(1);
  launch.print = [&](std::string_view text) { printed += text; };
  run_code(code(), "prints", launch, {4});
  EXPECT_EQ(printed, "4 2.5 words 32\n");
  EXPECT_THROW(run_code(code(), "prints", launch, {10}), InputError);
}

TEST(HipSource, MayDefineItsOwnKeywords) {
  const Source source = {"bare.hip", R"(
    #define __global__ __attribute__((global))
    struct dim3 { int x; };
    extern "C" __global__ void k(int* out) { out[__builtin_amdgcn_workitem_id_x()] = dim3{FACTOR}.x; })",
                         Language::hip};
  EXPECT_EQ(run_code(build(source, "gfx942", {"-DFACTOR=7"}), "k", threads(2), {scratch<int>(2)}).buffer<int>(0),
            (std::vector{7, 7}));
}

TEST(HipSource, ShufflesWithFixedPatternsNeedNoAddress) {
  const Source source = {"fixed.hip", R"(
    __global__ void k(int* p) { p[threadIdx.x] = __shfl_up(__shfl_xor(__shfl_xor(p[threadIdx.x], 1), 16), 2, 8); })",
                         Language::hip};
  const CompileOptions options = {.target = "gfx942"};
  const std::string assembly = compile_to_assembly(compile_to_ir(source, options), find_chip("gfx942"), options);
  EXPECT_EQ(count_matches(assembly, "quad_perm|ds_swizzle|row_shr:2"), 3) << assembly;
}

TEST(HipSource, PointersFromTheHostAreGlobal) {
  const Source source = {"global.hip", R"(
    struct View { const int* data; int at; };
    extern "C" __attribute__((global)) void k(int* __restrict__ out, View view) { *out = view.data[view.at]; })",
                         Language::hip};
  const CompileOptions options = {.target = "gfx1100"};
  const std::string assembly = compile_to_assembly(compile_to_ir(source, options), find_chip("gfx1100"), options);
  EXPECT_EQ(count_matches(assembly, "global_store"), 1) << assembly;
  EXPECT_EQ(count_matches(assembly, "flat_(load|store)"), 0) << assembly;
}

TEST(HipSource, IsKnownByItsExtensionOrItsHeader) {
  EXPECT_EQ(detect_language("a.hip", ""), Language::hip);
  EXPECT_EQ(detect_language("a.cpp", "#include <hip/hip_runtime.h>\n__global__ void k() {}"), Language::hip);
  EXPECT_EQ(detect_language("a.cpp", "__global__ void k() {}"), Language::cuda);
}

}  // namespace
}  // namespace heddle::test
