#include "dropin/environment.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace heddle::dropin {

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string sibling_program(std::string_view name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / name;
}

void log_outcomes(std::string_view tool, std::string_view input, std::span<const std::string> outcomes) {
  const std::string path = environment("HEDDLE_LOG");
  if (path.empty() || path == "0") return;
  std::string text;
  for (const std::string& outcome : outcomes)
    text.append(tool).append(": ").append(input).append(": ") += outcome + '\n';
  // One write to a file that is open for appending, so that the lines of parallel jobs do not mix.
  const int file =
      path == "1" ? dup(STDERR_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0 || write(file, text.data(), text.size()) < 0)
    std::perror(("heddle: warning: cannot log to " + path).c_str());
  if (file >= 0) close(file);
}

std::vector<std::string> outcome_for_all(std::string_view ptx, const std::string& outcome) {
  std::vector<std::string> outcomes = kernels_in(ptx);
  for (std::string& kernel : outcomes) kernel += ": " + outcome;
  if (outcomes.empty()) outcomes.push_back(outcome);
  return outcomes;
}

std::vector<std::string> kernels_in(std::string_view ptx) {
  constexpr std::string_view directive = ".entry";
  constexpr size_t nowhere = std::string_view::npos;
  std::vector<std::string> names;
  for (size_t position = ptx.find(directive); position != nowhere; position = ptx.find(directive, position + 1)) {
    const size_t line = ptx.rfind('\n', position) + 1;
    const size_t after = position + directive.size();
    const size_t start = ptx.find_first_not_of(" \t\r\n", after);
    const size_t body = ptx.find_first_of("{;", after);
    if (start == after || body == nowhere || ptx.substr(line, position - line).find("//") != nowhere) continue;
    const bool is_declaration = ptx[body] == ';' && ptx.substr(after, body - after).find(".pragma") == nowhere;
    if (!is_declaration) names.emplace_back(ptx.substr(start, ptx.find_first_of(" \t\r\n({", start) - start));
  }
  return names;
}

}  // namespace heddle::dropin
