#include "frontend/ptx/literal.h"

#include <charconv>

#include "ir/evaluate.h"

namespace heddle::ptx {
namespace {

using Kind = Literal::Kind;

constexpr int deepest_expression = 64;

template <typename Number>
bool parse_whole(std::string_view text, Number& number, auto... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size();
}

std::optional<Literal> integer_value(std::string_view digits, int base) {
  const bool has_suffix = digits.ends_with('U');
  uint64_t bits = 0;
  if (!parse_whole(digits.substr(0, digits.size() - (has_suffix ? 1 : 0)), bits, base)) return std::nullopt;
  return Literal{.bits = bits, .kind = has_suffix || bits > INT64_MAX ? Kind::unsigned_integer : Kind::signed_integer};
}

std::optional<Literal> exact_float_value(std::string_view digits, size_t digit_count, Kind kind) {
  uint64_t bits = 0;
  if (digits.size() != digit_count || !parse_whole(digits, bits, 16)) return std::nullopt;
  return Literal{.bits = bits, .kind = kind};
}

std::optional<Literal> number_value(std::string_view text) {
  if (text.size() > 2 && text[0] == '0') {
    switch (text[1] | ('a' - 'A')) {
      case 'x': return integer_value(text.substr(2), 16);
      case 'b': return integer_value(text.substr(2), 2);
      case 'f': return exact_float_value(text.substr(2), 8, Kind::f32);
      case 'd': return exact_float_value(text.substr(2), 16, Kind::f64);
      default: break;
    }
  }
  if (const std::optional<Literal> integer = integer_value(text, text[0] == '0' ? 8 : 10)) return integer;
  double real = 0;
  if (text.find_first_of(".eE") == std::string_view::npos || !parse_whole(text, real)) return std::nullopt;
  return Literal{.bits = std::bit_cast<uint64_t>(real), .kind = Kind::f64};
}

Literal parse_number(Lexer& lexer) {
  const Token token = lexer.expect(TokenKind::number, "a number");
  const std::optional<Literal> literal = number_value(token.text);
  if (!literal) lexer.fail(token, "malformed number " + quoted(token.text));
  return *literal;
}

/// 0 for a token that is no binary operator.
int precedence(const Token& token) {
  if (token.kind != TokenKind::punctuation) return 0;
  switch (token.text[0]) {
    case '*':
    case '/': return 6;
    case '+':
    case '-': return 5;
    case '<':
    case '>': return token.text.size() == 2 ? 4 : 0;
    case '&': return 3;
    case '^': return 2;
    case '|': return 1;
    default: return 0;
  }
}

Op operator_op(char symbol, bool is_unsigned) {
  switch (symbol) {
    case '*': return Op::mul;
    case '/': return is_unsigned ? Op::div_u : Op::div_s;
    case '+': return Op::add;
    case '-': return Op::sub;
    case '<': return Op::shl;
    case '>': return is_unsigned ? Op::shr_u : Op::shr_s;
    case '&': return Op::bit_and;
    case '^': return Op::bit_xor;
    default: return Op::bit_or;
  }
}

Literal combine(const Lexer& lexer, const Token& symbol, Literal left, Literal right) {
  if (!left.is_integer() || !right.is_integer()) lexer.refuse(symbol, "arithmetic on floating-point constants");
  if (symbol.is('/') && right.bits == 0) lexer.fail(symbol, "division by zero in a constant expression");
  const bool is_shift = symbol.text.size() == 2;
  const Kind kind = is_shift ? left.kind : std::max(left.kind, right.kind);
  const Form form{
      .op = operator_op(symbol.text[0], kind == Kind::unsigned_integer), .type = Type::b64, .operand_type = Type::b64};
  return {.bits = evaluate(form, left.bits, right.bits), .kind = kind};
}

Literal parse_expression(Lexer& lexer, int weakest, int depth);

Literal parse_unary(Lexer& lexer, int depth) {
  if (lexer.peek().kind == TokenKind::number) return parse_number(lexer);
  if (lexer.accept("WARP_SZ")) return {.bits = warp_size};
  const Token symbol = lexer.peek();
  if (depth > deepest_expression) lexer.fail(symbol, "the expression is nested too deeply: the limit is 64");
  if (lexer.accept('(')) {
    const Literal inner = parse_expression(lexer, 1, depth + 1);
    lexer.expect(')');
    return inner;
  }
  if (!lexer.accept('-') && !lexer.accept('+') && !lexer.accept('~')) lexer.fail_expecting("a value");
  Literal value = parse_unary(lexer, depth + 1);
  if (symbol.is('~'))
    return combine(lexer, {"^", symbol.line, symbol.column}, value, {UINT64_MAX, Kind::unsigned_integer});
  if (symbol.is('-')) {
    value.bits = value.is_integer() ? -value.bits : value.bits ^ sign_bit(value.kind == Kind::f32 ? 32 : 64);
  }
  return value;
}

Literal parse_expression(Lexer& lexer, int weakest, int depth) {
  Literal value = parse_unary(lexer, depth);
  while (precedence(lexer.peek()) >= weakest) {
    const Token symbol = lexer.take();
    value = combine(lexer, symbol, value, parse_expression(lexer, precedence(symbol) + 1, depth + 1));
  }
  return value;
}

}  // namespace

std::optional<uint64_t> Literal::as(DataType type) const {
  const unsigned width = width_of(ir_type(type));
  if (is_integer()) {
    if (is_float(type)) return std::nullopt;
    return type == DataType::pred ? std::min<uint64_t>(bits, 1) : bits & low_mask(width);
  }
  const unsigned own_width = kind == Kind::f32 ? 32 : 64;
  if (width == own_width && is_untyped(type)) return bits;
  if (type != DataType::f32 && type != DataType::f64) return std::nullopt;
  return width == own_width ? bits : float_bits(float_value(bits, own_width), width);
}

Literal parse_literal(Lexer& lexer) { return parse_expression(lexer, 1, 0); }

uint64_t parse_integer(Lexer& lexer) {
  const Token first = lexer.peek();
  const Literal literal = parse_literal(lexer);
  if (!literal.is_integer()) lexer.fail(first, "expected an integer");
  return literal.bits;
}

uint64_t parse_count(Lexer& lexer, uint64_t limit) {
  const Token token = lexer.peek();
  const Literal literal = parse_number(lexer);
  if (!literal.is_integer() || literal.bits > limit) {
    lexer.fail(token, "expected an integer from 0 to " + std::to_string(limit));
  }
  return literal.bits;
}

int64_t parse_displacement(Lexer& lexer) {
  return lexer.peek().is('+') || lexer.peek().is('-') ? static_cast<int64_t>(parse_integer(lexer)) : 0;
}

}  // namespace heddle::ptx
