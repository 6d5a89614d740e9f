// The top level of a module: its directives, its variables and its functions' headers.
#include "frontend/ptx/reader.h"

#include "frontend/ptx/literal.h"
#include "frontend/ptx/statements.h"
#include "frontend/ptx/stray_text.h"
#include "frontend/ptx/variables.h"

namespace heddle {
namespace ptx {
namespace {

constexpr auto passed_directives =
    std::to_array<std::string_view>({".explicitcluster", ".reqnctapercluster", ".maxclusterrank", ".blocksareclusters",
                                     ".abi_preserve", ".abi_preserve_control"});

class ModuleParser {
 public:
  ModuleParser(Module& module, std::string_view text, const std::string& path)
      : unit_(module, text, path), lexer_(unit_.lexer) {
    unit_.exposes_parameters =
        text.find("cvta.param") != std::string_view::npos || text.find(".tensormap") != std::string_view::npos;
  }

  void parse() {
    if (!lexer_.accept(".version")) lexer_.fail_expecting("'.version'");
    lexer_.expect(TokenKind::number, "a version");
    while (lexer_.peek().kind != TokenKind::end) {
      if (!lexer_.accept(';')) parse_directive(lexer_.expect(TokenKind::directive, "a directive"));
    }
    for (const auto& [alias, original] : aliases_) define_alias(alias, original);
    for (const Prototype& prototype : unit_.prototypes) {
      if (!prototype.id || prototype.is_defined) continue;
      Signature& declared = unit_.module.functions[prototype.id].signature = prototype.signature;
      declared.linkage = Linkage::imported;
      declared.is_weak = false;
    }
    separate_variable_names(unit_);
  }

 private:
  void parse_directive(const Token& directive) {
    const std::string_view name = directive.text;
    if (name == ".target") {
      parse_target();
    } else if (name == ".address_size") {
      if (parse_count(lexer_) != 64) lexer_.refuse(directive, "an address size other than 64");
    } else if (name == ".file") {
      parse_file_directive(unit_);
    } else if (name == ".section") {
      skip_section();
    } else if (name == ".pragma") {
      parse_pragma(lexer_, pragmas_);
    } else if (name == ".alias") {
      const Token alias = lexer_.expect(TokenKind::word, "a function");
      lexer_.expect(',');
      aliases_.emplace_back(alias, lexer_.expect(TokenKind::word, "a function"));
    } else if (name == ".visible" || name == ".weak" || name == ".common") {
      parse_definition(lexer_.expect(TokenKind::directive, "a function or a variable"), Linkage::exported,
                       name != ".visible");
    } else if (name == ".extern") {
      parse_definition(lexer_.expect(TokenKind::directive, "a function or a variable"), Linkage::imported);
    } else {
      parse_definition(directive, Linkage::internal);
    }
  }

  Prototype& find_function(const Token& name) {
    const Symbol symbol = unit_.find(name.text);
    if (symbol.kind != Symbol::Kind::function) lexer_.fail(name, quoted(name.text) + " is not a declared function");
    return unit_.prototypes[symbol.index];
  }

  /// An alias is a copy of its original.
  void define_alias(const Token& alias_name, const Token& original_name) {
    Prototype& alias = find_function(alias_name);
    const Prototype& original = find_function(original_name);
    if (alias.is_defined || !original.is_defined || alias.signature.linkage == Linkage::imported ||
        !pass_alike(alias.signature, original.signature)) {
      lexer_.fail(alias_name, quoted(alias_name.text) + " cannot be an alias of " + quoted(original_name.text));
    }
    alias.is_defined = true;
    const FunctionId id = unit_.function_id(alias);
    unit_.module.functions[id] = unit_.module.functions[original.id];
    Signature& signature = unit_.module.functions[id].signature;
    signature.name = alias.signature.name;
    signature.linkage = alias.signature.linkage;
    signature.is_weak = alias.signature.is_weak;
  }

  void parse_target() {
    do {
      const Token word = lexer_.expect(TokenKind::word, "a target");
      // The first chips flushed every subnormal and did not fuse `mad`.
      const bool is_first_generation = word.text.size() == 5 && word.text.starts_with("sm_1");
      if (is_first_generation || word.text == "map_f64_to_f32") lexer_.refuse(word, "the target " + quoted(word.text));
    } while (lexer_.accept(','));
  }

  /// Sections hold only debugging information.
  void skip_section() {
    lexer_.take();
    lexer_.expect('{');
    while (lexer_.peek().kind != TokenKind::end && !lexer_.peek().is('}')) lexer_.take();
    lexer_.expect('}');
  }

  void parse_definition(const Token& directive, Linkage linkage, bool is_weak = false) {
    if (directive.text == ".entry" || directive.text == ".func") {
      parse_function(directive.text == ".entry", linkage, is_weak);
      return;
    }
    const std::optional<Space> space = find_space(directive.text);
    if (!space || space == Space::local)
      lexer_.refuse(directive, "the directive " + quoted(directive.text) + " outside a function");
    // The host reaches global and constant variables by name, visible or not, and never reaches shared ones.
    if (linkage != Linkage::imported) linkage = space == Space::shared ? Linkage::internal : Linkage::exported;
    parse_variables(unit_, unit_.symbols, *space, linkage, is_weak);
  }

  std::array<uint32_t, 3> parse_block_shape() {
    std::array<uint32_t, 3> shape = {1, 1, 1};
    size_t axis = 0;
    do {
      const Token size = lexer_.peek();
      shape[axis] = parse_count(lexer_, UINT16_MAX);
      if (shape[axis] == 0) lexer_.fail(size, "a block needs at least one thread");
    } while (++axis < shape.size() && lexer_.accept(','));
    return shape;
  }

  void parse_function_directive(const Token& directive, Header& header) {
    LaunchBounds& bounds = header.signature.bounds;
    const std::string_view name = directive.text;
    if (name == ".maxntid") {
      bounds.largest_block = parse_block_shape();
    } else if (name == ".reqntid") {
      bounds.required_block = parse_block_shape();
    } else if (name == ".minnctapersm") {
      bounds.blocks_per_multiprocessor = parse_count(lexer_);
    } else if (name == ".maxnreg") {
      bounds.registers = parse_count(lexer_);
    } else if (name == ".pragma") {
      parse_pragma(lexer_, header.pragmas);
    } else if (std::ranges::find(passed_directives, name) != passed_directives.end()) {
      std::string& text = header.signature.directives.emplace_back(name);
      while (lexer_.peek().kind == TokenKind::number) {
        text += " " + std::to_string(parse_count(lexer_));
        if (lexer_.accept(',')) text += ',';
      }
    } else if (name != ".noreturn" && name != ".maxnctapersm") {
      lexer_.refuse(directive, "the directive " + quoted(name) + " on a function");
    }
  }

  Header parse_header(bool is_kernel, Linkage linkage) {
    Header header{.pragmas = pragmas_};
    Signature& signature = header.signature;
    if (lexer_.peek().text == ".attribute") lexer_.refuse(lexer_.peek(), "a function with an attribute");
    if (!is_kernel) header.returned = parse_returned(lexer_);
    if (header.returned) signature.returned = describe_parameter(lexer_, header.returned->declaration, false);
    header.name = lexer_.expect(TokenKind::word, "the function's name");
    signature.name = header.name.text;
    signature.is_kernel = is_kernel;
    signature.linkage = is_kernel ? Linkage::exported : linkage;
    signature.location = location_of(header.name);
    header.formals = parse_formals(lexer_, is_kernel);
    for (const Formal& formal : header.formals) {
      signature.parameters.push_back(describe_parameter(lexer_, formal.declaration, is_kernel));
    }
    while (lexer_.peek().kind == TokenKind::directive) parse_function_directive(lexer_.take(), header);
    return header;
  }

  Prototype& declare(const Header& header) {
    const Symbol fresh{.kind = Symbol::Kind::function, .index = static_cast<uint32_t>(unit_.prototypes.size())};
    const auto [entry, is_new] = unit_.symbols.emplace(header.name.text, fresh);
    if (is_new) return unit_.prototypes.emplace_back(Prototype{.signature = header.signature});
    const Symbol earlier = entry->second;
    if (earlier.kind != Symbol::Kind::function ||
        !pass_alike(unit_.prototypes[earlier.index].signature, header.signature)) {
      lexer_.fail(header.name, quoted(header.name.text) + " does not match its earlier declaration");
    }
    return unit_.prototypes[earlier.index];
  }

  void parse_function(bool is_kernel, Linkage linkage, bool is_weak) {
    Header header = parse_header(is_kernel, linkage);
    header.signature.is_weak = is_weak;
    Prototype& prototype = declare(header);
    if (lexer_.accept(';')) return;
    if (linkage == Linkage::imported) lexer_.fail_expecting("';' after an external function");
    if (std::exchange(prototype.is_defined, true))
      lexer_.fail(header.name, quoted(header.name.text) + " is already defined");
    const FunctionId id = unit_.function_id(prototype);
    Function function = parse_body(unit_, header);
    unit_.module.functions[id] = std::move(function);
  }

  Unit unit_;
  Lexer& lexer_;
  Pragmas pragmas_;
  std::vector<std::pair<Token, Token>> aliases_;
};

Module parse_module(std::string_view text, const std::string& path) {
  Module module;
  module.files.push_back(path);
  ModuleParser(module, text, path).parse();
  return module;
}

void blame_stray_line(std::string_view text, const std::string& path, const SyntaxError& error) {
  const std::optional<StrayLine> stray = find_stray_line(text, error.line);
  if (stray) throw InputError(format_position(path, stray->line, 0), stray->message);
}

}  // namespace
}  // namespace ptx

Module read_ptx(std::string_view text, const std::string& path) {
  try {
    return ptx::parse_module(text, path);
  } catch (const ptx::SyntaxError& error) {
    ptx::blame_stray_line(text, path, error);
    throw;
  }
}

void refuse_stray_text(std::string_view text, const std::string& path) {
  try {
    ptx::parse_module(text, path);
  } catch (const ptx::SyntaxError& error) {
    ptx::blame_stray_line(text, path, error);
    if (error.is_stray_character) throw;
  }
}

}  // namespace heddle
