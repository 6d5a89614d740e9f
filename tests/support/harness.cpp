#include "support/harness.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <regex>

#include "driver/files.h"
#include "support/error.h"

namespace heddle::test {
namespace {

/// So that a miscompiled loop fails its test instead of hanging it.
constexpr uint64_t instruction_limit = 200'000'000;

}  // namespace

Settings on_amd(Settings settings) {
  // One chip of each generation. What spills is nearly the same on all of RDNA.
  settings.chips = {
      std::string(route::amd), std::string(route::amd_with_spills), "gfx1030", "gfx1200", "gfx942", "gfx942/16"};
  return settings;
}

Kernels::Kernels(Source source, Settings settings) : source_(std::move(source)), settings_(std::move(settings)) {}

CompileOptions Kernels::options(int level) const {
  return {.clang_flags = settings_.clang_flags,
          .level = level,
          .passes = {.disabled = settings_.disabled_passes, .verify = settings_.verifies}};
}

std::vector<std::string> Kernels::routes() const {
  std::vector<std::string> all = {std::string(route::unoptimised), std::string(route::optimised)};
  all.insert(all.end(), settings_.chips.begin(), settings_.chips.end());
  return all;
}

Runnable Kernels::compile(std::string_view route) {
  if (route == route::unoptimised || route == route::optimised) {
    if (!as_read_) as_read_ = read_module(source_, options(3));
    Module module = *as_read_;
    optimise(module, options(route == route::optimised ? 3 : 0));
    return module;
  }
  const size_t slash = route.find('/');
  const Chip& chip = find_chip(route.substr(0, slash));
  if (chip.is_amd()) {
    CompileOptions limited = options(3);
    if (slash != std::string_view::npos) limited.max_registers = std::stoi(std::string(route.substr(slash + 1)));
    return make_runnable(optimised(), &chip, limited);
  }
  CompileOptions with_lines = options(0);
  with_lines.line_info = true;
  const std::string text = compile_to_ptx(optimised(), chip, with_lines);
  return compile_to_ir({fmt::format("<{} PTX>", route), text, Language::ptx}, options(0));
}

const Runnable& Kernels::runnable(std::string_view route) {
  const auto found = compiled_.find(route);
  return found != compiled_.end() ? found->second : compiled_.emplace(route, compile(route)).first->second;
}

std::string Kernels::ptx(std::string_view chip) { return compile_to_ptx(optimised(), find_chip(chip), options(3)); }

Outcome Kernels::run(std::string_view route, std::string_view kernel, const Launch& launch,
                     const std::vector<Argument>& arguments) {
  return run_code(runnable(route), kernel, launch, arguments);
}

std::string Kernels::fault(std::string_view route, std::string_view kernel, const Launch& launch,
                           const std::vector<Argument>& arguments) {
  const Runnable& compiled = runnable(route);
  try {
    run_code(compiled, kernel, launch, arguments);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

void Kernels::check(std::string_view kernel, const Launch& launch, const std::vector<Argument>& arguments) {
  for (const std::string& route : routes()) {
    std::string problems;
    try {
      problems = mismatches(run(route, kernel, launch, arguments), arguments);
    } catch (const std::exception& error) {
      problems = error.what();
    }
    if (!problems.empty()) ADD_FAILURE() << "'" << kernel << "', " << route << ": " << problems;
  }
  if (settings_.assembles && compiled_.contains("sm_90") && !std::exchange(is_assembled_, true)) {
    EXPECT_TRUE(assembles(ptx()));
  }
}

Kernels opencl(std::string text, Settings settings) {
  return Kernels({"test.cl", std::move(text), Language::opencl}, std::move(settings));
}

Kernels llvm_ir(std::string text, Settings settings) {
  return Kernels({"test.ll", std::move(text), Language::llvm}, std::move(settings));
}

Kernels ptx(std::string text, Settings settings) {
  return Kernels({"test.ptx", std::move(text), Language::ptx}, std::move(settings));
}

Kernels text_ir(std::string text, Settings settings) {
  return Kernels({"test.hir", std::move(text), Language::ir}, std::move(settings));
}

Kernels from_file(const std::string& path, Settings settings) {
  return Kernels(load_source(path), std::move(settings));
}

Outcome run_module(const Module& module, std::string_view kernel, const Launch& launch,
                   const std::vector<Argument>& arguments) {
  return run_code(module, kernel, launch, arguments);
}

Outcome run_code(const Runnable& code, std::string_view kernel, const Launch& launch,
                 const std::vector<Argument>& arguments) {
  execute::Memory memory;
  std::vector<execute::Argument> values;
  for (const Argument& argument : arguments) {
    const auto* buffer = std::get_if<Buffer>(&argument.value);
    if (buffer == nullptr) {
      values.push_back(std::get<execute::Argument>(argument.value));
      continue;
    }
    const execute::DeviceAddress address =
        memory.allocate(buffer->initial.size(), fmt::format("buffer {}", values.size() + 1));
    std::ranges::copy(buffer->initial, memory.bytes(address).begin());
    values.emplace_back(address);
  }

  Launch limited = launch;
  limited.instruction_limit = std::min(launch.instruction_limit, instruction_limit);
  Outcome outcome{.statistics = load(code, memory)->launch(kernel, limited, values)};
  for (const execute::Argument& value : values) {
    const auto* address = std::get_if<execute::DeviceAddress>(&value);
    const std::span<uint8_t> bytes = address != nullptr ? memory.bytes(*address) : std::span<uint8_t>();
    outcome.buffers.emplace_back(bytes.begin(), bytes.end());
  }
  return outcome;
}

std::string mismatches(const Outcome& outcome, const std::vector<Argument>& arguments) {
  std::string text;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const auto* buffer = std::get_if<Buffer>(&arguments[position].value);
    const std::string wrong = buffer != nullptr ? buffer->mismatches(outcome.buffers[position]) : "";
    if (!wrong.empty()) text += fmt::format("argument {} is wrong:{}\n", position + 1, wrong);
  }
  return text;
}

testing::AssertionResult assembles(const std::string& ptx, std::string_view chip) {
  constexpr int command_not_found = 127;
  const std::string stem = fmt::format("{}heddle-harness-{}", testing::TempDir(), getpid());
  write_file(stem + ".ptx", ptx);
  const std::string command = fmt::format("ptxas -arch={1} '{0}.ptx' -o '{0}.cubin' >'{0}.log' 2>&1", stem, chip);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): the shell finds ptxas
  const std::string log = read_file(stem + ".log");
  for (const char* extension : {".ptx", ".cubin", ".log"}) std::filesystem::remove(stem + extension);
  if (status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == command_not_found))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "ptxas refuses the PTX:\n" << log;
}

size_t count_ops(const Module& module, Op op) {
  size_t count = 0;
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      count += std::ranges::count_if(block.body, [&](Value value) { return function.op(value) == op; });
    }
  }
  return count;
}

size_t count_matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), expression), std::sregex_iterator());
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

}  // namespace heddle::test
