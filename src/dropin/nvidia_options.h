// Options as ptxas and NVRTC spell them: each has a long and a short name, and a value after `=` or in the next word.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::dropin {

struct OptionNames {
  std::string_view name;  ///< The long one, with its dashes. It ends in `=` if the option takes a value.
  std::string_view short_name;
};

struct GivenOption {
  std::string_view name;  ///< As in the table. Empty for a word that is no option.
  std::string value;

  [[nodiscard]] std::string spelling() const { return std::string(name) + value; }
  /// For `true` or `false`. Throws `UsageError` for any other value.
  [[nodiscard]] bool is_true() const;
};

/// Throws `UsageError` for an option that is not in the table, or that lacks its value.
std::vector<GivenOption> read_options(std::span<const std::string> words, std::span<const OptionNames> table);

/// Throws the `UsageError` that says that Heddle leaves an option to NVIDIA's tool.
[[noreturn]] void refuse_option(std::string_view spelling);

}  // namespace heddle::dropin
