// The `.file` and `.loc` directives, which PTX and AMD assembly spell alike.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/location.h"

namespace heddle {

/// In a comment after `.loc`, this comes before the file and the line of each inlined call, the innermost first.
inline constexpr std::string_view inlined_at_words = " inlined at ";

/// Calls beyond this many are left out, or the text of a long chain would grow as its square.
inline constexpr size_t deepest_inlining = 32;

/// A line for each file, numbered from 1.
std::string file_directives(std::span<const std::string> files);

/// Replaces `line` with the whole line of the directive.
void spell_location(Location location, std::span<const Location> call_sites, std::string& line);

}  // namespace heddle
