// The path for an OpenCL platform: `compile_opencl`, perhaps `link_objects`, and then this.
#pragma once

#include "driver/driver.h"
#include "driver/module_limits.h"
#include "frontend/clang/objects.h"
#include "frontend/clang/opencl.h"

namespace heddle {

/// Reads an object and optimises it. Throws `InputError` if a kernel reaches something undefined or unsupported.
inline OpenclProgram load_object(std::string_view object, const CompileOptions& options) {
  OpenclProgram program = read_object(object, options.has_global_offsets);
  check_limits(program.module, program.module.files.front());
  optimise(program.module, options);
  return program;
}

}  // namespace heddle
