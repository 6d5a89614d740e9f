#include "dropin/ptxas_arguments.h"

#include <array>

#include "dropin/nvidia_options.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

/// Left out are those that change what an access or a barrier means, and those that instrument the code.
constexpr auto known_options = std::to_array<OptionNames>({
    {"--allow-expensive-optimizations=", "-allow-expensive-optimizations"},
    {"--compile-only", "-c"},
    {"--device-debug", "-g"},
    {"--device-function-maxrregcount=", "-func-maxrregcount"},
    {"--disable-optimizer-constants", "-disable-optimizer-consts"},
    {"--disable-warnings", "-w"},
    {"--entry=", "-e"},
    {"--extensible-whole-program", "-ewp"},
    {"--fmad=", "-fmad"},
    {"--generate-line-info", "-lineinfo"},
    {"--gpu-name=", "-arch"},
    {"--machine=", "-m"},
    {"--maxrregcount=", "-maxrregcount"},
    {"--Ofast-compile=", "-Ofc"},
    {"--opt-level=", "-O"},
    {"--output-file=", "-o"},
    {"--position-independent-code=", "-pic"},
    {"--preserve-relocs", "-preserve-relocs"},
    {"--register-usage-level=", "-regUsageLevel"},
    {"--split-compile=", "-split-compile"},
    {"--suppress-async-bulk-multicast-advisory-warning", "-suppress-async-bulk-multicast-advisory-warning"},
    {"--suppress-debug-info", "-suppress-debug-info"},
    {"--suppress-sparse-mma-advisory-info", "-suppress-sparse-mma-advisory-info"},
    {"--suppress-stack-size-warning", "-suppress-stack-size-warning"},
    {"--verbose", "-v"},
    {"--warn-on-double-precision-use", "-warn-double-usage"},
    {"--warn-on-local-memory-usage", "-warn-lmem-usage"},
    {"--warn-on-spills", "-warn-spills"},
    {"--warning-as-error", "-Werror"},
});

}  // namespace

PtxasArguments read_ptxas_arguments(std::span<const std::string> words) {
  PtxasArguments arguments;
  for (const GivenOption& option : read_options(words, known_options)) {
    const std::string_view name = option.name;
    if (name == "--device-debug" || option.spelling() == "--opt-level=0") {
      throw UsageError("this is a debug build (" + option.spelling() + ")");
    }
    if (name == "--compile-only" || name == "--extensible-whole-program") arguments.is_relocatable = true;
    if (name == "--fmad=") arguments.may_fuse = option.is_true();
    if (name.empty()) {
      arguments.inputs.push_back(option.value);
    } else if (name == "--output-file=") {
      arguments.output = option.value;
    } else if (name == "--gpu-name=") {
      arguments.architecture = option.value;
    } else if (name == "--verbose") {
      arguments.is_verbose = true;
    } else {
      arguments.flags.push_back(option.spelling());
    }
  }
  return arguments;
}

}  // namespace heddle::dropin
