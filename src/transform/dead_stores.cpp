// Removes stores that are overwritten later in their block, and stores to a slot that nothing reads afterwards.
#include <algorithm>
#include <ranges>

#include "analysis/memory_classes.h"
#include "transform/passes.h"

namespace heddle {
namespace {

constexpr size_t window = 64;

/// For each slot, the first block after which it is never read: past the last reader, and the loops around that.
IdVector<SlotId, BlockId> ends_of_reading(const Function& function, const Provenance& provenance) {
  const Loops loops(function);
  IdVector<SlotId, BlockId> ends(function.slots.size(), entry_block);
  BlockId end = entry_block;
  for (const BlockId block : function.blocks.ids()) {
    end = std::max(end, loops.around(block) ? loops[loops.around(block)].blocks.last : block.plus(1));
    for (const Value instruction : function.blocks[block].body) {
      if (!has(function.op(instruction), trait::reads)) continue;
      for (const Value operand : function.operands(instruction)) {
        if (const SlotId slot = provenance.slot(operand)) ends[slot] = end;
      }
    }
  }
  return ends;
}

bool covers(const Function& function, Value later, Value earlier) {
  const SplitAddress outer = split_address(function, function.operand(later, 0));
  const SplitAddress inner = split_address(function, function.operand(earlier, 0));
  return outer.base == inner.base && outer.offset <= inner.offset &&
         inner.offset + access_size(function, earlier) <= outer.offset + access_size(function, later);
}

}  // namespace

bool remove_dead_stores(Module& module, Function& function) {
  const Provenance provenance(module, function);
  const auto reading_ends = ends_of_reading(function, provenance);
  bool changed = false;
  ValueList unread;  // Later stores whose bytes nothing has read since the current instruction.
  for (const BlockId block : function.blocks.ids()) {
    unread.clear();
    for (Value& instruction : function.blocks[block].body | std::views::reverse) {
      if (is_plain(function, instruction, Op::load)) {
        std::erase_if(unread, [&](Value store) { return provenance.may_alias(store, instruction); });
      } else if (is_plain(function, instruction, Op::store)) {
        const Value address = function.operand(instruction, 0);
        if ((provenance.is_private(address) && reading_ends[provenance.slot(address)] <= block) ||
            std::ranges::any_of(unread, [&](Value later) { return covers(function, later, instruction); })) {
          instruction = Value();
          continue;
        }
        if (unread.size() == window) unread.erase(unread.begin());
        unread.push_back(instruction);
      } else if (!has(function.op(instruction), trait::movable)) {
        unread.clear();
      }
    }
    changed |= std::erase(function.blocks[block].body, Value()) != 0;
  }
  return changed;
}

}  // namespace heddle
