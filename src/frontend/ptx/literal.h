// Numbers and constant expressions.
#pragma once

#include <optional>

#include "frontend/ptx/data_type.h"
#include "frontend/ptx/lexer.h"

namespace heddle::ptx {

struct Literal {
  enum class Kind : uint8_t { signed_integer, unsigned_integer, f32, f64 };

  uint64_t bits = 0;
  Kind kind = Kind::signed_integer;

  [[nodiscard]] bool is_integer() const { return kind <= Kind::unsigned_integer; }
  /// Its bits as a value of the type, if it can be one.
  [[nodiscard]] std::optional<uint64_t> as(DataType type) const;
};

/// Reads a constant expression: a float, or integers joined by C's arithmetic, shift and bitwise operators.
Literal parse_literal(Lexer& lexer);
uint64_t parse_integer(Lexer& lexer);
/// Reads one integer token, no greater than `limit`.
uint64_t parse_count(Lexer& lexer, uint64_t limit = UINT32_MAX);
/// Reads what may follow a name to displace it: `+ 8`, `+-8`, `- 8`, or nothing.
int64_t parse_displacement(Lexer& lexer);

}  // namespace heddle::ptx
