// The emulator gives the host's results for LLVM's code.

#include "emulator/llvm_code.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "driver/files.h"
#include "support/error.h"

namespace heddle::test {
namespace {

std::string kernels_source() { return read_file(HEDDLE_EMULATOR_TESTS "/kernels.cl"); }

/// The parameter is a chip and the size of a wave.
class LlvmCode : public testing::TestWithParam<std::string> {
 protected:
  static std::string chip() { return GetParam().substr(0, GetParam().find('_')); }
  static int wave_size() { return GetParam().ends_with("_64") ? 64 : 32; }

  static const Runnable& code() {
    static std::map<std::string, Runnable> compiled;
    if (!compiled.contains(GetParam())) {
      const std::string flag = wave_size() == 64 ? "-mwavefrontsize64" : "-mno-wavefrontsize64";
      compiled.emplace(GetParam(), loadable(compile_with_llvm(kernels_source(), {"-mcpu=" + chip(), flag})));
    }
    return compiled.at(GetParam());
  }

  static void check(std::string_view kernel, const Launch& launch, const std::vector<Argument>& arguments) {
    EXPECT_EQ(problems(code(), kernel, launch, arguments), "") << kernel;
  }

  /// Random bits, with every pair of some edge values first.
  template <typename Real, typename Bits>
  void check_floats(std::string_view kernel) {
    using Limits = std::numeric_limits<Real>;
    const std::vector<Real> edges = {0,
                                     -1,
                                     3,
                                     2.5,
                                     Limits::min(),
                                     Limits::denorm_min(),
                                     -Limits::max(),
                                     Limits::infinity(),
                                     Limits::quiet_NaN(),
                                     Limits::max() / 3,
                                     Limits::min() / 3};
    constexpr uint32_t count = 100 * 200;
    const auto operands = [&](size_t stride) {
      return generate<Real>(count, [&](size_t i) {
        const auto any = std::bit_cast<Real>(static_cast<Bits>(random_()));
        return i < edges.size() * edges.size() ? edges[i / stride % edges.size()] : std::isnan(any) ? 1 : any;
      });
    };
    const std::vector<Real> x = operands(1);
    const std::vector<Real> y = operands(edges.size());
    std::vector<Real> expected;
    for (size_t i = 0; i < count; ++i) {
      const Real a = x[i];
      const Real b = y[i];
      expected.insert(expected.end(),
                      {a / b, std::sqrt(a), std::fma(a, -b, std::abs(b)), std::nearbyint(a), a / 8,
                       a < b ? a - b : std::floor(b), static_cast<Real>(std::isnormal(a)),
                       static_cast<Real>(std::isnan(a) ? 0 : static_cast<int>(std::clamp<Real>(a, -9e8, 9e8)))});
    }
    check(kernel, {.grid = {100}, .block = {200}}, {out(expected), in(x), in(y)});
  }

  std::mt19937_64 random_{static_cast<uint64_t>(wave_size())};
};

INSTANTIATE_TEST_SUITE_P(Chips, LlvmCode,
                         testing::Values("gfx1100_32", "gfx1100_64", "gfx1030_32", "gfx1200_32", "gfx942_64"),
                         [](const auto& info) { return info.param; });

TEST_P(LlvmCode, ComputesFloatsExactly) {
  check_floats<float, uint32_t>("floats");
  check_floats<double, uint64_t>("doubles");
}

TEST_P(LlvmCode, ComputesIntegers) {
  constexpr int64_t uniform = 0x123456789abc;
  const auto any = [&](size_t i) { return static_cast<int64_t>(random_()) >> i % 61 | 2; };
  const std::vector<int64_t> x = generate<int64_t>(1000, any);
  const std::vector<int64_t> y = generate<int64_t>(1000, [&](size_t i) { return any(i / 3); });
  std::vector<int64_t> expected;
  for (size_t i = 0; i < x.size(); ++i) {
    const uint64_t a = x[i];
    const uint64_t b = y[i];
    const int64_t sum = int64_t{static_cast<int32_t>(a)} + static_cast<int32_t>(b);
    expected.insert(
        expected.end(),
        {x[i] / y[i], static_cast<int64_t>(a % b), static_cast<int64_t>(a * uniform) / 7 + uniform / 1000003,
         x[i] >> (b & 63), std::rotl(static_cast<uint32_t>(a), static_cast<int>(b & 31)),
         std::popcount(a) + std::countl_zero(b), std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX),
         static_cast<int64_t>(__uint128_t{a} * b >> 64)});
  }
  check("integers", {.grid = {10}, .block = {100}}, {out(expected), in(x), in(y), uniform});
}

TEST_P(LlvmCode, ComputesSixteenBitValues) {
  const std::vector<int16_t> x = generate<int16_t>(200, [&](size_t /*i*/) { return random_(); });
  const auto shorts = generate<int16_t>(400, [&](size_t i) {
    const int16_t* a = &x[i / 4 * 2];
    const int16_t* b = &x[(i / 4 ^ 1) * 2];
    const size_t part = i % 4;
    if (part < 2) return std::max(static_cast<int16_t>(a[part] * b[1 - part]), b[part]) + (a[part] >> 3);
    return part == 2 ? std::clamp(a[0] - b[1], -32768, 32767) : (a[1] & 255) / ((b[0] & 255) | 1);
  });
  check("shorts", {.block = {100}}, {out(shorts), in(x)});

  const auto halves = generate<float>(1024, [](size_t i) {
    const auto low = static_cast<float>(i / 4 % 16);
    const auto high = static_cast<float>(i >> 6);
    const float product = low * high;
    return std::array{product - 0.5F, product - 3, 3 * (product - 0.5F) + high,
                      product / 4 < high ? -low : high}[i % 4];
  });
  check("halves", {.block = {256}}, {out(halves), in(generate<int>(256, std::identity()))});
}

TEST_P(LlvmCode, KnowsItsPlaceInTheLaunch) {
  const auto expected = generate<uint32_t>(
      10 * 9 * 8, [](size_t i) { return 7 + i % 10 + 100 * (i / 10 % 3) + 1000 * (i / 90 / 4) + 30000 + 300000; });
  check("indices", {.grid = {2, 3, 2}, .block = {5, 3, 4}, .global_offset = {7, 0, 0}, .dimensions = 3},
        {out(expected)});
}

TEST_P(LlvmCode, CooperatesThroughBarriersAndAtomics) {
  const auto x = generate<uint32_t>(768, [&](size_t /*i*/) { return random_() % 100000; });
  const auto odd = static_cast<uint32_t>(std::ranges::count_if(x, [](uint32_t value) { return value % 2 != 0; }));
  check("sum", {.grid = {3}, .block = {256}},
        {out<uint32_t>({std::reduce(x.begin(), x.end()), std::ranges::max(x), odd}), in(x), shared(1028)});
}

TEST_P(LlvmCode, UsesTheStackIndexedRegistersAndRelocations) {
  struct Padded {
    char first;
    int64_t second;
  };
  const auto expected = generate<int>(280, [](size_t i) {
    const size_t id = i / 4;
    return std::array<size_t, 4>{id % 40 * id, 6 * id + 11, std::array<size_t, 8>{0, 1, 1, 2, 3, 5, 8, 13}[id % 8],
                                 std::array<size_t, 4>{0, 1, 4, 27}[id % 4] + 100}[i % 4];
  });
  check("places", {.block = {70}}, {out(expected), by_value(Padded{11, 100}), 5});
}

TEST_P(LlvmCode, MayStorePadding) {
  const Outcome outcome = run_code(code(), "triples", {}, {scratch<float>(4), in<float>({5})});
  EXPECT_EQ(outcome.buffer<float>(0)[0], 5);
  EXPECT_EQ(outcome.buffer<float>(0)[2], 2);
}

TEST_P(LlvmCode, MovesValuesAcrossLanes) {
  const auto expected = generate<int>(size_t{8} * 64, [](size_t i) {
    const auto id = static_cast<int>(i / 8);
    const int lane = id % wave_size();
    const auto of = [](int other) { return 3 * other + 1; };
    if (chip() == "gfx942" && (i % 8 == 4 || i % 8 >= 6)) return of(id ^ 37);
    return std::array{of(id ^ 5),  id % 16 == 0 ? -1 : of(id - 1), of(id - lane + 7), of(id ^ 1), of(id ^ 16), lane,
                      of(id & ~7), of((id & 32) | ((id - 1) & 31))}[i % 8];
  });
  check("across", {.block = {64}}, {out(expected)});
}

TEST_P(LlvmCode, GivesTheBitsOfTwoOverPi) {
  const auto parts = run_code(code(), "turns", {.block = {2}}, {scratch<double>(2), 1.0}).buffer<double>(0);
  EXPECT_LT(std::abs(2 / std::numbers::pi_v<long double> - parts[0] - parts[1]), 0x1p-62L);
}

TEST_P(LlvmCode, Prints) {
  std::string text;
  check("greet", {.block = {2}, .print = [&](std::string_view more) { text += more; }}, {7, 1.5F});
  EXPECT_EQ(text,
            "7: words  1.50 1,-2,3,4 0x10000000000 1.500000,1.000000%\n"
            "8: words  1.50 1,-2,3,4 0x10000000000 1.500000,1.000000%\n");
}

TEST(LlvmCodeThatFlushes, ChangesTheModeToDivide) {
  const Runnable code = loadable(
      compile_with_llvm("kernel void f(global float *x) { x[0] *= x[1]; x[2] /= x[3]; }", {"-cl-denorms-are-zero"}));
  EXPECT_EQ(problems(code, "f", {}, {inout<float>({1e-30F, 1e-10F, 1e-30F, 7e5F}, {0, 1e-10F, 1e-30F / 7e5F, 7e5F})}),
            "");
}

TEST(LlvmCodeWithVariables, SharesThemWithTheHost) {
  const Runnable code = loadable(compile_with_llvm(R"(__attribute__((visibility("protected"))) global int total = 5;
                                    kernel void f(int x) { total *= x; })",
                                                   {"-cl-std=CL2.0"}));
  execute::Memory memory;
  const auto executor = load(code, memory);
  executor->variable("total")[0] += 2;
  executor->launch("f", {}, std::array<execute::Argument, 1>{execute::Scalar::of(3)});
  EXPECT_EQ(executor->variable("total")[0], 21);
  EXPECT_THROW(std::ignore = executor->variable("other"), UsageError);
}

TEST(LlvmCodeWithoutAWait, Faults) {
  const Runnable code = loadable(compile_with_llvm(
      "kernel void f(global int *x, global const int *y) { x[get_local_id(0)] = y[y[get_local_id(0)]] + 1; }"));
  const std::vector<Argument> arguments = {out<int>({1, 2}), in<int>({1, 0})};
  ASSERT_EQ(problems(code, "f", {.block = {2}}, arguments), "");
  const auto [start, size] = std::get<emulator::CodeObject>(code).symbols.at("f");
  unsigned waits = 0;
  for (size_t offset = start; offset < start + size; offset += 4) {
    auto without = std::get<emulator::CodeObject>(code);
    if (without.image[offset + 3] != 0xbf || without.image[offset + 2] != 0x89) continue;  // s_waitcnt
    without.image[offset + 2] = 0x80;                                                      // s_nop
    EXPECT_TRUE(contains(problems(without, "f", {.block = {2}}, arguments), "missing wait"));
    ++waits;
  }
  EXPECT_GE(waits, 3);
}

TEST(DamagedCodeObjects, AreRefusedOrFault) {
  const std::string file = compile_with_llvm("kernel void f(global int *x) { x[get_local_id(0)] += 1; }");
  EXPECT_THROW(loadable(file.substr(0, file.size() / 2)), InputError);
  unsigned noticed = 0;
  for (size_t offset = 0; offset < file.size(); offset += 7) {
    std::string damaged = file;
    damaged[offset] ^= 0x15;
    try {
      run_code(loadable(damaged), "f", {.instruction_limit = 1000}, {scratch<int>(1)});
    } catch (const std::runtime_error&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 20);
}

}  // namespace
}  // namespace heddle::test
