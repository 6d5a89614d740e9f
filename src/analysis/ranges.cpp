#include "analysis/ranges.h"

#include <algorithm>
#include <ranges>

namespace heddle {

void FactScope::add_block(BlockId block, BlockId dominator, Value condition, bool holds) {
  if (block.index >= nodes_.size()) nodes_.resize(block.index + 1);
  nodes_[block] = {.dominator = dominator,
                   .depth = dominator ? nodes_[dominator].depth + 1 : 0,
                   .condition = condition,
                   .holds = holds};
}

BlockId FactScope::common_dominator(BlockId a, BlockId b) const {
  while (a != b) {
    BlockId& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
    deeper = nodes_[deeper].dominator;
  }
  return a;
}

void FactScope::truncate_path(size_t depth) {
  if (depth >= path_.size()) return;
  for (; log_.size() > path_[depth].log_size; log_.pop_back()) facts[log_.back().first] = log_.back().second;
  path_.resize(depth);
}

void FactScope::weaken(Value value, const Facts& remaining) {
  const Facts weaker = either(facts[value], remaining);
  if (weaker == facts[value]) return;
  facts[value] = weaker;
  for (auto& [logged, earlier] : log_) {
    if (logged == value) earlier = either(earlier, remaining);
  }
}

void FactScope::leave_all() { truncate_path(0); }

void FactScope::move_to(BlockId block) {
  descent_.clear();
  for (; block && !dominates_here(block); block = nodes_[block].dominator) descent_.push_back(block);
  truncate_path(block ? nodes_[block].depth + 1 : 0);
  for (const BlockId next : descent_ | std::views::reverse) {
    path_.push_back({.block = next, .log_size = log_.size()});
    constexpr int nested_conditions = 4;
    if (nodes_[next].condition) assume(nodes_[next].condition, nodes_[next].holds, nested_conditions);
  }
}

void FactScope::refine(Value value, const Facts& more) {
  if (function_.is_leaf(value)) return;
  log_.emplace_back(value, facts[value]);
  facts[value] = both(facts[value], more);
}

void FactScope::assume_less(Value a, Value b, bool is_signed, bool or_equal) {
  const Facts left = facts[a];
  const Facts right = facts[b];
  const Facts all = Facts::unknown(left.width);
  const int gap = or_equal ? 0 : 1;
  if (is_signed) {
    if (right.high == all.low || left.low == all.high) return;
    refine(a, Facts::of_range(all.width, all.low, right.high - gap));
    refine(b, Facts::of_range(all.width, left.low + gap, all.high));
  } else if (right.unsigned_high() != 0) {
    refine(a, Facts::of_unsigned_range(all.width, 0, right.unsigned_high() - gap));
    if (right.low >= 0 && left.unsigned_low() < right.unsigned_high()) {
      refine(b, Facts::of_unsigned_range(all.width, left.unsigned_low() + gap, right.unsigned_high()));
    }
  }
}

void FactScope::assume_different(Value a, Value b) {
  const Facts known = facts[a];
  if (!facts[b].is_constant() || known.is_constant()) return;
  if (known.low == facts[b].low) refine(a, Facts::of_range(known.width, known.low + 1, known.high));
  if (known.high == facts[b].low) refine(a, Facts::of_range(known.width, known.low, known.high - 1));
}

void FactScope::assume(Value condition, bool holds, int budget) {
  refine(condition, Facts::constant(1, holds ? 1 : 0));
  const Op op = function_.op(condition);
  const Value a = function_[condition].words[0];
  const Value b = function_[condition].words[1];
  switch (op) {
    case Op::bit_and:
    case Op::bit_or:
      if (holds != (op == Op::bit_and) || budget == 0) return;
      assume(a, holds, budget - 1);
      assume(b, holds, budget - 1);
      return;
    case Op::eq:
    case Op::ne:
      if (holds == (op == Op::eq)) {
        refine(a, facts[b]);
      } else {
        assume_different(a, b);
      }
      return;
    case Op::lt_u:
    case Op::le_u:
    case Op::lt_s:
    case Op::le_s:
      assume_less(holds ? a : b, holds ? b : a, op == Op::lt_s || op == Op::le_s,
                  holds == (op == Op::le_u || op == Op::le_s));
      return;
    default: return;
  }
}

namespace {

/// The greatest value of `next` for which a latch goes round again, if it compares it with a constant.
std::optional<int64_t> latch_limit(const Function& function, EdgeId back_edge, Value next, const Facts& on_entry,
                                   int64_t step) {
  const Terminator& latch = function.blocks[back_edge.source].terminator;
  if (latch.kind != Exit::branch) return {};
  const Instruction& test = function[latch.condition];
  if (info(test.op).shape != Shape::compare || test.words[0] != next || !function.is_constant(test.words[1])) return {};
  const int64_t bound = sign_extend(function.bits(test.words[1]), on_entry.width);
  if (on_entry.low < 0 || bound <= on_entry.high || bound > Facts::unknown(on_entry.width).high - step) return {};
  const bool lands_on_bound = step == 1 || (on_entry.is_constant() && (bound - on_entry.low) % step == 0);
  const bool continues_below =
      back_edge.position == 0 ? test.op == Op::lt_s || test.op == Op::lt_u : test.op == Op::eq && lands_on_bound;
  return continues_below ? std::optional(bound - 1) : std::nullopt;
}

/// What holds of a parameter, judging by one of its back edges.
Facts induction_facts(const Function& function, EdgeId back_edge, Value parameter, Value next, const Facts& on_entry) {
  const Facts all = Facts::unknown(on_entry.width);
  const Instruction& update = function[next];
  const bool steps = (update.op == Op::add || update.op == Op::offset) && update.words[0] == parameter &&
                     function.is_constant(update.words[1]);
  if (!steps) return all;
  const int64_t step = sign_extend(function.bits(update.words[1]), all.width);
  const uint64_t fixed = low_mask(std::countr_zero(static_cast<uint64_t>(step)));
  const Facts bits = Facts::of_bits(all.width, on_entry.zeros & fixed, on_entry.ones & fixed);
  if (const auto limit = step > 0 ? latch_limit(function, back_edge, next, on_entry, step) : std::nullopt) {
    return both(bits, Facts::of_range(all.width, on_entry.low, *limit));
  }
  if ((update.flags & flag::no_signed_wrap) == 0) return bits;
  return both(bits, Facts::of_range(all.width, step > 0 ? on_entry.low : all.low, step > 0 ? all.high : on_entry.high));
}

class RangeSweep {
 public:
  RangeSweep(const Module& module, const Function& function)
      : function_(function), predecessors_(predecessors_of(function)), scope_(module, function) {
    scope_.facts.resize(function.value_count());
    for (const Value value : scope_.facts.ids()) {
      if (function.is_leaf(value)) scope_.facts[value] = scope_.derive(function[value]);
    }
  }

  FactTable run() {
    for (const BlockId block : function_.blocks.ids()) {
      enter(block);
      for (size_t position = 0; position < function_.blocks[block].parameters.size(); ++position) {
        scope_.facts[function_.blocks[block].parameters[position]] = parameter_facts(block, position);
      }
      for (const Value instruction : function_.blocks[block].body) {
        for (const Value result : function_.results(instruction))
          scope_.facts[result] = scope_.derive(function_[result]);
      }
    }
    scope_.leave_all();
    return std::move(scope_.facts);
  }

 private:
  void enter(BlockId block) {
    BlockId dominator;
    size_t forward_edges = 0;
    for (const EdgeId edge : predecessors_[block] | std::views::reverse) {
      if (edge.source >= block) continue;
      dominator = dominator ? scope_.common_dominator(dominator, edge.source) : edge.source;
      ++forward_edges;
    }
    const Value condition = forward_edges == 1 ? function_.blocks[dominator].terminator.condition : Value();
    scope_.add_block(block, dominator, condition, condition && predecessors_[block][0].position == 0);
    scope_.move_to(block);
  }

  [[nodiscard]] Facts parameter_facts(BlockId block, size_t position) const {
    if (block == entry_block) return entry_parameter_facts(function_, position);
    const auto incoming = predecessors_[block];
    Facts merged = scope_.facts[edge_at(function_, incoming[0]).arguments[position]];
    for (const EdgeId edge : incoming.subspan(1)) {
      if (edge.source >= block) return loop_parameter_facts(function_, incoming, block, position, merged);
      merged = either(merged, scope_.facts[edge_at(function_, edge).arguments[position]]);
    }
    return merged;
  }

  const Function& function_;
  Predecessors predecessors_;
  FactScope scope_;
};

}  // namespace

Facts loop_parameter_facts(const Function& function, std::span<const EdgeId> incoming, BlockId header, size_t position,
                           const Facts& on_entry) {
  const Value parameter = function.blocks[header].parameters[position];
  const EdgeId back_edge = incoming.back();
  const Value next = edge_at(function, back_edge).arguments[position];
  if (incoming[incoming.size() - 2].source >= header) return Facts::unknown(on_entry.width);
  return induction_facts(function, back_edge, parameter, next, on_entry);
}

Facts entry_parameter_facts(const Function& function, size_t position) {
  const Type type = function.type(function.blocks[entry_block].parameters[position]);
  if (!is_address(type)) return Facts::unknown(width_of(type));
  const Signature& signature = function.signature;
  // Only a kernel's declared parameters are one value each.
  auto declared = signature.parameters.begin() + (signature.is_kernel ? position : 0);
  for (size_t first = 0; !signature.is_kernel && first < position; ++declared) first += declared->value_count();
  // Any other function may be given a pointer that it never follows, unless the optimiser made the parameter.
  return Facts::of_bits(64, signature.is_kernel || declared->is_restrict ? declared->alignment - 1 : 0, 0);
}

FactTable compute_ranges(const Module& module, const Function& function) { return RangeSweep(module, function).run(); }

}  // namespace heddle
