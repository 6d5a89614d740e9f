#include "backend/lowered.h"

#include "backend/nvptx/emit.h"
#include "frontend/ptx/reader.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "support/error.h"

namespace heddle::test {

Module module_of(std::string_view text) { return parse_ir("heddle-ir\n" + std::string(text), "test.hir"); }

std::string lower(const Module& module, std::string_view chip) {
  verify(module);
  return emit_ptx(module, find_chip(chip), {});
}

std::string lower(std::string_view text, std::string_view chip) { return lower(module_of(text), chip); }

std::string refusal(std::string_view text, std::string_view chip) {
  const Module module = module_of(text);
  try {
    lower(module, chip);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

Outcome run_ptx(const std::string& ptx, uint32_t threads, const std::vector<Argument>& arguments) {
  Module module = read_ptx(ptx, "lowered.ptx");
  optimise(module, {.level = 0});
  return run_module(module, "k", {.grid = {1}, .block = {threads}}, arguments);
}

testing::AssertionResult computes(const std::string& ptx, uint32_t threads, const std::vector<Argument>& arguments) {
  const std::string wrong = mismatches(run_ptx(ptx, threads, arguments), arguments);
  if (!wrong.empty()) return testing::AssertionFailure() << wrong << ptx;
  return assembles(ptx) << ptx;
}

}  // namespace heddle::test
