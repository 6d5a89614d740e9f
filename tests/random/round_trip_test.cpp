// The text form loses nothing of any module: what is read back prints the same, and gives the same code.

#include <random>

#include "ir/parse.h"
#include "ir/print.h"
#include "random/generator.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

/// Any bytes, and so short that two are often the same.
std::string random_name(std::mt19937& random) {
  constexpr std::string_view awkward = "\"\\\n\r ;@#{}:-0v";
  std::string name(random() % 4, '\0');
  for (char& c : name) c = random() % 2 == 0 ? awkward[random() % awkward.size()] : static_cast<char>(random());
  return name;
}

void rename_everything(Module& module, std::mt19937& random) {
  for (Variable& variable : module.variables) variable.name = random_name(random);
  for (Function& function : module.functions) {
    function.signature.name = random_name(random);
    for (Parameter& parameter : function.signature.parameters) parameter.name = random_name(random);
    for (Slot& slot : function.slots) slot.name = random_name(random);
  }
}

Module read_back(const Module& module) {
  const std::string text = print(module);
  Module again = parse_ir(text, "printed.hir");
  EXPECT_EQ(print(again), text);
  return again;
}

TEST(RandomKernels, RoundTripThroughTheTextIr) {
  const Chip& chip = find_chip("sm_90");
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const CompileOptions options = {.clang_flags = {"-w"}, .level = static_cast<int>(seed % 4)};
    Module module = read_module({"random.cl", random_kernel(seed).source, Language::opencl}, options);
    read_back(module);
    optimise(module, options);
    EXPECT_EQ(compile_to_ptx(read_back(module), chip, options), compile_to_ptx(module, chip, options));

    std::mt19937 random(seed);
    rename_everything(module, random);
    EXPECT_TRUE(std::ranges::equal(read_back(module).functions, module.functions,
                                   [](const auto& a, const auto& b) { return a.signature.name == b.signature.name; }));
  }
}

}  // namespace
}  // namespace heddle::test
