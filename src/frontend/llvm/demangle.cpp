#include "frontend/llvm/demangle.h"

#include <llvm/Demangle/Demangle.h>

namespace heddle {

std::string demangle(const std::string& symbol) {
  // The demangler's recursion grows with the symbol.
  constexpr size_t longest = 8192;
  return symbol.size() <= longest ? llvm::demangle(symbol) : symbol;
}

}  // namespace heddle
