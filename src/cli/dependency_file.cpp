#include "cli/dependency_file.h"

namespace heddle {
namespace {

std::string escaped(std::string_view path) {
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  std::string text;
  size_t backslashes = 0;
  for (const char character : path) {
    // Backslashes are doubled only before one that escapes.
    if (character == ' ' || character == '\t' || character == '#' || character == ':')
      text.append(backslashes + 1, '\\');
    if (character == '$') text += '$';
    text += character;
    backslashes = character == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

}  // namespace

std::string dependency_rule(const DependencyOptions& options, const std::string& output, const std::string& input,
                            std::span<const std::string> headers) {
  std::string text = options.targets.empty() ? escaped(output) : "";
  for (const std::string& target : options.targets) text += (text.empty() ? "" : " ") + target;
  text += input == "-" ? ":" : ": " + escaped(input);
  for (const std::string& header : headers) text += " \\\n  " + escaped(header);
  text += '\n';
  if (!options.has_phony_rules) return text;
  for (const std::string& header : headers) text += escaped(header) + ":\n";
  return text;
}

}  // namespace heddle
