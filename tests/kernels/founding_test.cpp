// The cases that define the product: their results, and the code that each calls for.

#include <bit>
#include <limits>

#include "support/harness.h"

namespace heddle::test {
namespace {

Kernels founding(const std::string& file) { return from_file(FOUNDING_FOLDER + file); }

/// The part of a module's PTX that is one kernel.
std::string entry(const std::string& ptx, const std::string& kernel) {
  const size_t start = ptx.find(".entry " + kernel + "(");
  return ptx.substr(start, ptx.find(".entry ", start + 1) - start);
}

/// Sobol's direction numbers, from the first few and a primitive polynomial's inner coefficients.
std::vector<uint32_t> directions(std::vector<uint32_t> numbers, uint32_t coefficients) {
  const size_t degree = numbers.size();
  for (size_t index = 0; index < degree; ++index) numbers[index] <<= 31 - index;
  for (size_t index = degree; index < 32; ++index) {
    uint32_t next = degree == 0 ? 1U << (31 - index) : numbers[index - degree] ^ numbers[index - degree] >> degree;
    for (size_t back = 1; back < degree; ++back)
      next ^= (coefficients >> (degree - 1 - back) & 1) * numbers[index - back];
    numbers.push_back(next);
  }
  return numbers;
}

uint32_t sobol_sample(uint32_t number, const std::vector<uint32_t>& row) {
  uint32_t point = 0;
  for (unsigned bit = 0; bit < 32; ++bit) point ^= (number >> bit & 1) * row[bit];
  uint32_t scrambled = __builtin_bitreverse32(point) + 0x1234abcd;
  for (const uint32_t factor : {0x9e3779b8U, 0x85ebca6aU, 0xc2b2ae34U, 0x27d4eb2eU}) scrambled ^= scrambled * factor;
  return __builtin_bitreverse32(scrambled);
}

TEST(Founding, SobolKeepsItsTableOutOfLocalMemory) {
  const std::array rows = {directions({}, 0), directions({1}, 0), directions({1, 3}, 1), directions({1, 3, 1}, 1),
                           directions({1, 1, 1}, 2)};
  for (const char* file : {"sobol_store.ll", "sobol_store_by_stores.ll", "sobol_store.ptx"}) {
    SCOPED_TRACE(file);
    Kernels kernels = founding(file);
    for (uint32_t dimension = 0; dimension < rows.size(); ++dimension) {
      const auto samples =
          generate<uint32_t>(32, [&](size_t thread) { return sobol_sample(thread + 1, rows[dimension]); });
      kernels.check("sobol_store", {.block = {32}}, {out(samples), dimension});
    }
    EXPECT_EQ(count_matches(kernels.ptx(), R"(\.local)"), 0);
  }
}

TEST(Founding, AnUnusedSobolTableVanishes) {
  EXPECT_EQ(count_matches(founding("sobol_unused.ll").ptx(), R"(\.(local|const|global) )"), 0);
}

template <typename Integer>
void check_division(Kernels& kernels) {
  const std::array<int64_t, 15> edges = {0,
                                         1,
                                         2,
                                         7,
                                         INT32_MAX,
                                         1LL << 31,
                                         UINT32_MAX,
                                         1LL << 32,
                                         (1LL << 32) + 1,
                                         INT64_MAX,
                                         INT64_MIN + 5,
                                         -1,
                                         -3,
                                         INT32_MIN,
                                         4'052'555'153'018'976'267};
  std::vector<Integer> dividends;
  std::vector<Integer> divisors;
  for (const int64_t first : edges) {
    for (const int64_t second : edges) {
      const auto a = static_cast<Integer>(first);
      const auto b = static_cast<Integer>(second);
      if (b == 0 || (a == std::numeric_limits<Integer>::min() && b == static_cast<Integer>(-1))) continue;
      dividends.push_back(a);
      divisors.push_back(b);
    }
  }
  for (const std::string op : {"div", "rem"}) {
    const std::string name = (std::is_signed_v<Integer> ? "s" : "u") + op + std::to_string(8 * sizeof(Integer));
    const auto expected = generate<Integer>(divisors.size(), [&](size_t i) {
      return op == "div" ? dividends[i] / divisors[i] : dividends[i] % divisors[i];
    });
    kernels.check(name, {.block = {static_cast<uint32_t>(expected.size())}},
                  {out(expected), in(dividends), in(divisors)});
    EXPECT_EQ(count_matches(entry(kernels.ptx(), name), R"(\b(div|rem)\.[su]32)"), 1) << name;
  }
}

TEST(Founding, WideDivisionHasANarrowPath) {
  Kernels kernels = founding("divide.cl");
  check_division<int64_t>(kernels);
  check_division<uint64_t>(kernels);
  check_division<int32_t>(kernels);
  check_division<uint32_t>(kernels);
  kernels.check("narrow", {.block = {100}}, {out(generate<uint64_t>(100, [](size_t i) { return i / 7; })), 7U});
  EXPECT_EQ(count_matches(entry(kernels.ptx(), "narrow"), R"(\bdiv\.[su]64)"), 0);
}

template <typename Word, typename Model>
void check_rotate(Kernels& kernels, const std::string& name, const Model& model) {
  const auto x = generate<Word>(96, [](size_t i) { return 0x9e3779b97f4a7c15 * (i + 1); });
  const auto y = generate<Word>(96, [&](size_t i) { return i < 66 ? i : x[i - 66]; });
  kernels.check(name, {.block = {96}},
                {out(generate<Word>(96, [&](size_t i) { return model(x[i], y[i], i); })), in(x), in(y)});
  EXPECT_GT(count_matches(entry(kernels.ptx(), name), R"(shf\.|prmt\.)"), 0) << name;
}

TEST(Founding, RotatesBecomeFunnelShifts) {
  Kernels kernels = founding("rotate.cl");
  const auto left = [](uint32_t a, uint32_t b, size_t) { return std::rotl(a, static_cast<int>(b % 32)); };
  check_rotate<uint32_t>(kernels, "rotl_builtin", left);
  check_rotate<uint32_t>(kernels, "rotl_shifts", left);
  check_rotate<uint32_t>(kernels, "rotr_builtin",
                         [](uint32_t a, uint32_t b, size_t) { return std::rotr(a, static_cast<int>(b % 32)); });
  check_rotate<uint64_t>(kernels, "rotr64_constant",
                         [](uint64_t a, uint64_t b, size_t) { return std::rotr(a, 19) ^ b; });
  check_rotate<uint32_t>(kernels, "byte_align",
                         [](uint64_t a, uint64_t b, size_t i) { return (a << 32 | b) >> i % 4 * 8; });
  EXPECT_EQ(count_matches(kernels.ptx("sm_30"), R"(shf\.)"), 0);
  EXPECT_GT(count_matches(entry(kernels.ptx("sm_30"), "byte_align"), R"(prmt\.)"), 0);
}

TEST(Founding, NestedBranchesRunTheRightLanes) {
  Kernels kernels = founding("depth.cl");
  std::vector<int> counts = {64, 32, 0, 32, 64, 96};
  counts.resize(128);
  kernels.check("nested", {.grid = {2}, .block = {32}}, {out(counts), 1, 4});
  kernels.check("flat", {.grid = {2}, .block = {32}},
                {out(generate<int>(64, [](size_t i) { return i < 32 ? 10 : 0; })), 1, 5});
}

}  // namespace
}  // namespace heddle::test
