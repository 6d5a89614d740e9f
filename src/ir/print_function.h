#pragma once

#include "ir/function.h"

namespace heddle {

/// Whether this is a declaration of `print_function`, which the GPU's driver and the executor both define.
inline bool is_print_function(const Function& function) {
  const Signature& signature = function.signature;
  auto has_width = [](const Parameter& each, unsigned width) {
    return each.aggregate_size == 0 && width_of(each.type) == width;
  };
  return signature.linkage == Linkage::imported && signature.name == print_function && signature.returned &&
         has_width(*signature.returned, 32) && signature.parameters.size() == 2 &&
         has_width(signature.parameters[0], 64) && has_width(signature.parameters[1], 64);
}

}  // namespace heddle
