#include "report/inlining_comments.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

namespace heddle {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view call_marker = " @[ ";

struct NumberedFile {
  std::string_view number;
  std::string_view path;
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::vector<NumberedFile> files_of(std::string_view ptx) {
  constexpr std::string_view directive = ".file";
  std::vector<NumberedFile> files;
  while (!ptx.empty()) {
    const std::string_view line = trimmed(take_line(ptx));
    const size_t open = line.find('"');
    if (!line.starts_with(directive) || open == line.rfind('"')) continue;
    files.push_back({.number = trimmed(line.substr(directive.size(), open - directive.size())),
                     .path = line.substr(open + 1, line.rfind('"') - open - 1)});
  }
  return files;
}

/// Takes `:number` off the end.
std::optional<uint32_t> take_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  uint32_t number = 0;
  if (colon == nowhere) return {};
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), number);
  if (error != std::errc() || end != text.end()) return {};
  text = text.substr(0, colon);
  return number;
}

/// `file:line[:column]` as the operands of a `.loc`. Empty if it has no line, or the module does not number its file.
std::string operands_of(std::string_view site, const std::vector<NumberedFile>& files) {
  const std::optional<uint32_t> last = take_number(site);
  const std::optional<uint32_t> before = take_number(site);
  const uint32_t line = before.value_or(last.value_or(0));
  const auto file = std::ranges::find_if(files, [&](const NumberedFile& each) {
    const size_t folder = each.path.size() - site.size();
    return each.path.ends_with(site) && (folder == 0 || each.path[folder - 1] == '/' || each.path[folder - 1] == '"');
  });
  return line == 0 || file == files.end() ? "" : fmt::format("{} {} {}", file->number, line, before ? *last : 0);
}

/// One directive for each call, outermost first, and then the line's own.
std::string expanded(std::string_view line, const std::vector<NumberedFile>& files) {
  const std::string_view directive = trimmed(line.substr(0, line.find("//")));
  std::string_view comment = line.substr(0, line.find_last_not_of(" ]\r") + 1);
  std::string text;
  std::string inlined_at;
  for (size_t marker = comment.rfind(call_marker); marker != nowhere; marker = comment.rfind(call_marker)) {
    const std::string site = operands_of(comment.substr(marker + call_marker.size()), files);
    comment = comment.substr(0, marker);
    if (site.empty()) continue;
    text += fmt::format(".loc {}{} ", site, inlined_at);
    inlined_at = ", inlined_at " + site;
  }
  return fmt::format("{}{}{}", text, directive, inlined_at);
}

}  // namespace

std::string with_inlining_from_comments(std::string_view ptx) {
  if (ptx.find(call_marker) == nowhere) return std::string(ptx);
  const std::vector<NumberedFile> files = files_of(ptx);
  std::string text;
  while (!ptx.empty()) {
    const std::string_view line = take_line(ptx);
    const std::string_view code = trimmed(line.substr(0, line.find("//")));
    const bool is_plain_loc = (code.starts_with(".loc ") || code.starts_with(".loc\t")) && code.find(',') == nowhere;
    if (is_plain_loc && line.find(call_marker) != nowhere) {
      text += expanded(line, files);
    } else {
      text += line;
    }
    text += '\n';
  }
  return text;
}

}  // namespace heddle
