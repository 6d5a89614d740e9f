// The limits that a project sets for its kernels, in TOML.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compare/figures.h"

namespace heddle {

/// One `[[kernel]]` table.
struct BudgetRule {
  SourcePosition position;
  std::string pattern;
  std::string target;  ///< A glob, or empty for every target.
  Figures limits;
  std::optional<uint32_t> block;  ///< Occupancy is judged for this many threads, and this much more shared memory.
  std::optional<uint64_t> dynamic_shared_bytes;
};

/// Later rules override earlier ones, key by key.
using Budget = std::vector<BudgetRule>;

/// Throws `InputError`, with the position, for whatever is misspelt or out of range.
Budget read_budget(std::string_view text, const std::string& path);

}  // namespace heddle
