// nvcc ignores a ptxas on `PATH`: it puts the folders that `nvcc.profile` names first, and finds that file beside the
// path by which it was called. So it is called in a copy of the toolkit, made of symbolic links, in which only ptxas
// and the profile differ.
//
// Each launch has a copy of its own, so parallel jobs share nothing. The profile points back at the real toolkit, so
// that dependency files name headers that outlive the copy.
#include "dropin/launch.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "driver/files.h"
#include "driver/process.h"
#include "dropin/environment.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

namespace fs = std::filesystem;

constexpr const char* profile_name = "nvcc.profile";

/// What a script runs, if all that it says is `exec PATH "$@"`. Any other may add options, and must not be bypassed.
fs::path forwarded_by(const fs::path& script) {
  constexpr uintmax_t largest = 4096;
  std::error_code error;
  if (fs::file_size(script, error) > largest) return {};
  std::ifstream file(script);
  std::vector<std::string> words;
  for (std::string line; std::getline(file, line);) {
    std::istringstream stream(line.substr(0, line.find('#')));
    for (std::string word; stream >> word;) words.push_back(word);
  }
  const bool forwards = words.size() == 3 && words[0] == "exec" && words[1].starts_with('/') && words[2] == "\"$@\"";
  return forwards ? words[1] : "";
}

/// The nvcc that a command ends in, or nothing.
fs::path find_nvcc(fs::path program) {
  constexpr int most_steps = 16;
  for (int step = 0; step < most_steps && is_program(program); ++step) {
    program = fs::absolute(program);
    if (program.filename() == "nvcc" && fs::exists(program.parent_path() / profile_name)) return program;
    program = fs::is_symlink(program) ? program.parent_path() / fs::read_symlink(program) : forwarded_by(program);
  }
  return {};
}

/// Links whatever `copy` does not have yet.
void link_contents(const fs::path& folder, const fs::path& copy) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path link = copy / entry.path().filename();
    if (!fs::exists(fs::symlink_status(link))) fs::create_symlink(entry.path(), link);
  }
}

std::string profile_for(const fs::path& real_bin, const fs::path& copied_bin) {
  constexpr std::string_view here = "$(_HERE_)";
  std::string profile = read_file(real_bin / profile_name);
  for (size_t position = profile.rfind(here); position != std::string::npos; position = profile.rfind(here, position)) {
    profile.replace(position, here.size(), real_bin.string());
  }
  // In this file `+=` puts its value in front.
  return fmt::format("{}\nPATH += {}:\n", profile, copied_bin.string());
}

/// Gives the path of nvcc in the copy, and sets up the environment for it.
fs::path copy_toolkit(const fs::path& nvcc, const fs::path& folder) {
  const std::string stand_in = sibling_program("heddle-ptxas");
  if (!is_program(stand_in)) throw UsageError(fmt::format("'{}' is missing", stand_in));
  const fs::path real_bin = nvcc.parent_path();
  const fs::path bin = folder / "toolkit" / "bin";
  const fs::path files = folder / "files";
  fs::create_directories(bin);
  fs::create_directory(files);
  fs::create_symlink(stand_in, bin / "ptxas");
  write_file(bin / profile_name, profile_for(real_bin, bin));
  link_contents(real_bin, bin);
  link_contents(real_bin / "..", bin.parent_path());

  if (is_program(real_bin / "ptxas")) setenv(ptxas_variable, (real_bin / "ptxas").c_str(), 1);
  setenv("TMPDIR", files.c_str(), 1);
  setenv(rewritable_variable, files.c_str(), 1);
  return bin / "nvcc";
}

volatile std::sig_atomic_t running_child = 0;

void pass_signal_on(int number) {
  if (running_child > 0) kill(running_child, number);
}

/// With this process's streams. A signal that would end this process ends the child instead, so the copy is removed.
int run_in_place(const std::string& program, std::span<const std::string> rest) {
  std::vector<char*> arguments = {const_cast<char*>(program.c_str())};
  for (const std::string& word : rest) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ); error != 0) {
    throw UsageError(fmt::format("cannot run '{}': {}", program, std::strerror(error)));
  }
  running_child = child;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, pass_signal_on);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw UsageError(fmt::format("cannot wait for '{}': {}", program, std::strerror(errno)));
  }
  running_child = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int launch(std::span<const std::string> command) {
  if (command.empty()) throw UsageError("launch needs a command, as in `heddle launch nvcc -c kernel.cu`");
  const std::string& name = command.front();
  std::string program = name.find('/') != std::string::npos ? name : find_on_path(name);
  if (!is_program(program)) throw UsageError(fmt::format("'{}' is not a program", name));

  std::optional<TemporaryFolder> folder;
  try {
    const fs::path nvcc = find_nvcc(program);
    if (nvcc.empty()) throw UsageError(fmt::format("'{}' is not a toolkit's own nvcc, nor a link to one", name));
    program = copy_toolkit(nvcc, fs::absolute(folder.emplace() / ""));
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "heddle: warning: {}; compiling without Heddle\n", error.what());
  }
  return run_in_place(program, command.subspan(1));
}

}  // namespace heddle::dropin
