#include "transform/loop_editor.h"

#include <algorithm>

#include "analysis/provenance.h"
#include "transform/normalise.h"

namespace heddle {
namespace {

/// The most instructions in a loop that one question about invariance looks at.
constexpr int search_limit = 32;

}  // namespace

void add_preheaders(Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  const size_t block_count = function.blocks.size();
  for (const BlockId header : function.blocks.ids()) {
    const auto incoming = predecessors[header];
    if (incoming.empty() || incoming.back().source < header) continue;
    if (incoming[1].source >= header && function.blocks[incoming[0].source].terminator.kind == Exit::jump) continue;
    const BlockId preheader = function.add_block();
    for (const Value parameter : function.blocks[header].parameters)
      function.add_parameter(preheader, function.type(parameter));
    function.blocks[preheader].terminator = {.kind = Exit::jump,
                                             .edge_storage = {Edge{header, function.blocks[preheader].parameters}}};
    for (const EdgeId edge : incoming) {
      if (edge.source < header) edge_at(function, edge).target = preheader;
    }
  }
  if (function.blocks.size() != block_count) normalise_control_flow(function);
}

LoopEditor::LoopEditor(Function& function)
    : function_(function),
      predecessors_((add_preheaders(function), predecessors_of(function))),
      dominators_(function, predecessors_),
      loops_(function),
      homes_(defining_blocks(function)) {}

bool LoopEditor::is_inside(LoopId loop, Value value) const {
  return value.index < homes_.size() && loops_[loop].blocks.contains(homes_[value]);
}

bool LoopEditor::is_invariant(LoopId loop, Value value, int& budget) const {
  if (!is_inside(loop, value)) return true;
  const Instruction& instruction = function_[value];
  const bool reads_argument = instruction.op == Op::load &&
                              function_.type(instruction.words[0]) == Type::parameter_address &&
                              function_.op(split_address(function_, instruction.words[0]).base) == Op::parameter;
  --budget;
  return budget > 0 && (has(instruction.op, trait::movable) || reads_argument) && instruction.has_more_results == 0 &&
         std::ranges::all_of(function_.operands(value),
                             [&](Value operand) { return is_invariant(loop, operand, budget); });
}

bool LoopEditor::is_invariant(LoopId loop, Value value) const {
  int budget = search_limit;
  return is_invariant(loop, value, budget);
}

bool LoopEditor::always_runs(LoopId loop, BlockId block) const {
  const auto incoming = edges_into(loop);
  return loops_.around(block) == loop && incoming.size() == 2 && dominators_.dominates(block, incoming[1].source);
}

std::optional<Counter> LoopEditor::counter(LoopId loop, Value value) const {
  const BlockId header = loops_[loop].header();
  if (function_.op(value) != Op::parameter || !is_inside(loop, value) || homes_[value] != header ||
      edges_into(loop).size() != 2)
    return {};
  const ValueList& parameters = function_.blocks[header].parameters;
  const size_t position = std::ranges::find(parameters, value) - parameters.begin();
  const Value next = edge_at(function_, edges_into(loop)[1]).arguments[position];
  if (function_.op(next) != Op::add && function_.op(next) != Op::offset) return {};
  const auto [a, b, unused] = function_[next].words;
  if ((a != value && b != value) || !is_invariant(loop, a == value ? b : a)) return {};
  return Counter{
      .initial = edge_at(function_, edges_into(loop)[0]).arguments[position], .next = next, .step = a == value ? b : a};
}

Value LoopEditor::on_entry(LoopId loop, Value value) {
  if (!is_inside(loop, value)) return value;
  if (function_.op(value) == Op::parameter) return counter(loop, value)->initial;
  ValueList operands(function_.operands(value).begin(), function_.operands(value).end());
  for (Value& operand : operands) operand = on_entry(loop, operand);
  const Value copy = function_.clone(function_, value, function_.location(value));
  std::ranges::copy(operands, function_.operands(copy).begin());
  before(loop).place(copy);
  return copy;
}

Value LoopEditor::add_carried(LoopId loop, Value initial) {
  edge_at(function_, edges_into(loop)[0]).arguments.push_back(initial);
  return function_.add_parameter(loops_[loop].header(), function_.type(initial));
}

void LoopEditor::carry(LoopId loop, Value next) { edge_at(function_, edges_into(loop)[1]).arguments.push_back(next); }

}  // namespace heddle
