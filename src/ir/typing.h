// The typing rule of every op.
#pragma once

#include "ir/module.h"

namespace heddle {

/// Whether an instruction's operands, results and immediate are as its row of the op table says. Its operands must be
/// values of the function.
bool is_well_typed(const Module& module, const Function& function, Value instruction);

/// Whether the values have the types that the declared parameters expand to.
bool match_parameters(const Function& function, std::span<const Value> values, std::span<const Parameter> parameters);

/// What a function returns, as no parameter or one.
inline std::span<const Parameter> returned_parameters(const Signature& signature) {
  return signature.returned ? std::span(&*signature.returned, 1) : std::span<const Parameter>();
}

}  // namespace heddle
