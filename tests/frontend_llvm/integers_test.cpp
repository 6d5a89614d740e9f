// Every integer operation at native, odd and double widths, against 128-bit arithmetic on the host.
#include <fmt/format.h>

#include <functional>

#include "support/harness.h"

namespace heddle::test {
namespace {

using Wide = __uint128_t;
using SignedWide = __int128_t;

/// The operands of one thread. The IR knows them as %a, %b, %d and %s.
struct Operands {
  unsigned width;
  Wide a;
  Wide b;

  [[nodiscard]] Wide mask() const { return ~Wide{0} >> (128 - width); }
  [[nodiscard]] SignedWide as_signed(Wide bits) const {
    return static_cast<SignedWide>(bits << (128 - width)) >> (128 - width);
  }
  [[nodiscard]] SignedWide sa() const { return as_signed(a); }
  [[nodiscard]] SignedWide sb() const { return as_signed(b); }
  [[nodiscard]] Wide divisor() const { return b == 0 || b == mask() ? 3 : b; }
  [[nodiscard]] unsigned amount() const { return b % width; }
  [[nodiscard]] bool bit(unsigned position) const { return (a >> position & 1) != 0; }

  [[nodiscard]] Wide zeros(bool from_top) const {
    unsigned count = 0;
    while (count < width && !bit(from_top ? width - 1 - count : count)) ++count;
    return count;
  }
  [[nodiscard]] Wide reversed(unsigned step) const {
    Wide result = 0;
    for (unsigned position = 0; position < width; position += step)
      result = result << step | (a >> position & low_mask(step));
    return result;
  }
  /// Of `a symbol b`.
  template <typename Number>
  [[nodiscard]] bool overflows(char symbol, Number left, Number right) const {
    Number result = 0;
    const bool exceeds_128 = symbol == '+'   ? __builtin_add_overflow(left, right, &result)
                             : symbol == '-' ? __builtin_sub_overflow(left, right, &result)
                                             : __builtin_mul_overflow(left, right, &result);
    const Wide kept = std::is_same_v<Number, Wide> ? result & mask() : as_signed(result);
    return exceeds_128 || kept != static_cast<Wide>(result);
  }
  [[nodiscard]] Wide signed_limit() const { return sa() < 0 ? ~(mask() >> 1) : mask() >> 1; }
};

using X = const Operands&;

struct Row {
  /// Computes %r, of type T; `#` makes names unique.
  std::string code;
  std::function<Wide(X)> expected;
};

std::string comparison(std::string_view predicate) {
  return fmt::format("%c# = icmp {} T %a, %b\n%r# = zext i1 %c# to T", predicate);
}
std::string call(std::string_view name, std::string_view arguments) {
  return fmt::format("%r# = call T @llvm.{}.T({})", name, arguments);
}
std::string overflow(std::string_view name) {
  return fmt::format(
      "%p# = call {{T, i1}} @llvm.{}.with.overflow.T(T %a, T %b)\n"
      "%c# = extractvalue {{T, i1}} %p#, 1\n%r# = zext i1 %c# to T",
      name);
}

std::vector<Row> operators() {
  return {
      {"%r# = add T %a, %b", [](X x) { return x.a + x.b; }},
      {"%r# = sub T %a, %b", [](X x) { return x.a - x.b; }},
      {"%r# = mul T %a, %b", [](X x) { return x.a * x.b; }},
      {"%r# = udiv T %a, %d", [](X x) { return x.a / x.divisor(); }},
      {"%r# = urem T %a, %d", [](X x) { return x.a % x.divisor(); }},
      {"%r# = sdiv T %a, %d", [](X x) { return x.sa() / x.as_signed(x.divisor()); }},
      {"%r# = srem T %a, %d", [](X x) { return x.sa() % x.as_signed(x.divisor()); }},
      {"%r# = and T %a, %b", [](X x) { return x.a & x.b; }},
      {"%r# = or T %a, %b", [](X x) { return x.a | x.b; }},
      {"%r# = xor T %a, -1", [](X x) { return ~x.a; }},
      {"%r# = shl T %a, %s", [](X x) { return x.a << x.amount(); }},
      {"%r# = lshr T %a, %s", [](X x) { return x.a >> x.amount(); }},
      {"%r# = ashr T %a, %s", [](X x) { return x.sa() >> x.amount(); }},
      {"%n# = trunc T %a to i3\n%r# = sext i3 %n# to T", [](X x) { return (x.a & 3) - (x.a & 4); }},
      {"%n# = trunc T %a to i1\n%r# = sext i1 %n# to T", [](X x) { return -(x.a & 1); }},
      {"%m# = alloca T\nstore volatile T %a, ptr %m#\n%r# = load volatile T, ptr %m#", [](X x) { return x.a; }},
      {"%r# = call T @second(T %a, T %b)", [](X x) { return x.b; }},
      {comparison("eq"), [](X x) { return x.a == x.b; }},
      {comparison("ne"), [](X x) { return x.a != x.b; }},
      {comparison("ult"), [](X x) { return x.a < x.b; }},
      {comparison("uge"), [](X x) { return x.a >= x.b; }},
      {comparison("sle"), [](X x) { return x.sa() <= x.sb(); }},
      {comparison("sgt"), [](X x) { return x.sa() > x.sb(); }},
  };
}

std::vector<Row> intrinsics(unsigned width) {
  const std::string both = "T %a, T %b";
  std::vector<Row> rows = {
      {call("umin", both), [](X x) { return std::min(x.a, x.b); }},
      {call("umax", both), [](X x) { return std::max(x.a, x.b); }},
      {call("smin", both), [](X x) { return std::min(x.sa(), x.sb()); }},
      {call("smax", both), [](X x) { return std::max(x.sa(), x.sb()); }},
      {call("scmp.T", both), [](X x) { return x.sa() < x.sb() ? -1 : static_cast<int>(x.a != x.b); }},
      {call("ucmp.T", both), [](X x) { return x.a < x.b ? -1 : static_cast<int>(x.a != x.b); }},
      {call("abs", "T %a, i1 false"), [](X x) { return x.sa() < 0 ? -x.a : x.a; }},
      {call("ctlz", "T %a, i1 false"), [](X x) { return x.zeros(true); }},
      {call("cttz", "T %a, i1 false"), [](X x) { return x.zeros(false); }},
      {call("ctpop", "T %a"), [](X x) { return std::popcount<uint64_t>(x.a) + std::popcount<uint64_t>(x.a >> 64); }},
      {call("bitreverse", "T %a"), [](X x) { return x.reversed(1); }},
      {call("fshl", both + ", T %b"), [](X x) { return x.a << x.amount() | x.b >> 1 >> (x.width - 1 - x.amount()); }},
      {call("fshr", both + ", T %b"), [](X x) { return x.b >> x.amount() | x.a << 1 << (x.width - 1 - x.amount()); }},
      {call("uadd.sat", both), [](X x) { return x.overflows('+', x.a, x.b) ? x.mask() : x.a + x.b; }},
      {call("usub.sat", both), [](X x) { return x.a < x.b ? 0 : x.a - x.b; }},
      {call("sadd.sat", both), [](X x) { return x.overflows('+', x.sa(), x.sb()) ? x.signed_limit() : x.a + x.b; }},
      {call("ssub.sat", both), [](X x) { return x.overflows('-', x.sa(), x.sb()) ? x.signed_limit() : x.a - x.b; }},
      {overflow("uadd"), [](X x) { return x.overflows('+', x.a, x.b); }},
      {overflow("usub"), [](X x) { return x.overflows('-', x.a, x.b); }},
      {overflow("umul"), [](X x) { return x.overflows('*', x.a, x.b); }},
      {overflow("sadd"), [](X x) { return x.overflows('+', x.sa(), x.sb()); }},
      {overflow("ssub"), [](X x) { return x.overflows('-', x.sa(), x.sb()); }},
      {overflow("smul"), [](X x) { return x.overflows('*', x.sa(), x.sb()); }},
  };
  if (width % 16 == 0) rows.push_back({call("bswap", "T %a"), [](X x) { return x.reversed(8); }});
  return rows;
}

std::string replace_all(std::string text, char mark, const std::string& replacement) {
  for (size_t position = 0; (position = text.find(mark, position)) != std::string::npos;) {
    text.replace(position, 1, replacement);
  }
  return text;
}

/// Each thread writes its rows' results, zero-extended to 128 bits.
std::string kernel_for(unsigned width, const std::vector<Row>& rows) {
  std::string text = fmt::format(R"(
    define internal T @second(T %a, T %b) noinline {{ ret T %b }}
    define ptx_kernel void @k(ptr %out, ptr %in) {{
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %pa = getelementptr [2 x i128], ptr %in, i32 %t, i32 0
      %pb = getelementptr i128, ptr %pa, i32 1
      %a = load T, ptr %pa, align 8
      %b = load T, ptr %pb, align 8
      %s = urem T %b, {}
      %next = add T %b, 1
      %unsafe = icmp ule T %next, 1
      %d = select i1 %unsafe, T 3, T %b
  )",
                                 width);
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::string store = fmt::format(R"(
      %w# = {} T %r# to i128
      %o# = getelementptr [{} x i128], ptr %out, i32 %t, i32 #
      store i128 %w#, ptr %o#
    )",
                                          width == 128 ? "bitcast" : "zext", rows.size());
    text += replace_all(rows[row].code + store, '#', std::to_string(row));
  }
  return replace_all(text + "ret void }", 'T', fmt::format("i{}", width));
}

std::vector<Wide> edge_values(unsigned width) {
  const Wide top = Wide{1} << (width - 1);
  const Wide mixed = Wide{0x9e3779b97f4a7c15} << 64 | 0xd6e8feb86659fd93;
  std::vector<Wide> values = {0,        1,          2,     7,           64,
                              97,       top - 1,    top,   top + 1,     ~Wide{0},
                              -Wide{6}, UINT64_MAX, mixed, mixed >> 61, Wide{1} << width / 2};
  for (Wide& value : values) value &= top - 1 + top;
  return values;
}

void check_rows(unsigned width, const std::vector<Row>& rows) {
  std::vector<uint64_t> inputs;
  std::vector<uint64_t> expected;
  auto append = [](std::vector<uint64_t>& words, Wide value) {
    words.insert(words.end(), {static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64)});
  };
  for (const Wide a : edge_values(width)) {
    for (const Wide b : edge_values(width)) {
      const Operands operands{width, a, b};
      append(inputs, a);
      append(inputs, b);
      for (const Row& row : rows) append(expected, row.expected(operands) & operands.mask());
    }
  }
  const auto threads = static_cast<uint32_t>(inputs.size() / 4);
  llvm_ir(kernel_for(width, rows)).check("k", {.grid = {1}, .block = {threads}}, {out(expected), in(inputs)});
}

class IntegerWidth : public testing::TestWithParam<unsigned> {};

TEST_P(IntegerWidth, Operators) { check_rows(GetParam(), operators()); }
TEST_P(IntegerWidth, Intrinsics) { check_rows(GetParam(), intrinsics(GetParam())); }

INSTANTIATE_TEST_SUITE_P(Llvm, IntegerWidth, testing::Values(5, 8, 16, 24, 32, 33, 48, 64, 65, 96, 128),
                         testing::PrintToStringParamName());

TEST(LlvmIntegers, OneBitArithmetic) {
  Kernels kernels = llvm_ir(R"(
    define ptx_kernel void @k(ptr %out) {
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %pair = trunc i32 %t to i2
      %bits = bitcast i2 %pair to <2 x i1>
      %a = extractelement <2 x i1> %bits, i32 0
      %b = extractelement <2 x i1> %bits, i32 1
      %sum = add i1 %a, %b
      %product = mul i1 %a, %b
      %signed_less = icmp slt i1 %a, %b
      %unsigned_less = icmp ult i1 %a, %b
      %v0 = insertelement <4 x i1> poison, i1 %sum, i32 0
      %v1 = insertelement <4 x i1> %v0, i1 %product, i32 1
      %v2 = insertelement <4 x i1> %v1, i1 %signed_less, i32 2
      %v3 = insertelement <4 x i1> %v2, i1 %unsigned_less, i32 3
      %p = getelementptr i8, ptr %out, i32 %t
      store <4 x i1> %v3, ptr %p
      ret void
    })");
  kernels.check("k", {.grid = {1}, .block = {4}}, {out<uint8_t>({0b0000, 0b0101, 0b1001, 0b0010})});
}

TEST(LlvmIntegers, ProductAndQuotientOf256Bits) {
  Kernels kernels = llvm_ir(R"(
    define ptx_kernel void @k(ptr %product, ptr %quotient, ptr %in) {
      %pair = load <2 x i128>, ptr %in, align 8
      %wide = zext <2 x i128> %pair to <2 x i256>
      %a = extractelement <2 x i256> %wide, i32 0
      %b = extractelement <2 x i256> %wide, i32 1
      %p = mul i256 %a, %b
      store i256 %p, ptr %product, align 8
      %q = udiv i256 %p, %b
      %moved = shl i256 %q, 96
      store i256 %moved, ptr %quotient, align 8
      ret void
    })");
  const std::vector<uint32_t> digits = {0xffffffff, 0x89abcdef, 0xfedcba98, 0xffffffff,
                                        0xfffffff1, 0xffffffff, 5,          0xf0000000};
  std::vector<uint32_t> product(8);
  for (size_t row = 0; row < 4; ++row) {
    uint64_t carry = 0;
    for (size_t column = 0; column < 4; ++column, carry >>= 32) {
      carry += uint64_t{digits[row]} * digits[4 + column] + product[row + column];
      product[row + column] = carry;
    }
    product[row + 4] = carry;
  }
  kernels.check("k", {},
                {out(product), out<uint32_t>({0, 0, 0, digits[0], digits[1], digits[2], digits[3], 0}), in(digits)});
}

}  // namespace
}  // namespace heddle::test
