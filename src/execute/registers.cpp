#include "execute/registers.h"

#include <algorithm>

#include "execute/value_plan.h"

namespace heddle::execute {
namespace {

constexpr uint32_t cache_line = 64;

/// Points in a function are numbered in order: for each block its start, each instruction, its terminator and its end.
using Point = uint32_t;

struct Life {
  Point birth = 0;
  Point death = 0;
};

IdVector<Value, Life> find_lives(const Function& function, const LoopRanges& loops, const ValuePlan& plan) {
  IdVector<Value, Life> lives(function.value_count());
  IdVector<Value, BlockId> defined_in(function.value_count());
  IdVector<Value, BlockId> last_used_in(function.value_count());
  IdVector<BlockId, Point> ends(function.blocks.size());
  Point point = 0;
  for (const BlockId id : function.blocks.ids()) {
    const Block& block = function.blocks[id];
    const auto use = [&](Value value) {
      lives[value].death = point;
      last_used_in[value] = id;
    };
    // A value that nothing uses is still written, so it keeps its register until the next point.
    const auto define = [&](Value value) {
      lives[value] = {point, point + 1};
      defined_in[value] = id;
    };
    std::ranges::for_each(block.parameters, define);
    ++point;
    for (const Value instruction : block.body) {
      if (plan.is_needed(instruction)) plan.for_each_input(instruction, use);
      for (const Value result : function.results(instruction)) define(result);
      ++point;
    }
    for_each_use(block.terminator, use);
    ends[id] = ++point;
    ++point;
  }
  for (const Value value : lives.ids()) {
    if (!defined_in[value] || !last_used_in[value]) continue;
    for (BlockId loop = loops.innermost[last_used_in[value]]; loop && loop > defined_in[value];
         loop = loops.parent[loop]) {
      lives[value].death = ends[loops.last[loop]];
    }
  }
  return lives;
}

class Assigner {
 public:
  Assigner(const Function& function, const LoopRanges& loops, const ValuePlan& plan, RegisterFile& file,
           IdVector<Value, Register>& assigned)
      : function_(function),
        plan_(plan),
        file_(file),
        assigned_(assigned),
        lives_(find_lives(function, loops, plan)),
        successors_(function.value_count()),
        first_dying_(instruction_count(function) + 3 * function.blocks.size()),
        next_dying_(function.value_count()) {}

  void run() {
    find_successors();
    for (const Block& block : function_.blocks) {
      advance();
      for (const Value parameter : block.parameters) assign(parameter);
      for (const Value instruction : block.body) {
        advance();
        if (!plan_.is_needed(instruction)) continue;
        for (const Value result : function_.results(instruction)) assign(result);
      }
      advance();
      advance();
    }
  }

 private:
  [[nodiscard]] bool is_uniform(Value value) const { return plan_.keeping(value) == Keeping::uniform; }

  std::vector<Register>& free_list(Value value) {
    return free_[static_cast<size_t>(plan_.keeping(value))][static_cast<size_t>(bank_of(function_.type(value)))];
  }

  /// A loop's parameter hands its register on to its next value if it is dead by then, which spares a move.
  void find_successors() {
    IdVector<Value, uint8_t> is_successor(function_.value_count());
    for (const BlockId id : function_.blocks.ids()) {
      for (const Edge& edge : function_.blocks[id].terminator.edges()) {
        for (size_t position = 0; edge.target <= id && position < edge.arguments.size(); ++position) {
          const Value parameter = function_.blocks[edge.target].parameters[position];
          const Value next = edge.arguments[position];
          if (successors_[parameter] || is_successor[next] != 0 || !has(function_.op(next), trait::evaluable) ||
              lives_[next].birth < lives_[parameter].death || is_uniform(next) != is_uniform(parameter)) {
            continue;
          }
          successors_[parameter] = next;
          is_successor[next] = 1;
          lives_[parameter].death = lives_[next].death;
        }
      }
    }
  }

  void advance() {
    for (Value value = first_dying_[point_++]; value; value = next_dying_[value]) {
      free_list(value).push_back(assigned_[value]);
    }
  }

  /// The register freed last is warm in the cache. A uniform parameter has one to itself, because edges set it for all
  /// lanes at points outside its life.
  void assign(Value value) {
    if (assigned_[value] != no_register) return;
    const bool is_alone = is_uniform(value) && function_.op(value) == Op::parameter;
    std::vector<Register>& free = free_list(value);
    if (free.empty() || is_alone) free.push_back(file_.add(bank_of(function_.type(value)), plan_.keeping(value)));
    assigned_[value] = free.back();
    free.pop_back();
    if (successors_[value]) assigned_[successors_[value]] = assigned_[value];
    if (!is_alone) next_dying_[value] = std::exchange(first_dying_[lives_[value].death], value);
  }

  const Function& function_;
  const ValuePlan& plan_;
  RegisterFile& file_;
  IdVector<Value, Register>& assigned_;
  IdVector<Value, Life> lives_;
  IdVector<Value, Value> successors_;
  ValueList first_dying_;  ///< By point: the head of a list through `next_dying_`.
  IdVector<Value, Value> next_dying_;
  std::array<std::array<std::vector<Register>, 3>, 3> free_;  ///< By keeping and bank.
  Point point_ = 0;
};

}  // namespace

LoopRanges::LoopRanges(const Function& function)
    : innermost(function.blocks.size()),
      parent(function.blocks.size()),
      last(function.blocks.size()),
      has_latch(function.blocks.size()) {
  for (const BlockId block : function.blocks.ids()) {
    for (const Edge& edge : function.blocks[block].terminator.edges()) {
      if (edge.target <= block && std::exchange(last[edge.target], block)) has_latch[edge.target] = 1;
    }
  }
  BlockId open;
  for (const BlockId block : function.blocks.ids()) {
    if (last[block]) parent[block] = std::exchange(open, block);
    innermost[block] = open;
    while (open && last[open] <= block) {
      if (open != innermost[block]) has_latch[open] = 1;
      last[open] = block;  // An inner loop may end after the outer one's last back edge.
      open = parent[open];
    }
  }
}

Register RegisterFile::add_bytes(uint32_t size) {
  const Register place = std::exchange(size_, size_ + align_up(size, cache_line));
  keepings_.resize(size_ / sizeof(LaneMask));
  return place;
}

Register RegisterFile::add(Bank bank, Keeping keeping) {
  if (bank == Bank::mask && next_mask_ % cache_line == 0) next_mask_ = add_bytes(cache_line);
  const Register place = bank == Bank::mask ? std::exchange(next_mask_, next_mask_ + sizeof(LaneMask))
                                            : add_bytes(warp_size * (bank == Bank::wide ? 8 : 4));
  keepings_[place / sizeof(LaneMask)] = keeping;
  if (keeping == Keeping::uniform) uniform_registers_.emplace_back(place, bank);
  return place;
}

void assign_registers(const Function& function, const LoopRanges& loops, const ValuePlan& plan, RegisterFile& file,
                      IdVector<Value, Register>& assigned) {
  Assigner(function, loops, plan, file, assigned).run();
}

}  // namespace heddle::execute
