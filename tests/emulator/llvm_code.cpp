#include "emulator/llvm_code.h"

#include "driver/files.h"
#include "driver/process.h"
#include "support/error.h"

namespace heddle::test {
namespace {

std::string run_clang(const std::string& name, const std::string& text, std::vector<std::string> command) {
  const TemporaryFolder folder;
  write_file(folder / name, text);
  command.insert(command.begin(), {find_on_path("clang-22"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-w",
                                   "-mcode-object-version=5", folder / name, "-o", folder / "out"});
  const ProcessResult result = run_process(command);
  if (result.status != 0) throw UsageError("Clang failed:\n" + result.errors);
  return read_file(folder / "out");
}

}  // namespace

std::string compile_with_llvm(const std::string& source, const std::vector<std::string>& flags) {
  const std::string work_items = HEDDLE_EMULATOR_TESTS "/work_items.cl";
  std::vector<std::string> command = {"-nogpulib",     "-O2",
                                      "-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt",
                                      "-include",      work_items,
                                      "-Xclang",       "-mlink-builtin-bitcode",
                                      "-Xclang",       "/usr/lib/clc/amdgcn-amd-amdhsa.bc"};
  command.insert(command.end(), flags.begin(), flags.end());
  return run_clang("test.cl", source, command);
}

std::string assemble_with_llvm(const std::string& assembly, std::string_view chip) {
  return run_clang("test.s", assembly, {"-mcpu=" + std::string(chip)});
}

std::string problems(const Runnable& code, std::string_view kernel, const Launch& launch,
                     const std::vector<Argument>& arguments) {
  try {
    return mismatches(run_code(code, kernel, launch, arguments), arguments);
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace heddle::test
