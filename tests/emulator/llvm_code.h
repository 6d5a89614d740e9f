// Code objects made by LLVM, on which the emulator is proved before it judges Heddle's.
#pragma once

#include <string>
#include <vector>

#include "support/harness.h"

namespace heddle::test {

/// The file that Clang makes from OpenCL C, with libclc. It is for gfx1100, unless a flag names another chip.
std::string compile_with_llvm(const std::string& source, const std::vector<std::string>& flags = {});
std::string assemble_with_llvm(const std::string& assembly, std::string_view chip);

inline Runnable loadable(const std::string& file) { return emulator::read_code_object(file, "test.hsaco"); }

/// Runs a kernel, and lists the buffers that did not end as expected, or gives the fault. Empty if all is well.
std::string problems(const Runnable& code, std::string_view kernel, const Launch& launch,
                     const std::vector<Argument>& arguments);

}  // namespace heddle::test
