#include "dropin/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "driver/files.h"
#include "driver/process.h"
#include "dropin/environment.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

// A string is its length in decimal, a space and its bytes. A list is the string of its length, and then its strings.

struct Encoder {
  std::string bytes;

  void operator()(const std::string& text) { bytes.append(std::to_string(text.size())).append(" ").append(text); }
  void operator()(const Strings& list) {
    (*this)(std::to_string(list.size()));
    for (const std::string& text : list) (*this)(text);
  }
};

struct Decoder {
  std::string_view rest;

  void operator()(std::string& text) {
    const size_t space = rest.find(' ');
    const size_t size = space != std::string_view::npos ? std::stoull(std::string(rest.substr(0, space))) : 0;
    if (space == std::string_view::npos || size >= rest.size() - space) throw InternalError("a message is cut short");
    text = rest.substr(space + 1, size);
    rest.remove_prefix(space + 1 + size);
  }
  void operator()(Strings& list) {
    std::string count;
    (*this)(count);
    for (size_t left = std::stoull(count); left != 0; --left) (*this)(list.emplace_back());
  }
};

template <typename Coder, typename... Fields>
void code_each(Coder& coder, Fields&... fields) {
  (coder(fields), ...);
}

void code(auto& coder, Request& request) {
  code_each(coder, request.tool, request.name, request.source, request.options, request.ptxas, request.major_version,
            request.minor_version, request.header_names, request.headers, request.name_expressions);
}

void code(auto& coder, Reply& reply) { code_each(coder, reply.ptx, reply.cubin, reply.outcomes, reply.lowered_names); }

void save(const std::string& path, auto& message) {
  Encoder encoder;
  code(encoder, message);
  write_file(path, encoder.bytes);
}

template <typename Message>
Message load(const std::string& path) {
  const std::string bytes = read_file(path);
  Decoder decoder{bytes};
  Message message;
  code(decoder, message);
  return message;
}

std::chrono::duration<double> time_limit() {
  constexpr double usual_seconds = 600;
  constexpr double most_seconds = 1e6;
  const double seconds = std::strtod(environment("HEDDLE_TIMEOUT").c_str(), nullptr);
  return std::chrono::duration<double>(seconds > 0 ? std::min(seconds, most_seconds) : usual_seconds);
}

/// The child's own temporary files go in the folder, so that they are removed even if it crashes.
pid_t start_worker(std::string heddle, std::string folder, int output) {
  std::string command = "serve";
  const std::array<char*, 4> arguments = {heddle.data(), command.data(), folder.data(), nullptr};
  std::string temporary = "TMPDIR=" + folder;
  std::vector<char*> variables = {temporary.data()};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // A child that inherited an ignored SIGCHLD could not wait for ptxas.
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, heddle.c_str(), &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw UsageError("cannot run '" + heddle + "': " + std::strerror(error));
  return child;
}

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw UsageError(std::string("cannot make a pipe: ") + std::strerror(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) {
      if (end >= 0) close(end);
    }
  }

  [[nodiscard]] int input() const { return ends_[1]; }

  /// Reads until the child has closed its end. False if the time runs out first.
  bool drain(std::string& text) {
    close(std::exchange(ends_[1], -1));
    const auto deadline = std::chrono::steady_clock::now() + time_limit();
    std::array<char, 4096> buffer = {};
    while (true) {
      const std::chrono::duration<double, std::milli> left = deadline - std::chrono::steady_clock::now();
      if (left.count() <= 0) return false;
      pollfd readable = {.fd = ends_[0], .events = POLLIN};
      if (poll(&readable, 1, static_cast<int>(left.count()) + 1) <= 0) continue;
      const ssize_t count = read(ends_[0], buffer.data(), buffer.size());
      if (count == 0) return true;
      if (count > 0) text.append(buffer.data(), count);
    }
  }

 private:
  std::array<int, 2> ends_ = {-1, -1};
};

void run_worker(const std::string& heddle, Request& request, Answer& answer) {
  constexpr int usage_status = 2;
  const TemporaryFolder folder;
  save(folder / "request", request);
  Pipe output;
  const pid_t child = start_worker(heddle, folder / "", output.input());
  const bool has_ended = output.drain(answer.messages);
  if (!has_ended) kill(child, SIGKILL);
  // If the host reaps its children itself, the status stays 0, and a whole reply is the only sign of success.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  if (!has_ended) throw UsageError("Heddle took longer than HEDDLE_TIMEOUT allows");
  if (WIFSIGNALED(status)) throw UsageError(std::string("Heddle crashed: ") + strsignal(WTERMSIG(status)));
  answer.blames_usage = WEXITSTATUS(status) == usage_status;
  if (status == 0) {
    answer.reply = load<Reply>(folder / "reply");
  } else if (answer.messages.empty()) {
    throw UsageError("Heddle ended with status " + std::to_string(WEXITSTATUS(status)));
  }
}

}  // namespace

std::string Answer::reason() const {
  // Warnings, and the chain of included files, may come before the error.
  const size_t error = messages.find("error: ");
  const size_t start = error == std::string::npos ? 0 : messages.rfind('\n', error) + 1;
  std::string line = messages.substr(start, messages.find('\n', start) - start);
  constexpr std::string_view lead = "heddle: error: ";
  return line.starts_with(lead) ? line.substr(lead.size()) : line;
}

Answer ask_worker(const std::string& heddle, Request request) {
  Answer answer;
  try {
    run_worker(heddle, request, answer);
  } catch (const std::exception& error) {
    answer.messages.insert(0, "heddle: error: " + std::string(error.what()) + '\n');
  }
  return answer;
}

Request receive_request(const std::string& folder) { return load<Request>(folder + "/request"); }

void send_reply(const std::string& folder, Reply reply) { save(folder + "/reply", reply); }

}  // namespace heddle::dropin
