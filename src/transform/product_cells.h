// The steps of a long multiplication written with 64-bit temporaries: `t = (ulong)a * b + r + carry`.
#pragma once

#include "ir/function.h"

namespace heddle {

using CellId = Id<struct CellTag>;

/// A 32-bit value, or the full product of two.
struct CellTerm {
  Value value;
  Value factor;  ///< Valid in a product.
  /// The cell of which the value is a half, if there is one. The value may then be that half extended to 64 bits.
  CellId source;
  bool is_high = false;
};

/// A 64-bit sum that cannot overflow, and whose high half is used.
struct Cell {
  std::vector<CellTerm> terms;
  std::array<ValueList, 2> halves;      ///< The values that are its low half, and its high one.
  std::array<uint32_t, 2> takers = {};  ///< How many cells have each half as a term.
};

/// The cells of a block, in order. Simplification computes a low half apart from its cell, in 32 bits; it is recognised
/// by having the same terms.
IdVector<CellId, Cell> find_cells(Function& function, BlockId block);

}  // namespace heddle
