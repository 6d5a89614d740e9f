// What is known of a PTX module while it is being read.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "frontend/ptx/declaration.h"
#include "frontend/ptx/lexer.h"
#include "frontend/ptx/spelling.h"
#include "ir/module.h"

namespace heddle::ptx {

/// What a name stands for.
struct Symbol {
  enum class Kind : uint8_t {
    none,
    scalar_register,
    vector_register,  ///< `length` consecutive registers.
    parameter,        ///< Indexes `Body::parameters`.
    slot,
    variable,
    function,        ///< Indexes `Unit::prototypes`.
    call_targets,    ///< The same, for one that has their signature.
    branch_targets,  ///< Indexes `Body::branch_targets`.
  };

  Kind kind = Kind::none;
  uint8_t length = 1;
  bool is_wide = false;  ///< A vector register that is one of 128 bits.
  uint32_t index = 0;
};

using SymbolTable = absl::flat_hash_map<std::string_view, Symbol>;

/// A declared function. It enters the module when it is first called or defined.
struct Prototype {
  Signature signature;
  FunctionId id;
  bool is_defined = false;
};

struct Unit {
  Unit(Module& module, std::string_view text, const std::string& path) : lexer(text, path), module(module) {}

  FunctionId function_id(Prototype& prototype) {
    if (!prototype.id) prototype.id = module.functions.add({});
    return prototype.id;
  }

  /// A name outside any function. Its kind is `none` if it is not declared.
  [[nodiscard]] Symbol find(std::string_view name) const;
  /// Where the file that `.file` and `.loc` know by that number is in `Module::files`.
  uint16_t source_file(const Token& at, uint32_t number);
  /// Parses each distinct spelling once.
  const Spelling& spelling(std::string_view text);

  Lexer lexer;
  Module& module;
  SymbolTable symbols;
  std::deque<Prototype> prototypes;
  std::vector<VariableId> function_variables;  ///< Declared inside functions, so their names may clash.
  uint64_t initial_bytes = 0;                  ///< Of all the variables so far.
  bool is_inline = false;                      ///< The text is one statement of inline PTX.
  bool pins_accesses = false;                  ///< And that is volatile.
  /// Something needs the generic address of a kernel's parameter itself, so a copy of it would not do.
  bool exposes_parameters = false;

 private:
  absl::flat_hash_map<uint32_t, uint16_t> source_files_;
  std::deque<Spelling> spellings_;
  absl::flat_hash_map<std::string_view, const Spelling*> spelling_index_;
};

/// A token's place in the PTX file itself.
inline Location location_of(const Token& token) {
  return {.line = token.line, .column = static_cast<uint16_t>(token.column > UINT16_MAX ? 0 : token.column)};
}

/// What `.pragma` directives have said.
struct Pragmas {
  bool never_unrolls = false;
  std::vector<std::string> others;  ///< Whole directives, that hold for a whole function.
};

/// Reads what follows `.pragma`.
void parse_pragma(Lexer& lexer, Pragmas& pragmas);
/// Reads what follows `.file`.
void parse_file_directive(Unit& unit);

}  // namespace heddle::ptx
