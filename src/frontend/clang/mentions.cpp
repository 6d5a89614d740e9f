// Finds from tokens alone which functions may be needed, so that the parser can skip the bodies of the rest. Programs
// that include whole libraries use a small part of them, and preprocessing takes a tenth of the time of parsing.
//
// A body is a pair of braces at the top level. It is filed under every name that a parenthesis follows in the
// declaration before it. One of those is the function's, and the others only make the answer larger.
#include "frontend/clang/mentions.h"

#include <clang/Lex/Preprocessor.h>

namespace heddle {
namespace {

using Name = const clang::IdentifierInfo*;

struct Definition {
  bool is_kernel = false;
  std::vector<Name> declared;
  std::vector<Name> mentioned;
};

/// Reads up to the brace that closes the one just read.
void read_body(clang::Preprocessor& preprocessor, Definition& definition) {
  clang::Token token{};
  for (size_t depth = 1; depth > 0 && token.isNot(clang::tok::eof);) {
    preprocessor.Lex(token);
    if (token.is(clang::tok::identifier)) definition.mentioned.push_back(token.getIdentifierInfo());
    if (token.is(clang::tok::l_brace)) ++depth;
    if (token.is(clang::tok::r_brace)) --depth;
  }
}

std::vector<Definition> read_definitions(clang::Preprocessor& preprocessor) {
  std::vector<Definition> definitions(1);
  clang::Token previous{};
  for (clang::Token token{}; preprocessor.Lex(token), token.isNot(clang::tok::eof); previous = token) {
    Definition& current = definitions.back();
    if (token.is(clang::tok::kw___kernel)) current.is_kernel = true;
    if (token.is(clang::tok::l_paren) && previous.is(clang::tok::identifier)) {
      current.declared.push_back(previous.getIdentifierInfo());
    }
    if (token.is(clang::tok::semi)) current = {};
    if (token.is(clang::tok::l_brace)) {
      read_body(preprocessor, current);
      definitions.emplace_back();
    }
  }
  return definitions;
}

}  // namespace

std::optional<llvm::StringSet<>> names_mentioned_by_kernels(clang::Preprocessor& preprocessor) {
  preprocessor.EnterMainSourceFile();
  const std::vector<Definition> definitions = read_definitions(preprocessor);
  llvm::DenseMap<Name, llvm::SmallVector<const Definition*, 1>> by_name;
  std::vector<const Definition*> unvisited;
  for (const Definition& definition : definitions) {
    for (const Name name : definition.declared) by_name[name].push_back(&definition);
    if (definition.is_kernel) unvisited.push_back(&definition);
  }
  if (unvisited.empty()) return std::nullopt;

  llvm::StringSet<> names;
  while (!unvisited.empty()) {
    const Definition* definition = unvisited.back();
    unvisited.pop_back();
    for (const Name name : definition->mentioned) {
      const auto found = by_name.find(name);
      if (found != by_name.end() && names.insert(name->getName()).second) llvm::append_range(unvisited, found->second);
    }
  }
  return names;
}

}  // namespace heddle
