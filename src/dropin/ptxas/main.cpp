// `heddle-ptxas`: takes the arguments of ptxas, and has a child process optimise the input, never-worse. If anything at
// all goes wrong with that, it becomes the real ptxas, with the arguments that it was given.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "driver/files.h"
#include "driver/process.h"
#include "driver/temporary.h"
#include "driver/toolkit.h"
#include "dropin/environment.h"
#include "dropin/ptxas_arguments.h"
#include "dropin/worker.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

namespace fs = std::filesystem;

constexpr const char* tool_name = "heddle-ptxas";

/// This program may itself be on `PATH` as `ptxas`.
bool is_real_ptxas(const std::string& path) {
  std::error_code ignored;
  return is_program(path) && fs::canonical(path, ignored).filename() != tool_name &&
         !fs::equivalent(path, "/proc/self/exe", ignored);
}

std::string find_real_ptxas() {
  const std::string named = environment(ptxas_variable);
  if (is_real_ptxas(named)) return fs::absolute(named);
  if (!named.empty())
    throw UsageError(std::string(ptxas_variable) + " names '" + named + "', which is not NVIDIA's ptxas");
  const std::string folders = environment("PATH") + ':' + toolkit_folder() + "/bin:";
  for (size_t start = 0; start < folders.size(); start = folders.find(':', start) + 1) {
    std::string path = folders.substr(start, folders.find(':', start) - start) + "/ptxas";
    if (is_real_ptxas(path)) return path;
  }
  throw UsageError(std::string("cannot find NVIDIA's ptxas; put it on PATH, or name it in ") + ptxas_variable);
}

/// Triton reads the release from the real text, and keys its cache on all of it.
int print_version(const std::string& ptxas) {
  const ProcessResult result = run_process({ptxas, "--version"});
  write_file("-", result.output + "Heddle " HEDDLE_VERSION "\n");
  std::fputs(result.errors.c_str(), stderr);
  return result.status;
}

/// The first word that names a file other than the output. This works where the options cannot be understood.
std::string find_input(const Strings& words) {
  for (size_t index = 0; index < words.size(); ++index) {
    const bool is_output = index != 0 && (words[index - 1] == "-o" || words[index - 1] == "--output-file");
    std::error_code ignored;
    if (!is_output && fs::is_regular_file(words[index], ignored)) return words[index];
  }
  return {};
}

class Job {
 public:
  Job(std::string ptxas, Strings words)
      : ptxas_(std::move(ptxas)), words_(std::move(words)), input_(find_input(words_)) {}

  /// False if the real ptxas still has to run.
  bool attempt() {
    if (input_.empty()) return false;
    try {
      return optimise();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: warning: %s is assembled without Heddle: %s\n", tool_name, input_.c_str(),
                   error.what());
      log_outcomes(tool_name, input_, outcome_for_all(original_, std::string("passed on: ") + error.what()));
      return false;
    }
  }

  [[noreturn]] void become_ptxas() {
    // A job for another chip may have rewritten the input.
    if (may_rewrite() && !original_.empty()) std::ranges::replace(words_, input_, kept_original());
    std::vector<char*> arguments = {ptxas_.data()};
    for (std::string& word : words_) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execv(ptxas_.c_str(), arguments.data());
    throw UsageError("cannot run '" + ptxas_ + "'");
  }

 private:
  /// Under `heddle launch`, PTX that nvcc made is rewritten in place, so that it also reaches the fatbin.
  [[nodiscard]] bool may_rewrite() const {
    std::error_code ignored;
    return fs::equivalent(fs::path(input_).parent_path(), environment(rewritable_variable), ignored);
  }

  [[nodiscard]] std::string kept_original() const { return input_ + ".original"; }

  /// nvcc assembles one PTX file for several chips, perhaps at once, and each has to be compared with what nvcc wrote.
  /// The first job to come keeps a link to that. The others fail to make one, and read the same.
  [[nodiscard]] std::string read_original() const {
    if (!may_rewrite()) return read_file(input_);
    std::error_code ignored;
    fs::create_hard_link(input_, kept_original(), ignored);
    return read_file(kept_original());
  }

  bool optimise() {
    original_ = read_original();
    if (kernels_in(original_).empty()) return false;
    const PtxasArguments arguments = read_ptxas_arguments(words_);
    if (arguments.inputs != Strings{input_}) throw UsageError("there is more than one input");
    const bool only_checks = arguments.architecture.starts_with("compute_");
    if (only_checks && !may_rewrite()) throw UsageError("a virtual architecture gives no code");

    const Answer answer = ask_worker(sibling_program("heddle"), {"ptxas", input_, original_, words_, ptxas_});
    if (!answer.reply) throw UsageError(answer.reason());
    if (may_rewrite()) write_file(input_, answer.reply->ptx);
    if (!only_checks) {
      write_file(arguments.output, answer.reply->cubin);
      std::fputs(answer.messages.c_str(), stderr);
    }
    log_outcomes(tool_name, input_ + " for " + arguments.architecture, answer.reply->outcomes);
    return !only_checks;
  }

  std::string ptxas_;
  Strings words_;
  std::string input_;
  std::string original_;
};

int run(const Strings& words) {
  const std::string ptxas = find_real_ptxas();
  if (std::ranges::count(words, "--version") + std::ranges::count(words, "-V") != 0) return print_version(ptxas);
  Job job(ptxas, words);
  if (!job.attempt()) job.become_ptxas();
  return 0;
}

}  // namespace
}  // namespace heddle::dropin

int main(int count, char** arguments) {
  heddle::Temporary::remove_all_on_interrupt();
  try {
    return heddle::dropin::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", heddle::dropin::tool_name, error.what());
    return 2;
  }
}
