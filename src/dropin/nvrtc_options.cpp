#include "dropin/nvrtc_options.h"

#include <algorithm>
#include <array>

#include "dropin/nvidia_options.h"
#include "dropin/ptxas_arguments.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

constexpr auto known_options = std::to_array<OptionNames>({
    {"--builtin-initializer-list=", "-builtin-initializer-list"},
    {"--builtin-move-forward=", "-builtin-move-forward"},
    {"--define-macro=", "-D"},
    {"--device-as-default-execution-space", "-default-device"},
    {"--device-int128", "-device-int128"},
    {"--disable-warnings", "-w"},
    {"--fmad=", "-fmad"},
    {"--ftz=", "-ftz"},
    {"--generate-line-info", "-lineinfo"},
    {"--gpu-architecture=", "-arch"},
    {"--include-path=", "-I"},
    {"--maxrregcount=", "-maxrregcount"},
    {"--pre-include=", "-include"},
    {"--prec-div=", "-prec-div"},
    {"--prec-sqrt=", "-prec-sqrt"},
    {"--ptxas-options=", "-Xptxas"},
    {"--relocatable-device-code=", "-rdc"},
    {"--restrict", "-restrict"},
    {"--std=", "-std"},
    {"--undefine-macro=", "-U"},
    {"--use_fast_math", "-use_fast_math"},
    // The rest only steer NVRTC's own effort, caches or warnings. They cannot change what the code computes.
    {"--brief-diagnostics=", "-brief-diag"},
    {"--device-w", "-dw"},
    {"--diag-suppress=", "-diag-suppress"},
    {"--diag-warn=", "-diag-warn"},
    {"--display-error-number", "-err-no"},
    {"--dopt=", "-dopt"},
    {"--extra-device-vectorization", "-extra-device-vectorization"},
    {"--modify-stack-limit=", "-modify-stack-limit"},
    {"--no-cache", "-no-cache"},
    {"--no-display-error-number", "-no-err-no"},
    {"--Ofast-compile=", "-Ofc"},
    {"--pch", "-pch"},
    {"--split-compile=", "-split-compile"},
});

/// Those that have a twin among the flags of `read_cuda`, which takes any value as the next word.
constexpr auto twins = std::to_array<OptionNames>({
    {"--define-macro=", "-D"},
    {"--undefine-macro=", "-U"},
    {"--include-path=", "-I"},
    {"--pre-include=", "-include"},
    {"--disable-warnings", "-w"},
    {"--restrict", "--restrict"},
    {"--device-as-default-execution-space", "--device-as-default-execution-space"},
    {"--use_fast_math", "--use_fast_math"},
});

void add_words(std::string_view list, std::vector<std::string>& words) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find_first_of(", "));
    if (!word.empty()) words.emplace_back(word);
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
}

void apply(const GivenOption& option, NvrtcOptions& options) {
  const std::string_view name = option.name;
  if (const auto* twin = std::ranges::find(twins, name, &OptionNames::name); twin != twins.end()) {
    options.clang_flags.emplace_back(twin->short_name);
    if (name.ends_with('=')) options.clang_flags.push_back(option.value);
  } else if (name == "--std=") {
    options.clang_flags.push_back("-std=" + option.value);
  } else if (name == "--gpu-architecture=") {
    options.architecture = option.value;
  } else if (name == "--generate-line-info") {
    options.line_info = true;
  } else if (name == "--device-int128") {
    options.announces_int128 = true;
  } else if (name == "--maxrregcount=") {
    options.ptxas_flags.push_back(option.spelling());
  } else if (name == "--ptxas-options=") {
    add_words(option.value, options.ptxas_flags);
  } else if (name.empty() || (name == "--relocatable-device-code=" && option.is_true()) ||
             (name.starts_with("--builtin-") && !option.is_true())) {
    refuse_option(option.spelling());
  }
}

/// Heddle has all of `--use_fast_math` or none, but for flushing and fusing, which it can also choose on their own.
void apply_float_options(std::span<const GivenOption> given, NvrtcOptions& options) {
  const bool is_fast = std::ranges::count(given, "--use_fast_math", &GivenOption::name) != 0;
  options.is_fast = options.flushes = is_fast;
  bool fuses = true;
  for (const GivenOption& option : given) {
    const bool is_permission = option.name == "--ftz=" || option.name == "--fmad=";
    if ((is_permission && is_fast && !option.is_true()) ||
        (option.name.starts_with("--prec-") && option.is_true() == is_fast)) {
      refuse_option(option.spelling());
    }
    if (is_permission) (option.name == "--ftz=" ? options.flushes : fuses) = option.is_true();
  }
  if (options.flushes) options.clang_flags.emplace_back("-fdenormal-fp-math-f32=preserve-sign");
  if (!fuses) {
    options.clang_flags.emplace_back("-ffp-contract=off");
    options.ptxas_flags.emplace_back("--fmad=false");
  }
}

}  // namespace

NvrtcOptions read_nvrtc_options(std::span<const std::string> words) {
  NvrtcOptions options;
  const std::vector<GivenOption> given = read_options(words, known_options);
  for (const GivenOption& option : given) apply(option, options);
  apply_float_options(given, options);
  const PtxasArguments assembling = read_ptxas_arguments(options.ptxas_flags);
  if (assembling.is_relocatable || !assembling.architecture.empty() || !assembling.inputs.empty()) {
    throw UsageError("Heddle does not handle these options for ptxas");
  }
  return options;
}

}  // namespace heddle::dropin
