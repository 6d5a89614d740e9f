#include "transform/rule.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

#include "support/error.h"

namespace heddle {
namespace {

constexpr auto rule_texts = std::to_array<std::string_view>({
#define RULE(text) text,
#include "transform/rules.def"
});

struct Operator {
  std::string_view spelling;
  Builtin builtin;
  int precedence;
};

// A spelling comes before any that it starts with.
constexpr auto operators = std::to_array<Operator>({
    {"||", Builtin::logical_or, 1},
    {"&&", Builtin::logical_and, 2},
    {"|", Builtin::bit_or, 3},
    {"^", Builtin::bit_xor, 4},
    {"&", Builtin::bit_and, 5},
    {"==", Builtin::equal, 6},
    {"!=", Builtin::unequal, 6},
    {"<<", Builtin::shift_left, 8},
    {"<=", Builtin::at_most, 7},
    {">=", Builtin::at_least, 7},
    {"<", Builtin::less, 7},
    {">", Builtin::greater, 7},
    {"+", Builtin::plus, 9},
    {"-", Builtin::minus, 9},
    {"*", Builtin::times, 10},
    {"%", Builtin::modulo, 10},
});

template <typename Meaning>
struct Word {
  std::string_view spelling;
  Meaning meaning;
};

constexpr auto properties = std::to_array<Word<Builtin>>({{"width", Builtin::result_width},
                                                          {"operand_width", Builtin::operand_width},
                                                          {"promises", Builtin::promises},
                                                          {"is_address", Builtin::is_address}});

constexpr auto functions = std::to_array<Word<Builtin>>({
    {"width", Builtin::width},
    {"signed", Builtin::signed_value},
    {"possible", Builtin::possible},
    {"umin", Builtin::umin},
    {"umax", Builtin::umax},
    {"smin", Builtin::smin},
    {"smax", Builtin::smax},
    {"fits_u32", Builtin::fits_u32},
    {"fits_s32", Builtin::fits_s32},
    {"is_address_bits", Builtin::is_address_bits},
    {"is_loop_carried", Builtin::is_loop_carried},
    {"same_type", Builtin::same_type},
    {"has_result_type", Builtin::has_result_type},
    {"mask", Builtin::mask},
    {"log2", Builtin::log2},
    {"bit_width", Builtin::bit_width},
    {"is_power", Builtin::is_power},
    {"fits_signed", Builtin::fits_signed},
    {"float", Builtin::float_of},
    {"reciprocal", Builtin::reciprocal},
    {"has_exact_reciprocal", Builtin::has_exact_reciprocal},
});

constexpr auto flag_words = std::to_array<Word<Flags>>(
    {{"nsw", flag::no_signed_wrap}, {"nuw", flag::no_unsigned_wrap}, {"in_range", flag::amount_in_range}});

constexpr auto op_aliases = std::to_array<Word<Op>>(
    {{"and", Op::bit_and}, {"or", Op::bit_or}, {"xor", Op::bit_xor}, {"not", Op::bit_xor}, {"neg", Op::sub}});

class RuleParser {
 public:
  RuleParser(std::string_view text, IdVector<TermId, Term>& terms) : text_(text), rest_(text), terms_(terms) {}

  Rule parse() {
    Rule rule{.text = text_};
    rule.pattern = tree();
    expect("->");
    rule.replacement = tree();
    if (accept("if")) rule.condition = expression(0);
    if (!rest_.empty()) fail();
    return rule;
  }

 private:
  [[noreturn]] void fail() const {
    throw InternalError("malformed rule '" + std::string(text_) + "' at '" + std::string(rest_) + "'");
  }

  void advance(size_t count) {
    rest_.remove_prefix(count);
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  }

  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    advance(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  [[nodiscard]] bool at_digit() const { return !rest_.empty() && std::isdigit(rest_[0]) != 0; }

  std::string_view word() {
    const auto* end = std::ranges::find_if(rest_, [](char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string_view found(rest_.begin(), end);
    if (found.empty()) fail();
    advance(found.size());
    return found;
  }

  int64_t number() {
    const int base = accept("0x") ? 16 : 10;
    const std::string_view digits = word();
    int64_t value = 0;
    std::from_chars(digits.begin(), digits.end(), value, base);
    return value;
  }

  template <typename Meaning, size_t Size>
  Meaning look_up(const std::array<Word<Meaning>, Size>& words, std::string_view spelling) const {
    const auto* found = std::ranges::find(words, spelling, &Word<Meaning>::spelling);
    if (found == words.end()) fail();
    return found->meaning;
  }

  TermId literal(int64_t value) { return terms_.add({.kind = Term::Kind::number, .number = value}); }

  TermId binding(std::string_view name, bool is_constant) {
    const auto position = static_cast<uint8_t>(std::ranges::find(names_, name) - names_.begin());
    const auto fresh = static_cast<uint8_t>(std::ranges::find(names_, std::string_view()) - names_.begin());
    const uint8_t slot = std::min(position, fresh);
    if (slot == Rule::max_bindings) fail();
    names_[slot] = name;
    is_constant_[slot] |= is_constant;
    return terms_.add({.kind = is_constant_[slot] ? Term::Kind::constant : Term::Kind::value, .binding = slot});
  }

  TermId tree() {
    if (accept("-")) return literal(-number());
    if (at_digit()) return literal(number());
    if (accept("#")) return binding(word(), true);
    if (accept("[")) {
      const TermId computed = expression(0);
      expect("]");
      return computed;
    }
    const std::string_view name = word();
    return name.size() == 1 ? binding(name, false) : instruction(name);
  }

  TermId instruction(std::string_view name) {
    const auto* row = std::ranges::find(op_table, name, &OpInfo::name);
    Term term{.kind = Term::Kind::instruction,
              .op = row != op_table.end() ? static_cast<Op>(row - op_table.begin()) : look_up(op_aliases, name)};
    while (accept(".")) term.flags |= look_up(flag_words, word());
    if (accept(":")) term.type = type_of_width(number());
    term.sole_use = accept("!");
    expect("(");
    if (name == "neg") term.children[term.child_count++] = literal(0);
    do {
      term.children.at(term.child_count++) = tree();
    } while (accept(","));
    if (name == "not") term.children[term.child_count++] = literal(-1);
    expect(")");
    if (term.child_count != operand_count(info(term.op).shape)) fail();
    return terms_.add(term);
  }

  TermId apply(Builtin builtin, TermId first = {}, TermId second = {}) {
    return terms_.add({.kind = Term::Kind::builtin, .builtin = builtin, .children = {first, second}});
  }

  TermId primary() {
    if (accept("-")) return apply(Builtin::negate, primary());
    if (accept("~")) return apply(Builtin::complement, primary());
    if (accept("!")) return apply(Builtin::logical_not, primary());
    if (at_digit()) return literal(number());
    if (accept("(")) {
      const TermId inner = expression(0);
      expect(")");
      return inner;
    }
    const std::string_view name = word();
    if (name.size() == 1) return binding(name, false);
    if (!accept("(")) return apply(look_up(properties, name));
    const TermId first = expression(0);
    const TermId second = accept(",") ? expression(0) : TermId();
    expect(")");
    return apply(look_up(functions, name), first, second);
  }

  TermId expression(int weakest) {
    TermId left = primary();
    for (;;) {
      const auto* next =
          std::ranges::find_if(operators, [&](const Operator& o) { return rest_.starts_with(o.spelling); });
      if (next == operators.end() || next->precedence <= weakest) return left;
      advance(next->spelling.size());
      left = apply(next->builtin, left, expression(next->precedence));
    }
  }

  std::string_view text_;
  std::string_view rest_;
  IdVector<TermId, Term>& terms_;
  std::array<std::string_view, Rule::max_bindings> names_;
  std::array<bool, Rule::max_bindings> is_constant_ = {};
};

}  // namespace

const RuleSet& RuleSet::instance() {
  static const RuleSet rules;
  return rules;
}

RuleSet::RuleSet() {
  for (const std::string_view text : rule_texts) rules_.push_back(RuleParser(text, terms_).parse());
  for (const Rule& rule : rules_) add_to_index(rule);
}

void RuleSet::add_to_index(const Rule& rule) {
  const Term& root = terms_[rule.pattern];
  Index& index = by_op_[static_cast<size_t>(root.op)];
  if (index.rules.size() == 32) throw InternalError("too many rules for " + std::string(name_of(root.op)));
  const uint32_t bit = 1U << index.rules.size();
  index.rules.push_back(&rule);
  for (size_t position = 0; position < 2; ++position) {
    auto& accepts = index.accepts[position];
    if (position >= root.child_count || terms_[root.children[position]].kind == Term::Kind::value) {
      for (uint32_t& set : accepts) set |= bit;
    } else {
      const Term& child = terms_[root.children[position]];
      accepts[static_cast<size_t>(child.kind == Term::Kind::instruction ? child.op : Op::constant)] |= bit;
    }
  }
}

}  // namespace heddle
