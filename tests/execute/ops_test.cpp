// Every pure op at every width and with every rounding must execute as the evaluator has it: on every instruction set,
// wherever its operands come from and its result goes, and in a diverged warp too.

#include <fmt/format.h>

#include <random>

#include "execute/code.h"
#include "execute/each_host.h"
#include "ir/builder.h"
#include "ir/typing.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

constexpr uint32_t block_size = 58;
constexpr uint32_t threads = 4 * block_size;
/// The odd threads from this one on go round the kernel's loop twice.
constexpr uint32_t first_repeater = 32;
constexpr std::array types = {Type::pred, Type::b8, Type::b16, Type::b32, Type::b64};

std::array<Type, 3> operand_types(const Form& form) {
  const Shape shape = info(form.op).shape;
  if (shape == Shape::select) return {form.operand_type, form.type, form.type};
  if (is_carry_op(form.op)) return {form.operand_type, form.operand_type, Type::pred};
  return {form.operand_type, shape == Shape::shift ? Type::b32 : form.operand_type,
          shape == Shape::funnel ? Type::b32 : form.operand_type};
}

/// Three words for each thread and three more, rich in the edge cases of integers and of floats of that width.
std::vector<uint64_t> operands_for(unsigned width) {
  std::mt19937_64 random(width);
  return generate<uint64_t>(3 * threads + 3, [&](size_t) -> uint64_t {
    constexpr std::array reals = {
        0.0, -0.0, 1.0, -1.5, 2.5, 1e-40, 3e9, -3e9, 1e300, __builtin_inf(), __builtin_nan("")};
    switch (random() % 5) {
      case 0: return random() % 70;
      case 1: return sign_bit(width) - random() % 2;
      case 2: return -(random() % 3);
      case 3: return float_bits(reals[random() % reals.size()], std::max(width, 16U));
      default: return random();
    }
  });
}

/// Amounts and selectors among them.
constexpr auto constants = std::to_array<uint64_t>(
    {1, 7, 0x0123, 31, 32, 0x5410, 0, 33, 0x7654, 63, 0x3f800000, 64, 0x9b21, UINT64_MAX, 0x1302, 0x4000000000000000});

enum class From : uint8_t { lanes, last_result, block, constant, first_operand };
enum class To : uint8_t { next_instruction, later_instruction, after_loop };

/// One way to use an op.
struct Use {
  std::array<From, 3> from = {};
  To to = To::next_instruction;
  uint64_t constant = 0;
};

std::vector<Use> uses_of(const Form& form) {
  std::vector<Use> uses = {{}, {{From::block, From::block, From::block}}, {.to = To::after_loop}};
  const bool is_plain = form.flags == 0 && (form.op != Op::fcmp || form.immediate == (outcome::less | outcome::equal));
  if (!is_plain) return uses;
  const unsigned count = operand_count(info(form.op).shape);
  for (unsigned choice = 0; choice < (count == 1 ? 4 : count == 2 ? 20 : 100); ++choice) {
    const std::array from = {static_cast<From>(choice % 4), static_cast<From>(choice / 4 % 5),
                             static_cast<From>(choice / 20)};
    for (const To to : {To::next_instruction, To::later_instruction, To::after_loop}) {
      uses.push_back({from, to, constants[uses.size() % constants.size()]});
    }
  }
  for (const uint64_t constant : constants) {
    std::array from = {From::last_result, From::lanes, From::lanes};
    from[count - 1] = From::constant;
    uses.push_back({from, To::next_instruction, constant});
  }
  return uses;
}

/// A kernel in which each thread applies the form in every way, to its own three words and its block's.
class OpKernel {
 public:
  OpKernel(const Form& form, std::span<const Use> uses) : form_(form) {
    function_.signature = {
        .name = "k", .is_kernel = true, .parameters = {{.type = Type::global_address}, {.type = Type::global_address}}};
    const BlockId loop = function_.add_block();
    const BlockId end = function_.add_block();
    const Value results = function_.add_parameter(entry_block, Type::global_address);
    const Value words = function_.add_parameter(entry_block, Type::global_address);
    const Value block = builder_.special(Special::block_x);
    const Value lane = builder_.special(Special::thread_x);
    const Value thread = builder_.binary(Op::add, builder_.with_constant(Op::mul, block, block_size), lane);
    const Value own_results = place(results, thread, 8 * uses.size());
    const Value repeats = builder_.binary(Op::bit_and, builder_.binary(Op::le_u, builder_.b32(first_repeater), lane),
                                          builder_.resize(lane, Type::pred));
    builder_.jump(loop, {thread, repeats});

    builder_.block = loop;
    const Value index = function_.add_parameter(loop, Type::b32);
    const Value again = function_.add_parameter(loop, Type::pred);
    own_words_ = builder_.load(Type::b64, place(words, index, 24), {.alignment = 8}, 3);
    block_words_ = builder_.load(Type::b64, place(words, block, 24), {.alignment = 8}, 3);
    ValueList values;
    const auto store = [&](size_t use) {
      const Value bits = builder_.resize(values[use], Type::b64);
      builder_.store(builder_.offset(own_results, 8 * static_cast<int64_t>(use)), bits, {.alignment = 8});
    };
    for (const Use& use : uses) {
      values.push_back(apply(use));
      if (use.to == To::next_instruction) store(values.size() - 1);
    }
    const auto store_all = [&](To to) {
      for (size_t use = 0; use < uses.size(); ++use) {
        if (uses[use].to == to) store(use);
      }
    };
    store_all(To::later_instruction);
    builder_.branch(again, {loop, {builder_.with_constant(Op::add, index, 1), builder_.constant(Type::pred, 0)}},
                    {end});
    builder_.block = end;
    store_all(To::after_loop);
    builder_.ret();
    is_well_typed = heddle::is_well_typed(module, function_, values.front());
  }

  Module module;
  bool is_well_typed = false;

 private:
  Value place(Value base, Value index, size_t stride) {
    return builder_.binary(Op::offset, base,
                           builder_.with_constant(Op::mul, builder_.resize(index, Type::b64), stride));
  }

  Value apply(const Use& use) {
    ValueList operands(operand_count(info(form_.op).shape));
    for (const bool is_last : {false, true}) {
      for (size_t position = 0; position < operands.size(); ++position) {
        const Type type = operand_types(form_)[position];
        const From from = use.from[position];
        if (is_last != (from == From::last_result || from == From::first_operand)) continue;
        if (from == From::constant) {
          operands[position] = builder_.constant(type, use.constant);
        } else if (from == From::first_operand) {
          operands[position] = builder_.resize(operands[0], type);
        } else {
          operands[position] = builder_.resize((from == From::block ? block_words_ : own_words_).plus(position), type);
        }
      }
      // So that no other operand is the last result.
      if (!is_last) builder_.emit(Op::active_mask, Type::b32, {});
    }
    return builder_.emit(form_.op, form_.type, operands, form_.flags, form_.immediate);
  }

  Form form_;
  Function& function_ = module.functions[module.functions.add({})];
  Builder builder_{function_, function_.add_block()};
  Value own_words_;
  Value block_words_;
};

uint64_t expected_result(const Form& form, const Use& use, std::span<const uint64_t> words, size_t thread) {
  const size_t lane = thread % block_size;
  const size_t index = thread + (lane >= first_repeater ? lane % 2 : 0);
  std::array<uint64_t, 3> operands = {};
  for (size_t position = 0; position < 3; ++position) {
    const From from = use.from[position];
    const uint64_t word = words[3 * (from == From::block ? thread / block_size : index) + position];
    operands[position] = from == From::constant ? use.constant : from == From::first_operand ? operands[0] : word;
    operands[position] &= low_mask(width_of(operand_types(form)[position]));
  }
  return evaluate(form, operands[0], operands[1], operands[2]);
}

/// Whether there is such a form.
bool check_form(const Form& form) {
  if (!OpKernel(form, std::array{Use()}).is_well_typed) return false;
  const std::vector<Use> uses = uses_of(form);
  const OpKernel kernel(form, uses);
  const std::vector<uint64_t> words = operands_for(width_of(form.operand_type));
  const auto expected = generate<uint64_t>(threads * uses.size(), [&](size_t index) {
    return expected_result(form, uses[index % uses.size()], words, index / uses.size());
  });
  const std::vector<Argument> arguments = {out(expected), in(words)};
  const Launch launch = {.grid = {threads / block_size}, .block = {block_size}};
  on_each_instruction_set([&] {
    EXPECT_EQ(mismatches(run_module(kernel.module, "k", launch, arguments), arguments), "")
        << fmt::format("{} from {} to {}, flags {:#x}, {} uses", name_of(form.op), name_of(form.operand_type),
                       name_of(form.type), form.flags, uses.size());
  });
  return true;
}

size_t check_variants(Op op, Type result, Type first) {
  std::vector<Flags> variants = {0};
  if (has(op, trait::floating)) variants = {0, flag::flush, flags_of(Rounding::toward_zero), flags_of(Rounding::up)};
  size_t count = 0;
  for (const Flags flags : variants) {
    for (uint32_t outcomes = 0; outcomes <= (op == Op::fcmp ? outcome::any : 0); ++outcomes) {
      count += check_form({op, result, first, flags, outcomes}) ? 1 : 0;
    }
  }
  return count;
}

TEST(Ops, ExecuteAsTheyEvaluate) {
  for (size_t index = 0; index < op_count; ++index) {
    const auto op = static_cast<Op>(index);
    if (!has(op, trait::evaluable) || op == Op::offset || op == Op::to_integer || op == Op::to_address) continue;
    size_t forms = 0;
    for (const Type result : types) {
      for (const Type first : types) forms += check_variants(op, result, first);
    }
    EXPECT_GT(forms, 0) << name_of(op);
  }
}

TEST(Ops, AHundredThousandValuesShareAFewRegisters) {
  constexpr uint32_t rounds = 50'000;
  Module module;
  Function& function = module.functions[module.functions.add({})];
  function.signature = {.name = "k", .is_kernel = true, .parameters = {{.type = Type::global_address}}};
  Builder builder(function, function.add_block());
  const Value results = function.add_parameter(entry_block, Type::global_address);
  const Value thread = builder.special(Special::thread_x);
  Value value = thread;
  for (uint32_t round = 0; round < rounds; ++round)
    value = builder.binary(Op::add, builder.with_constant(Op::mul, value, 3), thread);
  const Value offset = builder.with_constant(Op::mul, builder.resize(thread, Type::b64), 4);
  builder.store(builder.binary(Op::offset, results, offset), value, {.alignment = 4});
  builder.ret();

  const std::vector<Argument> arguments = {out(generate<uint32_t>(64, [](size_t start) {
    size_t result = start;
    for (uint32_t round = 0; round < rounds; ++round) result = result * 3 + start;
    return result;
  }))};
  EXPECT_EQ(mismatches(run_module(module, "k", {.block = {64}}, arguments), arguments), "");
  EXPECT_LT(execute::decode(module, FunctionId(0), {}, {}, /*is_for_sanitizer=*/false).register_bytes, 4096);
}

}  // namespace
}  // namespace heddle::test
