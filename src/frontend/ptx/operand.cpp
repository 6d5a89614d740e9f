#include "frontend/ptx/operand.h"

namespace heddle::ptx {

using Kind = Operand::Kind;

void OperandList::parse(bool is_call) {
  operands_.clear();
  elements_.clear();
  if (lexer_.accept(';')) return;
  do {
    operands_.push_back(parse_operand(is_call));
  } while (lexer_.accept(','));
  lexer_.expect(';');
}

Operand OperandList::start_list(Kind kind, const Token& token) const {
  return {.kind = kind, .first_element = static_cast<uint32_t>(elements_.size()), .token = token};
}

void OperandList::add_element(Operand& list, const Operand& element) {
  elements_.push_back(element);
  ++list.element_count;
}

Operand OperandList::parse_operand(bool is_call) {
  if (lexer_.peek().is('[')) return parse_address();
  if (lexer_.peek().is('{')) return parse_list(Kind::vector, '}');
  if (lexer_.peek().is('(') && is_call) return parse_list(Kind::arguments, ')');
  Operand operand = parse_scalar();
  if (lexer_.accept('|')) {
    Operand pair = start_list(Kind::pair, operand.token);
    add_element(pair, operand);
    add_element(pair, parse_scalar());
    return pair;
  }
  if (operand.symbol.kind != Symbol::Kind::vector_register) return operand;
  Operand vector = start_list(Kind::vector, operand.token);
  operand.symbol.kind = Symbol::Kind::scalar_register;
  for (; vector.element_count < operand.symbol.length; ++operand.symbol.index) add_element(vector, operand);
  return vector;
}

/// Knows `v.x` and `v.r` as the first element of the vector register `v`.
Symbol OperandList::find_symbol(std::string_view name) {
  if (name.size() < 3 || name[name.size() - 2] != '.') return body_.find(name);
  const Symbol vector = body_.find(name.substr(0, name.size() - 2));
  const size_t element =
      std::min(std::string_view("xyzw").find(name.back()), std::string_view("rgba").find(name.back()));
  if (vector.kind != Symbol::Kind::vector_register || element >= vector.length) return {};
  return {.kind = Symbol::Kind::scalar_register, .index = static_cast<uint32_t>(vector.index + element)};
}

Operand OperandList::parse_scalar() {
  Operand operand{.is_negated = lexer_.accept('!'), .token = lexer_.peek()};
  if (operand.token.kind != TokenKind::word || operand.token.text == "WARP_SZ") {
    operand.kind = Kind::literal;
    operand.literal = parse_literal(lexer_);
  } else if (lexer_.accept("_")) {
    operand.kind = Kind::sink;
  } else {
    operand.symbol = find_symbol(lexer_.take().text);
    if (lexer_.peek().is('[')) lexer_.refuse(operand.token, "indexing an array by element");
    operand.literal.bits = parse_displacement(lexer_);
  }
  return operand;
}

Operand OperandList::parse_address() {
  lexer_.expect('[');
  Operand operand = parse_scalar();
  if (operand.is_negated || operand.kind == Kind::sink || !operand.literal.is_integer()) {
    lexer_.fail(operand.token, "expected an address");
  }
  if (operand.kind == Kind::name && operand.symbol.kind == Symbol::Kind::none) {
    lexer_.fail(operand.token, quoted(operand.token.text) + " is not declared");
  }
  lexer_.expect(']');
  operand.kind = Kind::address;
  return operand;
}

Operand OperandList::parse_list(Kind kind, char closer) {
  Operand list = start_list(kind, lexer_.take());
  if (lexer_.accept(closer)) return list;
  do {
    add_element(list, parse_scalar());
  } while (lexer_.accept(','));
  lexer_.expect(closer);
  return list;
}

}  // namespace heddle::ptx
