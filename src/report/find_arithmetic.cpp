// Arithmetic that is far slower than it looks: 64-bit division, and doubles that have crept into single precision.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/cost.h"
#include "report/finders.h"

namespace heddle {
namespace {

constexpr bool is_division(Op op) { return op >= Op::div_u && op <= Op::rem_s; }

/// A branch may lead somewhere through a block that only jumps.
BlockId past_jump(const Function& function, BlockId block) {
  const Block& at = function.blocks[block];
  return at.body.empty() && at.terminator.kind == Exit::jump ? at.terminator.edges()[0].target : block;
}

/// Whether a block's division is done in 32 bits instead where that is enough.
bool has_bypass(const Study& study, BlockId block) {
  BlockId branch = study.divergence.dominators().parent(block);
  if (branch && past_jump(study.function, branch) == block) branch = study.divergence.dominators().parent(branch);
  return branch && bypasses_division(study.function, branch);
}

Finding describe_division(const Study& study, Value division) {
  const Function& function = study.function;
  const BlockId block = study.homes[division];
  const bool is_bypassed = has_bypass(study, block);
  const bool is_quotient = function.op(division) == Op::div_u || function.op(division) == Op::div_s;
  const uint32_t cost = instruction_cost(function, division);
  const Loops& loops = study.divergence.loops();
  const LoopId loop = loops.around(block);

  Finding finding = study.finding_at(FindingKind::wide_division, division);
  finding.message = fmt::format("This 64-bit division{} is done in software, in about {} instructions.{}",
                                is_quotient ? "" : ", for a remainder,", cost,
                                is_bypassed ? " A test skips most of them when both operands fit in 32 bits." : "");
  finding.advice = "Use 32-bit operands if the values fit, or make the divisor a constant.";
  if (loop && !loops[loop].blocks.contains(study.homes[function.operand(division, 1)])) {
    finding.advice += " It does not change in the loop, so a reciprocal could be computed once before it.";
  }
  finding.cost = cost * study.frequency(block) / (is_bypassed ? 4 : 1);
  return finding;
}

bool takes_doubles(const Function& function, Value value) {
  const Op op = function.op(value);
  return has(op, trait::floating) && op != Op::u_to_float && op != Op::s_to_float &&
         function.type(function.operand(value, 0)) == Type::b64;
}

bool gives_double(const Function& function, Value value) {
  const Op op = function.op(value);
  return has(op, trait::floating) && op != Op::float_to_u && op != Op::float_to_s && function.type(value) == Type::b64;
}

/// Whether the data itself is double: a buffer is read as doubles, or given them.
bool has_double_data(const Study& study) {
  const Function& function = study.function;
  IdVector<Value, uint8_t> is_computed(function.value_count());
  const auto is_loaded = [&](Value value) {
    if (function.op(value) == Op::result) value = function.operand(value, 0);
    if (function.op(value) != Op::load || function.type(value) != Type::b64) return false;
    const Type address = function.type(function.operand(value, 0));
    return address != Type::parameter_address && address != Type::constant_address &&
           study.divergence.is_divergent(value, study.homes[value]);
  };
  const auto is_double = [&](Value value) { return is_computed[value] != 0; };
  for (const Block& block : function.blocks) {
    for (const Value value : block.body) {
      const Op op = function.op(value);
      const auto operands = function.operands(value);
      if (takes_doubles(function, value) && std::ranges::any_of(operands, is_loaded)) return true;
      if ((op == Op::store || op == Op::atomic) && function.type(operands[0]) != Type::local_address &&
          std::ranges::any_of(operands, is_double)) {
        return true;
      }
      if (gives_double(function, value) || (op == Op::select && std::ranges::any_of(operands, is_double)))
        is_computed[value] = 1;
    }
    for (const Edge& edge : block.terminator.edges()) {
      for (size_t position = 0; position < edge.arguments.size(); ++position)
        is_computed[function.blocks[edge.target].parameters[position]] |= is_computed[edge.arguments[position]];
    }
  }
  return false;
}

}  // namespace

bool bypasses_division(const Function& function, BlockId branch) {
  const Terminator& end = function.blocks[branch].terminator;
  const auto divides = [&](size_t side, Type type) {
    return std::ranges::any_of(function.blocks[past_jump(function, end.edges()[side].target)].body, [&](Value value) {
      return is_division(function.op(value)) && function.type(value) == type;
    });
  };
  return end.kind == Exit::branch &&
         ((divides(0, Type::b32) && divides(1, Type::b64)) || (divides(0, Type::b64) && divides(1, Type::b32)));
}

void find_wide_divisions(const Study& study, Findings& findings) {
  const Function& function = study.function;
  for (const Block& block : function.blocks) {
    for (const Value value : block.body) {
      if (is_division(function.op(value)) && function.type(value) == Type::b64 &&
          !function.is_constant(function.operand(value, 1)) && study.frequency(value) != 0) {
        findings.push_back(describe_division(study, value));
      }
    }
  }
}

void find_stray_doubles(const Study& study, Findings& findings) {
  // Most chips have one double-precision unit for each 32 or 64 others, and a few have one for two.
  constexpr double slowdown = 16;
  const Function& function = study.function;
  ValueList operations;
  bool converts_singles = false;
  for (const Block& block : function.blocks) {
    for (const Value value : block.body) {
      if (!has(function.op(value), trait::floating) || study.frequency(value) == 0) continue;
      if (function.op(value) == Op::float_to_float) {
        converts_singles |= takes_doubles(function, value) != gives_double(function, value) &&
                            !is_inlined_built_in(function.location(value));
      } else if (takes_doubles(function, value)) {
        operations.push_back(value);
      }
    }
  }
  if (!converts_singles || has_double_data(study)) return;
  for (const Value value : operations) {
    Finding finding = study.finding_at(FindingKind::double_precision, value);
    finding.message =
        "This line computes in double precision, although the data is single precision. On most chips doubles are 32 "
        "to "
        "64 times slower, and each takes two registers.";
    finding.advice =
        "Make the literals, arguments and functions single precision: `0.1f` for `0.1`, and `sqrtf` for `sqrt`.";
    finding.cost = slowdown * study.frequency(value);
    findings.push_back(std::move(finding));
  }
}

}  // namespace heddle
