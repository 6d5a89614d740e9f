// What instruction selection works with: operands for values, and somewhere to write.
//
// A function is selected from its last instruction to its first. Asking for a value's operand marks the value as
// needed, so a pattern simply reaches past the instructions that it covers, and those that nothing else needs are never
// written.
#pragma once

#include <algorithm>

#include "backend/nvptx/registers.h"
#include "backend/nvptx/symbols.h"
#include "backend/nvptx/text.h"
#include "ir/module.h"
#include "machine/chip.h"

namespace heddle::nvptx {

/// What all parts of one PTX module share.
struct Unit {
  const Module& module;
  const Chip& chip;
  const Symbols& symbols;
  PtxVersion version;                                             ///< The lowest that allows all that has been written.
  IdVector<OpaqueId, uint8_t> is_checked{module.opaques.size()};  ///< Against the chip.

  void require(PtxVersion needed) { version = std::max(version, needed); }
  [[noreturn]] void refuse(Location location, std::string_view message) const;
};

/// A predicate register, and whether its opposite is meant.
struct Condition {
  Value holder;
  bool is_inverted = false;
};

class Code {
 public:
  Code(Unit& unit, const Function& function);

  Unit& unit;
  const Function& function;
  Registers registers;
  Text text;

  [[nodiscard]] bool has(Feature feature) const { return unit.chip.has(feature); }

  // Each of these may write instructions that prepare the operand.

  /// A register in the bank of the value's type, or an integer immediate.
  Operand use(Value value) {
    const Value holder = registers.holder(value);
    if (function.is_leaf(holder) || registers.bank(holder) == Bank::b16) return use_indirectly(holder);
    return use_home(holder);
  }
  Operand operand(Value instruction, size_t position) { return use(function.operand(instruction, position)); }
  /// Never an immediate.
  Operand use_register(Value value);
  /// As a float instruction takes it: a half is always in a 16-bit register.
  Operand use_float(Value value);
  /// `[register+displacement]` or `[symbol+displacement]`.
  Operand use_address(Value address);
  /// The holder's own register, whatever its bank.
  Operand use_home(Value holder) {
    needed_[holder] = 1;
    return registers[holder];
  }

  /// Looks through negations of a predicate.
  [[nodiscard]] Condition condition(Value predicate) const;
  [[nodiscard]] bool is_all_ones(Value value) const {
    return function.is_constant(value, low_mask(width_of(function.type(value))));
  }
  /// Whether any code written so far, which is all the code after this point, reads the value.
  [[nodiscard]] bool is_needed(Value holder) const { return needed_[holder] != 0; }
  [[nodiscard]] bool is_needed(SlotId slot) const { return needed_slots_[slot] != 0; }

  void emit(Mnemonic mnemonic, std::initializer_list<Operand> operands) {
    text.instruction(mnemonic, {operands.begin(), operands.size()});
  }
  /// Writes an instruction whose destination is a new register, and gives that.
  template <typename... Sources>
  Operand compute(Bank bank, Mnemonic mnemonic, const Sources&... sources) {
    const Operand result = registers.temporary(bank);
    emit(mnemonic, {result, sources...});
    return result;
  }
  /// Copies any value to a register in the bank of its type.
  void move(const Operand& destination, Value value);

  Operand new_label() { return numbered(prefix::label, labels_++); }
  void place_label(const Operand& label) { text << label << ":\n"; }
  void branch_if(const Operand& predicate, bool is_inverted, const Operand& label);

 private:
  Operand use_indirectly(Value holder);
  Operand use_leaf(Value leaf);
  Operand use_base(Value address);

  IdVector<Value, uint8_t> needed_;
  IdVector<SlotId, uint8_t> needed_slots_;
  uint32_t labels_ = 0;
};

}  // namespace heddle::nvptx
