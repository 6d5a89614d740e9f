// The steps of a long multiplication: `t = (ulong)a * b + r + carry` with a 64-bit temporary, or the same with words of
// either size as `low = a * b; high = mul_hi(a, b); low += r; high += low < r; ...`.
#pragma once

#include "ir/function.h"

namespace heddle {

using CellId = Id<struct CellTag>;

/// A word, or the full product of two.
struct CellTerm {
  Value value;
  Value factor;  ///< Valid in a product.
  /// The cell of which the value is a half, if there is one. The value may then be that half extended to 64 bits.
  CellId source;
  bool is_high = false;
};

/// A sum of two words that cannot overflow, and whose high half is used.
struct Cell {
  Type word = Type::b32;
  std::vector<CellTerm> terms;
  std::array<ValueList, 2> halves;      ///< The values that are its low half, and its high one.
  std::array<uint32_t, 2> takers = {};  ///< How many cells have each half as a term.
};

using Cells = IdVector<CellId, Cell>;

// The cells of a block, in order, in each of the two spellings.
Cells find_wide_cells(Function& function, BlockId block);
Cells find_compared_cells(const Function& function, BlockId block, Type word);

}  // namespace heddle
