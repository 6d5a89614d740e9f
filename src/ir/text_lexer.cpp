#include "ir/text_lexer.h"

#include <algorithm>
#include <charconv>

#include "ir/words.h"
#include "support/error.h"

namespace heddle {
namespace {

std::optional<uint64_t> digits_value(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

}  // namespace

TextLexer::TextLexer(std::string_view text, const std::string& path)
    : rest_(text), path_(path), line_start_(text.data()) {
  advance();
}

size_t TextLexer::token_length() const {
  if (rest_.empty()) return 0;
  if (rest_[0] == '"') {
    const size_t end = rest_.find_first_of("\"\n", 1);
    if (end == std::string_view::npos || rest_[end] != '"') fail(location_, "the string is never closed");
    return end + 1;
  }
  if (rest_[0] != '-' && !words::is_name_character(rest_[0])) return 1;
  return std::find_if_not(rest_.begin() + 1, rest_.end(), words::is_name_character) - rest_.begin();
}

void TextLexer::advance() {
  if (token_ == "\n") {
    ++location_.line;
    line_start_ = rest_.data();
  }
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
  if (rest_.starts_with(';')) rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
  location_.column = std::min<size_t>(rest_.data() - line_start_ + 1, UINT16_MAX);
  token_ = rest_.substr(0, token_length());
  rest_.remove_prefix(token_.size());
}

std::string_view TextLexer::take() {
  const std::string_view token = token_;
  advance();
  return token;
}

bool TextLexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void TextLexer::expect(std::string_view token) {
  if (!accept(token)) fail_expecting("'" + std::string(token) + "'");
}

void TextLexer::end_line() {
  if (!at_line_end()) fail_expecting("the end of the line");
  while (token_ == "\n") advance();
}

char TextLexer::hex_byte(std::string_view digits) const {
  const std::optional<uint64_t> value = digits.size() < 2 ? std::nullopt : digits_value(digits.substr(0, 2), 16);
  if (!value) fail(location_, "expected pairs of hexadecimal digits in the string");
  return static_cast<char>(*value);
}

std::string TextLexer::name() {
  if (!token_.empty() && words::is_name_character(token_[0])) return std::string(take());
  if (!token_.starts_with('"')) fail_expecting("a name");
  std::string text;
  for (size_t position = 1; position + 1 < token_.size(); ++position) {
    const bool is_escape = token_[position] == '\\';
    text += is_escape ? hex_byte(token_.substr(position + 1)) : token_[position];
    if (is_escape) position += 2;
  }
  advance();
  return text;
}

std::string TextLexer::hex_string() {
  if (!token_.starts_with('"')) fail_expecting("a string");
  std::string bytes;
  for (size_t position = 1; position + 1 < token_.size(); position += 2) bytes += hex_byte(token_.substr(position));
  advance();
  return bytes;
}

uint64_t TextLexer::number(uint64_t limit) {
  const bool is_negative = token_.starts_with('-');
  const std::string_view digits = token_.substr(is_negative ? 1 : 0);
  const std::optional<uint64_t> magnitude =
      digits.starts_with("0x") ? digits_value(digits.substr(2), 16) : digits_value(digits, 10);
  if (!magnitude) fail_expecting("a number");
  const uint64_t value = is_negative ? -*magnitude : *magnitude;
  if (value > limit) fail_expecting("a number from 0 to " + std::to_string(limit));
  advance();
  return value;
}

bool TextLexer::at_id(char letter) const {
  return token_.size() > 1 && token_[0] == letter && token_[1] >= '0' && token_[1] <= '9';
}

uint32_t TextLexer::id(char letter) {
  const std::optional<uint64_t> index = at_id(letter) ? digits_value(token_.substr(1), 10) : std::nullopt;
  if (!index || *index >= UINT32_MAX) fail_expecting(std::string("a name like '") + letter + "1'");
  advance();
  return *index;
}

void TextLexer::fail(Location at, std::string_view message) const {
  throw InputError(format_position(path_, at.line, at.column), message);
}

void TextLexer::fail_expecting(std::string_view description) const {
  std::string found = at_line_end() ? "the end of the line" : "'" + std::string(token_) + "'";
  if (const auto first = static_cast<uint8_t>(found[1]); first < ' ' || first > '~') {
    found = "the stray byte " + std::to_string(first);
  }
  fail(location_, "expected " + std::string(description) + ", found " + found);
}

}  // namespace heddle
