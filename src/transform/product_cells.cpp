#include "transform/product_cells.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace heddle {
namespace {

constexpr size_t term_limit = 3;

class CellFinder {
 public:
  CellFinder(Function& function, BlockId block) : function_(function), body_(function.blocks[block].body) {}

  IdVector<CellId, Cell> run() {
    for (const Value value : body_) {
      if (const Value sum = split_by(value)) ids_[sum] = {};
    }
    for (const Value value : body_) {
      if (ids_.contains(value)) add_cell(value);
    }
    for (const Value value : body_) note_half(value);
    for (Cell& cell : cells_) {
      for (CellTerm& term : cell.terms) link(term);
    }
    return std::move(cells_);
  }

 private:
  using Key = std::vector<std::pair<Value, Value>>;

  /// The 64-bit value of which this one is the high half.
  [[nodiscard]] Value split_by(Value value) const {
    const Instruction& reader = function_[value];
    const bool shifts =
        reader.op == Op::shr_u && reader.type == Type::b64 && function_.is_constant(reader.words[1], 32);
    return shifts || reader.op == Op::high_half ? reader.words[0] : Value();
  }

  /// The same value in 32 bits, or else one that `split_by` knows; invalid if it is not seen to fit.
  Value word_of(Value value) {
    if (function_.type(value) == Type::b32 || split_by(value)) return value;
    if (function_.is_constant(value) && function_.bits(value) <= UINT32_MAX)
      return function_.constant(Type::b32, function_.bits(value));
    const bool extends = function_.op(value) == Op::zext && function_.type(function_.operand(value, 0)) == Type::b32;
    return extends ? function_.operand(value, 0) : Value();
  }

  /// Adds the terms of a sum of either width. The halves of other cells stay whole.
  bool collect(Value value, bool is_root, std::vector<CellTerm>& terms, size_t depth = 0) {
    const auto [a, b, unused] = function_[value].words;
    const Op op = is_root || (!ids_.contains(value) && !low_of_.contains(value)) ? function_.op(value) : Op::undefined;
    const bool may_open = is_root || function_.type(value) == Type::b64 || !is_term_.contains(value);
    if (depth > term_limit) return false;
    if (op == Op::add && may_open) return collect(a, false, terms, depth + 1) && collect(b, false, terms, depth + 1);
    if (op == Op::trunc && may_open && function_.type(a) == Type::b64) return collect(a, false, terms, depth + 1);
    const bool is_product = op == Op::mul && may_open;
    terms.push_back({.value = word_of(is_product ? a : value), .factor = is_product ? word_of(b) : Value()});
    return terms.back().value && (terms.back().factor || !is_product) && terms.size() <= term_limit;
  }

  /// The two ways to read a high half count as one.
  [[nodiscard]] Key key_of(const std::vector<CellTerm>& terms) const {
    const auto name = [&](Value value) { return value && split_by(value) ? split_by(value) : value; };
    Key key;
    for (const CellTerm& term : terms) key.push_back(std::minmax({name(term.value), name(term.factor)}));
    std::ranges::sort(key);
    return key;
  }

  void add_cell(Value sum) {
    Cell cell;
    const auto is_product = [](const CellTerm& term) { return static_cast<bool>(term.factor); };
    if (!collect(sum, true, cell.terms) || std::ranges::count_if(cell.terms, is_product) > 1) return;
    for (const CellTerm& term : cell.terms) {
      if (!term.factor) is_term_.insert(term.value);
    }
    by_terms_[key_of(cell.terms)] = ids_[sum] = CellId(cells_.size());
    cells_.add(std::move(cell));
  }

  [[nodiscard]] CellId cell_of(Value sum) const {
    const auto found = sum ? ids_.find(sum) : ids_.end();
    return found != ids_.end() ? found->second : CellId();
  }

  void note_half(Value value) {
    if (const CellId cell = cell_of(split_by(value))) cells_[cell].halves[1].push_back(value);
    const Op op = function_.op(value);
    if (function_.type(value) != Type::b32 || (op != Op::trunc && op != Op::add && op != Op::mul)) return;
    CellId cell = op == Op::trunc ? cell_of(function_.operand(value, 0)) : CellId();
    if (std::vector<CellTerm> terms; !cell && collect(value, true, terms)) {
      if (const auto found = by_terms_.find(key_of(terms)); found != by_terms_.end()) cell = found->second;
    }
    if (!cell) return;
    cells_[cell].halves[0].push_back(value);
    low_of_[value] = cell;
  }

  void link(CellTerm& term) {
    if (term.factor) return;
    term.source = cell_of(split_by(term.value));
    term.is_high = static_cast<bool>(term.source);
    if (const auto found = low_of_.find(term.value); found != low_of_.end()) term.source = found->second;
    if (term.source) ++cells_[term.source].takers[term.is_high ? 1 : 0];
  }

  Function& function_;
  const ValueList& body_;
  IdVector<CellId, Cell> cells_;
  absl::flat_hash_map<Value, CellId> ids_;  ///< Every value whose high half is used; invalid if it is no cell.
  absl::flat_hash_map<Value, CellId> low_of_;
  absl::flat_hash_set<Value> is_term_;
  absl::flat_hash_map<Key, CellId> by_terms_;
};

}  // namespace

IdVector<CellId, Cell> find_cells(Function& function, BlockId block) { return CellFinder(function, block).run(); }

}  // namespace heddle
