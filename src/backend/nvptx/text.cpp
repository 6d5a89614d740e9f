#include "backend/nvptx/text.h"

#include <bit>

namespace heddle::nvptx {
namespace {

/// Bounds all of an operand but its `text`, with the separator after it.
constexpr size_t operand_overhead = 48;

// Each of these writes where room has been reserved, and returns the end.

/// The pieces are a few characters long, so a loop beats a call to `memcpy`.
char* put(char* place, std::string_view text) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (const char character : text) *place++ = character;
  return place;
}

char* put_decimal(char* place, uint64_t number) {
  char* end = place + 1;
  for (uint64_t rest = number; rest >= 10; rest /= 10) ++end;
  for (char* digit = end; digit != place; number /= 10) *--digit = static_cast<char>('0' + number % 10);
  return end;
}

char* put_hexadecimal(char* place, uint64_t number, unsigned digits) {
  while (digits-- != 0) *place++ = "0123456789ABCDEF"[number >> 4 * digits & 15];
  return place;
}

char* put_signed(char* place, int64_t number) {
  if (number >= 0) return put_decimal(place, static_cast<uint64_t>(number));
  *place = '-';
  return put_decimal(place + 1, -static_cast<uint64_t>(number));
}

/// Small numbers read best in decimal, and masks in hexadecimal.
char* put_integer(char* place, int64_t number) {
  constexpr int64_t largest_decimal = 99999;
  if (number >= -largest_decimal && number <= largest_decimal) return put_signed(place, number);
  const auto bits = static_cast<uint64_t>(number);
  return put_hexadecimal(put(place, "0x"), bits, (std::bit_width(bits) + 3) / 4);
}

char* put_operand(char* place, const Operand& operand) {
  if (operand.open != 0) *place++ = operand.open;
  const auto bits = static_cast<uint64_t>(operand.bits);
  switch (operand.kind) {
    case Operand::Kind::name:
    case Operand::Kind::numbered_name:
      place = put(place, operand.text);
      if (operand.kind == Operand::Kind::numbered_name) place = put_decimal(place, operand.number);
      if (operand.bits != 0) place = put_signed(put(place, "+"), operand.bits);
      break;
    case Operand::Kind::integer: place = put_integer(place, operand.bits); break;
    case Operand::Kind::single_float: place = put_hexadecimal(put(place, "0f"), bits, 8); break;
    case Operand::Kind::double_float: place = put_hexadecimal(put(place, "0d"), bits, 16); break;
  }
  if (operand.close != 0) *place++ = operand.close;
  return place;
}

}  // namespace

Text& Text::operator<<(uint64_t number) {
  advance_to(put_decimal(reserve(operand_overhead), number));
  return *this;
}

Text& Text::operator<<(const Operand& operand) {
  advance_to(put_operand(reserve(operand.text.size() + operand_overhead), operand));
  return *this;
}

void Text::instruction(Mnemonic mnemonic, std::span<const Operand> operands) {
  size_t room = operand_overhead;
  for (const std::string_view piece : mnemonic) room += piece.size();
  for (const Operand& operand : operands) room += operand.text.size() + operand_overhead;

  char* place = put(reserve(room), "\t");
  for (const std::string_view piece : mnemonic) place = put(place, piece);
  std::string_view separator = " ";
  for (const Operand& operand : operands) {
    place = put_operand(put(place, separator), operand);
    separator = operand.close == '|' ? "" : ", ";
  }
  advance_to(put(place, ";\n"));
}

std::string Text::take() && {
  storage_.resize(size_);
  return std::move(storage_);
}

}  // namespace heddle::nvptx
