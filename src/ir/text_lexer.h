// The tokens of the IR's text form. Line ends are significant, and `;` starts a comment.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/location.h"

namespace heddle {

class TextLexer {
 public:
  TextLexer(std::string_view text, const std::string& path);

  /// A run of name characters or a negative number, a quoted string, or one other character. Empty at the end.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] Location location() const { return location_; }
  [[nodiscard]] bool at_line_end() const { return token_.empty() || token_ == "\n"; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Takes the end of this line, and any empty lines after it.
  void end_line();

  /// Takes one of the words, if it is next, as the enumerator at its position.
  template <typename Enumeration>
  bool accept_one_of(std::span<const std::string_view> words, Enumeration& choice) {
    for (size_t position = 0; position < words.size(); ++position) {
      if (!accept(words[position])) continue;
      choice = static_cast<Enumeration>(position);
      return true;
    }
    return false;
  }

  /// A bare name, or a quoted one with its `\xx` escapes undone.
  std::string name();
  /// A decimal or hexadecimal integer. A negative one wraps.
  uint64_t number(uint64_t limit = UINT64_MAX);
  /// The bytes that a quoted string of hexadecimal digits spells.
  std::string hex_string();
  /// Whether the next token is the letter and then a digit, as `v7` is.
  [[nodiscard]] bool at_id(char letter) const;
  uint32_t id(char letter);

  // These throw `InputError`.
  [[noreturn]] void fail(Location at, std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view description) const;

 private:
  void advance();
  [[nodiscard]] size_t token_length() const;
  [[nodiscard]] char hex_byte(std::string_view digits) const;

  std::string_view rest_;  ///< After the token.
  const std::string& path_;
  std::string_view token_;
  const char* line_start_;
  Location location_{.line = 1};
};

}  // namespace heddle
