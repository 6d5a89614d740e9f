// Floats, conversions and division on AMD's chips, on edge and random values, against the op table's evaluation.
#include <fmt/core.h>

#include <cmath>
#include <random>

#include "ir/builder.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "support/harness.h"
#include "transform/pipeline.h"

namespace heddle::test {
namespace {

using enum Type;

constexpr uint32_t thread_count = 1536;
constexpr std::array roundings = {Rounding::nearest_even, Rounding::toward_zero, Rounding::down, Rounding::up};

std::vector<uint64_t> edges_of(Type type, bool is_float) {
  const unsigned width = width_of(type);
  if (!is_float) {
    return {3,
            1,
            0,
            2,
            7,
            0x1fffff,
            0x1000001,
            0x7fffffff,
            0x80000000,
            0xffffffff,
            0x100000001,
            0x20000000000001,
            0x8000008000000001,
            sign_bit(width),
            low_mask(width - 1),
            -uint64_t{0x80000001},
            -uint64_t{3},
            UINT64_MAX};
  }
  const uint64_t infinity = float_bits(INFINITY, width);
  const uint64_t smallest_normal = sign_bit(width) - infinity;
  std::vector<uint64_t> edges;
  for (const double value : {-0.3, 1.0, 0.0, -0.0, 2.5, -1.5, 4.0, -140.25, 0x1p31, -0x1p31, 0x1p32, 0x1p63, 0x1p64,
                             -0x1p63, 65520.0, 1 + 0x1p-11 + 0x1p-40, 0x1p-25}) {
    edges.push_back(float_bits(value, width));
  }
  edges.insert(edges.end(),
               {1, float_bits(2, width) - 1, sign_bit(width) | 3, smallest_normal - 1, smallest_normal, infinity - 1,
                infinity, sign_bit(width) | infinity, infinity + 1, eval::canonical_nan(width)});
  return edges;
}

/// One operand's value in each thread: every pair of edges, then random values.
std::vector<uint64_t> column(size_t position, Type type, bool is_float) {
  const std::vector<uint64_t> edges = edges_of(type, is_float);
  const unsigned width = width_of(type);
  std::mt19937_64 random(position + width);
  return generate<uint64_t>(thread_count, [&](size_t thread) {
    const std::array indices = {thread, thread / edges.size(), thread * 5 / 3};
    uint64_t bits = random();
    if (thread < edges.size() * edges.size()) {
      bits = edges[indices[position] % edges.size()];
    } else if (!is_float) {
      bits = thread % 2 == 0 ? bits >> (64 - width + random() % width) : sign_extend(bits, 1 + random() % width);
    } else if (thread % 2 == 0) {
      bits = float_bits(std::ldexp(sign_extend(bits, 54), -54 + static_cast<int>(random() % 12)), width);
    }
    return bits & low_mask(width);
  });
}

/// How an operand reaches the instruction.
enum class Way : uint8_t { plain, uniform, constant, negated, absolute, shortened };

struct Case {
  Form form;
  std::array<Way, 3> ways = {};
  size_t thread = 0;  ///< Whose operand is the uniform one or the constant.

  [[nodiscard]] size_t arity() const { return operand_count(info(form.op).shape); }
  [[nodiscard]] Type type(size_t position) const {
    return is_carry_op(form.op) && position == 2 ? pred : form.operand_type;
  }
  [[nodiscard]] bool takes_floats() const {
    return has(form.op, trait::floating) && form.op != Op::u_to_float && form.op != Op::s_to_float &&
           (!is_half_op(form.op) || form.op == Op::half_pack);
  }
  [[nodiscard]] bool gives_floats() const {
    return has(form.op, trait::floating) && form.op != Op::float_to_u && form.op != Op::float_to_s &&
           form.op != Op::fcmp;
  }
  [[nodiscard]] size_t row(size_t position) const {
    return 6 * position + 2 * (static_cast<size_t>(form.operand_type) - static_cast<size_t>(b16)) +
           (takes_floats() ? 1 : 0);
  }
};

const std::vector<uint64_t>& inputs() {
  static const auto all = [] {
    std::vector<uint64_t> rows;
    for (size_t row = 0; row < 18; ++row) {
      std::ranges::copy(column(row / 6, type_of_width(16 << row % 6 / 2), row % 2 != 0), std::back_inserter(rows));
    }
    return rows;
  }();
  return all;
}

/// The dividends that need no correction.
constexpr uint64_t short_mask = 0x1fffff;

uint64_t operand(const Case& each, size_t position, size_t thread) {
  const Way way = each.ways[position];
  const unsigned width = width_of(each.type(position));
  if (way == Way::uniform || way == Way::constant) thread = each.thread;
  const uint64_t bits = inputs()[each.row(position) * thread_count + thread] & low_mask(width);
  if (way == Way::negated) return bits ^ sign_bit(width);
  return way == Way::absolute ? bits & ~sign_bit(width) : way == Way::shortened ? bits & short_mask : bits;
}

Module kernel_for(const std::vector<Case>& cases) {
  Module module =
      parse_ir("heddle-ir\nkernel @k(out: global, in: global) exported {\nb0(v0: global, v1: global):\n ret\n}", "k");
  Function& function = module.functions[FunctionId(0)];
  const ValueList buffers = function.blocks[entry_block].parameters;
  Builder builder(function, entry_block);
  const Value first = builder.with_constant(Op::mul, builder.special(Special::block_x), 64);
  const Value thread = builder.resize(builder.binary(Op::add, first, builder.special(Special::thread_x)), b64);
  const auto own = [&](Value buffer) {
    return builder.binary(Op::offset, buffer, builder.with_constant(Op::shl, thread, 3));
  };
  const Value own_out = own(buffers[0]);
  const Value own_in = own(buffers[1]);
  for (size_t number = 0; number < cases.size(); ++number) {
    const Case& each = cases[number];
    ValueList operands;
    for (size_t position = 0; position < each.arity(); ++position) {
      const Way way = each.ways[position];
      const Value start = way == Way::uniform ? builder.offset(buffers[1], 8 * each.thread) : own_in;
      const Value address = builder.offset(start, 8 * thread_count * each.row(position));
      Value value =
          builder.resize(builder.load(b64, address, {.alignment = 8, .is_invariant = true}), each.type(position));
      if (way == Way::constant) value = builder.constant(each.type(position), operand(each, position, 0));
      if (way == Way::negated || way == Way::absolute)
        value = builder.unary(way == Way::negated ? Op::fneg : Op::fabs, value);
      if (way == Way::shortened) value = builder.with_constant(Op::bit_and, value, short_mask);
      operands.push_back(value);
    }
    const Value result = builder.emit(each.form.op, each.form.type, operands, each.form.flags, each.form.immediate);
    builder.store(builder.offset(own_out, 8 * thread_count * number), builder.resize(result, b64), {8});
  }
  return module;
}

bool is_subnormal_or_huge(uint64_t single) {
  const double magnitude = std::abs(float_value(single, 32));
  return magnitude < 0x1p-126 || magnitude > 0x1p126;
}

/// Whether a result is close enough, where the IR leaves that open. The bounds are PTX's.
bool is_allowed(const Form& form, const std::array<uint64_t, 3>& operands, uint64_t got, uint64_t wanted) {
  const unsigned width = width_of(form.type);
  const double argument = float_value(operands[0], width);
  const double error = std::abs(float_value(got, width) - float_value(wanted, width));
  const bool is_flushed = (form.flags & flag::flush) != 0 && error <= 0x1p-126;
  const bool is_close = is_flushed || std::max(got, wanted) - std::min(got, wanted) <= 2;
  switch (form.op) {
    case Op::fdiv:
      if ((form.flags & flag::approximate) != 0) return is_close || is_subnormal_or_huge(operands[1]);
      return (form.flags & flag::two_ulp) != 0 && is_close;
    case Op::sqrt: return (form.flags & flag::approximate) != 0 && is_close;
    case Op::rsqrt:
    case Op::exp2: return is_close;
    case Op::log2: return is_close || error <= 0x1p-22;
    case Op::sin:
    case Op::cos: return error <= 0x1p-20 || (std::isfinite(argument) && std::abs(argument) > 4);
    case Op::tanh: return error <= std::abs(float_value(wanted, width)) / 2048;
    default: return false;
  }
}

bool agrees(const Case& each, const std::array<uint64_t, 3>& operands, uint64_t got, uint64_t wanted) {
  const Form& form = each.form;
  if (got == wanted || (form.op >= Op::div_u && form.op <= Op::rem_s && operands[1] == 0)) return true;
  if (!each.gives_floats()) return false;
  const unsigned width = is_half_op(form.op) ? 16 : width_of(form.type);
  const auto is_nan = [&](uint64_t bits) {
    return std::isnan((form.flags & flag::bfloat) != 0 ? bfloat_value(bits) : float_value(bits, width));
  };
  const auto parts_agree = [&](unsigned shift) {
    const uint64_t a = got >> shift & low_mask(width);
    const uint64_t b = wanted >> shift & low_mask(width);
    return a == b || (is_nan(a) && is_nan(b));
  };
  return (parts_agree(0) && (!is_half_op(form.op) || parts_agree(16))) || is_allowed(form, operands, got, wanted);
}

class Cases {
 public:
  /// With the operands in vector registers.
  void add_once(const Form& form, const std::array<Way, 3>& ways = {}) { cases_.push_back({form, ways}); }

  /// Also with them in scalar registers, as constants and behind modifiers.
  void add(const Form& form) {
    add_once(form);
    const Case plain = {form};
    if (plain.takes_floats()) add_once(form, {Way::negated, Way::absolute, Way::negated});
    cases_.push_back({form, {Way::uniform, Way::uniform, Way::uniform}, thread_count - 2});
    for (size_t position = 0; position < plain.arity(); ++position) {
      // These threads have a literal and an inline constant for the first two operands.
      for (const size_t thread : {size_t{0}, edges_of(form.operand_type, plain.takes_floats()).size() + 1}) {
        cases_.push_back({form, {}, thread});
        cases_.back().ways[position] = Way::constant;
      }
    }
  }

  /// For a kernel that runs in `mode`: the same op in the other mode is in the minority.
  void add_in_mode(Flags mode, Form form) {
    form.flags |= mode;
    add(form);
    form.flags ^= flag::flush;
    add_once(form);
  }

  void check() const {
    Settings settings = on_amd();
    for (const PassDescription& pass : describe_passes()) {
      if (!pass.is_required) settings.disabled_passes.emplace_back(pass.name);
    }
    Kernels kernels = text_ir(print(kernel_for(cases_)), settings);
    for (const std::string_view chip : {"gfx1100", "gfx1030", "gfx1200", "gfx942"}) {
      SCOPED_TRACE(chip);
      const auto results = kernels
                               .run(chip, "k", {.grid = {thread_count / 64}, .block = {64}},
                                    {scratch<uint64_t>(cases_.size() * thread_count), in(inputs())})
                               .buffer<uint64_t>(0);
      for (size_t number = 0; number < cases_.size(); ++number) check(cases_[number], &results[number * thread_count]);
    }
  }

 private:
  static void check(const Case& each, const uint64_t* results) {
    const Form& form = each.form;
    for (size_t thread = 0; thread < thread_count; ++thread) {
      std::array<uint64_t, 3> x = {};
      for (size_t position = 0; position < each.arity(); ++position) x[position] = operand(each, position, thread);
      const uint64_t wanted = evaluate(form, x[0], x[1], x[2]);
      ASSERT_TRUE(agrees(each, x, results[thread], wanted)) << fmt::format(
          "{} {} to {}, flags {:#x}, of {:#x}, {:#x}, {:#x} gives {:#x}, not {:#x}", name_of(form.op),
          name_of(form.operand_type), name_of(form.type), form.flags, x[0], x[1], x[2], results[thread], wanted);
    }
  }

  std::vector<Case> cases_;
};

/// Checks what `add` adds for each precision, and for single precision in both modes.
template <typename Adder>
void check_precisions(const Adder& add) {
  for (const auto& [type, mode] : {std::pair<Type, Flags>{b16, 0}, {b32, 0}, {b32, flag::flush}, {b64, 0}}) {
    Cases cases;
    add(cases, type, mode);
    cases.check();
  }
}

TEST(AmdFloats, ArithmeticInEveryRounding) {
  check_precisions([](Cases& cases, Type type, Flags mode) {
    for (const Rounding rounding : roundings) {
      for (const Op op : {Op::fadd, Op::fsub, Op::fmul, Op::fma, Op::fdiv, Op::sqrt, Op::round}) {
        cases.add_in_mode(mode, {op, type, type, flags_of(rounding)});
      }
    }
  });
}

TEST(AmdFloats, SignsExtremaAndComparisons) {
  check_precisions([](Cases& cases, Type type, Flags mode) {
    for (const Op op : {Op::fneg, Op::fabs, Op::fmin, Op::fmax}) cases.add_in_mode(mode, {op, type, type});
    for (uint32_t outcomes = 0; outcomes <= outcome::any; ++outcomes)
      cases.add_in_mode(mode, {Op::fcmp, pred, type, 0, outcomes});
  });
}

TEST(AmdFloats, Conversions) {
  check_precisions([](Cases& cases, Type type, Flags mode) {
    for (const Rounding rounding : roundings) {
      const Flags flags = flags_of(rounding);
      for (const Type other : {b16, b32, b64}) cases.add_in_mode(mode, {Op::float_to_float, other, type, flags});
      cases.add_in_mode(mode, {Op::float_to_float, b16, b64, flags});
      for (const Type integer : {b32, b64}) {
        for (const Op op : {Op::float_to_u, Op::float_to_s}) cases.add_in_mode(mode, {op, integer, type, flags});
        for (const Op op : {Op::u_to_float, Op::s_to_float}) cases.add({op, type, integer, flags});
      }
    }
  });
}

TEST(AmdFloats, Approximations) {
  for (const Flags mode : {Flags{0}, flag::flush}) {
    Cases cases;
    for (const Op op : {Op::rsqrt, Op::exp2, Op::log2, Op::sin, Op::cos, Op::tanh})
      cases.add_in_mode(mode, {op, b32, b32});
    for (const Type type : {b16, b64}) cases.add({Op::rsqrt, type, type});
    cases.add_in_mode(mode, {Op::sqrt, b32, b32, flag::approximate});
    for (const Flags flags : {flag::approximate, flag::two_ulp}) cases.add_in_mode(mode, {Op::fdiv, b32, b32, flags});
    cases.check();
  }
}

TEST(AmdFloats, PairsAndBfloats) {
  Cases cases;
  for (const Flags flags : {Flags{0}, flag::bfloat}) {
    for (const Op op : {Op::half_add, Op::half_sub, Op::half_mul, Op::half_fma, Op::half_min, Op::half_max,
                        Op::half_neg, Op::half_abs, Op::half_pack}) {
      cases.add({op, b32, b32, flags});
    }
    cases.add({Op::half_pack, b32, b32, static_cast<Flags>(flags | flags_of(Rounding::toward_zero))});
  }
  cases.add({Op::half_fma, b16, b16, flag::bfloat});
  cases.check();
}

TEST(AmdIntegers, DivisionAndCarries) {
  Cases cases;
  for (const Type type : {b32, b64}) {
    for (const Op op : {Op::div_u, Op::div_s, Op::rem_u, Op::rem_s}) {
      cases.add({op, type, type});
      cases.add_once({op, type, type}, {Way::shortened});
    }
    for (const Op op : {Op::add_carry, Op::sub_borrow}) cases.add({op, type, type});
    for (const Op op : {Op::carry_out, Op::borrow_out}) cases.add({op, pred, type});
  }
  cases.check();
}

}  // namespace
}  // namespace heddle::test
