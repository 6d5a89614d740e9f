// The table is filled by running the tree on each value of its source that can make a difference.
#include "transform/decision_tree.h"

#include <algorithm>

#include "analysis/facts.h"

namespace heddle {
namespace {

constexpr size_t leaf_limit = 256;
constexpr size_t region_limit = 4 * leaf_limit;
constexpr int expression_limit = 8;

/// Some bits of a value.
struct Field {
  Value source;
  uint64_t mask;
};

/// The operand of a comparison that is not the constant.
Value compared(const Function& function, Value comparison) {
  return function.operand(comparison, function.is_constant(function.operand(comparison, 0)) ? 1 : 0);
}

/// The values of `source` at which a comparison may change.
struct Range {
  Value source;
  std::array<uint64_t, 2> ends;
};

Range range_tested_by(const Function& function, Value comparison) {
  const Value value = compared(function, comparison);
  const uint64_t constant =
      function.bits(function.operand(comparison, function.operand(comparison, 0) == value ? 1 : 0));
  const bool is_signed = function.op(comparison) == Op::lt_s || function.op(comparison) == Op::le_s;
  const auto [source, shift, unused] = function[value].words;
  if (is_signed || function.op(value) != Op::add || !function.is_constant(shift)) return {value, {constant, constant}};
  return {source, {-function.bits(shift), constant - function.bits(shift)}};
}

Field field_read_by(const Function& function, Value comparison) {
  const Value value = compared(function, comparison);
  const unsigned width = width_of(function.type(value));
  const bool tests_sign =
      function.op(comparison) == Op::lt_s && function.is_constant(function.operand(comparison, 1), 0);
  Field field{.source = value, .mask = tests_sign ? sign_bit(width) : low_mask(width)};
  for (int depth = 0; depth < expression_limit; ++depth) {
    const Instruction& step = function[field.source];
    if (step.op == Op::bit_and || step.op == Op::shr_u || step.op == Op::shr_s || step.op == Op::shl) {
      if (!function.is_constant(step.words[1])) break;
      const uint64_t constant = function.bits(step.words[1]);
      if (step.op != Op::bit_and && constant >= width_of(step.type)) break;
      if (step.op == Op::shr_s && field.mask > low_mask(width_of(step.type) - constant)) break;
      field.mask = step.op == Op::bit_and ? field.mask & constant
                   : step.op == Op::shl   ? field.mask >> constant
                                          : field.mask << constant;
    } else if (step.op != Op::zext && step.op != Op::trunc) {
      break;
    }
    field = {.source = step.words[0], .mask = field.mask & low_mask(width_of(function.type(step.words[0])))};
  }
  return field;
}

}  // namespace

DecisionTrees::DecisionTrees(const Function& function)
    : function_(function),
      predecessors_(predecessors_of(function)),
      dominators_(function, predecessors_),
      homes_(defining_blocks(function)),
      leaves_(function.value_count()),
      visits_(function.blocks.size()) {
  const auto add_arm = [&](Value node, Value arm) {
    const uint32_t count = function.is_constant(arm) || function.op(arm) == Op::undefined ? 1 : leaves_[arm];
    leaves_[node] = count == 0 || leaves_[node] + count > leaf_limit ? 0 : leaves_[node] + count;
    return leaves_[node] != 0;
  };
  for (const BlockId block : function.blocks.ids()) {
    const ValueList& parameters = function.blocks[block].parameters;
    const auto incoming = predecessors_[block];
    const bool is_join = !incoming.empty() && incoming.back().source < block;
    for (size_t position = 0; is_join && position < parameters.size(); ++position) {
      for (const EdgeId edge : incoming) {
        if (!add_arm(parameters[position], edge_at(function, edge).arguments[position])) break;
      }
    }
    for (const Value value : function.blocks[block].body) {
      if (function.op(value) == Op::select && add_arm(value, function.operand(value, 1)))
        add_arm(value, function.operand(value, 2));
    }
  }
}

Value DecisionTrees::argument(Value parameter, EdgeId edge) const {
  const ValueList& parameters = function_.blocks[homes_[parameter]].parameters;
  return edge_at(function_, edge).arguments[std::ranges::find(parameters, parameter) - parameters.begin()];
}

/// Adds the blocks from a join's dominator down to it. Fails if there is a loop among them.
bool DecisionTrees::collect_region(BlockId join) {
  const BlockId top = dominators_.parent(join);
  std::vector<BlockId> pending{join};
  ++visit_;
  while (!pending.empty()) {
    const BlockId block = pending.back();
    pending.pop_back();
    for (const EdgeId edge : predecessors_[block]) {
      if (edge.source >= block || region_.size() == region_limit) return false;
      if (std::exchange(visits_[edge.source], visit_) == visit_) continue;
      region_.push_back(edge.source);
      if (edge.source != top) pending.push_back(edge.source);
    }
  }
  return true;
}

bool DecisionTrees::collect_comparisons(Value condition, int depth) {
  if (function_.is_constant(condition)) return true;
  const Shape shape = info(function_.op(condition)).shape;
  const auto [a, b, unused] = function_[condition].words;
  if (shape == Shape::logic)
    return depth != 0 && collect_comparisons(a, depth - 1) && collect_comparisons(b, depth - 1);
  comparisons_.push_back(condition);
  return shape == Shape::compare && function_.op(condition) != Op::fcmp &&
         function_.is_constant(a) != function_.is_constant(b);
}

bool DecisionTrees::collect_tests(Value root) {
  nodes_.assign(1, root);
  comparisons_.clear();
  region_.clear();
  const auto add_arm = [&](Value arm) {
    if (!function_.is_leaf(arm)) nodes_.push_back(arm);
  };
  for (size_t next = 0; next < nodes_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    const Value node = nodes_[next];
    if (function_.op(node) == Op::select) {
      if (!collect_comparisons(function_.operand(node, 0), expression_limit)) return false;
      for (const Value arm : function_.operands(node).subspan(1)) add_arm(arm);
    } else {
      if (!collect_region(homes_[node])) return false;
      for (const EdgeId edge : predecessors_[homes_[node]]) add_arm(argument(node, edge));
    }
  }
  ++visit_;
  return std::ranges::all_of(region_, [&](BlockId block) {
    const Terminator& end = function_.blocks[block].terminator;
    return std::exchange(visits_[block], visit_) == visit_ || end.kind != Exit::branch ||
           collect_comparisons(end.condition, expression_limit);
  });
}

/// Any result will do where the source's value means that the tree is not reached.
uint64_t DecisionTrees::result(Value value, Value source, uint64_t bits) const {
  const auto of = [&](Value other) { return result(other, source, bits); };
  if (value == source) return bits & low_mask(width_of(function_.type(source)));
  if (function_.is_leaf(value)) return function_.is_constant(value) ? function_.bits(value) : 0;
  const auto [a, b, c] = function_[value].words;
  if (function_.op(value) == Op::select) return of(of(a) != 0 ? b : c);
  if (function_.op(value) != Op::parameter) return evaluate(function_.form(value), of(a), b ? of(b) : 0);
  for (BlockId block = dominators_.parent(homes_[value]); block < homes_[value] && visits_[block] == visit_;) {
    const Terminator& end = function_.blocks[block].terminator;
    const EdgeId taken{.source = block, .position = end.kind == Exit::branch && of(end.condition) == 0 ? 1U : 0U};
    block = edge_at(function_, taken).target;
    if (block == homes_[value]) return of(argument(value, taken));
    if (block <= taken.source) break;
  }
  return 0;
}

std::optional<DecisionTable> DecisionTrees::by_bit_field(Value root, size_t limit) const {
  Field all = field_read_by(function_, comparisons_[0]);
  for (const Value comparison : comparisons_) {
    const Field field = field_read_by(function_, comparison);
    if (field.source != all.source) return {};
    all.mask |= field.mask;
  }
  const int first = std::countr_zero(all.mask);
  if (all.mask == 0 || all.mask >> first >= std::bit_floor(limit)) return {};
  DecisionTable table{.source = all.source, .first = first};
  for (uint64_t index = 0; index < std::bit_ceil((all.mask >> first) + 1); ++index)
    table.entries.push_back(result(root, all.source, index << first));
  return table;
}

std::optional<DecisionTable> DecisionTrees::by_range(Value root, size_t limit) const {
  const Value source = range_tested_by(function_, comparisons_[0]).source;
  const Facts all = Facts::unknown(width_of(function_.type(source)));
  int64_t low = all.high;
  int64_t high = all.low;
  for (const Value comparison : comparisons_) {
    const Range range = range_tested_by(function_, comparison);
    if (range.source != source) return {};
    for (const uint64_t end : range.ends) {
      low = std::min(low, sign_extend(end, all.width));
      high = std::max(high, sign_extend(end, all.width));
    }
  }
  // Starting at 0 saves the subtraction, and joins the negative numbers to the large ones for unsigned tests.
  if (low > 0 && static_cast<uint64_t>(high) < limit) low = 0;
  if (low == all.low || high == all.high || static_cast<uint64_t>(high) - static_cast<uint64_t>(low) > limit) return {};

  // Outside the constants, a comparison can only change between -1 and 0.
  const auto at = [&](int64_t value) { return result(root, source, value); };
  if (at(all.low) != at(low - 1) || at(all.high) != at(high + 1)) return {};
  DecisionTable table{.indexing = DecisionTable::Indexing::with_default, .source = source, .first = low};
  if (at(all.low) != at(all.high)) table = {DecisionTable::Indexing::clamped, source, low - 1};
  for (int64_t value = table.first; value <= high; ++value) table.entries.push_back(at(value));
  table.entries.push_back(at(all.high));
  return table;
}

std::optional<DecisionTable> DecisionTrees::tabulate(Value root) {
  if (!collect_tests(root) || comparisons_.empty()) return {};
  constexpr size_t entries_for_each_leaf = 8;
  const size_t limit = std::min(entries_for_each_leaf * leaves_[root], leaf_limit);
  auto field = by_bit_field(root, limit);
  auto range = by_range(root, limit);
  return field && (!range || field->entries.size() <= 2 * range->entries.size()) ? field : range;
}

BlockId DecisionTrees::idle_since(BlockId join) {
  region_.clear();
  if (!collect_region(join)) return {};
  const BlockId top = dominators_.parent(join);
  const auto is_movable = [&](Value value) { return has(function_.op(value), trait::movable); };
  const auto stays = [&](const Edge& edge) {
    return edge.target == join || (edge.target != top && visits_[edge.target] == visit_);
  };
  const auto is_idle = [&](BlockId id) {
    const Block& block = function_.blocks[id];
    return std::ranges::all_of(block.terminator.edges(), stays) &&
           (id == top || std::ranges::all_of(block.body, is_movable));
  };
  return std::ranges::all_of(region_, is_idle) ? top : BlockId();
}

}  // namespace heddle
