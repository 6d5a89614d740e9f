#include "cli/clang_style.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"

namespace heddle {
namespace {

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(','));
    parts.emplace_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

bool takes_value(std::span<const Option> options, const std::string& word) {
  return word.starts_with('-') && std::ranges::any_of(options, [&](const Option& option) {
           const std::vector<std::string> names = split_at_commas(option.names);
           return !std::holds_alternative<bool*>(option.destination) && std::ranges::find(names, word) != names.end();
         });
}

class FlagReader {
 public:
  FlagReader(std::span<const std::string> words, CommonOptions& common) : rest_(words), common_(common) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  const std::string& next() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  /// Takes a word, and its value if that is separate, if it is one of the flags.
  bool take(const std::string& word) { return take_for_clang(word) || take_for_heddle(word) || take_for_make(word); }

 private:
  /// The value of `flag`, which `word` starts with.
  std::string value(const std::string& word, std::string_view flag, bool allows_equals = false) {
    if (word.size() > flag.size())
      return word.substr(flag.size() + (allows_equals && word[flag.size()] == '=' ? 1 : 0));
    if (at_end()) throw UsageError(fmt::format("{} needs a value", flag));
    return next();
  }

  bool take_for_clang(const std::string& word) {
    std::vector<std::string>& flags = common_.compile.clang_flags;
    for (const std::string_view flag : {"-D", "-U", "-I", "-include", "-isystem"}) {
      if (!word.starts_with(flag)) continue;
      const std::string given = value(word, flag);
      flags.emplace_back(flag);
      flags.push_back(given);
      return true;
    }
    for (const std::string_view flag : {"-std", "--std", "-cl-std"}) {
      if (!word.starts_with(flag)) continue;
      flags.push_back("-cl-std=" + value(word, flag, true));
      return true;
    }
    if (word == "--restrict" || word == "--device-as-default-execution-space" || word == "--use_fast_math") {
      flags.push_back(word);
      return true;
    }
    if (word != "-w" && !word.starts_with("-W") && !word.starts_with("-cl-")) return false;
    if (word == "-cl-opt-disable") common_.compile.level = 0;
    flags.push_back(word);
    return true;
  }

  bool take_for_heddle(const std::string& word) {
    if (word == "-g" || word == "-lineinfo") {
      common_.compile.line_info = true;
    } else if (word.starts_with("-O")) {
      if (word.size() != 3 || word[2] < '0' || word[2] > '3') {
        throw UsageError(fmt::format("unknown optimisation level '{}'; choose from -O0 to -O3", word));
      }
      common_.compile.level = word[2] - '0';
    } else if (word.starts_with("-Xptxas")) {
      for (std::string& flag : split_at_commas(value(word, "-Xptxas", true)))
        common_.ptxas.flags.push_back(std::move(flag));
    } else if (word.starts_with("-x")) {
      common_.language = language_named(value(word, "-x", true));
    } else if (word.starts_with("-j")) {
      common_.compile.jobs = parse_number("-j", value(word, "-j", true));
    } else {
      return false;
    }
    return true;
  }

  bool take_for_make(const std::string& word) {
    DependencyOptions& options = common_.dependencies;
    if (word == "-MD" || word == "-MMD") {
      options.is_wanted = true;
      options.lists_system_files = word == "-MD";
    } else if (word == "-MP") {
      options.has_phony_rules = true;
    } else if (word.starts_with("-MF")) {
      options.path = value(word, "-MF");
    } else if (word.starts_with("-MT")) {
      options.targets.push_back(value(word, "-MT"));
    } else {
      return false;
    }
    return true;
  }

  std::span<const std::string> rest_;
  CommonOptions& common_;
};

}  // namespace

std::vector<std::string> take_clang_style_flags(std::span<const std::string> words, std::span<const Option> options,
                                                CommonOptions& common) {
  std::vector<std::string> others;
  FlagReader reader(words, common);
  bool flags_have_ended = false;
  while (!reader.at_end()) {
    const std::string& word = reader.next();
    if (!flags_have_ended && reader.take(word)) continue;
    flags_have_ended = flags_have_ended || word == "--";
    others.push_back(word);
    if (takes_value(options, word) && !reader.at_end()) others.push_back(reader.next());
  }
  return others;
}

}  // namespace heddle
