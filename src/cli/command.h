// What a subcommand is: a table of options, and something to do. Only command_line.cpp sees the parser library.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/dependency_file.h"
#include "driver/flags.h"

namespace heddle {

struct Option {
  /// `--name` or `-n,--name`; a name without dashes is positional.
  std::string_view names;
  /// A flag, one value, or a value for each use. A positional list takes all the words that are left.
  std::variant<bool*, std::string*, std::vector<std::string>*> destination;
  std::string_view value_name;  ///< For the help.
  std::string_view help;
  bool is_required = false;
};

/// What every command takes: Clang's flags, `-O`, `-x`, the pass switches and the choice of assembler.
struct CommonOptions : FlagValues {
  DependencyOptions dependencies;  ///< Only `compile` acts on these.
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::string_view summary() const = 0;
  /// Text for the end of the command's help.
  [[nodiscard]] virtual std::string_view details() const { return {}; }
  /// The command's own options, whose destinations are its members.
  virtual std::vector<Option> options() = 0;
  /// A command whose words are another program's takes them here, unparsed, and gives true.
  virtual bool take_verbatim(std::span<const std::string> /*words*/) { return false; }
  /// Runs once the options are filled in. Fails by throwing one of the errors of support/error.h.
  virtual void execute(const CommonOptions& common) = 0;
};

/// A number above 0, which may have a fraction, as the value of `option`.
double parse_seconds(std::string_view option, std::string_view text);

/// `X[,Y[,Z]]`, each at least 1, as the value of `option`. What is left out is 1.
std::array<uint32_t, 3> parse_extents(std::string_view option, std::string_view text);

}  // namespace heddle
