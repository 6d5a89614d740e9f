#include "execute/value_plan.h"

#include <algorithm>
#include <ranges>

namespace heddle::execute {
namespace {

constexpr uint32_t no_terms = UINT32_MAX;
/// Each sweep follows varying values round one more back edge.
constexpr unsigned sweep_limit = 8;
constexpr unsigned deepest_sum = 4;

/// Null if both have a term of one kind.
std::optional<AddressTerms> sum_of(AddressTerms a, const AddressTerms& b) {
  for (const auto term : {&AddressTerms::varying, &AddressTerms::uniform, &AddressTerms::object}) {
    if (a.*term && b.*term) return {};
    if (b.*term) a.*term = b.*term;
  }
  a.displacement += b.displacement;
  return a;
}

}  // namespace

ValuePlan::ValuePlan(const Function& function, const LoopRanges& loops, bool is_for_vectors, bool is_launched)
    : function_(function),
      loops_(loops),
      is_for_vectors_(is_for_vectors),
      homes_(function.value_count()),
      keepings_(function.value_count(), Keeping::masked),
      use_counts_(function.value_count()),
      term_positions_(function.value_count(), no_terms),
      is_surveyed_early_(function.value_count()) {
  if (is_for_vectors) {
    find_homes(is_launched);
    assume_uniform_loops();
    mask_escaping_values();
    for (unsigned sweep = 1; mark_varying_values(); ++sweep) {
      if (sweep < sweep_limit) continue;
      for (const Block& block : function.blocks | std::views::drop(1)) {
        for (const Value parameter : block.parameters) keepings_[parameter] = Keeping::masked;
      }
    }
    find_terms();
  }
  count_uses();
}

bool ValuePlan::has_terms(Value instruction) const { return term_positions_[instruction] != no_terms; }

bool ValuePlan::is_needed(Value instruction) const {
  return !is_for_vectors_ || use_counts_[instruction] != 0 || !has(function_.op(instruction), trait::evaluable);
}

bool ValuePlan::is_uniform(Value value) const { return function_.is_leaf(value) || is_same_in_lanes(keepings_[value]); }

bool ValuePlan::may_be_uniform(Value instruction) const {
  const Op op = function_.op(instruction);
  if (op != Op::load) return has(op, trait::evaluable) || op == Op::cast_space;
  const Space space = space_of(function_.type(function_.operand(instruction, 0)));
  return space != Space::local && space != Space::generic && !is_ordered(function_[instruction].access());
}

bool ValuePlan::is_within_its_loop(Value value, BlockId user) const {
  const BlockId loop = homes_[value] ? loops_.innermost[homes_[value]] : BlockId();
  return !loop || user <= loops_.last[loop];
}

/// Starts by taking every instruction that can be uniform to be so. Specials have no home, as they never change.
void ValuePlan::find_homes(bool is_launched) {
  for (const BlockId id : function_.blocks.ids()) {
    for (const Value parameter : function_.blocks[id].parameters) {
      homes_[parameter] = id;
      if (id == entry_block && is_launched) keepings_[parameter] = Keeping::fixed;
    }
    for (const Value instruction : function_.blocks[id].body) {
      if (function_.op(instruction) == Op::special) {
        keepings_[instruction] = keeping_of(static_cast<Special>(function_[instruction].immediate()));
        continue;
      }
      for (const Value result : function_.results(instruction)) {
        homes_[result] = id;
        keepings_[result] = may_be_uniform(instruction) ? Keeping::uniform : Keeping::whole;
      }
    }
  }
}

void ValuePlan::assume_uniform_loops() {
  IdVector<BlockId, uint32_t> incoming(function_.blocks.size());
  for (const Block& block : function_.blocks) {
    for (const Edge& edge : block.terminator.edges()) ++incoming[edge.target];
  }
  for (const BlockId id : function_.blocks.ids()) {
    if (!loops_.last[id] || loops_.has_latch[id] != 0 || incoming[id] != 2) continue;
    for (const Value parameter : function_.blocks[id].parameters) keepings_[parameter] = Keeping::uniform;
  }
}

/// An edge's moves are made before any lane goes round a loop again, so they count as uses in the block that it leaves.
void ValuePlan::mask_escaping_values() {
  for (const BlockId id : function_.blocks.ids()) {
    const auto use = [&](Value value) {
      if (!is_within_its_loop(value, id)) keepings_[value] = Keeping::masked;
    };
    for (const Value instruction : function_.blocks[id].body)
      std::ranges::for_each(function_.operands(instruction), use);
    for_each_use(function_.blocks[id].terminator, use);
  }
}

/// Returns whether anything changed that an earlier instruction depends on.
bool ValuePlan::mark_varying_values() {
  bool changed = false;
  const auto uniform = [&](Value value) { return is_uniform(value); };
  for (const BlockId id : function_.blocks.ids()) {
    for (const Value instruction : function_.blocks[id].body) {
      // A load writes all its results in one way.
      const IdRange<Value> results = function_.results(instruction);
      bool varies = !std::ranges::all_of(function_.operands(instruction), uniform);
      for (const Value result : results) varies |= !is_uniform(result);
      for (const Value result : results) {
        if (varies && keepings_[result] == Keeping::uniform) keepings_[result] = Keeping::whole;
      }
    }
    for (const Edge& edge : function_.blocks[id].terminator.edges()) {
      for (size_t position = 0; position < edge.arguments.size(); ++position) {
        Keeping& keeping = keepings_[function_.blocks[edge.target].parameters[position]];
        // Lanes that enter a loop straight from another bring the values of different iterations.
        const Value argument = edge.arguments[position];
        if (keeping != Keeping::uniform || (is_uniform(argument) && is_within_its_loop(argument, edge.target)))
          continue;
        keeping = Keeping::masked;
        changed |= edge.target <= id;
      }
    }
  }
  return changed;
}

/// Whether a value adds up its operands, which still have their values in the user's block.
bool ValuePlan::is_sum(Value value, BlockId user) const {
  const Op op = function_.op(value);
  return (op == Op::offset || op == Op::add || op == Op::to_address || op == Op::to_integer) &&
         is_within_its_loop(value, user);
}

AddressTerms ValuePlan::split(Value address, BlockId user, unsigned depth) const {
  if (function_.is_constant(address)) return {.displacement = function_.bits(address)};
  if (function_.is_leaf(address)) return {.object = address};
  if (depth < deepest_sum && is_sum(address, user)) {
    std::optional<AddressTerms> sum = AddressTerms();
    for (const Value operand : function_.operands(address)) {
      if (sum) sum = sum_of(*sum, split(operand, user, depth + 1));
    }
    if (sum) return *sum;
  }
  return is_uniform(address) ? AddressTerms{.uniform = address} : AddressTerms{.varying = address};
}

void ValuePlan::find_terms() {
  for (const BlockId id : function_.blocks.ids()) {
    for (const Value instruction : function_.blocks[id].body) {
      const Op op = function_.op(instruction);
      if ((op != Op::load && op != Op::store) || is_ordered(function_[instruction].access())) continue;
      term_positions_[instruction] = static_cast<uint32_t>(terms_.size());
      const Value varying = terms_.emplace_back(split(function_.operand(instruction, 0), id, 0)).varying;
      if (!varying || loops_.innermost[homes_[varying]] == loops_.innermost[id]) continue;
      if (keepings_[varying] == Keeping::whole) is_surveyed_early_[varying] = 1;
    }
  }
}

/// Backwards, so that what only needless instructions use is needless too.
void ValuePlan::count_uses() {
  const auto use = [&](Value value) { ++use_counts_[value]; };
  for (const Block& block : function_.blocks | std::views::reverse) {
    for_each_use(block.terminator, use);
    for (const Value instruction : block.body | std::views::reverse) {
      if (is_needed(instruction)) for_each_input(instruction, use);
    }
  }
}

}  // namespace heddle::execute
