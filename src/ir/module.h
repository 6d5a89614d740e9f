#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"

namespace heddle {

/// Eight bytes of a variable's initial value that are the address of a variable.
struct Relocation {
  uint64_t position = 0;
  VariableId target;
  int64_t addend = 0;
  bool is_generic = false;  ///< Otherwise the address is in the target's own space.
};

/// An object in global, constant or shared memory. An imported shared one is the launch's dynamic shared memory.
struct Variable {
  std::string name;
  Space space = Space::global;
  Linkage linkage = Linkage::internal;
  uint64_t size = 0;
  uint32_t alignment = 1;
  /// It always holds its initial value: neither a kernel nor the host writes it.
  bool is_read_only = false;
  std::vector<uint8_t> initial_bytes;   ///< The bytes after these are zero. Shared memory has no initial value.
  std::vector<Relocation> relocations;  ///< Ordered by position.
};

struct Module {
  IdVector<FunctionId, Function> functions;
  IdVector<VariableId, Variable> variables;
  std::vector<std::string> files;  ///< The first is the input itself.

  /// The function of that name, or an invalid id.
  [[nodiscard]] FunctionId find_function(std::string_view name) const;
  /// The index of a file for `Location::file`, added if it is new.
  uint16_t file_index(std::string_view path);
  /// `file:line:column`, for a diagnostic.
  [[nodiscard]] std::string position(Location location) const;
};

}  // namespace heddle
