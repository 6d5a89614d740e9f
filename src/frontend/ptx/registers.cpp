#include "frontend/ptx/registers.h"

namespace heddle::ptx {

Value Registers::read(Builder& builder, uint32_t number) {
  Register& entry = registers_[number];
  if (entry.value) return entry.value;
  if (entry.variable == no_variable) entry.variable = variable_count_++;
  entry.value = builder.read_variable(entry.variable, entry.type);
  known_.push_back(number);
  return entry.value;
}

void Registers::write(uint32_t number, Value value) {
  Register& entry = registers_[number];
  entry.value = value;
  known_.push_back(number);
  if (!std::exchange(entry.is_unsaved, true)) unsaved_.push_back(number);
}

void Registers::end_block(BlockId block) {
  for (const uint32_t number : unsaved_) {
    registers_[number].is_unsaved = false;
    writes_.push_back({.block = block, .number = number, .value = registers_[number].value});
  }
  unsaved_.clear();
}

void Registers::forget_since(size_t mark) {
  for (; known_.size() > mark; known_.pop_back()) registers_[known_.back()].value = {};
}

void Registers::place_writes(Function& function) const {
  for (const Write& write : writes_) {
    const uint32_t variable = registers_[write.number].variable;
    if (variable != no_variable) Builder(function, write.block).write_variable(variable, write.value);
  }
}

}  // namespace heddle::ptx
