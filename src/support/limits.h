// The limits on input that more than one reader or stage shares. docs/limits.md states these and the others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace heddle::limits {

/// Of a source in any language, and of whatever comes through a pipe.
inline constexpr uint64_t source_bytes = uint64_t{512} << 20;
/// Of the variables whose bytes the output must hold, in one module.
inline constexpr uint64_t initial_bytes = uint64_t{256} << 20;
inline constexpr uint64_t variable_bytes = uint64_t{1} << 40;

// These two are for the C family, after preprocessing.
inline constexpr uint64_t tokens = 30'000'000;
inline constexpr uint64_t statement_tokens = 100'000;
/// Within each other, in the C family and in LLVM's text.
inline constexpr unsigned brackets = 10'000;

/// A struct, with all the structs in it. Clang and LLVM walk those again at every use.
struct TypeSize {
  static constexpr uint64_t deepest = 2048;
  static constexpr uint64_t most_members = uint64_t{1} << 22;

  struct Excess {
    const char* what;
    uint64_t limit;
  };

  uint64_t depth = 0;
  uint64_t members = 0;  ///< An array counts as one of its elements.

  void add_member(const TypeSize& member) {
    depth = std::max(depth, member.depth + 1);
    members += member.members + 1;
  }

  [[nodiscard]] std::optional<Excess> excess() const {
    if (depth > deepest) return Excess{"structs are nested too deeply", deepest};
    if (members > most_members)
      return Excess{"the struct has too many members, with those of its members", most_members};
    return {};
  }
};

}  // namespace heddle::limits
