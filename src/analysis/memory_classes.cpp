#include "analysis/memory_classes.h"

namespace heddle {
namespace {

constexpr MemoryClasses global_class = 1;
constexpr MemoryClasses shared_class = 2;
constexpr MemoryClasses escaped_slot_class = 4;
// Objects that can only be reached from their root share the other classes: restricted parameters, then slots.
constexpr unsigned first_restricted_class = 3;
constexpr unsigned first_slot_class = 16;

}  // namespace

MemoryClasses classes_of(const Function& function, const Provenance& provenance, Value address) {
  if (provenance.is_private(address)) {
    return uint64_t{1} << (first_slot_class + provenance.slot(address).index % (64 - first_slot_class));
  }
  if (provenance.is_restricted(address)) {
    return uint64_t{1} << (first_restricted_class +
                           provenance.root(address).index % (first_slot_class - first_restricted_class));
  }
  switch (space_of(function.type(address))) {
    case Space::generic: return global_class | shared_class | escaped_slot_class;
    case Space::global: return global_class;
    case Space::shared: return shared_class;
    case Space::local: return escaped_slot_class;
    default: return 0;
  }
}

MemoryClasses classes_written(const Function& function, const Provenance& provenance, Value instruction) {
  const Op op = function.op(instruction);
  const bool is_access = is_simple_access(op) || is_bulk_access(op);
  if (!is_access) return has(op, trait::writes) ? low_mask(first_slot_class) : 0;
  const Access access = function[instruction].access();
  const MemoryClasses own = classes_of(function, provenance, function.operand(instruction, 0));
  if (access.is_volatile || access.ordering > Ordering::relaxed) return own | low_mask(first_slot_class);
  return op == Op::load && access.is_plain() ? 0 : own;
}

IdVector<LoopId, MemoryClasses> classes_written_in_loops(const Function& function, const Provenance& provenance,
                                                         const Loops& loops) {
  IdVector<LoopId, MemoryClasses> written(loops.size());
  for (const BlockId block : function.blocks.ids()) {
    if (!loops.around(block)) continue;
    for (const Value instruction : function.blocks[block].body) {
      if (!has(function.op(instruction), trait::movable))
        written[loops.around(block)] |= classes_written(function, provenance, instruction);
    }
  }
  for (size_t index = loops.size(); index-- > 0;) {
    if (const LoopId parent = loops[LoopId(index)].parent) written[parent] |= written[LoopId(index)];
  }
  return written;
}

}  // namespace heddle
