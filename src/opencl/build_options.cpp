// Only what the specification lists reaches Clang, whose other flags can write files and end the process.
#include "opencl/build_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "support/error.h"

namespace heddle::opencl {
namespace {

using namespace std::string_view_literals;

/// The linker takes these too. They only permit optimisations, so it is free to ignore them.
constexpr std::array float_options = {"-cl-denorms-are-zero"sv, "-cl-no-signed-zeros"sv, "-cl-finite-math-only"sv,
                                      "-cl-unsafe-math-optimizations"sv, "-cl-fast-relaxed-math"sv};
constexpr std::array compiler_options = {"-cl-single-precision-constant"sv,
                                         "-cl-fp32-correctly-rounded-divide-sqrt"sv,
                                         "-cl-mad-enable"sv,
                                         "-cl-std=CL1.0"sv,
                                         "-cl-std=CL1.1"sv,
                                         "-cl-std=CL1.2"sv,
                                         "-w"sv,
                                         "-Werror"sv};
/// Argument information and source lines are always kept.
constexpr std::array needless_options = {"-cl-kernel-arg-info"sv, "-cl-strict-aliasing"sv, "-g"sv};
constexpr std::array options_with_value = {"-D"sv, "-U"sv, "-I"sv};

bool is_among(std::string_view word, const auto& words) { return std::ranges::find(words, word) != words.end(); }

/// Splits at white space. Double quotes protect it, and a backslash protects a space or a quote.
std::vector<std::string> split(std::string_view text) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (size_t position = 0; position < text.size(); ++position) {
    const char letter = text[position];
    if (letter == '\\' && position + 1 < text.size() && is_among(text.substr(position + 1, 1), std::array{" ", "\""})) {
      words.back() += text[++position];
    } else if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  if (is_quoted) throw UsageError("the options have an unclosed quote");
  std::erase(words, "");
  return words;
}

}  // namespace

BuildOptions parse_compiler_options(std::string_view text) {
  BuildOptions options;
  const std::vector<std::string> words = split(text);
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (is_among(*word, options_with_value)) {
      if (word + 1 == words.end()) throw UsageError(fmt::format("the option '{}' needs a value", *word));
      options.clang_flags.push_back(*word + word[1]);
      ++word;
    } else if (is_among(word->substr(0, 2), options_with_value) || is_among(*word, float_options) ||
               is_among(*word, compiler_options)) {
      options.clang_flags.push_back(*word);
    } else if (*word == "-cl-opt-disable") {
      options.optimises = false;
    } else if (!is_among(*word, needless_options)) {
      throw UsageError(fmt::format("'{}' is not a compiler option of OpenCL 1.2", *word));
    }
  }
  return options;
}

BuildOptions parse_linker_options(std::string_view text) {
  const std::vector<std::string> words = split(text);
  const BuildOptions options = {.creates_library = is_among("-create-library", words)};
  for (const std::string& word : words) {
    if (word == "-enable-link-options") {
      if (!options.creates_library) throw UsageError("-enable-link-options needs -create-library");
    } else if (word != "-create-library" && !is_among(word, float_options)) {
      throw UsageError(fmt::format("'{}' is not a linker option of OpenCL 1.2", word));
    }
  }
  return options;
}

}  // namespace heddle::opencl
