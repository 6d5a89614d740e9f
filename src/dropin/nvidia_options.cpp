#include "dropin/nvidia_options.h"

#include <algorithm>

#include "support/error.h"

namespace heddle::dropin {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// The value may touch the letter of `-DNAME`, `-UNAME` and `-IFOLDER`, and a number that of `-O3` and `-m64`.
std::string_view name_in(std::string_view word) {
  const bool is_joined = word.size() > 2 && (std::string_view("DUI").find(word[1]) != nowhere ||
                                             word.find_first_not_of("0123456789", 2) == nowhere);
  return word.substr(0, is_joined ? 2 : word.find('='));
}

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

}  // namespace

bool GivenOption::is_true() const {
  if (value != "true" && value != "false") refuse_option(spelling());
  return value == "true";
}

std::vector<GivenOption> read_options(std::span<const std::string> words, std::span<const OptionNames> table) {
  std::vector<GivenOption> options;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (!word.starts_with('-')) {
      options.push_back({.value = words[index]});
      continue;
    }
    const std::string_view name = name_in(word);
    const auto found = std::ranges::find_if(table, [&](const OptionNames& row) {
      return name == row.short_name || name == row.name.substr(0, row.name.find('='));
    });
    if (found == table.end()) refuse_option(word);
    std::string_view value = word.substr(name.size());
    if (!found->name.ends_with('=')) {
      if (!value.empty()) refuse_option(word);
    } else if (value.empty()) {
      if (++index == words.size()) throw UsageError(std::string(word) + " needs a value");
      value = words[index];
    } else if (value.starts_with('=')) {
      value.remove_prefix(1);
    }
    options.push_back({.name = found->name, .value = trimmed(value)});
  }
  return options;
}

void refuse_option(std::string_view spelling) {
  throw UsageError("Heddle does not handle the option '" + std::string(spelling) + "'");
}

}  // namespace heddle::dropin
