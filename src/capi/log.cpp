#include "capi/log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

namespace {

constexpr size_t nowhere = std::string_view::npos;

/// Clang quotes the source after a margin such as `  12 |`, and the source may say anything.
bool quotes_source(std::string_view line) {
  const size_t bar = line.find_first_not_of(" 0123456789");
  return bar != nowhere && bar > 0 && line[bar] == '|' && line[bar - 1] == ' ';
}

/// Takes `:NUMBER` off the end. 0 if it is not there.
uint32_t take_last_number(std::string_view& position) {
  const size_t colon = position.rfind(':');
  if (colon == nowhere) return 0;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(position.begin() + colon + 1, position.end(), number);
  if (error != std::errc() || end != position.end()) return 0;
  position = position.substr(0, colon);
  return number;
}

std::optional<heddle_diagnostic> parse_diagnostic(std::string_view line) {
  constexpr auto labels = std::to_array<std::pair<std::string_view, heddle_severity>>({
      {"error: ", HEDDLE_SEVERITY_ERROR},
      {"fatal error: ", HEDDLE_SEVERITY_ERROR},
      {"warning: ", HEDDLE_SEVERITY_WARNING},
      {"note: ", HEDDLE_SEVERITY_NOTE},
  });
  if (quotes_source(line)) return {};
  for (size_t start = 0;; start += 2) {
    for (const auto& [label, severity] : labels) {
      if (!line.substr(start).starts_with(label)) continue;
      std::string_view file = line.substr(0, std::max<size_t>(start, 2) - 2);
      const uint32_t last = take_last_number(file);
      const uint32_t before = last != 0 ? take_last_number(file) : 0;
      return {{severity, std::string(file), before != 0 ? before : last, before != 0 ? last : 0,
               std::string(line.substr(start + label.size()))}};
    }
    start = line.find(": ", start);
    if (start == nowhere) return {};
  }
}

}  // namespace

void heddle_log::add_diagnostics(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    text.append(line).push_back('\n');
    if (auto diagnostic = parse_diagnostic(line)) diagnostics.push_back(std::move(*diagnostic));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

void heddle_log::add_failure(std::string_view lines) {
  add_diagnostics(lines);
  if (std::ranges::count(diagnostics, HEDDLE_SEVERITY_ERROR, &heddle_diagnostic::severity) == 0) {
    diagnostics.push_back({.message = std::string(lines)});
  }
}

void heddle_log::add_error(std::string_view label, std::string message) {
  text += fmt::format("heddle: {}: {}\n", label, message);
  diagnostics.push_back({.message = std::move(message)});
}

const char* heddle_log_text(const heddle_log* log) { return log != nullptr ? log->text.c_str() : ""; }

const char* heddle_log_printed(const heddle_log* log, size_t* size) {
  if (size != nullptr) *size = log != nullptr ? log->printed.size() : 0;
  return log != nullptr ? log->printed.c_str() : "";
}

const heddle_diagnostic* heddle_log_diagnostic(const heddle_log* log, size_t index) {
  return log != nullptr && index < log->diagnostics.size() ? &log->diagnostics[index] : nullptr;
}

void heddle_log_destroy(heddle_log* log) { delete log; }

heddle_severity heddle_diagnostic_severity(const heddle_diagnostic* diagnostic) { return diagnostic->severity; }
const char* heddle_diagnostic_message(const heddle_diagnostic* diagnostic) { return diagnostic->message.c_str(); }
const char* heddle_diagnostic_file(const heddle_diagnostic* diagnostic) { return diagnostic->file.c_str(); }
uint32_t heddle_diagnostic_line(const heddle_diagnostic* diagnostic) { return diagnostic->line; }
uint32_t heddle_diagnostic_column(const heddle_diagnostic* diagnostic) { return diagnostic->column; }
