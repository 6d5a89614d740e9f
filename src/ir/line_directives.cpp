#include "ir/line_directives.h"

namespace heddle {
namespace {

void append_file_and_line(Location location, std::string& line) {
  line.append(std::to_string(location.file + 1)).append(" ").append(std::to_string(location.line));
}

}  // namespace

std::string file_directives(std::span<const std::string> files) {
  std::string text;
  for (size_t index = 0; index < files.size(); ++index) {
    text.append(".file ").append(std::to_string(index + 1)).append(" \"");
    // ptxas reads only printable ASCII, and knows no escapes.
    for (const char character : files[index]) {
      text += character < ' ' || character > '~' || character == '"' || character == '\\' ? '?' : character;
    }
    text += "\"\n";
  }
  return text;
}

void spell_location(Location location, std::span<const Location> call_sites, std::string& line) {
  line = "\t.loc ";
  append_file_and_line(location, line);
  line.append(" ").append(std::to_string(location.column));
  // PTX's own `inlined_at` needs the callee's name, which the IR does not keep.
  if (location.inlined_at != 0) line += " //";
  for (size_t depth = 0; location.inlined_at != 0 && depth < deepest_inlining; ++depth) {
    location = call_sites[location.inlined_at - 1];
    line += inlined_at_words;
    append_file_and_line(location, line);
  }
  line += '\n';
}

}  // namespace heddle
