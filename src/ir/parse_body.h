// The part of the text parser that reads a function's slots and blocks.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "ir/module.h"
#include "ir/text_lexer.h"

namespace heddle {

/// A name after `@`, and the number after `#` where several symbols share that name.
using SymbolKey = std::pair<std::string, uint64_t>;

struct TextSymbols {
  absl::flat_hash_map<SymbolKey, VariableId> variables;
  absl::flat_hash_map<SymbolKey, FunctionId> functions;
};

SymbolKey parse_symbol(TextLexer& lexer);
/// Any type but `none`.
Type parse_type(TextLexer& lexer);

/// Reads a symbol that must be in the table.
template <typename SymbolId>
SymbolId parse_reference(TextLexer& lexer, const absl::flat_hash_map<SymbolKey, SymbolId>& table) {
  const Location at = lexer.location();
  const SymbolKey key = parse_symbol(lexer);
  const auto found = table.find(key);
  if (found == table.end()) lexer.fail(at, "'@" + key.first + "' is not declared");
  return found->second;
}

/// Reads from the line after the opening brace up to the closing one. Takes the ids that it skips from `spare_ids`.
void parse_function_body(TextLexer& lexer, Module& module, const TextSymbols& symbols, Function& function,
                         uint64_t& spare_ids);

}  // namespace heddle
