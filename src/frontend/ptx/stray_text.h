// Explains the errors in PTX that was copied from a web page, a chat or a diff, along with what stood around it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::ptx {

/// The message for a byte that starts no token. `rest` is the text from there on.
std::string describe_stray_character(std::string_view rest);

struct StrayLine {
  uint32_t line = 0;
  std::string message;
};

/// The line that is not PTX and has caused an error at `failed_line`, if there is one. A parser stops on such a line,
/// or takes it for the start of an instruction and stops soon after.
std::optional<StrayLine> find_stray_line(std::string_view text, uint32_t failed_line);

}  // namespace heddle::ptx
