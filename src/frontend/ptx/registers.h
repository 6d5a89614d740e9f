// PTX's mutable registers, as IR variables.
//
// Most registers are written and read in one straight run of code, so their current values are remembered, and only
// those that some block reads without knowing their value ever become variables.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace heddle::ptx {

class Registers {
 public:
  /// Returns the new register's number.
  uint32_t add(Type type) {
    registers_.push_back({.type = type});
    return registers_.size() - 1;
  }

  [[nodiscard]] Type type(uint32_t number) const { return registers_[number].type; }

  Value read(Builder& builder, uint32_t number);
  void write(uint32_t number, Value value);

  [[nodiscard]] bool has_unsaved_writes() const { return !unsaved_.empty(); }
  /// Notes what the block leaves in the registers. Their values stay known, for a block that only it leads to.
  void end_block(BlockId block);

  /// A point to forget back to.
  [[nodiscard]] size_t mark() const { return known_.size(); }
  /// Forgets the values learnt since `mark`, where paths join.
  void forget_since(size_t mark);

  /// Adds the `write_variable` instructions that turned out to be needed, at the ends of their blocks.
  void place_writes(Function& function) const;

 private:
  static constexpr uint32_t no_variable = UINT32_MAX;

  struct Register {
    Type type = Type::none;
    bool is_unsaved = false;
    Value value;
    uint32_t variable = no_variable;
  };

  struct Write {
    BlockId block;
    uint32_t number = 0;
    Value value;
  };

  std::vector<Register> registers_;
  std::vector<uint32_t> known_;    ///< In the order in which their values were learnt, with repeats.
  std::vector<uint32_t> unsaved_;  ///< Written in the current block.
  std::vector<Write> writes_;
  uint32_t variable_count_ = 0;
};

}  // namespace heddle::ptx
