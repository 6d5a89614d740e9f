#pragma once

#include "backend/nvptx/code.h"

namespace heddle::nvptx {

/// Declares the module's variables with their initial values, each after those whose addresses it holds.
void write_variables(Unit& unit, Text& text);

}  // namespace heddle::nvptx
