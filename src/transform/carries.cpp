// Finds the links of multi-word additions and subtractions, in the two ways that C can spell them:
//
//   with a wider temporary   t = (ulong)a + b + carry;  sum = t;  carry = t >> 32;
//   with comparisons         s = a + b;  sum = s + carry;  carry = (s < a) | (sum < s);
//
// The sum and the carry of a link are found separately, and `order-carries` brings them together.
#include <algorithm>

#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// A value that is `if_set` when `flag` holds, and otherwise 0.
struct Flagged {
  Value flag;
  uint64_t if_set = 0;
};

struct Term {
  Value value;
  bool is_negative = false;
};

/// Two or three terms; a missing one has no value.
using Terms = std::array<Term, 3>;

/// `a + b + in`, or `a - b - in`. The first link of a chain has no `in`.
struct Link {
  Value a;
  Value b;
  Value in;
  bool subtracts = false;
};

bool is_sum(Op op) { return op == Op::add || op == Op::sub; }
bool is_word(Type type) { return type == Type::b32 || type == Type::b64; }

class CarryRecognition {
 public:
  explicit CarryRecognition(Function& function)
      : function_(function), flags_(function.value_count()), rewriter_(function) {}

  bool run() {
    const size_t count = function_.value_count();
    rewriter_.run_on_originals([&](Value value) {
      const Op op = function_.op(value);
      if (!has(op, trait::evaluable) || has(op, trait::floating) || is_carry_op(op) || op == Op::freeze) return;
      if (!visit_overflow(value) && !visit_test(value) && !follow_flag(value) && is_sum(op)) visit_sum(value);
    });
    return function_.value_count() != count;
  }

 private:
  // Flags

  [[nodiscard]] Flagged flagged(Value value) const {
    if (function_.type(value) == Type::pred) return {value, 1};
    return value.index < flags_.size() ? flags_[value] : Flagged();
  }

  /// Notes a value that is computed from one flagged operand and constants.
  bool follow_flag(Value value) {
    std::array<uint64_t, 3> clear = {};
    std::array<uint64_t, 3> set = {};
    Value flag;
    for (size_t position = 0; position < function_[value].inline_count; ++position) {
      const Value operand = function_.operand(value, position);
      if (function_.is_constant(operand)) {
        clear[position] = set[position] = function_.bits(operand);
      } else if (flag || !flagged(operand).flag) {
        return false;
      } else {
        flag = flagged(operand).flag;
        set[position] = flagged(operand).if_set;
      }
    }
    const Form form = function_.form(value);
    if (!flag || evaluate(form, clear[0], clear[1], clear[2]) != 0) return false;
    flags_[value] = {flag, evaluate(form, set[0], set[1], set[2])};
    if (form.type == Type::pred && flags_[value].if_set != 0 && direction_of(flag)) set_carry(value, flag, 1);
    return true;
  }

  /// Whether a predicate is the carry or the borrow of a link, and which.
  [[nodiscard]] std::optional<bool> direction_of(Value flag) const {
    const Op op = function_.op(flag.index < flags_.size() ? rewriter_.current(flag) : flag);
    if (op == Op::carry_out || op == Op::borrow_out) return op == Op::borrow_out;
    return wrapped_sum(flag) ? std::optional(false) : std::nullopt;
  }

  void set_carry(Value value, Value carry, uint64_t if_set) {
    const Type type = function_.type(value);
    flags_[value] = {carry, if_set};
    rewriter_.replace(value, type == Type::pred ? carry
                                                : rewriter_.select(carry, function_.constant(type, if_set),
                                                                   function_.constant(type, 0)));
  }

  // Links

  /// The operands of `x + y`, for the tests `x + y < x` and `~y < x`.
  [[nodiscard]] std::optional<Link> wrapped_sum(Value test) const {
    const auto [sum, x, unused] = function_[test].words;
    if (function_.op(test) != Op::lt_u || !is_word(function_.type(x))) return {};
    const auto [a, b, none] = function_[sum].words;
    if (function_.op(sum) == Op::bit_xor && function_.is_constant(b, low_mask(width_of(function_.type(x)))))
      return Link{a, x};
    if (function_.op(sum) != Op::add) return {};
    return a == x || b == x ? std::optional(Link{a, b}) : std::nullopt;
  }

  /// The operands of `x - y`, for the tests `x < y` and `x < x - y`.
  [[nodiscard]] std::optional<Link> wrapped_difference(Value test) const {
    const auto [x, y, unused] = function_[test].words;
    if (function_.op(test) != Op::lt_u || !is_word(function_.type(x))) return {};
    const bool is_after = function_.op(y) == Op::sub && function_.operand(y, 0) == x;
    return Link{.a = x, .b = is_after ? function_.operand(y, 1) : y, .subtracts = true};
  }

  /// The flag that a link takes. A test that a sum wrapped becomes the first link of the chain.
  Value carry_in(const Link& link) {
    if (!link.in) return function_.constant(Type::pred, 0);
    const auto first = link.subtracts ? wrapped_difference(link.in) : wrapped_sum(link.in);
    return first && rewriter_.current(link.in) == link.in ? carry_of(*first) : link.in;
  }
  Value carry_of(const Link& link) {
    return rewriter_.ternary(link.subtracts ? Op::borrow_out : Op::carry_out, link.a, link.b, carry_in(link));
  }
  Value sum_of(const Link& link) {
    return rewriter_.ternary(link.subtracts ? Op::sub_borrow : Op::add_carry, link.a, link.b, carry_in(link));
  }

  /// The two terms of a sum, which may have been cut to 32 bits.
  [[nodiscard]] std::optional<Terms> expanded(Term term) const {
    const Value sum = function_.op(term.value) == Op::trunc ? function_.operand(term.value, 0) : term.value;
    if (!is_sum(function_.op(sum))) return {};
    return Terms{Term{function_.operand(sum, 0), term.is_negative},
                 Term{function_.operand(sum, 1), term.is_negative != (function_.op(sum) == Op::sub)}};
  }

  /// The first link that `accept` takes, of those that a sum can be read as. A wide one is of 32-bit operands.
  template <typename Test>
  std::optional<Link> link_of(Value sum, bool is_wide, const Test& accept) {
    const Terms pair = *expanded({sum});
    std::array<std::optional<Terms>, 3> readings = {expanded(pair[0]), expanded(pair[1]), pair};
    for (size_t side = 0; side < 2; ++side) {
      if (readings[side]) (*readings[side])[2] = pair[1 - side];
    }
    for (const std::optional<Terms>& terms : readings) {
      for (size_t bit = 0; terms && bit < 3; ++bit) {
        const auto link = arranged((*terms)[(bit + 1) % 3], (*terms)[(bit + 2) % 3], (*terms)[bit], is_wide);
        if (link && accept(*link)) return link;
      }
    }
    return {};
  }

  [[nodiscard]] bool is_negative_constant(Value value) const {
    return function_.is_constant(value) && sign_extend(function_.bits(value), width_of(function_.type(value))) < 0;
  }

  [[nodiscard]] bool fits_32_bits(Value value) const {
    if (!value || function_.op(value) == Op::zext) return true;
    if (function_.is_constant(value)) return function_.bits(value) <= UINT32_MAX;
    const Value amount = function_.op(value) == Op::shr_u ? function_.operand(value, 1) : value;
    return function_.is_constant(amount) && function_.bits(amount) >= 32;
  }

  std::optional<Link> arranged(Term a, Term b, Term bit, bool is_wide) {
    Link link;
    if (bit.value) {
      const Flagged in = flagged(bit.value);
      if (!in.flag || (in.if_set != 1 && in.if_set != low_mask(width_of(function_.type(bit.value))))) return {};
      link = {.in = in.flag, .subtracts = bit.is_negative != (in.if_set != 1)};
    } else {
      link.subtracts = a.is_negative || b.is_negative || is_negative_constant(b.value);
    }
    if (!a.value || a.is_negative || (b.value && !b.is_negative && function_.is_constant(a.value))) std::swap(a, b);
    if (link.subtracts && b.value && !b.is_negative && function_.is_constant(b.value))
      b = {function_.constant(function_.type(b.value), -function_.bits(b.value)), true};
    if (!a.value || a.is_negative || (b.value && b.is_negative != link.subtracts)) return {};
    if (is_wide && (!fits_32_bits(a.value) || !fits_32_bits(b.value))) return {};
    link.a = a.value;
    link.b = b.value;
    return link;
  }

  Link resized(Link link, Type type) {
    link.a = rewriter_.resize(link.a, type);
    link.b = link.b ? rewriter_.resize(link.b, type) : function_.constant(type, 0);
    return link;
  }

  // With a wider temporary

  /// For a shift, a mask or a comparison of a 64-bit sum that sees only whether it overflowed 32 bits.
  bool visit_overflow(Value value) {
    const Instruction reader = function_[value];
    const bool is_monotonic = reader.op == Op::shr_u || reader.op == Op::shr_s || reader.op == Op::lt_s ||
                              reader.op == Op::lt_u || reader.op == Op::le_u;
    const bool masks = reader.op == Op::bit_and && function_.is_constant(reader.words[1]);
    if (!is_monotonic && !masks && reader.op != Op::high_half) return false;
    const size_t side = function_.is_constant(reader.words[0]) ? 1 : 0;
    const Value sum = reader.words[side];
    const Value other = reader.words[1 - side];
    if (!sum || function_.type(sum) != Type::b64 || !is_sum(function_.op(sum)) ||
        (other && !function_.is_constant(other)))
      return false;
    const auto link = link_of(sum, true, [](const Link&) { return true; });
    if (!link) return false;
    const auto at = [&](uint64_t bits) {
      const uint64_t constant = other ? function_.bits(other) : 0;
      return evaluate(function_.form(value), side == 0 ? bits : constant, side == 0 ? constant : bits);
    };
    const uint64_t overflowed = (link->subtracts ? UINT64_MAX : 1) << 32;
    if (at(0) != 0 || at(UINT32_MAX) != 0 || at(overflowed) == 0 || at(overflowed) != at(overflowed | UINT32_MAX))
      return false;
    const Value carry = carry_of(resized(*link, Type::b32));
    // Alone, a first link is no better than the sum, so it is only made known to any that follows.
    flags_[value] = {carry, at(overflowed)};
    if (link->in || reader.type == Type::pred) set_carry(value, carry, at(overflowed));
    return true;
  }

  void visit_sum(Value sum) {
    const Type type = function_.type(sum);
    if (!is_word(type)) return;
    const auto continues_chain = [&](const Link& link) {
      if (!link.in) return false;
      const std::optional<bool> direction = direction_of(link.in);
      return direction ? *direction == link.subtracts : link.subtracts && link.b && wrapped_difference(link.in);
    };
    if (const auto wide = type == Type::b64 ? link_of(sum, true, continues_chain) : std::nullopt) {
      const Link link = resized(*wide, Type::b32);
      const Value low = sum_of(link);
      rewriter_.replace(sum,
                        rewriter_.binary(Op::join, low, rewriter_.resize(carry_of(link), Type::b32, link.subtracts)));
    } else if (const auto link = link_of(sum, false, continues_chain)) {
      rewriter_.replace(sum, sum_of(resized(*link, type)));
    }
  }

  // With comparisons

  /// The flag of a value that is 0 or 1.
  [[nodiscard]] Value bit_of(Value value) const { return flagged(value).if_set == 1 ? flagged(value).flag : Value(); }

  [[nodiscard]] bool is_result_of(Value value, const Link& step) const {
    const auto [x, y, unused] = function_[value].words;
    const Op op = function_.op(value);
    if (op == (step.subtracts ? Op::sub : Op::add))
      return (x == step.a && y == step.b) || (op == Op::add && x == step.b && y == step.a);
    return step.subtracts && op == Op::add && x == step.a && function_.is_constant(step.b) &&
           function_.is_constant(y, -function_.bits(step.b) & low_mask(width_of(function_.type(y))));
  }

  /// The link that two steps make, if one of their three operands is a bit. At most one of them can wrap.
  [[nodiscard]] std::optional<Link> in_two_steps(std::optional<Link> first, std::optional<Link> second) const {
    if (!first || !second) return {};
    if (!first->subtracts && is_result_of(second->b, *first)) std::swap(second->a, second->b);
    if (!is_result_of(second->a, *first)) return {};
    if (bit_of(second->b)) return Link{first->a, first->b, bit_of(second->b), first->subtracts};
    if (bit_of(first->b)) return Link{first->a, second->b, bit_of(first->b), first->subtracts};
    if (bit_of(first->a) && !first->subtracts) return Link{first->b, second->b, bit_of(first->a)};
    return {};
  }

  /// `x < y`, or `x == y` and `in`: a borrow, or the carry of a sum `x` that was made from `y` and `in`.
  std::optional<Link> less_with_tie(Value less, Value tie, Op tie_op, Value in) {
    const auto [x, y, unused] = function_[less].words;
    if (function_.op(less) != Op::lt_u || function_.op(tie) != tie_op || !is_word(function_.type(x))) return {};
    const auto [p, q, none] = function_[tie].words;
    if ((p != x || q != y) && (tie_op != Op::eq || p != y || q != x)) return {};
    const auto makes_x = [&](const Link& link) {
      return !link.subtracts && link.in && rewriter_.current(link.in) == rewriter_.current(in) &&
             (link.a == y || link.b == y);
    };
    if (const auto sum = is_sum(function_.op(x)) ? link_of(x, false, makes_x) : std::nullopt)
      return resized(*sum, function_.type(x));
    return direction_of(in) || wrapped_difference(in) ? std::optional(Link{x, y, in, true}) : std::nullopt;
  }

  /// For two predicates of which either may hold.
  std::optional<Link> either_of(Value p, Value q) {
    if (const auto link = in_two_steps(wrapped_sum(p), wrapped_sum(q))) return link;
    if (const auto link = in_two_steps(wrapped_difference(p), wrapped_difference(q))) return link;
    if (function_.op(q) != Op::bit_and) return {};
    const auto link = less_with_tie(p, function_.operand(q, 0), Op::eq, function_.operand(q, 1));
    return link ? link : less_with_tie(p, function_.operand(q, 1), Op::eq, function_.operand(q, 0));
  }

  /// For a value that combines the tests of a link.
  bool visit_test(Value value) {
    const auto [a, b, c] = function_[value].words;
    const Op op = function_.op(value);
    if (op == Op::lt_u) return visit_increment(value);
    if (op == Op::shr_u) return visit_top_bit(value);
    if (op != Op::bit_or && op != Op::bit_xor && op != Op::add && op != Op::select) return false;
    Flagged first = flagged(op == Op::select ? b : a);
    const Flagged second = flagged(op == Op::select ? c : b);
    const bool is_short_circuit = op == Op::select && function_.is_constant(b);
    if (is_short_circuit) first = {a, function_.bits(b)};
    if (!first.flag || !second.flag || first.if_set != second.if_set || first.if_set == 0) return false;
    std::optional<Link> link;
    if (op == Op::select && !is_short_circuit) {
      link = less_with_tie(second.flag, first.flag, Op::le_u, a);
      if (!link) link = less_with_tie(second.flag, a, Op::eq, first.flag);
    } else if (link = either_of(first.flag, second.flag); !link) {
      link = either_of(second.flag, first.flag);
    }
    if (link) set_carry(value, carry_of(*link), first.if_set);
    return link.has_value();
  }

  /// Runs a small expression of logic on the truth tables of `inputs`. Nothing if it reads anything else.
  [[nodiscard]] std::optional<uint8_t> truth_table(Value value, const std::array<Value, 3>& inputs, int depth) const {
    constexpr std::array<uint8_t, 3> columns = {0xf0, 0xcc, 0xaa};
    if (const auto* input = std::ranges::find(inputs, value); input != inputs.end())
      return columns[input - inputs.begin()];
    if (function_.is_constant(value, low_mask(width_of(function_.type(value))))) return 0xff;
    if (depth == 0 || info(function_.op(value)).shape != Shape::logic) return {};
    const auto left = truth_table(function_.operand(value, 0), inputs, depth - 1);
    const auto right = truth_table(function_.operand(value, 1), inputs, depth - 1);
    return left && right ? std::optional<uint8_t>(evaluate(function_.form(value), *left, *right)) : std::nullopt;
  }

  /// The carry also follows from the top bits of the operands and of the result.
  bool visit_top_bit(Value value) {
    constexpr int depth_limit = 5;
    const auto [logic, amount, unused] = function_[value].words;
    const Type type = function_.type(value);
    const auto is_logic = [&](Value part) { return info(function_.op(part)).shape == Shape::logic; };
    if (!is_word(type) || !function_.is_constant(amount, width_of(type) - 1) || !is_logic(logic)) return false;
    ValueList parts{logic};
    for (size_t next = 0; next < parts.size() && next < 1U << depth_limit; ++next) {
      const Value part = parts[next];
      if (is_logic(part)) parts.insert(parts.end(), {function_.operand(part, 0), function_.operand(part, 1)});
      const auto is_its_carry = [&](const Link& link) {
        return truth_table(logic, {link.a, link.b, part}, depth_limit) == (link.subtracts ? 0x8e : 0xd4);
      };
      if (const auto link = is_sum(function_.op(part)) ? link_of(part, false, is_its_carry) : std::nullopt) {
        set_carry(value, carry_of(resized(*link, type)), 1);
        return true;
      }
    }
    return false;
  }

  /// A link that has only a carry to add or a borrow to subtract.
  bool visit_increment(Value test) {
    std::optional<Link> link = wrapped_sum(test);
    if (link && bit_of(link->a)) std::swap(link->a, link->b);
    if (!link) link = wrapped_difference(test);
    if (!link || !bit_of(link->b) || direction_of(bit_of(link->b)) != link->subtracts) return false;
    set_carry(test, carry_of(resized({link->a, {}, bit_of(link->b), link->subtracts}, function_.type(link->a))), 1);
    return true;
  }

  Function& function_;
  IdVector<Value, Flagged> flags_;
  Rewriter rewriter_;
};

}  // namespace

bool recognise_carries(Module& /*module*/, Function& function) { return CarryRecognition(function).run(); }

}  // namespace heddle
