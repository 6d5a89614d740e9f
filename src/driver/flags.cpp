#include "driver/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "support/error.h"

namespace heddle {

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(','));
    parts.emplace_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

uint64_t parse_number(std::string_view option, std::string_view text, uint64_t largest) {
  const bool is_hexadecimal = text.starts_with("0x");
  const std::string_view digits = text.substr(is_hexadecimal ? 2 : 0);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, is_hexadecimal ? 16 : 10);
  if (error != std::errc() || end != digits.end() || number > largest) {
    throw UsageError(fmt::format("{} needs a whole number of at most {}, not '{}'", option, largest, text));
  }
  return number;
}

uint32_t parse_register_limit(std::string_view text) {
  constexpr uint64_t fewest = 16;
  constexpr uint64_t most = 256;
  const uint64_t limit = parse_number("--max-registers", text, most);
  if (limit < fewest) throw UsageError(fmt::format("--max-registers needs at least {}, not {}", fewest, limit));
  return static_cast<uint32_t>(limit);
}

const std::string& FlagReader::next() {
  const std::string& word = rest_.front();
  rest_ = rest_.subspan(1);
  return word;
}

std::string FlagReader::value(const std::string& word, std::string_view flag, bool allows_equals) {
  if (word.size() > flag.size()) return word.substr(flag.size() + (allows_equals && word[flag.size()] == '=' ? 1 : 0));
  if (at_end()) throw UsageError(fmt::format("{} needs a value", flag));
  return next();
}

bool FlagReader::take_for_clang(const std::string& word) {
  std::vector<std::string>& flags = flags_.compile.clang_flags;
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
  if (word == "-cl-opt-disable") flags_.compile.level = 0;
  flags.push_back(word);
  return true;
}

bool FlagReader::take_for_heddle(const std::string& word) {
  if (word == "-g" || word == "-lineinfo") {
    flags_.compile.line_info = true;
  } else if (word.starts_with("-O")) {
    if (word.size() != 3 || word[2] < '0' || word[2] > '3') {
      throw UsageError(fmt::format("unknown optimisation level '{}'; choose from -O0 to -O3", word));
    }
    flags_.compile.level = word[2] - '0';
  } else if (word.starts_with("-Xptxas")) {
    for (std::string& flag : split_at_commas(value(word, "-Xptxas", true)))
      flags_.ptxas.flags.push_back(std::move(flag));
  } else if (word.starts_with("-x")) {
    flags_.language = language_named(value(word, "-x", true));
  } else if (word.starts_with("-j")) {
    flags_.compile.jobs = parse_number("-j", value(word, "-j", true));
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle
