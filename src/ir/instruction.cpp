#include "ir/instruction.h"

#include <algorithm>

namespace heddle {

void InstructionSet::grow(const Table& table) {
  const ValueList old = std::exchange(entries_, ValueList(std::max<size_t>(64, 4 * entries_.size())));
  const size_t mask = entries_.size() - 1;
  for (const Value value : old) {
    if (!value) continue;
    size_t position = hash(table[value]) & mask;
    while (entries_[position]) position = (position + 1) & mask;
    entries_[position] = value;
  }
}

}  // namespace heddle
