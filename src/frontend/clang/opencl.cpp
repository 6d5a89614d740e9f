// OpenCL C: the arguments that Clang is given.
#include "frontend/clang/opencl.h"

#include <llvm/ADT/StringExtras.h>

#include "frontend/clang/generate.h"
#include "frontend/clang/header_folders.h"
#include "frontend/clang/objects.h"
#include "frontend/llvm/import.h"

namespace heddle {
namespace {

std::vector<std::string> command_line(const std::vector<std::string>& flags) {
  std::vector<std::string> words = {
      // One IR serves every target, so the source must not see which layout it is parsed with.
      "-triple", "nvptx64-unknown-unknown", "-U__NVPTX__", "-U__PTX__", "-D__OPENCL_VERSION__=120",
      "-cl-ext=+cl_khr_fp64,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics", "-x", "cl", "-cl-std=CL1.2",
      "-finclude-default-header", "-fdeclare-opencl-builtins", "-nostdsysteminc", "-nobuiltininc", "-internal-isystem",
      clang_header_folder(), "-fgnuc-version=4.2.1", "-ferror-limit", "19", "-cl-kernel-arg-info",
      // No pass runs. The level only makes Clang emit inline functions and lifetimes, and leave out `optnone`.
      "-O2", "-relaxed-aliasing", "-ffp-contract=on", "-fdebug-compilation-dir=."};
  // These are errors in Clang 22, but only warnings in the compilers that OpenCL programs were written for.
  if (!llvm::is_contained(flags, "-Werror")) {
    words.insert(words.end(), {"-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"});
  }
  for (size_t position = 0; position < flags.size(); ++position) {
    std::string flag = flags[position];
    if ((flag == "-std" || flag == "-cl-std") && position + 1 < flags.size()) flag += "=" + flags[++position];
    if (flag.starts_with("-std=")) flag.insert(1, "cl-");
    if (flag == "-cl-denorms-are-zero") flag = "-fdenormal-fp-math-f32=preserve-sign";
    words.push_back(std::move(flag));
  }
  return words;
}

}  // namespace

Module read_opencl(std::string_view source, const std::string& path, const std::vector<std::string>& clang_flags,
                   bool has_global_offsets, const ClangSetting& setting, std::span<const OpenclHeader> headers) {
  std::vector<std::string> flags = clang_flags;
  if (!headers.empty()) flags.insert(flags.begin(), {"-I", header_folder});
  // Clang would take "-" to mean that it has to read standard input itself.
  const ClangJob job{.source = source,
                     .name = path == "-" ? "<stdin>" : path,
                     .arguments = command_line(flags),
                     .named_headers = headers,
                     .skips_bodies = !setting.checks_all && includes_files(source),
                     .files = setting.files,
                     .declared = setting.declared};
  llvm::LLVMContext context;
  std::string warnings;
  const std::unique_ptr<llvm::Module> module = generate_ir(job, context, warnings);
  setting.warn(warnings);
  return import_llvm(*module, {.path = job.name, .exports_variables = false, .has_global_offsets = has_global_offsets});
}

std::string compile_opencl(const OpenclUnit& unit, std::string& log) {
  std::vector<std::string> flags = {"-cl-ext=-all"};
  for (const llvm::StringRef name : llvm::split(opencl_extensions, ' ')) flags[0] += ",+" + name.str();
  if (!unit.headers.empty()) flags.insert(flags.end(), {"-I", header_folder});
  llvm::append_range(flags, unit.clang_flags);

  const ClangJob job{.source = unit.source,
                     .name = unit.path,
                     .arguments = command_line(flags),
                     .headers = unit.headers,
                     .keeps_all = !unit.is_whole_program};
  llvm::LLVMContext context;
  return write_object(*generate_ir(job, context, log));
}

}  // namespace heddle
