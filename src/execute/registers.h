// Gives values their registers, reusing each once its value is dead.
//
// A value lives from its definition to its last use in block order, and to the end of every loop that uses it without
// defining it. Steps change only the active lanes, so what is right for one thread is right for a diverged warp.
#pragma once

#include <array>
#include <vector>

#include "execute/code.h"

namespace heddle::execute {

/// The loops of a function in normal form, as ranges of blocks.
struct LoopRanges {
  explicit LoopRanges(const Function& function);

  IdVector<BlockId, BlockId> innermost;    ///< The header of the innermost loop that holds a block, if any does.
  IdVector<BlockId, BlockId> parent;       ///< For a header, the next header out.
  IdVector<BlockId, BlockId> last;         ///< For a header, its loop's last block.
  IdVector<BlockId, uint32_t> back_edges;  ///< How many lead to a block.
};

/// Grows a warp's register file.
class RegisterFile {
 public:
  Register add(Bank bank);
  [[nodiscard]] uint32_t size() const { return size_; }

 private:
  uint32_t size_ = 0;
  Register next_mask_ = 0;  ///< Masks are packed into cache lines of their own.
};

/// Assigns a register to each parameter and result of the function's blocks, but for those that `assigned` has already.
/// A result may share the register of an operand that dies there.
void assign_registers(const Function& function, const LoopRanges& loops, RegisterFile& file,
                      IdVector<Value, Register>& assigned);

}  // namespace heddle::execute
