// Finds the locks that need a wave's lanes to run independently. The lane that takes such a lock leaves the loop, and
// waits there for the others, which spin until it has released the lock.
#include <fmt/format.h>

#include "analysis/divergence.h"
#include "backend/amdgpu/expansions.h"
#include "ir/own_position.h"

namespace heddle::amdgpu {
namespace {

class LockFinder {
 public:
  explicit LockFinder(const Function& function)
      : function_(function),
        divergence_(function),
        homes_(defining_blocks(function)),
        predecessors_(predecessors_of(function)) {}

  /// The access on whose result the branch of a block spins, if that block leaves such a loop.
  [[nodiscard]] Value spinning_access(BlockId block) const {
    const LoopId loop = divergence_.loops().around(block);
    if (!loop || !divergence_.has_divergent_branch(block)) return {};
    const IdRange<BlockId> blocks = divergence_.loops()[loop].blocks;
    const Terminator& end = function_.blocks[block].terminator;
    if (std::ranges::all_of(end.edges(), [&](const Edge& edge) { return blocks.contains(edge.target); })) return {};
    const Value access = find_poll(end.condition, blocks, 4);
    return access && is_released_only_after(access, blocks) && !is_for_one_thread(block) ? access : Value();
  }

 private:
  /// An access in the loop that is the same in every round, and from which the value follows.
  [[nodiscard]] Value find_poll(Value value, IdRange<BlockId> loop, int depth) const {
    const auto is_inside = [&](Value each) { return homes_[each] && loop.contains(homes_[each]); };
    const Op op = function_.op(value);
    if (!is_inside(value) || op == Op::parameter || depth == 0) return {};
    if (info(op).immediate == Immediate::access) {
      const bool polls = op != Op::load || !function_[value].access().is_plain();
      return polls && std::ranges::none_of(function_.operands(value), is_inside) ? value : Value();
    }
    for (const Value operand : function_.operands(value)) {
      if (const Value access = find_poll(operand, loop, depth - 1)) return access;
    }
    return {};
  }

  [[nodiscard]] bool is_released_only_after(Value access, IdRange<BlockId> loop) const {
    const auto releases = [&](Value value) {
      const Op op = function_.op(value);
      return value != access && (op == Op::store || op == Op::atomic || op == Op::compare_exchange) &&
             function_.operand(value, 0) == function_.operand(access, 0);
    };
    bool is_released = false;
    for (const BlockId block : function_.blocks.ids()) {
      if (block < *loop.begin() || std::ranges::none_of(function_.blocks[block].body, releases)) continue;
      if (loop.contains(block)) return false;
      is_released = true;
    }
    return is_released;
  }

  /// Whether a block is behind a test such as `threadIdx.x == 0`.
  [[nodiscard]] bool is_for_one_thread(BlockId block) const {
    for (; block != entry_block; block = divergence_.dominators().parent(block)) {
      const EdgeId edge = predecessors_[block].front();
      const Terminator& end = function_.blocks[edge.source].terminator;
      const auto is_forward = [&](EdgeId each) { return each.source < block; };
      if (std::ranges::count_if(predecessors_[block], is_forward) != 1 || end.kind != Exit::branch) continue;
      if (function_.op(end.condition) != (end.edge_storage[0].target == block ? Op::eq : Op::ne)) continue;
      const Value tested = function_.operand(end.condition, 0);
      if (function_.op(tested) == Op::special && function_.is_constant(function_.operand(end.condition, 1)) &&
          static_cast<Special>(function_[tested].immediate()) == Special::thread_x)
        return true;
    }
    return false;
  }

  const Function& function_;
  Divergence divergence_;
  IdVector<Value, BlockId> homes_;
  Predecessors predecessors_;
};

}  // namespace

void warn_of_spin_locks(const Module& module, const Function& function, std::string& warnings) {
  const auto may_release = [&](Value value) {
    const Op op = function.op(value);
    return op == Op::atomic || op == Op::compare_exchange || (op == Op::store && !function[value].access().is_plain());
  };
  if (!any_instruction(function, may_release)) return;
  const LockFinder finder(function);
  for (const BlockId block : function.blocks.ids()) {
    const Value access = finder.spinning_access(block);
    if (!access) continue;
    warnings += fmt::format(
        "{}: warning: this spin lock is released after its loop, so on AMD chips it hangs if two lanes of a wave want "
        "it; "
        "release it inside the loop (in function '{}')\n",
        own_position(module, function, access), function.signature.name);
  }
}

}  // namespace heddle::amdgpu
