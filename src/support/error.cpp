#include "support/error.h"

namespace heddle {

InputError::InputError(std::string_view position, std::string_view message)
    : runtime_error(std::string(position) + ": error: " + std::string(message)) {}

std::string format_position(std::string_view file, uint32_t line, uint32_t column) {
  std::string text(file);
  if (line != 0) text += ':' + std::to_string(line);
  if (line != 0 && column != 0) text += ':' + std::to_string(column);
  return text;
}

}  // namespace heddle
