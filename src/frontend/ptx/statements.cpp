#include "frontend/ptx/statements.h"

#include "frontend/ptx/variables.h"
#include "transform/normalise.h"
#include "transform/ssa.h"

namespace heddle::ptx {
namespace {

/// A name is looked up in each scope in turn, so depth costs time.
constexpr size_t deepest_scope = 256;
constexpr uint64_t largest_slot = 1 << 30;

class StatementParser {
 public:
  StatementParser(Translator& body, Pragmas& pragmas)
      : unit_(body.unit), lexer_(body.lexer), body_(body), pragmas_(pragmas) {}

  void parse_function(const Header& header) {
    body_.location = header.signature.location;
    body_.open_scope();
    receive_parameters(header);
    const Token last = parse_scope();
    locate(last);
    emit_return(body_, last);
  }

  /// Returns the closing brace.
  Token parse_scope() {
    open_scope();
    Token last;
    while (body_.scope_depth() > 1) {
      last = lexer_.peek();
      parse_statement();
    }
    return last;
  }

 private:
  void receive_parameters(const Header& header) {
    for (size_t position = 0; position < header.formals.size(); ++position) {
      receive_parameter(body_, header.formals[position], header.signature.parameters[position]);
    }
    if (header.returned && header.returned->is_register) {
      body_.declare_registers(header.returned->declaration);
      body_.returned = body_.find(header.returned->declaration.name.text);
    } else if (header.returned) {
      body_.returned = declare_parameter(body_, header.returned->declaration);
    }
    const BlockId first = body_.function().add_block();
    body_.jump(first);
    body_.continue_in(first);
  }

  void open_scope() {
    if (body_.scope_depth() > deepest_scope)
      lexer_.fail(lexer_.peek(), "scopes are nested too deeply: the limit is 256");
    lexer_.expect('{');
    body_.open_scope();
  }

  void locate(const Token& token) {
    if (!unit_.is_inline) body_.location = source_location_.line != 0 ? source_location_ : location_of(token);
  }

  void parse_statement() {
    const Token& next = lexer_.peek();
    if (next.kind == TokenKind::word) {
      const Token word = lexer_.take();
      locate(word);
      if (lexer_.accept(':')) {
        parse_labelled(word);
      } else {
        body_.translate(word, {});
      }
    } else if (next.kind == TokenKind::directive) {
      parse_directive(lexer_.take());
    } else if (next.is('@')) {
      parse_guarded_instruction();
    } else if (next.is('{')) {
      open_scope();
    } else if (lexer_.accept('}')) {
      body_.close_scope();
    } else if (!lexer_.accept(';')) {
      lexer_.fail_expecting("an instruction, a declaration or '}'");
    }
  }

  void parse_guarded_instruction() {
    locate(lexer_.take());
    const bool is_negated = lexer_.accept('!');
    const Token name = lexer_.expect(TokenKind::word, "a predicate");
    const Symbol symbol = body_.find(name.text);
    if (symbol.kind != Symbol::Kind::scalar_register || body_.registers.type(symbol.index) != Type::pred) {
      lexer_.fail(name, quoted(name.text) + " is not a predicate register");
    }
    const Value guard = body_.registers.read(body_, symbol.index);
    body_.translate(lexer_.expect(TokenKind::word, "an instruction"), is_negated ? body_.invert(guard) : guard);
  }

  /// `[(result)] _ [(parameters)] [directives]`. Returns its index among the unit's prototypes.
  uint32_t parse_prototype() {
    Signature signature{.name = "_"};
    if (const std::optional<Formal> returned = parse_returned(lexer_)) {
      signature.returned = describe_parameter(lexer_, returned->declaration, false);
    }
    if (!lexer_.accept("_")) lexer_.fail_expecting("'_'");
    for (const Formal& formal : parse_formals(lexer_, false)) {
      signature.parameters.push_back(describe_parameter(lexer_, formal.declaration, false));
    }
    lexer_.accept(".noreturn");
    lexer_.expect(';');
    unit_.prototypes.push_back({.signature = std::move(signature)});
    return unit_.prototypes.size() - 1;
  }

  /// All have one signature, so any of them will do as the prototype.
  uint32_t parse_call_targets() {
    Symbol target;
    do {
      const Token name = lexer_.expect(TokenKind::word, "a function");
      target = body_.find(name.text);
      if (target.kind != Symbol::Kind::function) lexer_.fail(name, quoted(name.text) + " is not a declared function");
    } while (lexer_.accept(','));
    lexer_.expect(';');
    return target.index;
  }

  void parse_labelled(const Token& label) {
    if (lexer_.peek().text == ".callprototype" || lexer_.peek().text == ".calltargets") {
      const uint32_t index = lexer_.take().text == ".callprototype" ? parse_prototype() : parse_call_targets();
      body_.declare(label, {.kind = Symbol::Kind::call_targets, .index = index});
      return;
    }
    if (!lexer_.accept(".branchtargets")) {
      body_.define_label(label);
      return;
    }
    body_.declare(label,
                  {.kind = Symbol::Kind::branch_targets, .index = static_cast<uint32_t>(body_.branch_targets.size())});
    std::vector<BlockId>& targets = body_.branch_targets.emplace_back();
    do {
      targets.push_back(body_.label(lexer_.expect(TokenKind::word, "a label")));
    } while (lexer_.accept(','));
    lexer_.expect(';');
  }

  void parse_directive(const Token& directive) {
    const std::string_view name = directive.text;
    if (unit_.is_inline && name != ".reg" && name != ".local" && name != ".pragma") {
      lexer_.refuse(directive, "the directive " + quoted(name));
    }
    if (name == ".loc") {
      parse_loc();
    } else if (name == ".reg") {
      parse_declarations([&](const Declaration& each) { body_.declare_registers(each); });
    } else if (name == ".param") {
      parse_declarations([&](const Declaration& each) { declare_parameter(body_, each); });
    } else if (name == ".local") {
      parse_declarations([&](const Declaration& each) { declare_slot(each); });
    } else if (const std::optional<Space> space = find_space(name)) {
      parse_variables(unit_, body_.innermost_symbols(), *space, Linkage::internal);
    } else if (name == ".pragma") {
      pragmas_.never_unrolls = false;
      parse_pragma(lexer_, pragmas_);
      if (pragmas_.never_unrolls) body_.forbid_unrolling();
    } else if (name == ".file") {
      parse_file_directive(unit_);
    } else {
      lexer_.refuse(directive, "the directive " + quoted(name) + " in a function");
    }
  }

  void parse_declarations(const auto& declare) {
    Declaration declaration = parse_element_type(lexer_);
    do {
      parse_declarator(lexer_, declaration);
      declare(declaration);
    } while (lexer_.accept(','));
    lexer_.expect(';');
  }

  void declare_slot(const Declaration& declaration) {
    const Token& name = declaration.name;
    if (declaration.type == DataType::pred) lexer_.fail(name, "a predicate must be a register");
    if (declaration.range) lexer_.refuse(name, "a range of variables");
    if (declaration.size > largest_slot) lexer_.fail(name, quoted(name.text) + " is too large for local memory");
    const Value address = body_.add_slot(name.text, declaration.size, declaration.alignment);
    body_.declare(name, {.kind = Symbol::Kind::slot, .index = body_.function()[address].immediate()});
  }

  Location parse_position() {
    const Token first = lexer_.peek();
    Location position{.file = unit_.source_file(first, parse_count(lexer_))};
    position.line = parse_count(lexer_);
    const uint64_t column = parse_count(lexer_);
    position.column = column > UINT16_MAX ? 0 : column;
    return position;
  }

  static uint64_t key_of(Location position) {
    return position.line | uint64_t{position.column} << 32 | uint64_t{position.file} << 48;
  }

  /// `.loc file line column [, function_name label [+ n], inlined_at file line column]`
  void parse_loc() {
    source_location_ = parse_position();
    while (lexer_.accept(',')) {
      if (lexer_.accept("inlined_at")) {
        source_location_.inlined_at = call_site(parse_position());
        continue;
      }
      if (!lexer_.accept("function_name")) lexer_.fail_expecting("'function_name' or 'inlined_at'");
      lexer_.take();
      parse_displacement(lexer_);
    }
    if (source_location_.inlined_at != 0 || !inlined_at_.empty()) {
      inlined_at_[key_of(source_location_)] = source_location_.inlined_at;
    }
  }

  /// A call site is itself inlined wherever the latest `.loc` of its position was.
  uint32_t call_site(Location site) {
    if (const auto outer = inlined_at_.find(key_of(site)); outer != inlined_at_.end()) site.inlined_at = outer->second;
    std::vector<Location>& sites = body_.function().call_sites;
    if (sites.empty() || sites.back() != site) sites.push_back(site);
    return sites.size();
  }

  Unit& unit_;
  Lexer& lexer_;
  Translator& body_;
  Pragmas& pragmas_;
  Location source_location_;  ///< From the latest `.loc`.
  absl::flat_hash_map<uint64_t, uint32_t> inlined_at_;
};

/// Leaves the ban on unrolling on loop headers only: on those that have it, or on all.
void settle_unrolling(Function& function, bool never_unrolls) {
  IdVector<BlockId, uint8_t> is_header(function.blocks.size());
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      if (edge.target <= block) is_header[edge.target] = 1;
    }
  }
  for (const BlockId block : function.blocks.ids()) {
    if (never_unrolls) function.blocks[block].unroll = unroll::never;
    if (is_header[block] == 0) function.blocks[block].unroll = unroll::unspecified;
  }
}

}  // namespace

Function parse_body(Unit& unit, const Header& header) {
  Function function;
  function.signature = header.signature;
  Translator body(unit, function);
  Pragmas pragmas = header.pragmas;
  StatementParser(body, pragmas).parse_function(header);
  finish_function(body, header.pragmas.never_unrolls);
  std::ranges::copy(pragmas.others, std::back_inserter(function.signature.directives));
  return function;
}

void parse_inline_statements(Translator& body) {
  Pragmas pragmas;
  StatementParser(body, pragmas).parse_scope();
  body.function().signature.directives = std::move(pragmas.others);
}

void finish_function(Translator& body, bool never_unrolls) {
  Function& function = body.function();
  body.close_scope();
  body.registers.place_writes(function);
  normalise_control_flow(function);
  construct_ssa(function);
  settle_unrolling(function, never_unrolls);
}

}  // namespace heddle::ptx
