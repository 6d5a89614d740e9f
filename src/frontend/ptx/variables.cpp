#include "frontend/ptx/variables.h"

#include <absl/container/flat_hash_set.h>

#include "frontend/ptx/literal.h"
#include "support/limits.h"

namespace heddle::ptx {
namespace {

constexpr unsigned address_bytes = 8;

class InitialiserParser {
 public:
  InitialiserParser(Unit& unit, const SymbolTable& symbols, const Declaration& declaration, Variable& variable)
      : unit_(unit),
        lexer_(unit.lexer),
        symbols_(symbols),
        declaration_(declaration),
        variable_(variable),
        element_size_(size_of(ir_type(declaration.type))) {}

  void parse() {
    if (declaration_.extents.empty()) {
      parse_element(0);
    } else {
      variable_.size = std::max(variable_.size, parse_list(0, 0));
    }
    if (next_address_byte_ != 0) refuse_part_of_address(declaration_.name);
    unit_.initial_bytes += variable_.initial_bytes.size();
  }

 private:
  /// Returns the number of bytes that the list covers.
  uint64_t parse_list(size_t dimension, uint64_t position) {
    const std::vector<uint64_t>& extents = declaration_.extents;
    uint64_t stride = element_size_;
    for (size_t inner = dimension + 1; inner < extents.size(); ++inner) stride *= extents[inner];
    uint64_t count = 0;
    lexer_.expect('{');
    if (lexer_.accept('}')) return 0;
    do {
      if (count != 0 && count == extents[dimension]) lexer_.fail(lexer_.peek(), "too many initial values");
      const uint64_t start = position + count++ * stride;
      // Nested braces can skip ahead, so a short text could otherwise ask for any amount of memory.
      if (unit_.initial_bytes + start > limits::initial_bytes) {
        lexer_.fail(lexer_.peek(), "the initial value is too large: the limit is " +
                                       std::to_string(limits::initial_bytes >> 20) + " MiB");
      }
      if (dimension + 1 == extents.size()) {
        parse_element(start);
      } else {
        parse_list(dimension + 1, start);
      }
    } while (lexer_.accept(','));
    lexer_.expect('}');
    return count * stride;
  }

  [[nodiscard]] bool at_address() const {
    return lexer_.peek().kind == TokenKind::word && lexer_.peek().text != "WARP_SZ";
  }

  void parse_element(uint64_t position) {
    const Token first = lexer_.peek();
    if (at_address()) {
      if (element_size_ != address_bytes) refuse_part_of_address(first);
      variable_.relocations.push_back(parse_address(position));
      return;
    }
    const Literal literal = parse_literal(lexer_);
    if (literal.is_integer() && lexer_.accept('(')) {
      parse_masked_byte(first, literal.bits, position);
      lexer_.expect(')');
      return;
    }
    const std::optional<uint64_t> bits = literal.as(declaration_.type);
    if (!bits) lexer_.fail(first, "the initial value does not suit the variable's type");
    store(position, *bits);
  }

  void store(uint64_t position, uint64_t bits) {
    if (bits == 0) return;
    variable_.initial_bytes.resize(position);
    for (unsigned byte = 0; byte < element_size_; ++byte) variable_.initial_bytes.push_back(bits >> 8 * byte);
  }

  /// `0xff00(x)` is the second byte of `x`. Packed structures spell an address as its eight bytes in this way.
  void parse_masked_byte(const Token& first, uint64_t mask, uint64_t position) {
    const unsigned byte = std::countr_zero(mask) / 8 % address_bytes;
    if (mask != uint64_t{0xff} << 8 * byte) lexer_.fail(first, "a mask must select one byte");
    if (!at_address()) {
      store(position, (parse_integer(lexer_) & mask) >> 8 * byte);
      return;
    }
    const Relocation part = parse_address(position - byte);
    if (element_size_ != 1 || byte != next_address_byte_) refuse_part_of_address(first);
    if (byte == 0) variable_.relocations.push_back(part);
    auto fields = [](const Relocation& r) {
      return std::tie(r.position, r.target, r.function, r.addend, r.is_generic);
    };
    if (fields(part) != fields(variable_.relocations.back())) refuse_part_of_address(first);
    next_address_byte_ = (byte + 1) % address_bytes;
  }

  [[noreturn]] void refuse_part_of_address(const Token& at) const {
    lexer_.refuse(at, "part of an address as an initial value");
  }

  [[nodiscard]] Symbol find_target(const Token& name) const {
    for (const SymbolTable* table : {&symbols_, &std::as_const(unit_.symbols)}) {
      const auto found = table->find(name.text);
      if (found == table->end()) continue;
      if (found->second.kind == Symbol::Kind::variable || found->second.kind == Symbol::Kind::function)
        return found->second;
      lexer_.refuse(name, "the address of " + quoted(name.text) + " as an initial value");
    }
    lexer_.fail(name, quoted(name.text) + " is not declared");
  }

  Relocation parse_address(uint64_t position) {
    Relocation relocation{.position = position, .is_generic = lexer_.accept("generic")};
    if (relocation.is_generic) lexer_.expect('(');
    const Symbol target = find_target(lexer_.expect(TokenKind::word, "a variable or a function"));
    if (target.kind == Symbol::Kind::function) {
      relocation.function = unit_.function_id(unit_.prototypes[target.index]);
    } else {
      relocation.target = VariableId(target.index);
    }
    if (relocation.is_generic) lexer_.expect(')');
    relocation.addend = parse_displacement(lexer_);
    return relocation;
  }

  Unit& unit_;
  Lexer& lexer_;
  const SymbolTable& symbols_;
  const Declaration& declaration_;
  Variable& variable_;
  unsigned element_size_;
  unsigned next_address_byte_ = 0;
};

/// The variable to fill in: a new one, or one that was so far only declared `.extern`. None if this repeats one.
Variable* declare(Unit& unit, SymbolTable& symbols, const Token& name, Space space, Linkage linkage) {
  const auto [entry, is_new] = symbols.try_emplace(name.text);
  Symbol& symbol = entry->second;
  if (is_new) {
    const VariableId id = unit.module.variables.add({});
    if (&symbols != &unit.symbols) unit.function_variables.push_back(id);
    symbol = {.kind = Symbol::Kind::variable, .index = id.index};
    return &unit.module.variables[id];
  }
  if (symbol.kind == Symbol::Kind::variable) {
    Variable& earlier = unit.module.variables[VariableId(symbol.index)];
    if (earlier.space == space && linkage == Linkage::imported) return nullptr;
    if (earlier.space == space && earlier.linkage == Linkage::imported) return &earlier;
  }
  unit.lexer.fail(name, quoted(name.text) + " is already declared");
}

/// Takes the `= {filter_mode = nearest, ...}` of a texture, a sampler or a surface as it is.
void append_fields(Lexer& lexer, std::string& text) {
  while (!text.ends_with('}')) {
    if (lexer.peek().kind == TokenKind::end) lexer.fail_expecting("'}'");
    text += ' ';
    text += lexer.take().text;
  }
}

}  // namespace

void parse_variables(Unit& unit, SymbolTable& symbols, Space space, Linkage linkage, bool is_weak) {
  Lexer& lexer = unit.lexer;
  Declaration declaration = parse_element_type(lexer);
  do {
    parse_declarator(lexer, declaration);
    const Token& name = declaration.name;
    if (declaration.type == DataType::pred) lexer.fail(name, "a predicate must be a register");
    if (declaration.range) lexer.refuse(name, "a range of variables");
    if (space == Space::shared && linkage == Linkage::imported && declaration.size != 0) {
      lexer.refuse(name, "an external shared variable with a size");
    }
    Variable* variable = declare(unit, symbols, name, space, linkage);
    if (variable == nullptr) continue;
    *variable = {.name = std::string(name.text),
                 .space = space,
                 .linkage = linkage,
                 .size = declaration.size,
                 .alignment = declaration.alignment,
                 .is_weak = is_weak && linkage == Linkage::exported,
                 .is_managed = declaration.is_managed,
                 .handle = std::string(declaration.handle)};
    if (!variable->handle.empty()) {
      if (!declaration.extents.empty()) lexer.refuse(name, "an array of " + quoted(declaration.handle));
      if (lexer.peek().is('=')) append_fields(lexer, variable->handle);
      continue;
    }
    if (!lexer.accept('=')) continue;
    if (space == Space::shared || linkage == Linkage::imported) {
      lexer.fail(name, "a shared or external variable cannot have an initial value");
    }
    InitialiserParser(unit, symbols, declaration, *variable).parse();
  } while (lexer.accept(','));
  lexer.expect(';');
}

void separate_variable_names(Unit& unit) {
  absl::flat_hash_set<std::string> taken;
  for (const VariableId id : unit.function_variables) {
    std::string& name = unit.module.variables[id].name;
    while (unit.symbols.contains(name) || !taken.insert(name).second) name += "$" + std::to_string(id.index);
  }
}

}  // namespace heddle::ptx
