// Random kernels must give the same results optimised and through PTX as they do unoptimised.
//
// HEDDLE_RANDOM_SEEDS=FIRST:COUNT chooses the kernels. One that fails is cut down to the lines that matter and printed,
// with the passes without which it is right.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "random/generator.h"
#include "transform/pipeline.h"

namespace heddle::test {
namespace {

struct Failure {
  std::string route;  ///< Empty if there is none.
  std::string problem;
};

/// The first route that disagrees with the unoptimised one; that one itself, if it does not compile or run.
Failure first_failure(const RandomKernel& kernel, Settings settings = {}) {
  settings.clang_flags = {"-w"};
  Kernels kernels = opencl(kernel.source, settings);
  std::vector<Argument> arguments = kernel.arguments;
  for (const std::string& route : kernels.routes()) {
    try {
      const Outcome outcome = kernels.run(route, "test", kernel.launch, arguments);
      if (std::string wrong = mismatches(outcome, arguments); !wrong.empty()) return {route, wrong};
      for (size_t position = 0; position < arguments.size(); ++position) {
        if (auto* buffer = std::get_if<Buffer>(&arguments[position].value))
          buffer->expected = outcome.buffers[position];
      }
    } catch (const std::exception& error) {
      return {route, error.what()};
    }
  }
  return {};
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// How many lines the statement or function that starts at `first` has; 0 if none that may be removed does.
size_t removable_lines(const std::vector<std::string>& lines, size_t first) {
  if (!lines[first].starts_with(' ') && !lines[first].ends_with('{')) return 0;
  std::ptrdiff_t depth = 0;
  for (size_t last = first; last < lines.size(); ++last) {
    depth += std::ranges::count(lines[last], '{') - std::ranges::count(lines[last], '}');
    if (depth <= 0) return depth == 0 ? last - first + 1 : 0;
  }
  return 0;
}

/// Removes statements, the last first, for as long as the same route fails.
RandomKernel reduce(RandomKernel kernel, const std::string& route) {
  Settings settings{.chips = {}};
  if (route != route::optimised) settings.chips = {route};
  std::vector<std::string> lines = lines_of(kernel.source);
  for (size_t before = SIZE_MAX; lines.size() < before;) {
    before = lines.size();
    for (size_t first = lines.size(); first-- > 0;) {
      const size_t count = removable_lines(lines, first);
      if (count == 0) continue;
      std::vector<std::string> fewer = lines;
      fewer.erase(fewer.begin() + first, fewer.begin() + first + count);
      RandomKernel candidate = kernel;
      candidate.source = fmt::format("{}\n", fmt::join(fewer, "\n"));
      if (first_failure(candidate, settings).route != route) continue;
      lines = std::move(fewer);
      kernel = std::move(candidate);
    }
  }
  return kernel;
}

std::vector<std::string_view> suspects(const RandomKernel& kernel) {
  std::vector<std::string_view> names;
  for (const auto& [name, is_required] : describe_passes()) {
    if (!is_required && first_failure(kernel, {.disabled_passes = {std::string(name)}}).route.empty())
      names.push_back(name);
  }
  return names;
}

std::string explain(const RandomKernel& kernel, const Failure& failure) {
  if (failure.route == route::unoptimised) return fmt::format("unoptimised: {}\n{}", failure.problem, kernel.source);
  const RandomKernel small = reduce(kernel, failure.route);
  return fmt::format("{}: {}\nright without any one of: {}\n{}", failure.route, first_failure(small).problem,
                     fmt::join(suspects(small), ", "), small.source);
}

TEST(RandomKernels, AgreeByEveryRoute) {
  const char* chosen = std::getenv("HEDDLE_RANDOM_SEEDS");
  std::istringstream seeds(chosen != nullptr ? chosen : "0:150");
  uint64_t first = 0;
  uint64_t count = 0;
  char colon = 0;
  ASSERT_TRUE(seeds >> first >> colon >> count && colon == ':') << "HEDDLE_RANDOM_SEEDS needs FIRST:COUNT";
  unsigned failures = 0;
  for (uint64_t seed = first; seed < first + count && failures < 3; ++seed) {
    const RandomKernel kernel = random_kernel(seed);
    const Failure failure = first_failure(kernel);
    if (failure.route.empty()) continue;
    ++failures;
    ADD_FAILURE() << "seed " << seed << ", " << explain(kernel, failure);
  }
}

TEST(RandomKernels, AreAcceptedByPtxas) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_TRUE(assembles(opencl(random_kernel(seed).source, {.clang_flags = {"-w"}}).ptx())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace heddle::test
