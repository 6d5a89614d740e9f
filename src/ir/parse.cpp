// Reads the declarations first, so that bodies and relocations may refer to what comes after them.
#include "ir/parse.h"

#include "ir/parse_body.h"
#include "ir/verify.h"
#include "ir/words.h"

namespace heddle {
namespace {

/// In a whole module, beside one for each byte of it. Unused ids cost memory, so a short text may not skip too many.
constexpr uint64_t most_skipped_ids = 1 << 22;

class ModuleParser {
 public:
  ModuleParser(std::string_view text, const std::string& path)
      : lexer_(text, path), spare_ids_(most_skipped_ids + text.size()) {
    module_.files.push_back(path);
  }

  Module parse() {
    for (const std::string_view part : {"heddle", "-ir"}) {
      if (!lexer_.accept(part)) lexer_.fail_expecting("'" + std::string(words::magic) + "'");
    }
    for (lexer_.end_line(); !lexer_.peek().empty();) parse_declaration();
    for (auto& [variable, lexer] : relocations_) parse_relocation(lexer, module_.variables[variable]);
    for (auto& [function, lexer] : bodies_)
      parse_function_body(lexer, module_, symbols_, module_.functions[function], spare_ids_);
    if (const std::optional<Violation> violation = find_violation(module_)) {
      lexer_.fail(violation->location, violation->message);
    }
    return std::move(module_);
  }

 private:
  void parse_declaration() {
    if (lexer_.accept("variable")) {
      parse_variable();
    } else if (lexer_.accept("prototype")) {
      parse_prototype();
    } else if (lexer_.peek() == "kernel" || lexer_.peek() == "function") {
      parse_function(lexer_.take() == "kernel");
    } else {
      lexer_.fail_expecting("'variable', 'kernel' or 'function'");
    }
  }

  /// Returns the symbol's name.
  std::string declare(auto& table, auto id) {
    const Location at = lexer_.location();
    const SymbolKey key = parse_symbol(lexer_);
    if (!table.emplace(key, id).second) lexer_.fail(at, "'@" + key.first + "' is already declared");
    return key.first;
  }

  void skip_line() {
    while (!lexer_.at_line_end()) lexer_.take();
    lexer_.end_line();
  }

  uint32_t optional_number(std::string_view word, uint32_t unsaid) {
    return lexer_.accept(word) ? lexer_.number(UINT32_MAX) : unsaid;
  }

  void parse_variable() {
    const VariableId id = module_.variables.add({});
    Variable& variable = module_.variables[id];
    variable.name = declare(symbols_.variables, id);
    if (!lexer_.accept_one_of(std::span(type_names).subspan(static_cast<size_t>(Type::generic_address)),
                              variable.space)) {
      lexer_.fail_expecting("an address space");
    }
    lexer_.expect("size");
    variable.size = lexer_.number();
    variable.alignment = optional_number("align", 1);
    lexer_.accept_one_of(words::linkages, variable.linkage);
    variable.is_weak = lexer_.accept("weak");
    variable.is_managed = lexer_.accept("managed");
    variable.is_read_only = lexer_.accept("read_only");
    if (lexer_.accept("handle")) variable.handle = lexer_.name();
    if (lexer_.accept("bytes")) {
      const std::string bytes = lexer_.hex_string();
      variable.initial_bytes.assign(bytes.begin(), bytes.end());
    }
    for (lexer_.end_line(); lexer_.accept("relocation"); skip_line()) relocations_.emplace_back(id, lexer_);
  }

  void parse_relocation(TextLexer& lexer, Variable& variable) const {
    Relocation relocation{.position = lexer.number()};
    if (lexer.accept("&")) {
      relocation.function = parse_reference(lexer, symbols_.functions);
    } else {
      relocation.target = parse_reference(lexer, symbols_.variables);
    }
    relocation.addend = static_cast<int64_t>(lexer.number());
    relocation.is_generic = lexer.accept("generic");
    variable.relocations.push_back(relocation);
    lexer.end_line();
  }

  Parameter parse_parameter() {
    std::string name = lexer_.name();
    lexer_.expect(":");
    return {.name = std::move(name),
            .type = parse_type(lexer_),
            .aggregate_size = optional_number("size", 0),
            .alignment = optional_number("align", 1),
            .is_float = lexer_.accept("float"),
            .is_restrict = lexer_.accept("restrict")};
  }

  std::array<uint32_t, 3> optional_extent(std::string_view word) {
    std::array<uint32_t, 3> sizes = {};
    if (!lexer_.accept(word)) return sizes;
    for (uint32_t& size : sizes) size = lexer_.number(UINT32_MAX);
    return sizes;
  }

  void parse_parameters(Signature& signature) {
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      if (!signature.parameters.empty()) lexer_.expect(",");
      signature.parameters.push_back(parse_parameter());
    }
    if (lexer_.accept("returns")) {
      lexer_.expect("(");
      signature.returned = parse_parameter();
      lexer_.expect(")");
    }
  }

  void parse_prototype() {
    const Location at = lexer_.location();
    if (lexer_.id('p') != module_.prototypes.size()) lexer_.fail(at, "prototypes are numbered in order from 0");
    parse_parameters(module_.prototypes[module_.prototypes.add({})]);
    lexer_.end_line();
  }

  void parse_signature(Signature& signature) {
    parse_parameters(signature);
    lexer_.accept_one_of(words::linkages, signature.linkage);
    signature.is_weak = lexer_.accept("weak");
    lexer_.accept_one_of(words::inlinings, signature.inlining);
    signature.bounds = {.required_block = optional_extent("required_block"),
                        .largest_block = optional_extent("largest_block"),
                        .blocks_per_multiprocessor = optional_number("blocks_per_multiprocessor", 0),
                        .registers = optional_number("registers", 0)};
    while (lexer_.accept("directive")) signature.directives.push_back(lexer_.name());
  }

  void parse_function(bool is_kernel) {
    const FunctionId id = module_.functions.add({});
    Signature& signature = module_.functions[id].signature;
    signature.location = lexer_.location();
    signature.name = declare(symbols_.functions, id);
    signature.is_kernel = is_kernel;
    parse_signature(signature);
    if (lexer_.accept("{")) {
      lexer_.end_line();
      bodies_.emplace_back(id, lexer_);
      while (!lexer_.peek().empty() && lexer_.peek() != "}") skip_line();
      lexer_.expect("}");
    }
    lexer_.end_line();
  }

  TextLexer lexer_;
  uint64_t spare_ids_;
  Module module_;
  TextSymbols symbols_;
  // Where to come back to.
  std::vector<std::pair<VariableId, TextLexer>> relocations_;
  std::vector<std::pair<FunctionId, TextLexer>> bodies_;
};

}  // namespace

Module parse_ir(std::string_view text, const std::string& path) { return ModuleParser(text, path).parse(); }

}  // namespace heddle
