// Splits PTX into tokens on demand, with one token of look-ahead and no allocation.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.h"

namespace heddle::ptx {

enum class TokenKind : uint8_t {
  end,
  word,         ///< A name or an opcode, with any dotted suffixes: `%tid.x`, `ld.global.L2::128B.b32`.
  directive,    ///< A dot and one name.
  number,       ///< Not yet known to be well formed.
  string,       ///< With its quotes.
  punctuation,  ///< One character, `<<` or `>>`.
};

struct Token {
  std::string_view text;
  uint32_t line = 0;
  uint32_t column = 0;
  TokenKind kind = TokenKind::end;

  [[nodiscard]] bool is(char c) const { return kind == TokenKind::punctuation && text[0] == c && text.size() == 1; }
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The text in quotes, for a message.
std::string quoted(std::string_view text);

class SyntaxError : public InputError {
 public:
  SyntaxError(const std::string& path, const Token& at, std::string_view message, bool is_stray_character = false)
      : InputError(format_position(path, at.line, at.column), message),
        line(at.line),
        is_stray_character(is_stray_character) {}

  uint32_t line;
  bool is_stray_character;
};

class Lexer {
 public:
  Lexer(std::string_view text, const std::string& path);

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take() {
    const Token token = next_;
    advance();
    return token;
  }

  bool accept(char punctuation) { return advance_if(next_.is(punctuation)); }
  bool accept(std::string_view text) { return advance_if(next_.text == text); }
  void expect(char punctuation) {
    if (!accept(punctuation)) fail_expecting(quoted({&punctuation, 1}));
  }
  Token expect(TokenKind kind, std::string_view description) {
    if (next_.kind != kind) fail_expecting(description);
    return take();
  }

  // These throw `SyntaxError`.
  [[noreturn]] void fail(const Token& at, std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view description) const;
  /// For what may be valid PTX, but has no form in the IR.
  [[noreturn]] void refuse(const Token& at, std::string_view construct) const;

 private:
  bool advance_if(bool condition) {
    if (condition) advance();
    return condition;
  }

  /// The character that far ahead, or 0 past the end.
  [[nodiscard]] char ahead(size_t distance = 0) const {
    return position_ + distance < text_.size() ? text_[position_ + distance] : '\0';
  }

  void advance();
  void start_token();
  void skip_blanks();
  void skip_block_comment();
  void skip_name();
  void skip_suffix();
  void skip_number();
  void skip_string();
  TokenKind scan();

  std::string_view text_;
  const std::string& path_;
  size_t position_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
  Token next_;
};

}  // namespace heddle::ptx
