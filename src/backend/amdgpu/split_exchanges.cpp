// PTX lets the lanes of a warp meet at different shuffles or votes, if these are of one kind and have one mask. A wave
// runs one branch after the other, so each instruction would see only its own lanes.
#include <algorithm>

#include "analysis/block_depths.h"
#include "analysis/control_flow.h"
#include "backend/amdgpu/expansions.h"
#include "ir/own_position.h"
#include "support/error.h"
#include "transform/call_graph.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

constexpr unsigned modes = 4;
/// A bit for each mode of shuffle, and then for each mode of vote.
using Kinds = uint8_t;

struct Exchange {
  BlockId block;
  Value mask;  ///< Invalid for those of a callee.
};

/// The kinds of exchange in which an instruction may wait for lanes that are not active.
Kinds kinds_of(const Function& function, Value value, const IdVector<FunctionId, Kinds>& in_functions) {
  const Op op = function.op(value);
  if (op == Op::call) return in_functions[FunctionId(function[value].immediate())];
  if ((op != Op::shuffle && op != Op::vote) || function.op(function.operand(value, 0)) == Op::active_mask) return 0;
  return 1U << (function[value].immediate() + (op == Op::vote ? modes : 0));
}

/// Whether it is one op on the thread's index and constants, and the same for each 32 threads, as `x / 32` is.
bool numbers_warps(const Function& function, Value value) {
  const auto is_index = [&](Value each) {
    return function.op(each) == Op::special && static_cast<Special>(function[each].immediate()) == Special::thread_x;
  };
  if (!has(function.op(value), trait::evaluable)) return false;
  const auto operands = function.operands(value);
  if (std::ranges::none_of(operands, is_index) ||
      !std::ranges::all_of(operands, [&](Value each) { return is_index(each) || function.is_constant(each); })) {
    return false;
  }
  const auto in_thread = [&](uint32_t thread) {
    std::array<uint64_t, 3> words = {};
    std::ranges::transform(operands, words.begin(),
                           [&](Value each) { return is_index(each) ? thread : function.bits(each); });
    return evaluate(function.form(value), words[0], words[1], words[2]);
  };
  constexpr uint32_t most_threads = 1024;
  for (uint32_t thread = 0; thread < most_threads; ++thread) {
    if (in_thread(thread) != in_thread(thread / warp_size * warp_size)) return false;
  }
  return true;
}

bool is_broadcast(const Function& function, Value value) {
  return function.op(value) == Op::shuffle &&
         static_cast<ShuffleMode>(function[value].immediate()) == ShuffleMode::index &&
         function.is_constant(function.operand(value, 2)) &&
         function.is_constant(function.operand(value, 3), warp_size - 1);
}

/// Code that gives each warp its own task branches on one of those two. They count as uniform here.
IdVector<BlockId, BlockDepth> depths_within_warp(Function function) {
  Rewriter rewriter(function);
  rewriter.run_on_originals([&](Value value) {
    if (!numbers_warps(function, value) && !is_broadcast(function, value)) return;
    const Value uniform = rewriter.special(Special::block_x);
    const Type type = function.type(value);
    rewriter.replace(value,
                     type == Type::pred ? rewriter.with_constant(Op::eq, uniform, 0) : rewriter.resize(uniform, type));
  });
  return block_depths(function);
}

class Check {
 public:
  Check(const Module& module, const Function& function)
      : module_(module),
        function_(function),
        depths_(depths_within_warp(function)),
        dominators_(function, predecessors_of(function)) {}

  void visit(Value value, BlockId block, Kinds kinds) {
    if (function_.op(value) == Op::barrier) last_barrier_ = block;
    for (; kinds != 0; kinds &= kinds - 1) {
      const Exchange here{block, function_.op(value) == Op::call ? Value() : function_.operand(value, 0)};
      std::vector<Exchange>& earlier = recent_[std::countr_zero(kinds)];
      if (std::ranges::any_of(earlier, [&](const Exchange& other) { return may_meet(other, here); })) {
        throw InputError(own_position(module_, function_, value),
                         "a shuffle or a vote that a warp's lanes may reach by different branches is not supported on "
                         "AMD chips");
      }
      // The latest with each mask stands for the others, which keeps this linear.
      std::erase_if(earlier, [&](const Exchange& other) { return may_name_same_lanes(other, here); });
      if (earlier.size() == warp_size) earlier.erase(earlier.begin());
      earlier.push_back(here);
    }
  }

 private:
  [[nodiscard]] bool may_name_same_lanes(const Exchange& a, const Exchange& b) const {
    return !a.mask || !b.mask || a.mask == b.mask || !function_.is_constant(a.mask) || !function_.is_constant(b.mask);
  }

  [[nodiscard]] bool may_meet(const Exchange& earlier, const Exchange& later) const {
    const BlockId fork = dominators_.common(earlier.block, later.block);
    const uint32_t outside = depths_[fork].divergent;
    const bool is_behind_barrier = last_barrier_ && earlier.block < last_barrier_ &&
                                   depths_[last_barrier_].divergent <= outside &&
                                   dominators_.dominates(last_barrier_, later.block);
    return fork != earlier.block && depths_[earlier.block].divergent > outside &&
           depths_[later.block].divergent > outside && !is_behind_barrier && may_name_same_lanes(earlier, later);
  }

  const Module& module_;
  const Function& function_;
  IdVector<BlockId, BlockDepth> depths_;
  Dominators dominators_;
  std::array<std::vector<Exchange>, 2 * modes> recent_;
  BlockId last_barrier_;
};

}  // namespace

void refuse_split_exchanges(const Module& module) {
  IdVector<FunctionId, Kinds> in_functions(module.functions.size());
  const std::vector<FunctionId> order = callees_first(module);
  // Only recursion takes more than two rounds.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const FunctionId id : order) {
      const Kinds known = in_functions[id];
      for (const Block& block : module.functions[id].blocks) {
        for (const Value value : block.body) in_functions[id] |= kinds_of(module.functions[id], value, in_functions);
      }
      has_grown |= in_functions[id] != known;
    }
  }
  for (const FunctionId id : order) {
    const Function& function = module.functions[id];
    if (in_functions[id] == 0) continue;
    Check check(module, function);
    for (const BlockId block : function.blocks.ids()) {
      for (const Value value : function.blocks[block].body)
        check.visit(value, block, kinds_of(function, value, in_functions));
    }
  }
}

}  // namespace heddle::amdgpu
