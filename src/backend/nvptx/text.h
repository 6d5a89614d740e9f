// PTX text: operands, and a buffer that formats them without allocating.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace heddle::nvptx {

struct Operand {
  enum class Kind : uint8_t { name, numbered_name, integer, single_float, double_float };

  Kind kind = Kind::name;
  char open = 0;   ///< Written before it, such as `[` or `{`.
  char close = 0;  ///< Written after it. A `|` takes the place of the comma.
  uint32_t number = 0;
  int64_t bits = 0;  ///< Of an immediate; or what is added to a name.
  std::string_view text;

  [[nodiscard]] Operand within(char before, char after) const {
    Operand result = *this;
    result.open = before;
    result.close = after;
    return result;
  }

  /// `[operand+displacement]`.
  [[nodiscard]] Operand at(int64_t displacement) const {
    Operand result = within('[', ']');
    result.bits += displacement;
    return result;
  }
};

constexpr Operand named(std::string_view text) { return {.text = text}; }
constexpr Operand numbered(std::string_view prefix, size_t number) {
  return {.kind = Operand::Kind::numbered_name, .number = static_cast<uint32_t>(number), .text = prefix};
}
constexpr Operand integer(int64_t value) { return {.kind = Operand::Kind::integer, .bits = value}; }
constexpr Operand float_immediate(uint64_t bits, unsigned width) {
  return {.kind = width == 32 ? Operand::Kind::single_float : Operand::Kind::double_float,
          .bits = static_cast<int64_t>(bits)};
}

/// The pieces of an instruction's name, such as `{"add", ".rn", ".f32"}`. Any may be empty.
using Mnemonic = std::initializer_list<std::string_view>;

class Text {
 public:
  Text& operator<<(char character) {
    *claim(1) = character;
    return *this;
  }
  Text& operator<<(std::string_view text) {
    if (!text.empty()) std::memcpy(claim(text.size()), text.data(), text.size());
    return *this;
  }
  Text& operator<<(uint64_t number);
  Text& operator<<(uint32_t number) { return *this << uint64_t{number}; }
  Text& operator<<(const Operand& operand);

  /// One indented line.
  void instruction(Mnemonic mnemonic, std::span<const Operand> operands);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::string_view between(size_t start, size_t end) const {
    return {storage_.data() + start, end - start};
  }
  char& operator[](size_t position) { return storage_[position]; }
  void clear() { size_ = 0; }
  std::string take() &&;

 private:
  /// Makes room for `count` more characters, and gives the place of the first.
  char* reserve(size_t count) {
    if (storage_.size() - size_ < count) storage_.resize(2 * (size_ + count) + 1024);
    return storage_.data() + size_;
  }
  char* claim(size_t count) {
    char* const place = reserve(count);
    size_ += count;
    return place;
  }
  void advance_to(const char* end) { size_ = static_cast<size_t>(end - storage_.data()); }

  std::string storage_;
  size_t size_ = 0;
};

}  // namespace heddle::nvptx
