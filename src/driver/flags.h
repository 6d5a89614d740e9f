// The flags that are spelled as Clang spells them, which a conventional option parser cannot read. The command line and
// the library take the same ones.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/driver.h"
#include "driver/ptxas.h"

namespace heddle {

struct FlagValues {
  CompileOptions compile;
  std::optional<Language> language;
  PtxasOptions ptxas;
};

/// Every failure is a `UsageError`.
class FlagReader {
 public:
  /// Both must outlive the reader.
  FlagReader(std::span<const std::string> words, FlagValues& flags) : rest_(words), flags_(flags) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  const std::string& next();

  /// Takes a word, and its value if that is separate, if it is one of the flags.
  bool take(const std::string& word) { return take_for_clang(word) || take_for_heddle(word); }

  /// The value of `flag`, which `word` starts with.
  std::string value(const std::string& word, std::string_view flag, bool allows_equals = false);

 private:
  bool take_for_clang(const std::string& word);
  bool take_for_heddle(const std::string& word);

  std::span<const std::string> rest_;
  FlagValues& flags_;
};

std::vector<std::string> split_at_commas(std::string_view text);

/// A decimal or `0x` number, as the value of `option`. Throws `UsageError` for anything else, or one above `largest`.
uint64_t parse_number(std::string_view option, std::string_view text, uint64_t largest = UINT32_MAX);

/// The value of `--max-registers`.
uint32_t parse_register_limit(std::string_view text);

}  // namespace heddle
