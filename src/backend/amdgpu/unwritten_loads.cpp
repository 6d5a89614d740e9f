// Finds the global loads that the scalar cache may serve although their buffers are not `restrict`.
//
// That cache does not see the launch's stores. But a store that a load has to see comes before it in its own thread, or
// before something that orders the two threads, and each of those is an instruction on a path to the load. A barrier
// that may follow a store has been given a fence. As a precaution, buffers that the kernel also stores to are left out.
#include <algorithm>

#include "analysis/memory_classes.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

class Clobbers {
 public:
  Clobbers(const Module& module, const Function& function)
      : function_(function),
        provenance_(module, function),
        before_(function.blocks.size()),
        is_stored_to_(function.value_count()) {
    IdVector<BlockId, MemoryClasses> within(function.blocks.size());
    for (const BlockId block : function.blocks.ids()) {
      for (const Value value : function.blocks[block].body) {
        within[block] |= of(value);
        if (!is_simple_access(function.op(value)) || function.op(value) == Op::load) continue;
        if (const Value root = provenance_.root(function.operand(value, 0))) is_stored_to_[root] = 1;
      }
    }
    while (spread(within)) {
    }
  }

  [[nodiscard]] MemoryClasses before(BlockId block) const { return before_[block]; }

  [[nodiscard]] MemoryClasses of(Value instruction) const {
    const Op op = function_.op(instruction);
    return op == Op::barrier || has(op, trait::movable) ? 0 : classes_written(function_, provenance_, instruction);
  }

  [[nodiscard]] bool spare(MemoryClasses written, Value address) const {
    const Value root = provenance_.root(address);
    return (classes_of(function_, provenance_, address) & written) == 0 && (!root || is_stored_to_[root] == 0);
  }

 private:
  /// Returns whether a back edge has added anything.
  bool spread(const IdVector<BlockId, MemoryClasses>& within) {
    bool has_grown = false;
    for (const BlockId block : function_.blocks.ids()) {
      const MemoryClasses after = before_[block] | within[block];
      for (const Edge& edge : function_.blocks[block].terminator.edges()) {
        has_grown |= edge.target <= block && (after & ~before_[edge.target]) != 0;
        before_[edge.target] |= after;
      }
    }
    return has_grown;
  }

  const Function& function_;
  Provenance provenance_;
  IdVector<BlockId, MemoryClasses> before_;
  IdVector<Value, uint8_t> is_stored_to_;
};

}  // namespace

IdVector<Value, uint8_t> find_unwritten_loads(const Module& module, const Function& function,
                                              const Divergence& divergence) {
  const auto is_candidate = [&](Value value, BlockId block) {
    return is_plain(function, value, Op::load) && function.type(function.operand(value, 0)) == Type::global_address &&
           !function[value].access().is_invariant && function[value].access().cache == CacheHint::none &&
           !divergence.is_divergent(function.operand(value, 0), block);
  };
  bool has_any = false;
  for (const BlockId block : function.blocks.ids()) {
    for (const Value value : function.blocks[block].body) has_any = has_any || is_candidate(value, block);
  }
  if (!has_any || !function.signature.is_kernel) return {};

  const Clobbers clobbers(module, function);
  IdVector<Value, uint8_t> is_unwritten(function.value_count());
  for (const BlockId block : function.blocks.ids()) {
    MemoryClasses written = clobbers.before(block);
    for (const Value value : function.blocks[block].body) {
      if (is_candidate(value, block) && clobbers.spare(written, function.operand(value, 0))) is_unwritten[value] = 1;
      written |= clobbers.of(value);
    }
  }
  return is_unwritten;
}

}  // namespace heddle::amdgpu
