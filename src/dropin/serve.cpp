#include "dropin/serve.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>
#include <sstream>

#include "driver/cache.h"
#include "driver/ptxas.h"
#include "dropin/environment.h"
#include "dropin/never_worse.h"
#include "dropin/nvidia_options.h"
#include "dropin/nvrtc_options.h"
#include "dropin/worker.h"
#include "frontend/clang/nvrtc_program.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

/// For `sm_90` and for `compute_90` alike.
const Chip& chip_for(const std::string& architecture) {
  if (architecture.empty()) throw UsageError("no -arch is given");
  if (!architecture.starts_with("sm_") && !architecture.starts_with("compute_")) refuse_option("-arch=" + architecture);
  return find_chip("sm" + architecture.substr(architecture.find('_')));
}

Reply serve_ptxas(Request& request, const CompileOptions& options) {
  const PtxasArguments arguments = read_ptxas_arguments(request.options);
  const Source source = source_of(request.name, std::move(request.source), Language::ptx);
  NeverWorse result = compile_never_worse(source, chip_for(arguments.architecture), options, request.ptxas, arguments);
  fmt::print(stderr, "{}", result.messages);
  Reply reply = {std::move(result.ptx), std::move(result.cubin)};
  for (const Outcome& outcome : result.outcomes) reply.outcomes.push_back(outcome.kernel + ": " + outcome.description);
  return reply;
}

/// A header that makes the built-in macros say what those of the real library would.
OpenclHeader announcements(const Request& request, const NvrtcOptions& options) {
  std::string text = options.announces_int128 ? "" : "#undef __CUDACC_RTC_INT128__\n";
  auto define = [&](std::string_view name, const auto& value) {
    text += fmt::format("#undef {0}\n#define {0} {1}\n", name, value);
  };
  define("__CUDACC_VER_MAJOR__", request.major_version);
  define("__CUDACC_VER_MINOR__", request.minor_version);
  define("__USE_FAST_MATH__", options.is_fast ? 1 : 0);
  define("__CUDA_FTZ", options.flushes ? 1 : 0);
  define("__CUDA_PREC_DIV", options.is_fast ? 0 : 1);
  define("__CUDA_PREC_SQRT", options.is_fast ? 0 : 1);
  return {"heddle_announcements.cuh", text};
}

/// The PTX and the lowered names. In the cache, each of those follows the PTX after a zero byte.
Reply compile_program(const Source& source, const Chip& chip, const CompileOptions& options) {
  std::istringstream parts(compile_cached(source, options, "nvrtc", [&](const CompileOptions& given) {
    std::string text = compile_to_ptx(compile_to_ir(source, given), chip, given);
    for (const std::string& name : given.nvrtc_program->lowered_names) text += '\0' + name;
    return text;
  }));
  Reply reply;
  std::getline(parts, reply.ptx, '\0');
  for (std::string name; std::getline(parts, name, '\0');) {
    auto declares = [&](char next) { return reply.ptx.find(' ' + name + next) != std::string::npos; };
    if (!declares('(') && !declares('[')) {
      throw InputError(source.path, fmt::format("the symbol '{}' has another name in PTX", name));
    }
    reply.lowered_names.push_back(name);
  }
  return reply;
}

/// A driver that suits the caller may be unable to load the cubins of another major version.
PtxasOptions ptxas_for(const Request& request, const NvrtcOptions& options) {
  PtxasOptions ptxas = {request.ptxas, options.ptxas_flags};
  const std::optional<Ptxas> found = Ptxas::find(ptxas);
  if (!found || !found->description().starts_with(fmt::format("ptxas {}.", request.major_version))) {
    throw UsageError(
        fmt::format("a cubin needs the ptxas of CUDA {}; name it in {}", request.major_version, ptxas_variable));
  }
  return ptxas;
}

Reply serve_nvrtc(Request& request, CompileOptions options) {
  NvrtcOptions given = read_nvrtc_options(request.options);
  if (given.architecture.empty())
    given.architecture = std::stoi(request.major_version) < 13 ? "compute_52" : "compute_75";
  const Chip& chip = chip_for(given.architecture);
  const bool wants_cubin = given.architecture.starts_with("sm_");
  const PtxasOptions ptxas = wants_cubin ? ptxas_for(request, given) : PtxasOptions();

  NvrtcProgram program = {.name_expressions = request.name_expressions};
  options.headers = {announcements(request, given)};
  for (size_t index = 0; index < request.headers.size(); ++index) {
    options.headers.push_back({request.header_names.at(index), std::move(request.headers[index])});
  }
  options.clang.store = Store::from_environment();
  options.clang_flags = {"-include", options.headers.front().name};
  options.clang_flags.insert(options.clang_flags.end(), given.clang_flags.begin(), given.clang_flags.end());
  options.line_info = given.line_info;
  options.target = chip.name;
  options.nvrtc_program = &program;

  Reply reply = compile_program(source_of(request.name, std::move(request.source), Language::nvrtc), chip, options);
  if (wants_cubin) reply.cubin = compile_to_cubin(reply.ptx, request.name, chip, ptxas);
  reply.outcomes = outcome_for_all(reply.ptx, fmt::format("compiled for {}", given.architecture));
  return reply;
}

}  // namespace

void serve(const std::string& folder, const CompileOptions& defaults) {
  // If the stand-in is killed, nobody is left to end a job that hangs.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Request request = receive_request(folder);
  send_reply(folder, request.tool == "nvrtc" ? serve_nvrtc(request, defaults) : serve_ptxas(request, defaults));
}

}  // namespace heddle::dropin
