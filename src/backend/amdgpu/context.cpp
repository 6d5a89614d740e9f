#include "backend/amdgpu/context.h"

#include <algorithm>
#include <ranges>

#include "analysis/provenance.h"
#include "backend/amdgpu/alu.h"

namespace heddle::amdgpu {
namespace {

/// Returns whether any parameter has become a vector.
bool forecast_targets(Context& context, BlockId block) {
  const Function& function = context.function;
  bool changed = false;
  for (const Edge& edge : function.blocks[block].terminator.edges()) {
    for (size_t position = 0; position < edge.arguments.size(); ++position) {
      const Value argument = edge.arguments[position];
      if (context.is_vector[argument] == 0 && !context.is_left_behind(argument, block)) continue;
      changed |= std::exchange(context.is_vector[function.blocks[edge.target].parameters[position]], 1) == 0;
    }
  }
  return changed;
}

/// Whether all that is needed of an instruction's result follows from the low halves of its operands.
bool reads_low_halves(const Function& function, Value instruction, bool needs_high_half) {
  switch (function.op(instruction)) {
    case Op::trunc: return true;
    case Op::offset: return !is_wide(function.type(instruction));
    case Op::add:
    case Op::sub:
    case Op::mul: return !needs_high_half;
    case Op::shl: return !needs_high_half && shifts_within_word(function, instruction);
    default: return false;
  }
}

}  // namespace

Context::Context(const Environment& environment, const Function& function)
    : environment(environment),
      function(function),
      divergence(function),
      plan(plan_wave(function, divergence)),
      homes(defining_blocks(function)),
      uses(function.value_count()),
      sign_extensions(function.value_count()),
      facts(function.value_count()),
      divergent_loop(function.blocks.size()),
      needs_lane_copy(function.value_count()),
      needs_high_half(function.value_count()),
      is_unwritten(find_unwritten_loads(environment.module, function, divergence)),
      is_vector(function.value_count()) {
  const Loops& loops = divergence.loops();
  IdVector<LoopId, LoopId> innermost(loops.size());
  for (const LoopId loop : loops.ids()) {
    const LoopId parent = loops[loop].parent;
    innermost[loop] = divergence.has_divergent_exit(loop) ? loop : parent ? innermost[parent] : LoopId();
  }
  for (const BlockId block : function.blocks.ids()) {
    if (loops.around(block)) divergent_loop[block] = innermost[loops.around(block)];
  }
  for (const BlockId block : function.blocks.ids()) {
    note_uses(block);
    pair_products(block);
  }
  find_needed_high_halves();
  // A wrong forecast costs only a copy, so a few sweeps are enough.
  for (int sweep = 0; sweep < 3 && forecast_banks() && loops.size() != 0; ++sweep) {
  }
}

void Context::note_uses(BlockId block) {
  const auto derive = [&](Value value) {
    facts[value] = derive_facts(environment.module, function, function[value], facts);
  };
  const auto note = [&](Value value) {
    if (uses[value]++ == 0 && function.is_leaf(value)) derive(value);
    if (is_left_behind(value, block)) needs_lane_copy[value] = 1;
  };
  for (const Value parameter : function.blocks[block].parameters) derive(parameter);
  for (const Value instruction : function.blocks[block].body) {
    std::ranges::for_each(function.operands(instruction), note);
    if (function.op(instruction) == Op::sext) ++sign_extensions[function.operand(instruction, 0)];
    for (const Value result : function.results(instruction)) derive(result);
  }
  for_each_use(function.blocks[block].terminator, note);
}

void Context::pair_products(BlockId block) {
  const auto factors = [&](Value product) {
    return std::pair<Value, Value>(std::minmax(function[product].words[0], function[product].words[1]));
  };
  absl::flat_hash_map<std::pair<Value, Value>, Value> high_products;
  for (const Value value : function.blocks[block].body) {
    const Op op = function.op(value);
    if ((op == Op::mul_high_u || op == Op::mul_high_s) && function.type(value) == Type::b32)
      high_products[factors(value)] = value;
  }
  if (high_products.empty()) return;
  for (const Value value : function.blocks[block].body) {
    const auto high = function.op(value) == Op::mul ? high_products.find(factors(value)) : high_products.end();
    if (high != high_products.end() && other_half.emplace(high->second, value).second) other_half[value] = high->second;
  }
}

void Context::find_needed_high_halves() {
  const auto need = [&](Value value) { needs_high_half[value] = 1; };
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const Block& block = function.blocks[BlockId(index)];
    for_each_use(block.terminator, need);
    for (const Value instruction : block.body | std::views::reverse) {
      if (!reads_low_halves(function, instruction, needs_high_half[instruction] != 0))
        std::ranges::for_each(function.operands(instruction), need);
    }
  }
}

bool Context::suits_scalar_load(Value load) const {
  const Space space = space_of(function.type(function.operand(load, 0)));
  const bool is_fixed = space == Space::constant || space == Space::parameter;
  const bool is_unchanged = function[load].access().is_invariant || (!is_unwritten.empty() && is_unwritten[load] != 0);
  return (is_fixed || (space == Space::global && is_unchanged)) && access_size(function, load) >= 4;
}

bool Context::forecast_banks() {
  bool changed = false;
  for (const BlockId block : function.blocks.ids()) {
    const auto is_in_lanes = [&](Value value) { return is_vector[value] != 0 || is_left_behind(value, block); };
    for (const Value parameter : function.blocks[block].parameters) {
      // Behind a gate, the wave may have come by a path that passed no argument.
      if (divergence.is_divergent(parameter, block) || plan.blocks[block].gate != Gate::none) is_vector[parameter] = 1;
    }
    for (const Value instruction : function.blocks[block].body) {
      const Op op = function.op(instruction);
      const bool is_scalar_op = op == Op::load ? suits_scalar_load(instruction)
                                               : !has(op, trait::floating) && op != Op::permute && !is_carry_op(op);
      if (is_scalar_op && !divergence.is_divergent(instruction, block) &&
          std::ranges::none_of(function.operands(instruction), is_in_lanes))
        continue;
      for (const Value result : function.results(instruction)) {
        if (function.type(result) != Type::pred || divergence.is_divergent(result, block)) is_vector[result] = 1;
      }
    }
    changed |= forecast_targets(*this, block);
  }
  return changed;
}

}  // namespace heddle::amdgpu
