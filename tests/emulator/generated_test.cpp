// LLVM's code for random kernels gives in the emulator what the kernels give in the IR executor.
//
// HEDDLE_EMULATOR_SEEDS=FIRST:COUNT chooses the kernels.

#include <cstdlib>
#include <sstream>

#include "emulator/llvm_code.h"
#include "random/generator.h"

namespace heddle::test {
namespace {

TEST(GeneratedKernels, AgreeWithTheIrExecutor) {
  const char* chosen = std::getenv("HEDDLE_EMULATOR_SEEDS");
  std::istringstream seeds(chosen != nullptr ? chosen : "0:8");
  uint64_t first = 0;
  uint64_t count = 0;
  char colon = 0;
  ASSERT_TRUE(seeds >> first >> colon >> count && colon == ':') << "HEDDLE_EMULATOR_SEEDS needs FIRST:COUNT";
  const std::array<std::string, 4> chips = {"-mcpu=gfx1100", "-mcpu=gfx1030", "-mcpu=gfx1200", "-mcpu=gfx942"};
  const std::array<std::string, 4> flags = {"-O2", "-fno-inline-functions", "-O3", "-mwavefrontsize64"};
  const Launch launch = {.grid = {grid_size}, .block = {block_size}};
  for (uint64_t seed = first; seed < first + count; ++seed) {
    RandomKernel kernel = random_kernel(seed);
    const Outcome reference = opencl(kernel.source, {.clang_flags = {"-w", std::string(exact_floats_flag)}})
                                  .run(route::unoptimised, "test", launch, kernel.arguments);
    for (size_t position = 0; position < kernel.arguments.size(); ++position) {
      auto* buffer = std::get_if<Buffer>(&kernel.arguments[position].value);
      if (buffer != nullptr) buffer->expected = reference.buffers[position];
    }
    const std::string& chip = chips[seed % chips.size()];
    const std::string& flag = flags[(seed + seed / chips.size()) % flags.size()];
    EXPECT_EQ(problems(loadable(compile_with_llvm(kernel.source, {chip, flag})), "test", launch, kernel.arguments), "")
        << "seed " << seed << ", " << chip << " " << flag;
  }
}

}  // namespace
}  // namespace heddle::test
