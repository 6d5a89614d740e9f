#pragma once

#include <cstdint>

namespace heddle {

/// A place in the user's input. Locations never influence the generated code.
struct Location {
  uint32_t line = 0;  ///< From 1; 0 when unknown.
  uint16_t column = 0;
  uint16_t file = 0;        ///< Indexes `Module::files`.
  uint32_t inlined_at = 0;  ///< One more than an index into `Function::call_sites`; 0 when not inlined.

  friend bool operator==(const Location&, const Location&) = default;
};

}  // namespace heddle
