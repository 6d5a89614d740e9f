// Gives values their registers, reusing each once its value is dead.
//
// A value lives from its definition to its last use in block order, and to the end of every loop that uses it without
// defining it. Steps change only the active lanes, so what is right for one thread is right for a diverged warp.
#pragma once

#include <array>
#include <vector>

#include "execute/code.h"

namespace heddle::execute {

class ValuePlan;

/// How vector code keeps a register's lanes. To ordinary steps they are all alike.
enum class Keeping : uint8_t {
  masked,   ///< Only the active lanes may be written.
  whole,    ///< No lane that waits needs what it holds.
  uniform,  ///< The first lane stands for all. A mask has all its bits set or none.
  fixed,    ///< Every lane has one value, from the warp's start.
};

constexpr bool is_same_in_lanes(Keeping keeping) { return keeping == Keeping::uniform || keeping == Keeping::fixed; }

constexpr Keeping keeping_of(Special special) {
  return special <= Special::thread_z || special == Special::lane ? Keeping::masked : Keeping::fixed;
}

/// The loops of a function in normal form, as ranges of blocks.
struct LoopRanges {
  explicit LoopRanges(const Function& function);

  IdVector<BlockId, BlockId> innermost;  ///< The header of the innermost loop that holds a block, if any does.
  IdVector<BlockId, BlockId> parent;     ///< For a header, the next header out.
  IdVector<BlockId, BlockId> last;       ///< For a header, its loop's last block.
  /// For a header: its back edges go by way of a step after the loop, so that all lanes start an iteration together.
  /// One back edge at the very end needs none.
  IdVector<BlockId, uint8_t> has_latch;
};

/// Grows a warp's register file.
class RegisterFile {
 public:
  Register add(Bank bank, Keeping keeping = Keeping::masked);
  /// Room for something that is not a value. It starts zeroed.
  Register add_bytes(uint32_t size);
  [[nodiscard]] Keeping keeping(Register place) const { return keepings_[place / sizeof(LaneMask)]; }
  [[nodiscard]] const std::vector<std::pair<Register, Bank>>& uniform_registers() const { return uniform_registers_; }
  [[nodiscard]] uint32_t size() const { return size_; }

 private:
  uint32_t size_ = 0;
  Register next_mask_ = 0;  ///< Masks are packed into cache lines of their own.
  std::vector<Keeping> keepings_;
  std::vector<std::pair<Register, Bank>> uniform_registers_;
};

/// Assigns a register to each parameter and result of the function's blocks, but for those that `assigned` has already.
/// A result may share the register of an operand that dies there.
void assign_registers(const Function& function, const LoopRanges& loops, const ValuePlan& plan, RegisterFile& file,
                      IdVector<Value, Register>& assigned);

}  // namespace heddle::execute
