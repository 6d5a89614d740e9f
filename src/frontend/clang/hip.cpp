// HIP: the arguments that Clang is given. The device functions are those of hip_headers/, whatever is installed.
#include "frontend/clang/hip.h"

#include <fmt/format.h>
#include <llvm/Support/Regex.h>
#include <llvm/TargetParser/Host.h>

#include "frontend/clang/generate.h"
#include "frontend/clang/header_folders.h"
#include "frontend/clang/prelude.h"
#include "frontend/llvm/import.h"
#include "support/error.h"

namespace heddle {
namespace {

using Words = std::vector<std::string>;

/// Written for `clang -nogpuinc`, so that it may well define `dim3` and `__syncthreads` itself.
bool needs_no_headers(llvm::StringRef source) {
  return source.contains("__attribute__((global))") && !llvm::Regex("#[ \t]*include[ \t]*[<\"]hip/").match(source);
}

void add_search_path(Words& words, const HipOptions& options) {
  // As `-I`, to come before a user's folder that holds ROCm's own device functions.
  words.insert(words.end(), {"-I", header_folder});
  Words folders = {clang_header_folder() + "/cuda_wrappers"};
  if (!options.rocm_headers.empty()) folders.push_back(options.rocm_headers);
  llvm::append_range(folders, host_header_folders());
  for (const std::string& folder : folders) words.insert(words.end(), {"-internal-isystem", folder});
}

/// Those that come before the user's, and that the prelude is made with.
Words own_arguments(const HipOptions& options) {
  Words words = {
      "-triple", "amdgcn-amd-amdhsa", "-aux-triple", llvm::sys::getProcessTriple(), "-target-cpu", options.architecture,
      "-x", "hip", "-std=c++17", "-fcuda-is-device", "-fcuda-allow-variadic-functions", "-fhip-new-launch-api",
      "-fno-threadsafe-statics", "-fgnuc-version=4.2.1", "-fcxx-exceptions", "-fexceptions", "-nostdsysteminc",
      "-nobuiltininc", "-ferror-limit", "19",
      // No pass runs. The level only makes Clang emit inline functions and lifetimes, and leave out `optnone`.
      "-O2", "-relaxed-aliasing", "-fdebug-compilation-dir=.",
      // Clang's own expansion calls ROCm's library.
      "-fno-builtin-printf", "-D__HIP_PLATFORM_AMD__", fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", options.wave_size),
      fmt::format("-D__AMDGCN_WAVEFRONT_SIZE__={}", options.wave_size)};
  if (llvm::is_contained(options.flags, "--use_fast_math")) {
    words.insert(words.end(),
                 {"-fgpu-approx-transcendentals", "-fapprox-func", "-fdenormal-fp-math-f32=preserve-sign"});
  }
  add_search_path(words, options);
  return words;
}

Words in_clang_spelling(const Words& flags) {
  Words words;
  for (const llvm::StringRef flag : flags) {
    if (flag == "--restrict" || flag == "--device-as-default-execution-space") {
      throw UsageError(fmt::format("{} is for CUDA, not HIP", flag.str()));
    }
    if (flag != "--use_fast_math")
      words.push_back(flag.starts_with("-cl-std=") ? "-" + flag.substr(4).str() : flag.str());
  }
  return words;
}

}  // namespace

Module read_hip(std::string_view source, const std::string& path, const HipOptions& options) {
  const std::vector<OpenclHeader> headers = {
#include <hip_headers.inc>
  };
  const Words flags = in_clang_spelling(options.flags);
  const ClangSetting& setting = options.setting;
  ClangJob job{.source = source,
               .name = path,
               .arguments = own_arguments(options),
               .headers = headers,
               .named_headers = options.headers,
               .files = setting.files,
               .declared = setting.declared};
  if (!needs_no_headers(source)) {
    job.arguments.insert(job.arguments.end(), {"-include", "heddle_hip/prelude.h"});
    job.prelude = find_prelude(job, flags, setting);
  }
  llvm::append_range(job.arguments, flags);
  llvm::LLVMContext context;
  std::string warnings;
  const std::unique_ptr<llvm::Module> module = generate_ir(job, context, warnings);
  setting.warn(warnings);
  return import_llvm(*module, {.path = path, .libdevice = options.libdevice, .files = setting.files});
}

}  // namespace heddle
