#include "backend/amdgpu/expand.h"

#include <algorithm>

#include "analysis/ranges.h"
#include "backend/amdgpu/expansions.h"
#include "transform/call_graph.h"
#include "transform/expand_halves.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

bool is_division(Op op) { return op == Op::div_u || op == Op::div_s || op == Op::rem_u || op == Op::rem_s; }

/// An op that suits the other mode changes the mode around itself, so the majority decides.
bool mostly_flushes(const Module& module) {
  int64_t balance = 0;
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      for (const Value value : block.body) {
        const Op op = function.op(value);
        // The approximations flush in either mode.
        const bool is_rough = (op >= Op::rsqrt && op <= Op::tanh) || (function[value].flags & flag::approximate) != 0;
        if (!has(op, trait::floating) || is_rough || !depends_on_flushing(function, value)) continue;
        balance += (function[value].flags & flag::flush) != 0 ? 1 : -1;
      }
    }
  }
  return balance > 0;
}

bool exposes_private_memory(const Function& function) {
  return any_instruction(function, [&](Value value) {
    return function.op(value) == Op::cast_space && function.type(function.operand(value, 0)) == Type::local_address;
  });
}

class Expander {
 public:
  Expander(Module& module, const Chip& chip, Flags mode)
      : module_(module),
        architecture_(architecture_of(chip)),
        mode_(mode),
        exposes_private_memory_(std::ranges::any_of(module.functions, exposes_private_memory)) {}

  bool run(Function& function) {
    if (!any_instruction(function, [&](Value value) { return is_lacking(function, value); })) return false;
    const bool divides = any_instruction(function, [&](Value value) { return is_division(function.op(value)); });
    facts_ = divides ? compute_ranges(module_, function) : FactTable();
    const size_t block_count = function.blocks.size();
    Rewriter rewriter(function);
    rewriter.run(
        [&](Value value) { return is_lacking(function, value) && rewriter.replace(value, expand(rewriter, value)); });
    if (function.blocks.size() != block_count) normalise_control_flow(function);
    return true;
  }

 private:
  [[nodiscard]] bool is_lacking(const Function& function, Value value) const {
    const Op op = function.op(value);
    if (op == Op::atomic || op == Op::compare_exchange)
      return lacks_atomic(function, value, mode_, architecture_) || may_fail_on_private(function, value);
    return is_division(op) || (is_half_op(op) && !is_packed_arithmetic(function, value)) || op == Op::barrier_reduce;
  }

  /// A generic address may lead to private memory, on which the chip lacks some atomics.
  [[nodiscard]] bool may_fail_on_private(const Function& function, Value atomic) const {
    return exposes_private_memory_ && function.type(function.operand(atomic, 0)) == Type::generic_address;
  }

  Value expand(Builder& builder, Value value) {
    const Op op = builder.function().op(value);
    if (is_division(op)) {
      const Value dividend = builder.function().operand(value, 0);
      const Facts unknown = Facts::unknown(width_of(builder.type(dividend)));
      return expand_division(builder, value, dividend.index < facts_.size() ? facts_[dividend] : unknown, mode_);
    }
    if (is_half_op(op)) return expand_halves(builder, value);
    if (op != Op::barrier_reduce) {
      return may_fail_on_private(builder.function(), value)
                 ? expand_atomic_by_space(builder, value, lacks_atomic(builder.function(), value, mode_, architecture_))
                 : expand_atomic(builder, value);
    }
    if (!tally_)
      tally_ = module_.variables.add({.name = "__heddle_tally", .space = Space::shared, .size = 4, .alignment = 4});
    return expand_barrier_reduce(builder, value, tally_);
  }

  Module& module_;
  const Architecture& architecture_;
  Flags mode_;
  bool exposes_private_memory_;
  FactTable facts_;
  VariableId tally_;
};

void tidy_up(Module& module, Function& function, bool optimises) {
  if (optimises) {
    simplify(module, function);
    hoist_invariants(module, function);
  }
  legalise_arithmetic(module, function);
}

}  // namespace

bool is_packed_arithmetic(const Function& function, Value instruction) {
  const auto& at = function[instruction];
  return at.op >= Op::half_add && at.op <= Op::half_max && at.type == Type::b32 && (at.flags & flag::bfloat) == 0;
}

bool depends_on_flushing(const Function& function, Value instruction) {
  const auto& at = function[instruction];
  const bool reads_single = function.type(at.words[0]) == Type::b32 && !is_half_op(at.op);
  switch (at.op) {
    case Op::u_to_float:
    case Op::s_to_float: return false;
    case Op::fneg:
    case Op::fabs: return reads_single && (at.flags & flag::flush) != 0;
    case Op::float_to_u:
    case Op::float_to_s: return reads_single && rounding_of(at.flags) >= Rounding::down;
    case Op::float_to_float: return reads_single || at.type == Type::b32;
    default: return reads_single;
  }
}

void expand_operations(Module& module, const Chip& chip, bool optimises, MachineModule& result) {
  result.flushes_singles = mostly_flushes(module);
  const std::vector<FunctionId> printing = expand_prints(module, result.printf_formats);
  Expander expander(module, chip, result.flushes_singles ? flag::flush : 0);
  expand_indirect_calls(module);
  for (Function& function : module.functions) {
    if (expand_warp_instructions(module, function)) tidy_up(module, function, optimises);
  }
  refuse_split_exchanges(module);
  check_wave_width(module, chip);
  for (const FunctionId id : module.functions.ids()) {
    Function& function = module.functions[id];
    warn_of_spin_locks(module, function, result.warnings);
    const bool has_warps = chip.waves.wave_size != warp_size && widen_warps(function);
    if (expander.run(function) || has_warps || std::ranges::binary_search(printing, id))
      tidy_up(module, function, optimises);
    prepare_barriers(module, function, chip, result.warnings);
  }
  if (printing.empty()) return;
  remove_unused_functions(module);
  remove_unused_objects(module);
}

}  // namespace heddle::amdgpu
