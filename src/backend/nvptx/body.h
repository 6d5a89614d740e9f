#pragma once

#include "backend/nvptx/code.h"
#include "backend/nvptx/emit.h"

namespace heddle::nvptx {

/// Writes a function's declarations and instructions, with the braces around them.
void write_body(Unit& unit, Text& text, const Function& function, const PtxOptions& options);

}  // namespace heddle::nvptx
