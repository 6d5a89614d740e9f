// A function's body: declarations, labels, directives and instructions, in nested scopes.
#pragma once

#include "frontend/ptx/parameters.h"

namespace heddle::ptx {

/// All of a function that comes before its body.
struct Header {
  Token name;
  Signature signature;
  std::vector<Formal> formals;
  std::optional<Formal> returned;
  bool never_unrolls = false;
};

/// Reads from the opening brace to the closing one, and returns the function in normal form.
Function parse_body(Unit& unit, const Header& header);

}  // namespace heddle::ptx
