// What a program is once it has been compiled, and the bytes in which an application stores that.
#pragma once

#include <optional>
#include <string>

#include "opencl/api.h"

namespace heddle::opencl {

struct Binary {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  bool optimises = true;  ///< The one option that still matters after parsing.
  std::string object;     ///< As `compile_opencl` and `link_objects` return it.
};

/// Empty if the type is none.
std::string encode(const Binary& binary);
/// Nothing unless this version of Heddle encoded exactly these bytes.
std::optional<Binary> decode(std::string_view bytes);

}  // namespace heddle::opencl
