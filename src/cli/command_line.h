// Turns the program's arguments into a command and its options.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace heddle {

/// Fills in the options of the command that `words` names, and gives that command; or prints the help or the version,
/// and gives null. Throws `UsageError`.
Command* parse_command_line(std::span<const std::string> words, std::span<const std::unique_ptr<Command>> commands,
                            CommonOptions& common);

}  // namespace heddle
