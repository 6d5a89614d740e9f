// Random kernels must give the same results optimised and through PTX as they do unoptimised.
//
// HEDDLE_RANDOM_SEEDS=FIRST:COUNT chooses the kernels. One that fails is cut down to the lines that matter and printed,
// with the passes without which it is right. HEDDLE_RANDOM_CLANG=clang-22 adds a path through LLVM's own optimiser, and
// HEDDLE_RANDOM_PEER=1 one through the installed OpenCL platform.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "driver/files.h"
#include "random/generator.h"
#include "random/peer.h"
#include "support/error.h"
#include "transform/pipeline.h"

namespace heddle::test {
namespace {

/// One way from the source to something that runs.
struct Path {
  std::string_view name;
  std::string_view route;  ///< Empty for the peer.
  /// If set, the route starts from the source that this makes instead.
  Source (*translate)(Kernels& kernels, const std::string& source) = nullptr;
};

Source plain_ptx(Kernels& kernels, const std::string& /*source*/) {
  return {"test.ptx", compile_to_ptx(kernels.module(route::unoptimised), find_chip("sm_90"), {}), Language::ptx};
}

Source optimised_ptx(Kernels& kernels, const std::string& /*source*/) {
  return {"test.ptx", kernels.ptx(), Language::ptx};
}

Source optimised_by_llvm(Kernels& /*kernels*/, const std::string& source) {
  const std::string stem = fmt::format("{}heddle-random-{}", testing::TempDir(), getpid());
  write_file(stem + ".cl", source);
  const std::string command = fmt::format("{0} -target nvptx64 -cl-std=CL1.2 -O2 -w -emit-llvm -c '{1}.cl' -o '{1}.bc'",
                                          std::getenv("HEDDLE_RANDOM_CLANG"), stem);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): the user names the command
  std::filesystem::remove(stem + ".cl");
  if (status != 0) throw UsageError("this failed: " + command);
  Source bitcode = load_source(stem + ".bc");
  std::filesystem::remove(stem + ".bc");
  return bitcode;
}

std::vector<Path> all_paths() {
  std::vector<Path> paths = {{"optimised", route::optimised},
                             {"PTX for sm_90", "sm_90"},
                             {"PTX for sm_30", "sm_30"},
                             {"unoptimised PTX, then optimised", route::optimised, plain_ptx},
                             {"optimised PTX, optimised again", route::optimised, optimised_ptx}};
  if (std::getenv("HEDDLE_RANDOM_CLANG") != nullptr)
    paths.push_back({"optimised by LLVM first", "sm_90", optimised_by_llvm});
  if (std::getenv("HEDDLE_RANDOM_PEER") != nullptr) paths.push_back({"the peer", ""});
  return paths;
}

unsigned peer_answers = 0;

std::optional<Outcome> ask_peer(const RandomKernel& kernel) {
  std::optional<Outcome> outcome = run_on_peer(kernel);
  if (outcome) ++peer_answers;
  return outcome;
}

struct Failure {
  std::optional<Path> path;  ///< None if the kernel does not even run unoptimised.
  std::string problem;
};

/// The first path whose results are not those of the unoptimised kernel.
std::optional<Failure> first_failure(const RandomKernel& kernel, const std::vector<Path>& paths,
                                     Settings settings = {}) {
  settings.clang_flags = {"-w"};
  Kernels kernels = opencl(kernel.source, settings);
  std::vector<Argument> arguments = kernel.arguments;
  Failure failure;
  try {
    const Outcome reference = kernels.run(route::unoptimised, "test", kernel.launch, arguments);
    for (size_t position = 0; position < arguments.size(); ++position) {
      auto* buffer = std::get_if<Buffer>(&arguments[position].value);
      if (buffer != nullptr) buffer->expected = reference.buffers[position];
    }
    for (const Path& path : paths) {
      failure.path = path;
      const auto run = [&](Kernels& start) { return start.run(path.route, "test", kernel.launch, arguments); };
      std::optional<Kernels> translated;
      if (path.translate != nullptr) translated.emplace(path.translate(kernels, kernel.source), settings);
      const std::optional<Outcome> outcome =
          path.route.empty() ? ask_peer(kernel) : run(translated ? *translated : kernels);
      if (outcome) failure.problem = mismatches(*outcome, arguments);
      if (!failure.problem.empty()) return failure;
    }
  } catch (const std::exception& error) {
    failure.problem = error.what();
    return failure;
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

/// Removes statements, the last first, for as long as the path fails.
RandomKernel reduce(RandomKernel kernel, const Path& path) {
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
      const std::optional<Failure> failure = first_failure(candidate, {path});
      if (!failure || !failure->path) continue;
      lines = std::move(fewer);
      kernel = std::move(candidate);
    }
  }
  return kernel;
}

std::vector<std::string_view> suspects(const RandomKernel& kernel, const Path& path) {
  std::vector<std::string_view> names;
  for (const auto& [name, is_required] : describe_passes()) {
    if (!is_required && !first_failure(kernel, {path}, {.disabled_passes = {std::string(name)}})) names.push_back(name);
  }
  return names;
}

std::string explain(const RandomKernel& kernel, const Failure& failure) {
  if (!failure.path) return fmt::format("unoptimised: {}\n{}", failure.problem, kernel.source);
  const Path& path = *failure.path;
  const RandomKernel small = reduce(kernel, path);
  return fmt::format("{}: {}\nright without any one of: {}\n{}", path.name,
                     first_failure(small, {path}).value_or(failure).problem, fmt::join(suspects(small, path), ", "),
                     small.source);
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
    const std::optional<Failure> failure = first_failure(kernel, all_paths());
    if (!failure) continue;
    ++failures;
    ADD_FAILURE() << "seed " << seed << ", " << explain(kernel, *failure);
  }
  if (std::getenv("HEDDLE_RANDOM_PEER") == nullptr || failures != 0) return;
  fmt::print("The peer ran {} of {} kernels.\n", peer_answers, count);
  EXPECT_GT(peer_answers, 0);
}

TEST(RandomKernels, AreAcceptedByPtxas) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_TRUE(assembles(opencl(random_kernel(seed).source, {.clang_flags = {"-w"}}).ptx())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace heddle::test
