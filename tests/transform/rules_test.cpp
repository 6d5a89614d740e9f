// Evaluates both sides of every rewrite rule, on edge and random values of every type that its pattern allows. The
// variables get random ranges, so that conditions are met, and the facts derived from those are checked on the way.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/builder.h"
#include "transform/folder.h"

namespace heddle {
namespace {

using Random = std::mt19937_64;

template <typename Element>
Element pick(Random& random, std::initializer_list<Element> choices) {
  return choices.begin()[random() % choices.size()];
}

uint64_t interesting_bits(Random& random, unsigned width) {
  const uint64_t any = random();
  const unsigned position = random() % width;
  const auto real = pick(random, {1.0, -1.0, 2.0, 0.25, 3.0, -0.0});
  const auto edge = pick<uint64_t>(random, {0, 1, 31, 32, 63, 64, 0x3210, 0x7654});
  return low_mask(width) &
         pick<uint64_t>(random, {any, any >> position, -(any >> position), any % 33, any % 66, edge, edge, UINT64_MAX,
                                 low_mask(position), ~low_mask(position), uint64_t{1} << position, sign_bit(width),
                                 float_bits(real, std::max(width, 16U))});
}

Facts random_facts(Random& random, unsigned width) {
  const unsigned bits = std::min(pick<unsigned>(random, {2, 5, 6, 7, 15, 31, 32}), width - 1);
  const auto limit = static_cast<int64_t>(low_mask(bits));
  const int64_t first = sign_extend(interesting_bits(random, width), width);
  const int64_t second = sign_extend(interesting_bits(random, width), width);
  return pick(random, {Facts::unknown(width), Facts::unknown(width), Facts::of_range(width, 0, limit),
                       Facts::of_range(width, 0, limit), Facts::of_range(width, -limit - 1, limit),
                       Facts::of_range(width, std::min(first, second), std::max(first, second)),
                       Facts::of_bits(width, interesting_bits(random, width), 0)});
}

bool allows(const Facts& facts, uint64_t bits) {
  const int64_t value = sign_extend(bits, facts.width);
  return (bits & facts.zeros) == 0 && (~bits & facts.ones) == 0 && facts.low <= value && value <= facts.high;
}

uint64_t sample(Random& random, const Facts& facts) {
  const auto edge = static_cast<uint64_t>(pick(random, {facts.low, facts.high})) & low_mask(facts.width);
  for (int attempt = 0; attempt < 8 && random() % 8 != 0; ++attempt) {
    const uint64_t bits = interesting_bits(random, facts.width) & (facts.low < 0 ? ~facts.zeros : facts.possible());
    if (allows(facts, bits)) return bits;
  }
  return edge;
}

/// Whether an instruction's result is one that programs may observe: it keeps its promises and divides by no zero.
bool is_observable(const Form& form, uint64_t a, uint64_t b) {
  const unsigned width = width_of(form.type);
  if (form.op >= Op::div_u && form.op <= Op::rem_s) return b != 0;
  if ((form.flags & flag::amount_in_range) != 0 && b >= width) return false;
  const auto exact = [&](__int128_t x, __int128_t y) {
    if (form.op == Op::shl) return x * (__int128_t{1} << std::min<uint64_t>(b, 63));
    if (form.op == Op::mul) return static_cast<__int128_t>(static_cast<__uint128_t>(x) * y);
    return form.op == Op::add ? x + y : x - y;
  };
  const uint64_t result = evaluate(form, a, b);
  if ((form.flags & flag::no_unsigned_wrap) != 0 && exact(a, b) != result) return false;
  return (form.flags & flag::no_signed_wrap) == 0 ||
         exact(sign_extend(a, width), sign_extend(b, width)) == sign_extend(result, width);
}

/// One random instance of a rule's pattern.
class Instance {
 public:
  Instance(const Rule& rule, Random& random) : random_(random), folder_(module_, function_, 8) {
    folder_.scope.add_block(function_.add_block(), {}, {}, false);
    folder_.move_to(entry_block);
    const Type type = pick(
        random, {Type::pred, Type::b8, Type::b16, Type::b32, Type::b32, Type::b64, Type::b64, Type::global_address});
    original_ = build(rule.pattern, type);
    if (original_) replacement_ = folder_.apply(rule, Instruction(function_[original_]));
  }

  [[nodiscard]] bool is_rewritten() const { return static_cast<bool>(replacement_); }

  /// Returns whether the values that it drew made the original observable.
  bool check_on_random_values() {
    bits_.resize(function_.value_count());
    for (const Value value : function_.instructions().ids()) {
      if (execute(value)) continue;
      EXPECT_LE(value, original_) << "the replacement breaks a promise" << describe();
      return false;
    }
    EXPECT_EQ(function_.type(replacement_), function_.type(original_));
    const auto is_nan = [&](Value value) {
      return has(function_.op(original_), trait::floating) &&
             std::isnan(float_value(bits_[value], width_of(function_.type(value))));
    };
    EXPECT_TRUE(bits_[original_] == bits_[replacement_] || (is_nan(original_) && is_nan(replacement_))) << describe();
    return true;
  }

 private:
  bool execute(Value value) {
    if (function_.is_constant(value)) {
      bits_[value] = function_.bits(value);
    } else if (function_.op(value) == Op::parameter) {
      bits_[value] = sample(random_, folder_.facts(value));
    } else {
      std::array<uint64_t, 3> operands = {};
      std::ranges::transform(function_.operands(value), operands.begin(),
                             [&](Value operand) { return bits_[operand]; });
      if (!is_observable(function_.form(value), operands[0], operands[1])) return false;
      bits_[value] = evaluate(function_.form(value), operands[0], operands[1], operands[2]);
    }
    EXPECT_TRUE(allows(folder_.facts(value), bits_[value])) << "wrong facts of v" << value.index << describe();
    return true;
  }

  [[nodiscard]] std::string describe() const {
    std::ostringstream text;
    for (const Value value : function_.instructions().ids()) {
      text << "\n  v" << value.index << ": " << name_of(function_.type(value)) << ' ' << name_of(function_.op(value));
      for (const Value operand : function_.operands(value)) text << " v" << operand.index;
      text << " = 0x" << std::hex << bits_[value] << std::dec << (value == original_ ? "  (original)" : "");
    }
    return text.str();
  }

  /// Empty if the op cannot give that type.
  std::vector<Type> operand_types(Op op, Type type) {
    const Type bits = pick(random_, {Type::b8, Type::b16, Type::b32, Type::b32, Type::b64, Type::b64});
    const auto only_if = [](bool possible, std::vector<Type> types) {
      return possible ? std::move(types) : std::vector<Type>();
    };
    if (has(op, trait::floating) && (type == Type::b8 || bits == Type::b8)) return {};
    switch (info(op).shape) {
      case Shape::select: return {Type::pred, type, type};
      case Shape::logic: return only_if(!is_address(type), {type, type});
      case Shape::shift: return only_if(is_bits(type), {type, Type::b32});
      case Shape::funnel: return only_if(is_bits(type), {type, type, Type::b32});
      case Shape::permute: return only_if(type == Type::b32, {type, type, type});
      case Shape::compare: return only_if(type == Type::pred, {bits, bits});
      case Shape::widen: return only_if(is_bits(type), {bits < type ? bits : Type::pred});
      case Shape::narrow: return only_if(is_bits(type) && bits > type, {bits});
      case Shape::convert: return only_if(is_bits(type), {bits});
      case Shape::join: return only_if(type == Type::b64, {Type::b32, Type::b32});
      case Shape::high_half: return only_if(type == Type::b32, {Type::b64});
      case Shape::offset: return only_if(is_address(type), {type, Type::b64});
      case Shape::to_integer:
        return only_if(type == Type::b64, {pick(random_, {Type::global_address, Type::shared_address})});
      case Shape::to_address: return only_if(is_address(type), {Type::b64});
      default: return only_if(is_bits(type), {type, type, type});
    }
  }

  /// A parameter, or an instruction that passes one on.
  Value variable(Type type) {
    const Facts facts = type == Type::pred ? Facts::unknown(1) : random_facts(random_, width_of(type));
    const Value parameter = folder_.parameter(type, facts);
    if (random_() % 2 == 0) return parameter;
    return folder_.share({.op = Op::freeze, .type = type, .inline_count = 1, .words = {parameter}}, facts);
  }

  /// Invalid if the types that were drawn do not fit together.
  Value build(TermId id, Type type) {
    const Term& term = RuleSet::instance()[id];
    if (term.kind == Term::Kind::number) return folder_.constant(type, term.number);
    if (term.kind != Term::Kind::instruction) {
      Value& bound = bound_[term.binding];
      if (!bound && term.kind == Term::Kind::constant)
        bound = folder_.constant(type, interesting_bits(random_, width_of(type)));
      if (!bound) bound = variable(type);
      return function_.type(bound) == type ? bound : Value();
    }
    const std::vector<Type> types = operand_types(term.op, type);
    Instruction instruction{.op = term.op, .type = type, .flags = term.flags, .inline_count = term.child_count};
    for (size_t position = 0; position < term.child_count; ++position) {
      if (!types.empty()) instruction.words[position] = build(term.children[position], types[position]);
      if (!instruction.words[position]) return {};
    }
    return folder_.share(instruction, folder_.scope.derive(instruction));
  }

  Random& random_;
  Module module_;
  Function function_;
  Folder folder_;
  std::array<Value, Rule::max_bindings> bound_;
  Value original_;
  Value replacement_;
  IdVector<Value, uint64_t> bits_;
};

TEST(Rules, BothSidesOfEveryRuleAgree) {
  constexpr int enough_instances = 400;
  constexpr int attempt_limit = 100'000;
  constexpr int samples = 30;
  Random random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (const Rule& rule : RuleSet::instance().rules()) {
    SCOPED_TRACE(rule.text);
    int instances = 0;
    for (int attempt = 0; attempt < attempt_limit && instances < enough_instances; ++attempt) {
      Instance instance(rule, random);
      bool was_observed = false;
      for (int count = 0; count < samples && instance.is_rewritten(); ++count) {
        was_observed |= instance.check_on_random_values();
        if (HasFailure()) return;
      }
      instances += was_observed ? 1 : 0;
    }
    ASSERT_GE(instances, 5) << "the rule hardly ever applied";
  }
}

}  // namespace
}  // namespace heddle
