#include "cli/command.h"

#include <fmt/core.h>

#include <charconv>

#include "support/error.h"

namespace heddle {

double parse_seconds(std::string_view option, std::string_view text) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error == std::errc() && end == text.end() && seconds > 0) return seconds;
  throw UsageError(fmt::format("{} needs a number of seconds above 0, such as 10 or 0.5, not '{}'", option, text));
}

std::array<uint32_t, 3> parse_extents(std::string_view option, std::string_view text) {
  std::array<uint32_t, 3> extents = {1, 1, 1};
  std::string_view rest = text;
  for (uint32_t& extent : extents) {
    const size_t comma = rest.find(',');
    extent = static_cast<uint32_t>(parse_number(option, rest.substr(0, comma)));
    if (extent == 0) break;
    if (comma == std::string_view::npos) return extents;
    rest.remove_prefix(comma + 1);
  }
  throw UsageError(fmt::format("{} needs X[,Y[,Z]], each at least 1, not '{}'", option, text));
}

}  // namespace heddle
