// Replaces a tree of tests that picks a constant, such as a `switch`, by a look-up: arithmetic if the constants are
// evenly spaced, a shift if they fit in a register, and otherwise a load from a read-only table.
#include <algorithm>
#include <ranges>

#include "transform/dead_code.h"
#include "transform/decision_tree.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/read_only_table.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t fewest_leaves = 4;
constexpr uint32_t fewest_leaves_in_memory = 6;

struct Plan {
  Value root;
  BlockId block;
  DecisionTable table;
};

bool is_evenly_spaced(const std::vector<uint64_t>& entries, Type type) {
  for (size_t index = 2; index < entries.size(); ++index) {
    if (entries[index] != ((entries[0] + index * (entries[1] - entries[0])) & low_mask(width_of(type)))) return false;
  }
  return true;
}

unsigned entry_width(const std::vector<uint64_t>& entries) {
  return std::bit_ceil<unsigned>(std::bit_width(std::ranges::max(entries)));
}

bool fits_a_register(const std::vector<uint64_t>& entries) { return entry_width(entries) * entries.size() <= 64; }

/// Latest first, so that a whole tree goes before its parts are tried.
std::vector<Plan> plan_tables(const Function& function, DecisionTrees& trees) {
  std::vector<Plan> plans;
  IdVector<Value, uint8_t> is_covered(function.value_count());
  const auto consider = [&](Value root, BlockId block) {
    const Type type = function.type(root);
    if (trees.leaves(root) < fewest_leaves || is_covered[root] != 0 || !is_bits(type)) return;
    auto table = trees.tabulate(root);
    if (!table || (trees.leaves(root) < fewest_leaves_in_memory && !is_evenly_spaced(table->entries, type) &&
                   !fits_a_register(table->entries)))
      return;
    for (const Value node : trees.nodes()) is_covered[node] = 1;
    plans.push_back({.root = root, .block = block, .table = std::move(*table)});
  };
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const Block& block = function.blocks[BlockId(index)];
    for (const Value value : block.body | std::views::reverse) consider(value, BlockId(index));
    for (const Value parameter : block.parameters) consider(parameter, BlockId(index));
  }
  return plans;
}

Value index_into(Builder& builder, const DecisionTable& table) {
  const Function& function = builder.function();
  const uint64_t last = table.entries.size() - 1;
  Value source = table.source;
  // A select may be given a value that breaks its promises, and a load must stay in its table even then.
  const Op op = function.op(source);
  if (op != Op::load && op != Op::result && op != Op::special) source = builder.unary(Op::freeze, source);
  if (width_of(function.type(source)) < 32) source = builder.resize(source, Type::b32, true);
  switch (table.indexing) {
    case DecisionTable::Indexing::bit_field:
      source = builder.resize(builder.with_constant(Op::shr_u, source, table.first), Type::b32);
      return builder.with_constant(Op::bit_and, source, last);
    case DecisionTable::Indexing::with_default: break;
    case DecisionTable::Indexing::clamped: source = builder.with_constant(Op::max_s, source, table.first); break;
  }
  return builder.resize(builder.with_constant(Op::min_u, builder.with_constant(Op::sub, source, table.first), last),
                        Type::b32);
}

Value look_up_in_register(Builder& builder, const std::vector<uint64_t>& entries, Value index) {
  const unsigned width = entry_width(entries);
  uint64_t packed = 0;
  for (size_t position = 0; position < entries.size(); ++position) packed |= entries[position] << position * width;
  const Value shifted = builder.binary(Op::shr_u, builder.constant(packed > UINT32_MAX ? Type::b64 : Type::b32, packed),
                                       builder.with_constant(Op::mul, index, width));
  return builder.with_constant(Op::bit_and, builder.resize(shifted, Type::b32), low_mask(width));
}

Value look_up(Module& module, Builder& builder, const DecisionTable& table, Type type) {
  const std::vector<uint64_t>& entries = table.entries;
  const Value index = index_into(builder, table);
  if (is_evenly_spaced(entries, type)) {
    const Value scaled = builder.with_constant(Op::mul, builder.resize(index, type), entries[1] - entries[0]);
    return builder.with_constant(Op::add, scaled, entries[0]);
  }
  if (fits_a_register(entries)) return builder.resize(look_up_in_register(builder, entries, index), type);
  const uint32_t size = size_of(type);
  std::vector<uint8_t> bytes;
  for (const uint64_t entry : entries) {
    for (uint32_t byte = 0; byte < size; ++byte) bytes.push_back(static_cast<uint8_t>(entry >> 8 * byte));
  }
  const Value start = builder.function().address_of(read_only_table(module, std::move(bytes), size), Space::global);
  const Value distance = builder.resize(builder.with_constant(Op::mul, index, size), Type::b64);
  return builder.load(type, builder.binary(Op::offset, start, distance), {.alignment = size, .is_invariant = true});
}

/// Puts each look-up where its tree ended. `plans` are latest first.
void insert_look_ups(Module& module, Function& function, const std::vector<Plan>& plans, Replacements& replacements) {
  for (auto plan = plans.rbegin(); plan != plans.rend();) {
    Builder builder(function, plan->block);
    const auto insert = [&](Location location) {
      builder.location = location;
      replacements.add(plan->root, look_up(module, builder, plan->table, function.type(plan->root)));
      ++plan;
    };
    const ValueList body = std::exchange(function.blocks[builder.block].body, {});
    while (plan != plans.rend() && plan->block == builder.block && function.op(plan->root) == Op::parameter)
      insert(function.location(plan->table.source));
    for (const Value value : body) {
      builder.place(value);
      if (plan != plans.rend() && plan->root == value) insert(function.location(value));
    }
  }
}

}  // namespace

bool has_decision_trees(Module& /*module*/, Function& function) {
  DecisionTrees trees(function);
  return !plan_tables(function, trees).empty();
}

bool tabulate_decision_trees(Module& module, Function& function) {
  DecisionTrees trees(function);
  const std::vector<Plan> plans = plan_tables(function, trees);
  IdVector<BlockId, uint32_t> replaced_parameters(function.blocks.size());
  std::vector<std::pair<BlockId, BlockId>> shortcuts;
  for (const Plan& plan : plans) {
    if (function.op(plan.root) != Op::parameter ||
        ++replaced_parameters[plan.block] != function.blocks[plan.block].parameters.size())
      continue;
    if (const BlockId top = trees.idle_since(plan.block)) shortcuts.emplace_back(top, plan.block);
  }
  Replacements replacements(function);
  insert_look_ups(module, function, plans, replacements);
  for (const auto& [top, join] : shortcuts) {
    ValueList unused;
    for (const Value parameter : function.blocks[join].parameters)
      unused.push_back(function.undefined(function.type(parameter)));
    Builder(function, top).jump(join, unused);
  }
  replacements.apply(function);
  normalise_control_flow(function);
  remove_dead_code(function);
  return !plans.empty();
}

}  // namespace heddle
