// Checks every invariant that passes may rely on: types, normal form, and that definitions dominate their uses.
#pragma once

#include <optional>
#include <string>

#include "ir/module.h"

namespace heddle {

/// A broken invariant.
struct Violation {
  std::string message;
  Location location;
};

/// The first thing wrong with the module, if anything is.
std::optional<Violation> find_violation(const Module& module);

// These throw `InternalError`.
void verify(const Module& module);
void verify(const Module& module, const Function& function);

}  // namespace heddle
