#include "support/saved_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace heddle {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
/// That of a C string, and the end of a file under DOS, which `copy` still appends.
constexpr std::string_view terminators = "\0\x1a"sv;

void append_character(uint32_t code, std::string& text) {
  constexpr std::array<uint32_t, 4> first_bytes = {0x00, 0xc0, 0xe0, 0xf0};
  unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(first_bytes[following] | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> 6 * following & 0x3f));
}

/// Every language starts with an ASCII character, so with no mark one of the first two bytes is zero.
std::optional<std::endian> utf16_order(std::string_view saved) {
  if (saved.size() < 2) return {};
  if (saved.starts_with("\xff\xfe") || (saved[0] != 0 && saved[1] == 0)) return std::endian::little;
  if (saved.starts_with("\xfe\xff") || (saved[0] == 0 && saved[1] != 0)) return std::endian::big;
  return {};
}

std::string from_utf16(std::string_view saved, std::endian order) {
  auto unit = [&](size_t offset) -> uint32_t {
    const auto first = static_cast<uint8_t>(saved[offset]);
    const auto second = static_cast<uint8_t>(saved[offset + 1]);
    return order == std::endian::big ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  text.reserve(saved.size() / 2);
  for (size_t offset = 0; offset + 1 < saved.size(); offset += 2) {
    uint32_t code = unit(offset);
    if ((code & 0xfc00) == 0xd800 && offset + 3 < saved.size() && (unit(offset + 2) & 0xfc00) == 0xdc00) {
      offset += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(offset) & 0x3ff));
    }
    append_character(code, text);
  }
  return text;
}

/// A file that was converted twice has two returns before each line feed, and one from an old Mac has only returns.
void end_lines_with_line_feeds(std::string& text) {
  size_t size = text.find('\r');
  if (size == std::string::npos) return;
  size_t returns = 0;
  for (const char c : std::string_view(text).substr(size)) {
    if (c == '\r') {
      ++returns;
      continue;
    }
    for (; returns != 0 && c != '\n'; --returns) text[size++] = '\n';
    returns = 0;
    text[size++] = c;
  }
  text.resize(size);
  text.append(returns, '\n');
}

/// The bytes of the UTF-8 character that a text starts with, or 0. Accented letters in Latin-1 do not have that shape.
size_t utf8_length(std::string_view text) {
  const auto leading_ones = [](char c) { return static_cast<size_t>(std::countl_one(static_cast<uint8_t>(c))); };
  const size_t length = leading_ones(text.front());
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  return std::ranges::all_of(text.substr(1, length - 1), [&](char c) { return leading_ones(c) == 1; }) ? length : 0;
}

}  // namespace

std::string plain_text(std::string saved) {
  if (const auto order = utf16_order(saved)) saved = from_utf16(saved, *order);
  if (saved.starts_with(byte_order_mark)) saved.erase(0, byte_order_mark.size());
  saved.resize(saved.find_last_not_of(terminators) + 1);
  end_lines_with_line_feeds(saved);
  return saved;
}

bool is_plain_text(std::string_view saved) {
  return !utf16_order(saved) && !saved.starts_with(byte_order_mark) &&
         saved.find_last_not_of(terminators) + 1 == saved.size() && saved.find('\r') == std::string_view::npos;
}

std::string as_utf8(std::string_view saved) {
  const std::string plain = plain_text(std::string(saved));
  std::string text;
  for (std::string_view rest = plain; !rest.empty();) {
    const size_t length = utf8_length(rest);
    text += rest.substr(0, length);
    if (length == 0) append_character(static_cast<uint8_t>(rest.front()), text);
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

bool has_extension(std::string_view path, std::string_view extension) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, {}, lower);
}

}  // namespace heddle
