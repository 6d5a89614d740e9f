#pragma once

#include <string>

#include "ir/parse.h"
#include "support/error.h"

namespace heddle {

/// The diagnostic for a text that lacks only its first line; empty if it is accepted.
inline std::string diagnostic_for(const std::string& text) {
  try {
    parse_ir("heddle-ir\n" + text, "test.hir");
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

}  // namespace heddle
