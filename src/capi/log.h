// What one call had to say, as text and taken apart.
#pragma once

#include <heddle/heddle.h>

#include <string>
#include <string_view>
#include <vector>

struct heddle_diagnostic {
  heddle_severity severity = HEDDLE_SEVERITY_ERROR;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;
};

struct heddle_log {
  std::string text;
  std::string printed;
  std::vector<heddle_diagnostic> diagnostics;

  /// Lines of the form `file:line:column: severity: message`, and whatever is shown between them.
  void add_diagnostics(std::string_view lines);
  /// The same, where at least one is an error.
  void add_failure(std::string_view lines);
  /// One that has no position. The text has it after `heddle: LABEL: `.
  void add_error(std::string_view label, std::string message);
};
