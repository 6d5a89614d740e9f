// Which values are live where, and the register pressure that follows.
#pragma once

#include "ir/function.h"

namespace heddle {

class Liveness {
 public:
  /// Far more values than any pass tells apart from "too many".
  static constexpr size_t enough_to_optimise = 256;

  /// A value is not followed into a block that has `most_values` already, which keeps the cost linear.
  explicit Liveness(const Function& function, size_t most_values = SIZE_MAX);

  /// The values defined before a block and needed in or after it. Leaves and the block's parameters are not listed.
  [[nodiscard]] const ValueList& live_in(BlockId block) const { return live_in_[block]; }
  /// The most 32-bit registers that are live at once in a block.
  [[nodiscard]] uint32_t pressure(BlockId block) const { return pressure_[block]; }
  [[nodiscard]] uint32_t peak_pressure() const;

 private:
  IdVector<BlockId, ValueList> live_in_;
  IdVector<BlockId, uint32_t> pressure_;
};

/// Predicates have their own registers, and count as none.
constexpr uint32_t registers_for(Type type) { return type == Type::pred ? 0 : (width_of(type) + 31) / 32; }

}  // namespace heddle
