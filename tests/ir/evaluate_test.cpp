// The evaluator against the host's own arithmetic.
#include "ir/evaluate.h"

#include <gtest/gtest.h>

#include <bitset>
#include <cmath>
#include <limits>
#include <random>

#include "support/host_numbers.h"

namespace heddle {
namespace {

using namespace test;

template <typename Number>
constexpr Type type_for = type_of_width(8 * sizeof(Number));

template <typename Real>
uint64_t result_bits(Real value) {
  return std::isnan(static_cast<double>(value)) ? low_mask(8 * sizeof(Real) - 1) : bits_of(value);
}

/// Runs of ones, single bits and their neighbours, which include each float format's edges; then random bits.
std::vector<uint64_t> samples(unsigned width, size_t random_count) {
  std::vector<uint64_t> values = {0, 1, 2, 3, 7, width - 1, width, width + 1};
  for (const unsigned shift : {width - 1, width - 2, width - 6, width - 8, width - 9, width - 12, width / 2}) {
    for (const uint64_t edge : {uint64_t{1} << shift % width, low_mask(width - 1) >> shift % width << shift % width}) {
      values.insert(values.end(), {edge, edge - 1, edge + 1, edge ^ sign_bit(width), ~edge});
    }
  }
  std::mt19937_64 random(width);
  for (size_t count = 0; count < random_count; ++count) values.push_back(random());
  for (uint64_t& value : values) value &= low_mask(width);
  return values;
}

constexpr std::array roundings = {Rounding::nearest_even, Rounding::toward_zero, Rounding::down, Rounding::up};

template <typename Unsigned>
class Integers : public testing::Test {};
using IntegerTypes = testing::Types<uint8_t, uint16_t, uint32_t, uint64_t>;
TYPED_TEST_SUITE(Integers, IntegerTypes);

TYPED_TEST(Integers, AgreeWithWideArithmetic) {
  constexpr unsigned width = 8 * sizeof(TypeParam);
  constexpr Type type = type_for<TypeParam>;
  for (const uint64_t a : samples(width, 20)) {
    for (const uint64_t b : samples(width, 20)) {
      const __uint128_t ua = a;
      const __int128_t sa = static_cast<std::make_signed_t<TypeParam>>(a);  // NOLINT(bugprone-signed-char-misuse)
      const __int128_t sb = static_cast<std::make_signed_t<TypeParam>>(b);  // NOLINT(bugprone-signed-char-misuse)
      const uint64_t amount = b & UINT32_MAX;
      const uint64_t clamped = std::min<uint64_t>(amount, width);
      auto expect = [&](Op op, __uint128_t wanted, uint64_t second, uint64_t third = 0) {
        ASSERT_EQ(evaluate({op, type, type}, a, second, third), static_cast<TypeParam>(wanted))
            << name_of(op) << ' ' << a << ' ' << b;
      };
      auto expect_truth = [&](Op op, bool wanted) {
        ASSERT_EQ(evaluate({op, Type::pred, type}, a, b), wanted) << name_of(op);
      };
      expect(Op::add, ua + b, b);
      expect(Op::sub, ua - b, b);
      expect(Op::mul, ua * b, b);
      expect(Op::mul_high_u, ua * b >> width, b);
      expect(Op::mul_high_s, sa * sb >> width, b);
      expect(Op::div_u, b == 0 ? UINT64_MAX : a / b, b);
      expect(Op::div_s, b == 0 ? -1 : sa / sb, b);
      expect(Op::rem_u, b == 0 ? a : a % b, b);
      expect(Op::rem_s, b == 0 ? sa : sa % sb, b);
      expect(Op::min_u, std::min(a, b), b);
      expect(Op::max_u, std::max(a, b), b);
      expect(Op::min_s, std::min(sa, sb), b);
      expect(Op::max_s, std::max(sa, sb), b);
      expect(Op::abs, std::max(sa, -sa), 0);
      expect(Op::shl, ua << clamped, amount);
      expect(Op::shr_u, ua >> clamped, amount);
      expect(Op::shr_s, sa >> clamped, amount);
      expect(Op::funnel_left, (ua << width | b) << amount % width >> width, b, amount);
      expect(Op::funnel_right, (ua << width | b) >> amount % width, b, amount);
      expect_truth(Op::lt_u, a < b);
      expect_truth(Op::le_u, a <= b);
      expect_truth(Op::lt_s, sa < sb);
      expect_truth(Op::le_s, sa <= sb);
    }
  }
}

TYPED_TEST(Integers, CountAndReverseBits) {
  constexpr unsigned width = 8 * sizeof(TypeParam);
  constexpr Type type = type_for<TypeParam>;
  for (const uint64_t a : samples(width, 100)) {
    uint64_t reversed = 0;
    for (unsigned bit = 0; bit < width; ++bit) reversed = reversed << 1 | (a >> bit & 1);
    ASSERT_EQ(evaluate({Op::bit_reverse, type, type}, a), reversed);
    ASSERT_EQ(evaluate({Op::leading_zeros, Type::b32, type}, a), std::countl_zero(static_cast<TypeParam>(a)));
    ASSERT_EQ(evaluate({Op::popcount, Type::b32, type}, a), std::bitset<64>(a).count());
  }
}

TEST(Evaluator, PermutesBytesAndSpreadsSigns) {
  const Form form{Op::permute, Type::b32, Type::b32};
  EXPECT_EQ(evaluate(form, 0x83020100, 0x07060504, 0x0527), 0x00050207);
  EXPECT_EQ(evaluate(form, 0x83020100, 0x07060504, 0xffff3fb1), 0x8300ff01);
  EXPECT_EQ(evaluate({Op::sext, Type::b16, Type::pred}, 1), 0xffff);
}

/// Each type is wrapped, because the C++ library has no run-time type information for halves.
template <typename Wrapper>
class Floats : public testing::Test {};
using FloatTypes = testing::Types<std::type_identity<Half>, std::type_identity<float>, std::type_identity<double>>;
TYPED_TEST_SUITE(Floats, FloatTypes);

template <typename Real>
Real host_arithmetic(Op op, Real a, Real b, Real c) {
  // Every sum, product and `fma` of halves is exact in a long double, or as good as exact.
  using Wide = std::conditional_t<sizeof(Real) == 2, long double, Real>;
  switch (op) {
    case Op::fadd: return static_cast<Real>(Wide{a} + Wide{b});
    case Op::fsub: return static_cast<Real>(Wide{a} - Wide{b});
    case Op::fmul: return static_cast<Real>(Wide{a} * Wide{b});
    case Op::fdiv: return static_cast<Real>(Wide{a} / Wide{b});
    case Op::fma: return static_cast<Real>(std::fma(Wide{a}, Wide{b}, Wide{c}));
    default: return static_cast<Real>(std::sqrt(Wide{a}));
  }
}

TYPED_TEST(Floats, RoundArithmeticEachWay) {
  using Real = TypeParam::type;
  constexpr Type type = type_for<Real>;
  const std::vector<uint64_t> values = samples(width_of(type), 60);
  for (const Rounding rounding : roundings) {
    for (const Op op : {Op::fadd, Op::fsub, Op::fmul, Op::fdiv, Op::fma, Op::sqrt}) {
      for (size_t pair = 0; pair < values.size() * values.size(); ++pair) {
        const uint64_t a = values[pair / values.size()];
        const uint64_t b = values[pair % values.size()];
        const uint64_t c = values[pair * 7 / 3 % values.size()];
        const auto host = [op](auto... operands) { return host_arithmetic(op, operands...); };
        const auto wanted = host_rounded(rounding, host, from_bits<Real>(a), from_bits<Real>(b), from_bits<Real>(c));
        ASSERT_EQ(evaluate({op, type, type, flags_of(rounding)}, a, b, c), result_bits(wanted))
            << name_of(op) << " rounding " << static_cast<int>(rounding) << std::hex << ' ' << a << ' ' << b << ' '
            << c;
      }
    }
  }
}

TYPED_TEST(Floats, CompareAndChoose) {
  using Real = TypeParam::type;
  constexpr Type type = type_for<Real>;
  for (const uint64_t a : samples(width_of(type), 10)) {
    for (const uint64_t b : samples(width_of(type), 10)) {
      const auto x = static_cast<double>(from_bits<Real>(a));
      const auto y = static_cast<double>(from_bits<Real>(b));
      auto holds = [&](uint32_t outcomes) { return evaluate({Op::fcmp, Type::pred, type, 0, outcomes}, a, b) != 0; };
      ASSERT_EQ(holds(outcome::less | outcome::equal), x <= y);
      ASSERT_EQ(holds(outcome::greater | outcome::unordered), !(x <= y));
      ASSERT_EQ(holds(outcome::less | outcome::greater), std::islessgreater(x, y));
      if (std::isnan(x) || std::isnan(y)) {
        ASSERT_EQ(evaluate({Op::fmin, type, type}, a, b), result_bits(static_cast<Real>(std::isnan(x) ? y : x)));
      } else {
        ASSERT_EQ(evaluate({Op::fmin, type, type}, a, b), x == y ? a | b : x < y ? a : b);
        ASSERT_EQ(evaluate({Op::fmax, type, type}, a, b), x == y ? a & b : x > y ? a : b);
      }
    }
  }
}

template <typename To, typename From>
void check_conversion(Op op) {
  std::vector<uint64_t> values = samples(8 * sizeof(From), 2000);
  // Values within the narrower type's range, with ties among them.
  for (const uint64_t half : samples(16, 500)) {
    const double near = from_bits<Half>(half);
    for (const double scale : {1.0, 1 + 0x1p-11, 1 + 0x1p-24, 1 - 0x1p-30, 1 + 0x1p-11 + 0x1p-40}) {
      if constexpr (!std::is_integral_v<From>) values.push_back(bits_of(static_cast<From>(near * scale)));
    }
  }
  for (size_t position = 0; std::is_integral_v<From> && position < 2000; ++position) {
    values.push_back(values[position] >> position % (8 * sizeof(From)));
  }
  // A long double holds every value of every source type.
  const auto host = [](long double value) { return static_cast<To>(value); };
  for (const Rounding rounding : roundings) {
    for (const uint64_t a : values) {
      ASSERT_EQ(evaluate({op, type_for<To>, type_for<From>, flags_of(rounding)}, a),
                result_bits(host_rounded(rounding, host, static_cast<long double>(from_bits<From>(a)))))
          << name_of(op) << " rounding " << static_cast<int>(rounding) << std::hex << ' ' << a;
    }
  }
}

TYPED_TEST(Floats, ConvertFromEveryType) {
  using Real = TypeParam::type;
  check_conversion<Real, Half>(Op::float_to_float);
  check_conversion<Real, float>(Op::float_to_float);
  check_conversion<Real, double>(Op::float_to_float);
  check_conversion<Real, int16_t>(Op::s_to_float);
  check_conversion<Real, int32_t>(Op::s_to_float);
  check_conversion<Real, int64_t>(Op::s_to_float);
  check_conversion<Real, uint32_t>(Op::u_to_float);
  check_conversion<Real, uint64_t>(Op::u_to_float);
}

TYPED_TEST(Floats, RoundToIntegersAndSaturate) {
  using Real = TypeParam::type;
  constexpr Type type = type_for<Real>;
  std::vector<uint64_t> values = samples(width_of(type), 500);
  for (const double edge : {0.5, 1.5, 2.5, 0.75, 127.5, 128.5, 0x1p31, 0x1p31 - 0.5, 0x1p32, 0x1p63, 0x1p64}) {
    for (const uint64_t bits : {bits_of(static_cast<Real>(edge)), bits_of(static_cast<Real>(-edge))}) {
      values.insert(values.end(), {bits - 1, bits, bits + 1});
    }
  }
  for (const Rounding rounding : roundings) {
    for (const uint64_t a : values) {
      const long double wide = from_bits<Real>(a);
      const long double whole = host_rounded(rounding, [](long double value) { return std::rint(value); }, wide);
      auto computed = [&](Op op, Type to) { return evaluate({op, to, type, flags_of(rounding)}, a); };
      ASSERT_EQ(computed(Op::round, type), result_bits(static_cast<Real>(whole))) << a;
      if (std::isnan(whole)) continue;
      ASSERT_EQ(computed(Op::float_to_s, Type::b8), bits_of(saturated<int8_t>(whole))) << a;
      ASSERT_EQ(computed(Op::float_to_s, Type::b32), bits_of(saturated<int32_t>(whole))) << a;
      ASSERT_EQ(computed(Op::float_to_s, Type::b64), bits_of(saturated<int64_t>(whole))) << a;
      ASSERT_EQ(computed(Op::float_to_u, Type::b32), bits_of(saturated<uint32_t>(whole))) << a;
      ASSERT_EQ(computed(Op::float_to_u, Type::b64), bits_of(saturated<uint64_t>(whole))) << a;
    }
  }
}

TEST(Evaluator, ConvertsNanToIntegersAsPtxDoes) {
  for (const Op op : {Op::float_to_s, Op::float_to_u}) {
    auto converted = [&](Type to, Type from) { return evaluate({op, to, from}, eval::canonical_nan(width_of(from))); };
    EXPECT_EQ(converted(Type::b32, Type::b32), 0);
    EXPECT_EQ(converted(Type::b32, Type::b64), 0x80000000);
    EXPECT_EQ(converted(Type::b64, Type::b32), 0x8000000000000000);
    EXPECT_EQ(converted(Type::b8, Type::b64), op == Op::float_to_s ? 0x80 : 0xff);
  }
}

TEST(Evaluator, FlushesOnlySubnormalSingles) {
  auto flushing = [](Op op, Type type, uint64_t a, uint64_t b) {
    return evaluate({op, type, type, flag::flush}, a, b);
  };
  EXPECT_EQ(flushing(Op::fmul, Type::b32, 0x80000001, bits_of(0x1p100F)), 0x80000000);
  EXPECT_EQ(flushing(Op::fmul, Type::b32, bits_of(0x1p-126F), bits_of(0.5F)), 0);
  EXPECT_EQ(flushing(Op::fmul, Type::b32, bits_of(0x1p-125F), bits_of(0.5F)), bits_of(0x1p-126F));
  EXPECT_EQ(flushing(Op::fneg, Type::b32, 1, 0), 0x80000000);
  EXPECT_EQ(flushing(Op::fadd, Type::b64, 1, 1), 2);
  EXPECT_EQ(flushing(Op::fadd, Type::b16, 1, 1), 2);
  EXPECT_EQ(evaluate({Op::fcmp, Type::pred, Type::b32, flag::flush, outcome::equal}, 1, 0), 1);
}

}  // namespace
}  // namespace heddle
