// The `heddle` program: runs one command, and turns every kind of failure into a message and an exit status.

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/heap.h"
#include "driver/temporary.h"
#include "support/error.h"

namespace heddle {
namespace {

enum class Status : uint8_t { success, bad_input, bad_usage, bug };

/// Safe in a signal handler.
void say(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) return;
  }
}

Status report_bug(std::string_view what) {
  say({"heddle: internal error: ", what,
       "\nThis is a bug in Heddle " HEDDLE_VERSION ". Please report it in the project's issue tracker, with the command"
       " line and the input.\nAdding --verify may name the pass at fault, and --disable-pass or -O0 may avoid it.\n"});
  return Status::bug;
}

void on_fatal_signal(int number) {
  const char* const description = sigdescr_np(number);
  std::_Exit(static_cast<int>(report_bug(description != nullptr ? description : "fatal signal")));
}

void catch_fatal_signals() {
  // The handler has its own stack, so that it also works when the program's has overflowed.
  static std::array<char, size_t{64} * 1024> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) sigaction(number, &action, nullptr);
}

Status run(std::span<const std::string> words, std::span<const std::unique_ptr<Command>> commands) {
  try {
    CommonOptions common;
    if (Command* const command = parse_command_line(words, commands, common)) command->execute(common);
    return Status::success;
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    say({message, message.ends_with('\n') ? "" : "\n"});
    return Status::bad_input;
  } catch (const UsageError& error) {
    say({"heddle: error: ", error.what(), "\n"});
    return Status::bad_usage;
  } catch (const std::bad_alloc&) {
    say({"heddle: error: out of memory\n"});
    return Status::bad_input;
  } catch (const std::exception& error) {
    return report_bug(error.what());
  }
}

}  // namespace
}  // namespace heddle

int main(int count, char** arguments) {
  using namespace heddle;
  catch_fatal_signals();
  Temporary::remove_all_on_interrupt();
  tune_heap();
  const std::array commands = {make_compile_command(), make_report_command(), make_diff_command(),
                               make_check_command(),   make_run_command(),    make_targets_command(),
                               make_launch_command(),  make_serve_command()};
  const Status status = run(std::vector<std::string>(arguments + 1, arguments + count), commands);
  // Freeing a large module piece by piece takes time, and the system is about to free everything.
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(status));
}
