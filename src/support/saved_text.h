// Text as editors, shells and other compilers save it.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// Converts UTF-16 to UTF-8 and every line ending to a line feed. Drops a byte order mark, and any terminators at the
/// end. Other bytes stay as they are, since a string in a program means its bytes whatever their encoding.
std::string plain_text(std::string saved);

/// Whether `plain_text` would change nothing.
bool is_plain_text(std::string_view saved);

/// `plain_text` for a reader that needs valid UTF-8: a text that is not is taken for Latin-1.
std::string as_utf8(std::string_view saved);

/// Ignores the case of the path. `extension` is in lower case, with its dot.
bool has_extension(std::string_view path, std::string_view extension);

}  // namespace heddle
