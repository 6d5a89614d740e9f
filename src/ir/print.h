// Writes the IR's text form. Broken IR prints too, since that is when it is needed most.
#pragma once

#include <string>

#include "ir/module.h"

namespace heddle {

/// The whole module, as `parse_ir` reads it. Source locations are left out.
std::string print(const Module& module);
std::string print(const Module& module, const Function& function);
/// One instruction, with no indent and no newline.
std::string print(const Module& module, const Function& function, Value instruction);

}  // namespace heddle
