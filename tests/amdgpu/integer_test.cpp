// Every integer op, with each operand in a vector register, in a scalar one and as a constant, against the evaluator.
#include "ir/builder.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

constexpr std::array<uint64_t, 16> samples = {0,
                                              1,
                                              5,
                                              31,
                                              32,
                                              33,
                                              64,
                                              0x8421,
                                              0x7fffffff,
                                              0x80000000,
                                              0xffffffff,
                                              0x100000000,
                                              0x123456789abcdef0,
                                              0x8000000000000000,
                                              0xfedcba9887654321,
                                              UINT64_MAX};
constexpr uint32_t threads = samples.size() * samples.size();

/// Where an operand comes from: its index among the samples is the thread's, the block's or fixed.
enum class From : uint8_t { thread_low, thread_high, block, block_reversed, constant };

struct Case {
  Op op;
  Type result;
  std::vector<Type> operands;
};

std::vector<Case> cases() {
  std::vector<Case> all = {{Op::permute, Type::b32, {Type::b32, Type::b32, Type::b32}},
                           {Op::funnel_left, Type::b32, {Type::b32, Type::b32, Type::b32}},
                           {Op::funnel_right, Type::b32, {Type::b32, Type::b32, Type::b32}},
                           {Op::join, Type::b64, {Type::b32, Type::b32}},
                           {Op::high_half, Type::b32, {Type::b64}},
                           {Op::select, Type::pred, {Type::pred, Type::pred, Type::pred}}};
  for (const Op op : {Op::bit_and, Op::bit_or, Op::bit_xor}) all.push_back({op, Type::pred, {Type::pred, Type::pred}});
  for (const Type type : {Type::b32, Type::b64}) {
    for (size_t number = 0; number < op_count; ++number) {
      const auto op = static_cast<Op>(number);
      const bool divides = op == Op::div_u || op == Op::div_s || op == Op::rem_u || op == Op::rem_s;
      if (!has(op, trait::evaluable) || has(op, trait::floating) || divides) continue;
      switch (info(op).shape) {
        case Shape::unary: all.push_back({op, type, {type}}); break;
        case Shape::binary:
        case Shape::logic: all.push_back({op, type, {type, type}}); break;
        case Shape::shift: all.push_back({op, type, {type, Type::b32}}); break;
        case Shape::count: all.push_back({op, Type::b32, {type}}); break;
        case Shape::compare: all.push_back({op, Type::pred, {type, type}}); break;
        case Shape::select: all.push_back({op, type, {Type::pred, type, type}}); break;
        case Shape::carry: all.push_back({op, type, {type, type, Type::pred}}); break;
        case Shape::carry_test: all.push_back({op, Type::pred, {type, type, Type::pred}}); break;
        default: break;
      }
    }
    for (const Type narrow : {Type::pred, Type::b8, Type::b16, Type::b32}) {
      if (narrow == type) continue;
      all.push_back({Op::zext, type, {narrow}});
      all.push_back({Op::sext, type, {narrow}});
    }
  }
  return all;
}

struct Form {
  std::array<From, 3> sources;
  size_t constant = 0;
};

std::vector<Form> forms() {
  using enum From;
  std::vector<Form> all = {{{thread_low, thread_high, block}},    {{block, thread_low, thread_high}},
                           {{thread_low, block, block_reversed}}, {{block, block_reversed, block}},
                           {{block, block, block_reversed}},      {{thread_low, thread_low, thread_high}}};
  for (size_t index = 0; index < samples.size(); ++index) {
    for (const std::array<From, 3> sources :
         {std::array{thread_low, constant, thread_high}, std::array{constant, block, thread_low},
          std::array{block, constant, block_reversed}, std::array{thread_low, thread_high, constant}}) {
      all.push_back({sources, index});
    }
  }
  return all;
}

/// `kernel(constant ulong *samples, global ulong *out)`, with one result of each thread for each form.
Module build(const Case& tested, const std::vector<Form>& forms) {
  Function function;
  function.signature = {.name = "op",
                        .is_kernel = true,
                        .linkage = Linkage::exported,
                        .parameters = {{.name = "samples", .type = Type::constant_address},
                                       {.name = "out", .type = Type::global_address}}};
  Builder builder(function, function.add_block());
  const Value table = function.add_parameter(entry_block, Type::constant_address);
  const Value out = function.add_parameter(entry_block, Type::global_address);
  const auto element = [&](Value base, Value index) {
    return builder.binary(Op::offset, base, builder.resize(builder.with_constant(Op::shl, index, 3), Type::b64));
  };
  const Value thread = builder.special(Special::thread_x);
  const Value block = builder.special(Special::block_x);
  ValueList loaded;
  for (const Value index : {builder.with_constant(Op::bit_and, thread, 15), builder.with_constant(Op::shr_u, thread, 4),
                            block, builder.with_constant(Op::bit_xor, block, 13)}) {
    loaded.push_back(builder.load(Type::b64, element(table, index), {.alignment = 8}));
  }
  const Value position = builder.binary(Op::add, builder.with_constant(Op::mul, block, threads), thread);
  const Value first = element(out, builder.with_constant(Op::mul, position, forms.size()));
  for (int64_t offset = 0; const Form& form : forms) {
    ValueList operands;
    for (const Type type : tested.operands) {
      const From from = form.sources[operands.size()];
      operands.push_back(from == From::constant ? builder.constant(type, samples[form.constant])
                                                : builder.resize(loaded[static_cast<size_t>(from)], type));
    }
    const Value result = builder.resize(builder.emit(tested.op, tested.result, operands), Type::b64);
    builder.store(builder.offset(first, std::exchange(offset, offset + 8)), result, {.alignment = 8});
  }
  builder.ret();
  Module module{.files = {"built"}};
  module.functions.add(std::move(function));
  return module;
}

uint64_t expected(const Case& tested, const Form& form, uint32_t block, uint32_t thread) {
  const std::array<size_t, 5> indices = {thread % 16, thread / 16, block, block ^ 13, form.constant};
  std::array<uint64_t, 3> operands = {};
  for (size_t position = 0; position < tested.operands.size(); ++position) {
    operands[position] =
        samples[indices[static_cast<size_t>(form.sources[position])]] & low_mask(width_of(tested.operands[position]));
  }
  return evaluate({tested.op, tested.result, tested.operands[0]}, operands[0], operands[1], operands[2]);
}

TEST(AmdIntegers, EveryOpAgreesWithTheEvaluator) {
  const std::vector<Form> all_forms = forms();
  const std::vector<uint64_t> table(samples.begin(), samples.end());
  for (const Case& tested : cases()) {
    const auto results = generate<uint64_t>(samples.size() * threads * all_forms.size(), [&](size_t index) {
      const auto position = static_cast<uint32_t>(index / all_forms.size());
      return expected(tested, all_forms[index % all_forms.size()], position / threads, position % threads);
    });
    const std::vector<Argument> arguments = {in(table), out(results)};
    for (const std::string_view chip : {"gfx1100", "gfx1030", "gfx1200", "gfx942"}) {
      const Runnable code =
          make_runnable(build(tested, all_forms), &find_chip(chip), {.level = 0, .passes = {.verify = true}});
      EXPECT_EQ(mismatches(run_code(code, "op", {.grid = {samples.size()}, .block = {threads}}, arguments), arguments),
                "")
          << name_of(tested.op) << " of " << name_of(tested.operands.back()) << " to " << name_of(tested.result)
          << " on " << chip;
    }
  }
}

}  // namespace
}  // namespace heddle::test
