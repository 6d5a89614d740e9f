#include "instruction_check.h"

#include <fmt/format.h>

#include <random>

#include "support/harness.h"

namespace heddle::test {
namespace {

/// Each thread takes one triple of operands, and writes a row of results.
std::string kernel_for(const std::vector<Case>& cases) {
  std::string text = preamble + R"(.entry cases(.param .u64 results, .param .u64 operands) {
    .reg .b64 from, to;
    .reg .b32 row;
    ld.param.u64 from, [operands];
    ld.param.u64 to, [results];
    mov.u32 row, %tid.x;
    { .reg .b32 size, block; mov.u32 size, %ntid.x; mov.u32 block, %ctaid.x; mad.lo.u32 row, size, block, row; }
    mad.wide.u32 from, row, 24, from;
  )";
  text += fmt::format("mad.wide.u32 to, row, {}, to;\n", 8 * cases.size());
  for (const char name : {'a', 'b', 'c'}) {
    text += fmt::format(R"(.reg .b64 {0}64; .reg .b32 {0}32, {0}_low; .reg .b16 {0}16; .reg .pred {0}p;
      ld.global.b64 {0}64, [from+{1}]; cvt.u32.u64 {0}32, {0}64; cvt.u16.u64 {0}16, {0}64;
      and.b32 {0}_low, {0}32, 1; setp.ne.b32 {0}p, {0}_low, 0;
    )",
                        name, 8 * (name - 'a'));
  }
  for (size_t index = 0; index < cases.size(); ++index) {
    const unsigned width = cases[index].width;
    text += fmt::format(
        "{{ .reg .b64 d64; .reg .b32 d32, t32; .reg .b16 d16, t16; .reg .pred dp, tp;\n{0};\n{1}"
        "st.global.b{2} [to+{3}], d{2}; }}\n",
        cases[index].code, width == 1 ? "selp.b16 d16, 1, 0, dp; " : "", std::max(width, 16U), 8 * index);
  }
  return text + "}\n";
}

double real_value(uint64_t bits, unsigned width) {
  if (width == 16) return from_bits<Half>(bits);
  return width == 32 ? from_bits<float>(bits) : from_bits<double>(bits);
}

bool agree(const Case& tested, uint64_t actual, uint64_t expected) {
  if (actual == expected || !tested.is_float) return actual == expected;
  const double x = real_value(actual, tested.width);
  const double y = real_value(expected, tested.width);
  return (std::isnan(x) && std::isnan(y)) || std::abs(x - y) < tested.tolerance * std::max(std::abs(y), 1.0);
}

}  // namespace

std::vector<uint64_t> integer_operands() {
  std::vector<uint64_t> values = {0, 1, 2, 3, 8, 15, 16, 31, 32, 33, 63, 64, 200, 0x104, UINT64_MAX - 1, UINT64_MAX};
  for (const unsigned width : {8, 16, 24, 32, 64}) {
    values.insert(values.end(), {low_mask(width - 1), sign_bit(width), low_mask(width) - 2});
  }
  std::mt19937_64 random(values.size());
  for (int count = 0; count < 10; ++count) values.push_back(random());
  return values;
}

std::vector<uint64_t> float_operands(unsigned width) {
  const uint64_t smallest_normal = uint64_t{1} << (width == 16 ? 10 : width == 32 ? 23 : 52);
  const uint64_t infinity = sign_bit(width) - smallest_normal;
  std::vector<uint64_t> values = {1, smallest_normal - 1, smallest_normal, infinity - 1, infinity};
  for (const double value : {0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 3.0, 1 / 3.0, 200.7, 40000.3, 0x1p31, 0x1p32, 1e19}) {
    values.push_back(width == 16   ? bits_of(static_cast<Half>(value))
                     : width == 32 ? bits_of(static_cast<float>(value))
                                   : bits_of(value));
  }
  for (size_t position = values.size(); position-- > 0;) values.push_back(values[position] | sign_bit(width));
  values.push_back(infinity | smallest_normal / 2);
  return values;
}

void check_cases(const std::vector<uint64_t>& operands, const std::vector<Case>& cases) {
  std::vector<uint64_t> triples;
  std::mt19937 random(operands.size());
  for (const uint64_t a : operands) {
    for (const uint64_t b : operands) triples.insert(triples.end(), {a, b, operands[random() % operands.size()]});
  }
  const auto side = static_cast<uint32_t>(operands.size());
  const size_t rows = size_t{side} * side;
  const std::string source = kernel_for(cases);
  EXPECT_TRUE(assembles(source));
  Kernels kernels = ptx(source);
  EXPECT_TRUE(assembles(kernels.ptx()));

  for (const std::string& route : kernels.routes()) {
    const std::vector<uint64_t> results = kernels
                                              .run(route, "cases", {.grid = {side}, .block = {side}},
                                                   {scratch<uint64_t>(rows * cases.size()), in(triples)})
                                              .buffer<uint64_t>(0);
    for (size_t index = 0; index < cases.size(); ++index) {
      for (size_t row = 0; row < rows; ++row) {
        const uint64_t* triple = &triples[3 * row];
        const uint64_t actual = results[row * cases.size() + index];
        const uint64_t expected = cases[index].expected(triple);
        if (agree(cases[index], actual, expected)) continue;
        ADD_FAILURE() << fmt::format("{}: '{}' on {:#x}, {:#x}, {:#x} gives {:#x}, not {:#x}", route, cases[index].code,
                                     triple[0], triple[1], triple[2], actual, expected);
        break;
      }
    }
  }
}

}  // namespace heddle::test
