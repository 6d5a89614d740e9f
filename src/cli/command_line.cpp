#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/clang_style.h"
#include "driver/files.h"
#include "support/error.h"

namespace heddle {
namespace {

std::vector<Option> common_options(CommonOptions& common, std::string& max_registers) {
  PassSwitches& passes = common.compile.passes;
  return {
      {"--max-registers", &max_registers, "N", "The most registers for a thread; on AMD, vector registers"},
      {"--ptxas", &common.ptxas.path, "PATH", "The assembler (default: on PATH, or in the CUDA toolkit)"},
      {"--check-all", &common.compile.clang.checks_all, "", "Also parse the included functions that no kernel reaches"},
      {"--disable-pass", &passes.disabled, "PASS", "Leave out a pass"},
      {"--dump-after", &passes.dump_after, "PASS", "Print the IR after a pass, after `read`, or after `all`"},
      {"--time-passes", &passes.time, "", "Print the time that each pass takes"},
      {"--verify", &passes.verify, "", "Check the IR after every pass"},
  };
}

void add_option(CLI::App& app, const Option& option) {
  const std::string names(option.names);
  const std::string help(option.help);
  if (bool* const* flag = std::get_if<bool*>(&option.destination)) {
    app.add_flag(names, **flag, help);
    return;
  }
  // Callbacks get the words untouched, where CLI11's own conversions would take `[a,b]` for a list.
  CLI::Option* added = nullptr;
  if (std::string* const* text = std::get_if<std::string*>(&option.destination)) {
    auto assign = [destination = *text](const CLI::results_t& words) {
      *destination = words.back();
      return true;
    };
    added = app.add_option(names, CLI::callback_t(assign), help)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  } else {
    auto assign = [destination = std::get<std::vector<std::string>*>(option.destination)](const CLI::results_t& words) {
      *destination = words;
      return true;
    };
    added = app.add_option(names, CLI::callback_t(assign), help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (!names.starts_with('-')) added->expected(1, -1)->allow_extra_args();
  }
  added->option_text(std::string(option.value_name) + (option.is_required ? " (required)" : " "));
  added->required(option.is_required);
}

std::string overview(std::span<const std::unique_ptr<Command>> commands) {
  std::string text =
      "Heddle compiles GPU kernels, reports what they cost, and runs them without a GPU.\n\n"
      "Usage: heddle COMMAND [OPTIONS]\n\nCommands:\n";
  for (const auto& command : commands) text += fmt::format("  {:9} {}\n", command->name(), command->summary());
  return text + "\n`heddle COMMAND --help` describes a command, and `heddle --version` gives the version.\n";
}

Command& find_command(const std::string& name, std::span<const std::unique_ptr<Command>> commands) {
  for (const auto& command : commands) {
    if (command->name() == name) return *command;
  }
  throw UsageError(fmt::format("unknown command '{}'; `heddle --help` lists the commands", name));
}

/// False if the words only asked for help.
bool parse_options(Command& command, std::span<const std::string> words, CommonOptions& common) {
  CLI::App app(std::string(command.summary()), fmt::format("heddle {}", command.name()));
  std::vector<Option> options = command.options();
  // A command with no options of its own compiles nothing, so its help leaves the common ones out.
  const bool compiles = !options.empty();
  std::string max_registers;
  for (const Option& option : common_options(common, max_registers)) options.push_back(option);
  for (const Option& option : options) add_option(app, option);

  std::vector<std::string> rest = take_clang_style_flags(words, options, common);
  std::ranges::reverse(rest);
  try {
    app.parse(rest);
    common.compile.clang.store = Store::from_environment();
    if (!max_registers.empty()) common.compile.max_registers = parse_register_limit(max_registers);
    return true;
  } catch (const CLI::CallForHelp&) {
    const std::string help = compiles ? fmt::format("{}{}\n", app.help(), clang_style_help)
                                      : fmt::format("{}\nUsage: {}\n", command.summary(), app.get_name());
    write_file("-", command.details().empty() ? help : fmt::format("{}\n{}\n", help, command.details()));
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see `{} --help`", error.what(), app.get_name()));
  }
}

}  // namespace

Command* parse_command_line(std::span<const std::string> words, std::span<const std::unique_ptr<Command>> commands,
                            CommonOptions& common) {
  if (words.empty()) throw UsageError("no command; `heddle --help` lists them");
  const std::string& first = words.front();
  if (first == "--version") {
    write_file("-", "heddle " HEDDLE_VERSION "\n");
    return nullptr;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    if (words.size() == 1) write_file("-", overview(commands));
    if (words.size() > 1) parse_options(find_command(words[1], commands), std::vector<std::string>{"--help"}, common);
    return nullptr;
  }
  Command& command = find_command(first, commands);
  return command.take_verbatim(words.subspan(1)) || parse_options(command, words.subspan(1), common) ? &command
                                                                                                     : nullptr;
}

}  // namespace heddle
