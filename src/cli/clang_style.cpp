#include "cli/clang_style.h"

#include <algorithm>

namespace heddle {
namespace {

bool takes_value(std::span<const Option> options, const std::string& word) {
  return word.starts_with('-') && std::ranges::any_of(options, [&](const Option& option) {
           const std::vector<std::string> names = split_at_commas(option.names);
           return !std::holds_alternative<bool*>(option.destination) && std::ranges::find(names, word) != names.end();
         });
}

bool take_for_make(FlagReader& reader, const std::string& word, DependencyOptions& options) {
  if (word == "-MD" || word == "-MMD") {
    options.is_wanted = true;
    options.lists_system_files = word == "-MD";
  } else if (word == "-MP") {
    options.has_phony_rules = true;
  } else if (word.starts_with("-MF")) {
    options.path = reader.value(word, "-MF");
  } else if (word.starts_with("-MT")) {
    options.targets.push_back(reader.value(word, "-MT"));
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> take_clang_style_flags(std::span<const std::string> words, std::span<const Option> options,
                                                CommonOptions& common) {
  std::vector<std::string> others;
  FlagReader reader(words, common);
  bool flags_have_ended = false;
  while (!reader.at_end()) {
    const std::string& word = reader.next();
    if (!flags_have_ended && (reader.take(word) || take_for_make(reader, word, common.dependencies))) continue;
    flags_have_ended = flags_have_ended || word == "--";
    others.push_back(word);
    if (takes_value(options, word) && !reader.at_end()) others.push_back(reader.next());
  }
  return others;
}

}  // namespace heddle
