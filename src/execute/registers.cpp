#include "execute/registers.h"

#include <algorithm>

namespace heddle::execute {
namespace {

/// Points in a function are numbered in order: for each block its start, each instruction, its terminator and its end.
using Point = uint32_t;

IdVector<Value, Point> find_deaths(const Function& function, const LoopRanges& loops) {
  IdVector<Value, Point> deaths(function.value_count());
  IdVector<Value, BlockId> defined_in(function.value_count());
  IdVector<Value, BlockId> last_used_in(function.value_count());
  IdVector<BlockId, Point> ends(function.blocks.size());
  Point point = 0;
  for (const BlockId id : function.blocks.ids()) {
    const Block& block = function.blocks[id];
    const auto use = [&](Value value) {
      deaths[value] = point;
      last_used_in[value] = id;
    };
    // A value that nothing uses is still written, so it keeps its register until the next point.
    const auto define = [&](Value value) {
      deaths[value] = point + 1;
      defined_in[value] = id;
    };
    std::ranges::for_each(block.parameters, define);
    ++point;
    for (const Value instruction : block.body) {
      std::ranges::for_each(function.operands(instruction), use);
      for (const Value result : function.results(instruction)) define(result);
      ++point;
    }
    for_each_use(block.terminator, use);
    ends[id] = ++point;
    ++point;
  }
  for (const Value value : deaths.ids()) {
    if (!defined_in[value] || !last_used_in[value]) continue;
    for (BlockId loop = loops.innermost[last_used_in[value]]; loop && loop > defined_in[value];
         loop = loops.parent[loop]) {
      deaths[value] = ends[loops.last[loop]];
    }
  }
  return deaths;
}

class Assigner {
 public:
  Assigner(const Function& function, const LoopRanges& loops, RegisterFile& file, IdVector<Value, Register>& assigned)
      : function_(function),
        file_(file),
        assigned_(assigned),
        deaths_(find_deaths(function, loops)),
        first_dying_(instruction_count(function) + 3 * function.blocks.size()),
        next_dying_(function.value_count()) {}

  void run() {
    for (const Block& block : function_.blocks) {
      advance();
      for (const Value parameter : block.parameters) assign(parameter);
      for (const Value instruction : block.body) {
        advance();
        for (const Value result : function_.results(instruction)) assign(result);
      }
      advance();
      advance();
    }
  }

 private:
  std::vector<Register>& free_list(Value value) { return free_[static_cast<size_t>(bank_of(function_.type(value)))]; }

  void advance() {
    for (Value value = first_dying_[point_++]; value; value = next_dying_[value]) {
      free_list(value).push_back(assigned_[value]);
    }
  }

  /// The register freed last is warm in the cache, and often spares a loop's counter its move.
  void assign(Value value) {
    if (assigned_[value] != no_register) return;
    std::vector<Register>& free = free_list(value);
    if (free.empty()) free.push_back(file_.add(bank_of(function_.type(value))));
    assigned_[value] = free.back();
    free.pop_back();
    next_dying_[value] = std::exchange(first_dying_[deaths_[value]], value);
  }

  const Function& function_;
  RegisterFile& file_;
  IdVector<Value, Register>& assigned_;
  IdVector<Value, Point> deaths_;
  ValueList first_dying_;  ///< By point: the head of a list through `next_dying_`.
  IdVector<Value, Value> next_dying_;
  std::array<std::vector<Register>, 3> free_;
  Point point_ = 0;
};

}  // namespace

LoopRanges::LoopRanges(const Function& function)
    : innermost(function.blocks.size()),
      parent(function.blocks.size()),
      last(function.blocks.size()),
      back_edges(function.blocks.size()) {
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      if (edge.target > block) continue;
      last[edge.target] = block;
      ++back_edges[edge.target];
    }
  }
  BlockId open;
  for (const BlockId block : function.blocks.ids()) {
    if (last[block]) parent[block] = std::exchange(open, block);
    innermost[block] = open;
    while (open && last[open] <= block) {
      last[open] = block;  // An inner loop may end after the outer one's last back edge.
      open = parent[open];
    }
  }
}

Register RegisterFile::add(Bank bank) {
  constexpr uint32_t cache_line = 64;
  if (bank != Bank::mask) return std::exchange(size_, size_ + warp_size * (bank == Bank::wide ? 8 : 4));
  if (next_mask_ % cache_line == 0) next_mask_ = std::exchange(size_, size_ + cache_line);
  return std::exchange(next_mask_, next_mask_ + sizeof(uint32_t));
}

void assign_registers(const Function& function, const LoopRanges& loops, RegisterFile& file,
                      IdVector<Value, Register>& assigned) {
  Assigner(function, loops, file, assigned).run();
}

}  // namespace heddle::execute
