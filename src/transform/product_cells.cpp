#include "transform/product_cells.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

namespace heddle {
namespace {

constexpr size_t term_limit = 3;

/// Simplification computes a low half apart from its cell, in 32 bits; it is recognised by having the same terms.
class CellFinder {
 public:
  CellFinder(Function& function, BlockId block) : function_(function), body_(function.blocks[block].body) {}

  Cells run() {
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
  Cells cells_;
  absl::flat_hash_map<Value, CellId> ids_;  ///< Every value whose high half is used; invalid if it is no cell.
  absl::flat_hash_map<Value, CellId> low_of_;
  absl::flat_hash_set<Value> is_term_;
  absl::flat_hash_map<Key, CellId> by_terms_;
};

class ComparedCells {
 public:
  ComparedCells(const Function& function, BlockId block) : function_(function), body_(function.blocks[block].body) {}

  Cells run(Type word) {
    for (const Value value : body_) {
      if (function_.op(value) == Op::mul) products_[factors_of(value)] = value;
    }
    // Latest first, since a high half that has had only some of its carries looks like one too.
    std::vector<Cell> found;
    for (const Value value : body_ | std::views::reverse) {
      if (function_.type(value) != word || parts_.contains(value)) continue;
      if (auto cell = cell_with_high(value)) found.push_back(std::move(*cell));
    }
    Cells cells;
    for (Cell& cell : found | std::views::reverse) add(cells, std::move(cell));
    return cells;
  }

 private:
  [[nodiscard]] std::pair<Value, Value> factors_of(Value product) const {
    return std::minmax({function_.operand(product, 0), function_.operand(product, 1)});
  }

  /// The sum `s` of a carry `s < x`, where x is an operand of s.
  [[nodiscard]] Value sum_that_carries(Value carry) const {
    if (function_.op(carry) != Op::zext || function_.op(function_.operand(carry, 0)) != Op::lt_u) return {};
    const auto [sum, x, unused] = function_[function_.operand(carry, 0)].words;
    const bool wraps =
        function_.op(sum) == Op::add && (function_.operand(sum, 0) == x || function_.operand(sum, 1) == x);
    return wraps ? sum : Value();
  }

  std::optional<Cell> cell_with_high(Value high) {
    if (function_.op(high) != Op::add && function_.op(high) != Op::mul_high_u) return {};
    ValueList parts{high};
    ValueList sums;
    Value product;
    for (size_t next = 0; next < parts.size(); ++next) {
      const Value part = parts[next];
      if (function_.op(part) == Op::add && parts.size() < 2 * term_limit - 1) {
        parts.insert(parts.end(), {function_.operand(part, 0), function_.operand(part, 1)});
      } else if (function_.op(part) == Op::mul_high_u && !product) {
        product = part;
      } else if (!sums.emplace_back(sum_that_carries(part))) {
        return {};
      }
    }
    if (!product || !products_.contains(factors_of(product))) return {};
    Cell cell{.word = function_.type(high), .terms = {{function_.operand(product, 0), function_.operand(product, 1)}}};
    Value low = products_.at(factors_of(product));
    std::ranges::sort(sums);
    for (const Value sum : sums) {
      const auto [a, b, unused] = function_[sum].words;
      if (a != low && b != low) return {};
      cell.terms.push_back({.value = a == low ? b : a});
      low = sum;
    }
    cell.halves = {ValueList{low}, ValueList{high}};
    parts_.insert(parts.begin(), parts.end());
    return cell;
  }

  void add(Cells& cells, Cell cell) {
    for (CellTerm& term : cell.terms) {
      const auto found = term.factor ? halves_.end() : halves_.find(term.value);
      if (found == halves_.end()) continue;
      std::tie(term.source, term.is_high) = found->second;
      ++cells[term.source].takers[term.is_high ? 1 : 0];
    }
    // A value that is a half of two cells would be replaced twice.
    if (halves_.contains(cell.halves[0][0])) return;
    for (const bool is_high : {false, true}) halves_[cell.halves[is_high ? 1 : 0][0]] = {CellId(cells.size()), is_high};
    cells.add(std::move(cell));
  }

  const Function& function_;
  const ValueList& body_;
  absl::flat_hash_map<std::pair<Value, Value>, Value> products_;
  absl::flat_hash_set<Value> parts_;
  absl::flat_hash_map<Value, std::pair<CellId, bool>> halves_;
};

}  // namespace

Cells find_wide_cells(Function& function, BlockId block) { return CellFinder(function, block).run(); }

Cells find_compared_cells(const Function& function, BlockId block, Type word) {
  return ComparedCells(function, block).run(word);
}

}  // namespace heddle
