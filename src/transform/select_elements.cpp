// Frees small private arrays that are indexed at run time: a load becomes a tree of selects among the elements that it
// may read, and a store a select for each element that it may write. `promote` then finds only constant offsets.
#include <algorithm>
#include <numeric>

#include "analysis/block_depths.h"
#include "analysis/memory_classes.h"
#include "analysis/ranges.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t slot_size_limit = 128;
constexpr size_t most_read = 32;
constexpr size_t most_written = 16;
constexpr uint32_t code_limit = 1000;  ///< For all the selects of one slot.
// What a word's trip to local memory is worth in selects. Lanes that index apart do not even coalesce.
constexpr double fixed_access_cost = 4;
constexpr double indexed_access_cost = 20;

struct Scaled {
  Value index;
  int64_t scale;
};

/// An access at `offset + stride * n` in a slot, where n is the sum of the terms.
struct Indexed {
  Value access;
  BlockId block;
  SlotId slot;
  std::vector<Scaled> terms;
  int64_t offset = 0;
  int64_t stride = 0;
  std::vector<int64_t> choices;  ///< The values of n that stay inside the slot, in order.
  bool moves_to_edges = false;   ///< A store whose n is a constant on each way into its block.
};

struct Account {
  bool is_rejected = false;
  BlockId last_touched;
  double saved = 0;
  double spent = 0;
  uint32_t code = 0;

  [[nodiscard]] bool pays() const { return !is_rejected && spent <= saved && code <= code_limit; }
};

class ElementSelection {
 public:
  ElementSelection(const Module& module, Function& function)
      : module_(module),
        function_(function),
        provenance_(module, function),
        accounts_(function.slots.size()),
        rewriter_(function) {}

  bool run() {
    for (const BlockId block : function_.blocks.ids()) {
      for (const Value instruction : function_.blocks[block].body) survey(block, instruction);
    }
    std::erase_if(indexed_, [&](const Indexed& access) { return !accounts_[access.slot].pays(); });
    if (indexed_.empty()) return false;
    size_t next = 0;
    rewriter_.run([&](Value instruction) {
      if (next == indexed_.size() || indexed_[next].access != instruction) return false;
      Indexed& access = indexed_[next++];
      return !access.moves_to_edges && rewrite(access);
    });
    for (const Indexed& store : indexed_) {
      if (store.moves_to_edges) move_to_edges(store);
    }
    normalise_control_flow(function_);
    return true;
  }

 private:
  void survey(BlockId block, Value instruction) {
    const Op op = function_.op(instruction);
    if (!is_simple_access(op) && !is_bulk_access(op)) return;
    for (const Value address : function_.operands(instruction).first(is_bulk_access(op) ? 2 : 1)) {
      const SlotId slot = provenance_.slot(address);
      if (!slot || accounts_[slot].is_rejected) continue;
      accounts_[slot].is_rejected = !provenance_.is_private(address) || function_.slots[slot].size > slot_size_limit ||
                                    !note_access({.access = instruction, .block = block, .slot = slot});
      accounts_[slot].last_touched = block;
    }
  }

  /// Returns whether the access leaves its slot a chance.
  bool note_access(Indexed indexed) {
    const bool is_load = is_plain(function_, indexed.access, Op::load);
    if (!is_load && !is_plain(function_, indexed.access, Op::store)) return false;
    if (facts_.empty()) {
      facts_ = compute_ranges(module_, function_);
      depths_ = block_depths(function_);
    }
    if (!decompose(indexed)) return false;
    Account& account = accounts_[indexed.slot];
    const uint32_t words = (access_size(function_, indexed.access) + 3) / 4;
    const double frequency = depths_[indexed.block].frequency();
    account.saved += frequency * words * (indexed.terms.empty() ? fixed_access_cost : indexed_access_cost);
    if (indexed.terms.empty()) return true;

    list_choices(indexed);
    const size_t count = indexed.choices.size();
    indexed.moves_to_edges = !is_load && account.last_touched != indexed.block && is_decided_by_edges(indexed);
    if (!indexed.moves_to_edges) {
      if (count == 0 || count > (is_load ? most_read : most_written)) return false;
      const size_t cost = is_load ? (count - 1) * words + std::bit_width(count - 1) : count * (words + 1);
      account.spent += frequency * cost;
      account.code += cost;
    }
    indexed_.push_back(std::move(indexed));
    return true;
  }

  bool decompose(Indexed& indexed) const {
    constexpr int link_limit = 8;
    Value address = function_.operand(indexed.access, 0);
    for (int links = 0; function_.op(address) != Op::slot_address; address = function_.operand(address, 0)) {
      if (function_.op(address) != Op::offset || ++links > link_limit) return false;
      const Value index = function_.operand(address, 1);
      if (function_.is_constant(index)) {
        if (!is_small(index)) return false;
        indexed.offset += facts_[index].low;
      } else {
        indexed.terms.push_back(scaled(index));
        indexed.stride = std::gcd(indexed.stride, indexed.terms.back().scale);
      }
    }
    for (Scaled& term : indexed.terms) term.scale /= indexed.stride;
    return true;
  }

  [[nodiscard]] bool is_small(Value value) const {
    constexpr int64_t limit = int64_t{1} << 40;
    return facts_[value].low > -limit && facts_[value].high < limit;
  }

  /// A product that might wrap is left whole.
  [[nodiscard]] Scaled scaled(Value index) const {
    const Instruction& product = function_[index];
    const auto [factor, constant, unused] = product.words;
    if ((product.op == Op::shl || product.op == Op::mul) && function_.is_constant(constant) &&
        (is_small(factor) || (product.flags & flag::no_signed_wrap) != 0)) {
      const uint64_t scale = evaluate(function_.form(index), 1, function_.bits(constant));
      if (scale != 0 && scale <= slot_size_limit) return {factor, static_cast<int64_t>(scale)};
    }
    return {index, 1};
  }

  void list_choices(Indexed& indexed) const {
    const Slot& slot = function_.slots[indexed.slot];
    const Facts facts = indexed.terms.size() == 1 ? facts_[indexed.terms[0].index] : Facts::unknown(64);
    const uint32_t step = std::min(slot.alignment, function_[indexed.access].access().alignment);
    for (int64_t position = 0; position + access_size(function_, indexed.access) <= slot.size; position += step) {
      if ((position - indexed.offset) % indexed.stride != 0) continue;
      const int64_t choice = (position - indexed.offset) / indexed.stride;
      if (choice >= facts.low && choice <= facts.high && (choice & facts.zeros) == 0 && (~choice & facts.ones) == 0)
        indexed.choices.push_back(choice);
    }
  }

  [[nodiscard]] Value unextended(Value value) const {
    return function_.op(value) == Op::sext || function_.op(value) == Op::zext ? function_.operand(value, 0) : value;
  }

  /// What a value that a block does not compute is on an edge into it.
  [[nodiscard]] Value on_edge(Value value, EdgeId id) const {
    const Edge& edge = edge_at(function_, id);
    const ValueList& parameters = function_.blocks[edge.target].parameters;
    const auto found = std::ranges::find(parameters, value);
    return found == parameters.end() ? value : edge.arguments[found - parameters.begin()];
  }

  /// This is what unrolling leaves of a loop that searches for a place.
  bool is_decided_by_edges(const Indexed& store) {
    const Value index = unextended(store.terms[0].index);
    if (store.terms.size() != 1 || function_.op(index) != Op::parameter || store.block == entry_block) return false;
    if (!predecessors_) {
      predecessors_ = predecessors_of(function_);
      homes_ = defining_blocks(function_);
    }
    const auto is_computed_here = [&](Value value) {
      return homes_[value] == store.block && function_.op(value) != Op::parameter;
    };
    const auto decides = [&](EdgeId edge) {
      return edge.source < store.block && function_.is_constant(on_edge(index, edge));
    };
    return std::ranges::none_of(function_.operands(store.access).subspan(1), is_computed_here) &&
           std::ranges::all_of((*predecessors_)[store.block], decides);
  }

  void move_to_edges(const Indexed& store) {
    std::erase(function_.blocks[store.block].body, store.access);
    const Value index = store.terms[0].index;
    for (const EdgeId edge : (*predecessors_)[store.block]) {
      // Another store of the same block may have put a block on this edge already.
      const BlockId next = edge_at(function_, edge).target;
      const EdgeId last = next == store.block ? edge : EdgeId{.source = next};
      ValueList values;
      for (const Value value : function_.operands(store.access).subspan(1)) values.push_back(on_edge(value, last));
      Builder builder(function_, next == store.block ? function_.add_block() : next);
      builder.location = function_.location(store.access);
      const Value choice = builder.resize(on_edge(unextended(index), last), Type::b64, function_.op(index) == Op::sext);
      const Value address = builder.binary(Op::offset, builder.offset(function_.slot_address(store.slot), store.offset),
                                           builder.with_constant(Op::mul, choice, store.stride));
      builder.store(address, values, function_[store.access].access());
      if (next == store.block)
        builder.jump(next, std::exchange(edge_at(function_, edge), {.target = builder.block}).arguments);
    }
  }

  /// The low half of n tells the choices apart.
  Value selector(const Indexed& indexed) {
    Value sum = rewriter_.b32(0);
    for (const auto [index, scale] : indexed.terms) {
      const Value term = rewriter_.with_constant(Op::mul, rewriter_.resize(rewriter_.current(index), Type::b32), scale);
      sum = rewriter_.binary(Op::add, sum, term);
    }
    return sum;
  }

  Value address_of(const Indexed& indexed, int64_t choice, uint32_t byte = 0) {
    return rewriter_.offset(function_.slot_address(indexed.slot), indexed.offset + indexed.stride * choice + byte);
  }

  /// Splits the choices on the highest bit in which they differ, so that a level of the tree shares one test.
  Value read(const Indexed& load, std::span<const int64_t> choices, Value selector, uint32_t element) {
    const Type type = function_.type(load.access);
    if (choices.size() == 1) return rewriter_.load(type, address_of(load, choices[0], element * size_of(type)), {});
    const uint32_t bit = std::bit_floor(static_cast<uint32_t>(choices.front() ^ choices.back()));
    const auto is_like_first = [&](int64_t choice) { return ((choice ^ choices.front()) & bit) == 0; };
    const size_t half = std::ranges::find_if_not(choices, is_like_first) - choices.begin();
    const Value first = read(load, choices.first(half), selector, element);
    const Value second = read(load, choices.subspan(half), selector, element);
    const Value tested = rewriter_.with_constant(Op::bit_and, selector, bit);
    return rewriter_.select(rewriter_.with_constant(Op::eq, tested, choices.front() & bit), first, second);
  }

  bool rewrite(const Indexed& indexed) {
    const Value chosen = selector(indexed);
    for (uint32_t element = 0; element < function_.results(indexed.access).size(); ++element)
      rewriter_.replace(indexed.access.plus(element), read(indexed, indexed.choices, chosen, element));
    for (uint32_t element = 0; element + 1 < function_.operands(indexed.access).size(); ++element) {
      const Value value = function_.operand(indexed.access, 1 + element);
      for (const int64_t choice : indexed.choices) {
        const Value address = address_of(indexed, choice, element * size_of(function_.type(value)));
        const Value old = rewriter_.load(function_.type(value), address, {});
        rewriter_.store(address, rewriter_.select(rewriter_.with_constant(Op::eq, chosen, choice), value, old), {});
      }
    }
    return true;
  }

  const Module& module_;
  Function& function_;
  Provenance provenance_;
  IdVector<SlotId, Account> accounts_;
  std::vector<Indexed> indexed_;  ///< In the order of the code.
  Rewriter rewriter_;
  // Computed when first needed.
  FactTable facts_;
  IdVector<BlockId, BlockDepth> depths_;
  std::optional<Predecessors> predecessors_;
  IdVector<Value, BlockId> homes_;
};

}  // namespace

bool select_elements(Module& module, Function& function) {
  const auto is_small = [](const Slot& slot) { return slot.size <= slot_size_limit; };
  return std::ranges::any_of(function.slots, is_small) && ElementSelection(module, function).run();
}

}  // namespace heddle
