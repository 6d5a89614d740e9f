#include "frontend/ptx/lexer.h"

#include <algorithm>
#include <array>

#include "frontend/ptx/stray_text.h"

namespace heddle::ptx {
namespace {

constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (char c = 'a'; c <= 'z'; ++c) table[c] = table[c - 'a' + 'A'] = true;
  for (char c = '0'; c <= '9'; ++c) table[c] = true;
  table['_'] = table['$'] = true;
  return table;
}();

bool is_name_character(char c) { return name_characters[static_cast<uint8_t>(c)]; }

}  // namespace

std::string quoted(std::string_view text) { return "'" + std::string(text) + "'"; }

Lexer::Lexer(std::string_view text, const std::string& path) : text_(text), path_(path) {
  // PTX that was held as a C string often keeps its terminator.
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  advance();
}

void Lexer::fail(const Token& at, std::string_view message) const { throw SyntaxError(path_, at, message); }

void Lexer::fail_expecting(std::string_view description) const {
  const std::string found = next_.kind == TokenKind::end ? "the end of the file" : quoted(next_.text);
  fail(next_, "expected " + std::string(description) + ", found " + found);
}

void Lexer::refuse(const Token& at, std::string_view construct) const {
  fail(at, std::string(construct) + " is not supported");
}

void Lexer::start_token() {
  next_.line = line_;
  next_.column = static_cast<uint32_t>(position_ - line_start_ + 1);
}

void Lexer::advance() {
  skip_blanks();
  start_token();
  const size_t start = position_;
  next_.kind = scan();
  next_.text = {text_.data() + start, position_ - start};
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = ahead();
    if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++position_;
    } else if (c == '\n') {
      line_start_ = ++position_;
      ++line_;
    } else if (c == '/' && ahead(1) == '/') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && ahead(1) == '*') {
      skip_block_comment();
    } else {
      return;
    }
  }
}

void Lexer::skip_block_comment() {
  start_token();
  const size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) fail(next_, "the comment is never closed");
  for (; position_ < end + 2; ++position_) {
    if (text_[position_] != '\n') continue;
    line_start_ = position_ + 1;
    ++line_;
  }
}

void Lexer::skip_name() {
  size_t end = position_;
  while (end < text_.size() && is_name_character(text_[end])) ++end;
  position_ = end;
}

void Lexer::skip_suffix() {
  ++position_;
  skip_name();
  while (ahead() == ':' && ahead(1) == ':') {
    position_ += 2;
    skip_name();
  }
}

void Lexer::skip_number() {
  const size_t start = position_;
  skip_name();
  if (ahead() == '.') skip_suffix();
  if (ahead() != '+' && ahead() != '-') return;
  // The sign continues the number only after the `e` of a decimal float.
  const size_t letter = text_.find_first_not_of("0123456789.", start);
  if (letter + 1 != position_ || (text_[letter] != 'e' && text_[letter] != 'E')) return;
  ++position_;
  skip_name();
}

void Lexer::skip_string() {
  for (++position_; ahead() != '"'; ++position_) {
    if (ahead() == '\\') ++position_;
    if (position_ >= text_.size() || ahead() == '\n') fail(next_, "the string is never closed");
  }
  ++position_;
}

TokenKind Lexer::scan() {
  if (position_ == text_.size()) return TokenKind::end;
  const char c = ahead();
  if (is_digit(c) || (c == '.' && is_digit(ahead(1)))) {
    skip_number();
    return TokenKind::number;
  }
  if (is_name_character(c) || (c == '%' && is_name_character(ahead(1)))) {
    ++position_;
    skip_name();
    while (ahead() == '.' && is_name_character(ahead(1))) skip_suffix();
    return TokenKind::word;
  }
  if (c == '.' && is_name_character(ahead(1))) {
    skip_suffix();
    return TokenKind::directive;
  }
  if (c == '"') {
    skip_string();
    return TokenKind::string;
  }
  if (c <= ' ' || c > '~') {
    throw SyntaxError(path_, next_, describe_stray_character(text_.substr(position_)), /*is_stray_character=*/true);
  }
  position_ += (c == '<' || c == '>') && ahead(1) == c ? 2 : 1;
  return TokenKind::punctuation;
}

}  // namespace heddle::ptx
