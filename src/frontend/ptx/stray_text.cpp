#include "frontend/ptx/stray_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>

#include "frontend/ptx/lexer.h"

namespace heddle::ptx {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view advice = "copy the raw file rather than the page that shows it";

struct Sign {
  std::string_view text;
  std::string_view meaning;
};

constexpr auto strange_characters = std::to_array<Sign>({
    {"\u00a0", "a non-breaking space (U+00A0)"},
    {"\xa0", "a non-breaking space (0xA0)"},
    {"\x1b[", "a terminal's colour code"},
    {"\u202f", "a non-breaking space (U+202F)"},
    {"\u2002", "a wide space (U+2002)"},
    {"\u2003", "a wide space (U+2003)"},
    {"\u3000", "a wide space (U+3000)"},
    {"\u200b", "a zero-width space (U+200B)"},
    {"\ufeff", "a byte order mark (U+FEFF)"},
    {"\u201c", "a curly quote (U+201C)"},
    {"\u201d", "a curly quote (U+201D)"},
    {"\u2013", "a dash (U+2013) in place of a minus"},
    {"\u2212", "a typeset minus (U+2212)"},
    {"\u2026", "an ellipsis (U+2026), where code was left out,"},
});

constexpr auto line_starts = std::to_array<Sign>({
    {"```", "is a Markdown fence"},
    {"~~~", "is a Markdown fence"},
    {"...", "stands for code that was left out"},
    {"<", "has an HTML tag"},
    {"> ", "starts with the mark of a quotation"},
    {"$ ", "is a shell's command"},
    {"# ", "is a heading or a shell's comment"},
    {"@@ ", "is part of a diff"},
    {"+", "starts with the mark of a diff"},
    {"- ", "starts with the mark of a diff or a list"},
    {"-\t", "starts with the mark of a diff"},
    {"--", "is part of a diff, or a rule"},
    {"==", "is a rule"},
});

constexpr auto html_entities = std::to_array<std::string_view>({"&lt;", "&gt;", "&quot;", "&amp;", "&nbsp;", "&#"});

/// What pages put above a listing, apart from words with a capital.
constexpr auto captions =
    std::to_array<std::string_view>({"ptx", "asm", "assembly", "cuda", "cpp", "c++", "text", "plaintext", "copy"});

/// A continued list of numbers has a comma, an operator or a brace after its first.
bool starts_with_line_number(std::string_view line) {
  const size_t end = line.find_first_not_of(digits);
  if (end == 0 || end == nowhere) return end == nowhere;
  const size_t next = line.find_first_not_of(" \t", end);
  if (line[end] == '.' || line[end] == ':' || line[next] == '|') return line.find(',') != line.size() - 1;
  return next != end && std::string_view(",}+-*").find(line[next]) == nowhere;
}

/// Instructions are in lower case, and a label is one word.
bool is_prose(std::string_view line) {
  if (std::ranges::find(captions, line) != captions.end()) return true;
  const bool is_label = line.find(':') < line.find_first_of(" \t");
  return line[0] >= 'A' && line[0] <= 'Z' && !is_label && !line.ends_with(',') &&
         line.find_first_of("%;[{(") == nowhere;
}

/// Empty if the line may well be PTX.
std::string_view what_is_wrong(std::string_view line, bool precedes_version) {
  for (const auto& [start, meaning] : line_starts) {
    if (line.starts_with(start)) return meaning;
  }
  if (std::ranges::any_of(html_entities, [&](std::string_view entity) { return line.find(entity) != nowhere; })) {
    return "has HTML's escapes, such as &lt;";
  }
  if (starts_with_line_number(line)) return "starts with a line number";
  if (precedes_version) return "comes before .version, and is not a comment";
  return is_prose(line) ? "is a caption or other text from around the code" : "";
}

/// From `start` to the end of its line or to a comment.
std::string_view rest_of_line(std::string_view text, size_t start) {
  std::string_view line = text.substr(start);
  line = line.substr(0, line.find('\n'));
  line = line.substr(0, std::min(line.find("//"), line.find("/*")));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

/// The first tokens of the last few lines that could be stray, up to `last_line`.
std::deque<Token> line_starts_up_to(std::string_view text, uint32_t last_line) {
  constexpr size_t most = 3;
  const std::string no_path;
  std::deque<Token> starts;
  try {
    Token previous;
    for (Lexer lexer(text, no_path); lexer.peek().kind != TokenKind::end; previous = lexer.take()) {
      const Token& token = lexer.peek();
      if (token.line > last_line) break;
      const bool continues_list = previous.is(',') && token.kind != TokenKind::punctuation;
      if (token.line != previous.line && !continues_list) starts.push_back(token);
      if (starts.size() > most) starts.pop_front();
    }
  } catch (const SyntaxError&) {
    return starts;  // The lexer's own message will do, unless one of these lines is stray.
  }
  return starts;
}

/// Short, and safe to show on a terminal.
std::string excerpt(std::string_view line) {
  constexpr size_t longest = 40;
  std::string text(line.substr(0, longest));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return quoted(line.size() > longest ? text + "..." : text);
}

}  // namespace

std::string describe_stray_character(std::string_view rest) {
  for (const auto& [bytes, meaning] : strange_characters) {
    if (rest.starts_with(bytes)) return fmt::format("{} is not PTX; {}", meaning, advice);
  }
  return fmt::format("stray byte {} in PTX", static_cast<uint8_t>(rest.front()));
}

std::optional<StrayLine> find_stray_line(std::string_view text, uint32_t failed_line) {
  const std::deque<Token> starts = line_starts_up_to(text, failed_line);
  const size_t version = text.find(".version");
  for (const Token& start : starts) {
    const auto position = static_cast<size_t>(start.text.data() - text.data());
    const std::string_view line = rest_of_line(text, position);
    const bool precedes_version = version != nowhere && position < version && start.kind != TokenKind::directive;
    const std::string_view problem = line.empty() ? "" : what_is_wrong(line, precedes_version);
    if (!problem.empty()) {
      return StrayLine{start.line, fmt::format("this line is not PTX: {} {}; {}", excerpt(line), problem, advice)};
    }
  }
  return {};
}

}  // namespace heddle::ptx
