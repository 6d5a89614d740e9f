// The subcommands. main.cpp lists them.
#pragma once

#include <memory>

#include "cli/command.h"

namespace heddle {

std::unique_ptr<Command> make_compile_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_targets_command();
/// In dropin_commands.cpp.
std::unique_ptr<Command> make_launch_command();
std::unique_ptr<Command> make_serve_command();
/// In run_command.cpp.
std::unique_ptr<Command> make_run_command();

}  // namespace heddle
