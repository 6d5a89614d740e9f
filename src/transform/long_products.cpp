// Rebuilds long multiplications as chains of multiply-adds that pass their carries in the flag.
//
// Cells that pass their high halves along form a row, and rows that add into each other's results form one sum. What
// comes out of it are the digits of that sum, however it is added up. Products in even and in odd columns
// go to two accumulators, so that each lands on an aligned pair of registers and is one instruction on NVIDIA (Emmart,
// Luitjens, Weems and Woolley, 2016).
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "transform/passes.h"
#include "transform/product_cells.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr size_t fewest_products = 4;
constexpr size_t column_limit = 256;

struct Half {
  CellId cell;
  bool is_high = false;
};

struct Input {
  size_t column;
  CellTerm term;
};

struct Sum {
  std::vector<Half> digits;
  std::vector<Input> words;
  std::vector<std::vector<Input>> rows;  ///< Of products, by rising column.
};

class Accumulator {
 public:
  Accumulator(Builder& builder, size_t columns) : builder_(builder), words_(columns + 2), bounds_(columns + 2) {}

  [[nodiscard]] Value word(size_t column) const { return words_[column] ? words_[column] : builder_.b32(0); }
  [[nodiscard]] bool is_free(size_t column) const { return !words_[column]; }
  void add_word(size_t column, Value value) {
    const bool was_free = is_free(column);
    add(column, value);
    if (was_free) carry_ = {};
    end_chain();
  }

  /// Products of one chain come by rising column, at least two apart.
  void add_product(size_t column, Value a, Value b) {
    pass_carry_up_to(column);
    if (!carry_ && is_free(column) && is_free(column + 1)) {
      start_with_product(column, a, b);
      return;
    }
    // A product is at most 2^64 - 2^33 + 1.
    const bool may_overflow = bounds_[column] + (bounds_[column + 1] << 32) >= 2 * uint64_t{UINT32_MAX};
    add(column, builder_.binary(Op::mul, a, b));
    add(column + 1, builder_.binary(Op::mul_high_u, a, b));
    if (!may_overflow) carry_ = {};
  }

  void add(size_t column, Value value) {
    const Value in = carry_ ? carry_ : builder_.constant(Type::pred, 0);
    const Value old = word(column);
    words_[column] = builder_.ternary(Op::add_carry, value, old, in);
    bounds_[column] = UINT32_MAX;
    carry_ = builder_.ternary(Op::carry_out, value, old, in);
    next_ = column + 1;
  }

  void end_chain() {
    pass_carry_up_to(words_.size());
    carry_ = {};
  }

 private:
  /// The freeze keeps simplification from computing the halves apart.
  void start_with_product(size_t column, Value a, Value b) {
    const Value wide = builder_.resize(a, Type::b64);
    const Value product = builder_.unary(Op::freeze, builder_.binary(Op::mul, wide, builder_.resize(b, Type::b64)));
    add_word(column, builder_.resize(product, Type::b32));
    add_word(column + 1, builder_.unary(Op::high_half, product));
  }

  void pass_carry_up_to(size_t end) {
    while (carry_ && next_ < end) {
      const size_t column = next_;
      const uint64_t bound = bounds_[column] + 1;
      add(column, builder_.b32(0));
      if (bound > UINT32_MAX) continue;
      bounds_[column] = bound;
      carry_ = {};
    }
  }

  Builder& builder_;
  ValueList words_;
  std::vector<uint64_t> bounds_;
  Value carry_;
  size_t next_ = 0;  ///< The column that the carry goes into.
};

/// Where values are defined and first used in one block. Those from before it are at 0.
struct Timeline {
  absl::flat_hash_map<Value, uint32_t> defined;
  absl::flat_hash_map<Value, uint32_t> first_use;
  absl::flat_hash_set<Value> used_beyond_sums;

  Timeline(const Function& function, const ValueList& body) {
    for (uint32_t position = 1; position <= body.size(); ++position) {
      const Value value = body[position - 1];
      const bool sums =
          function.op(value) == Op::add || function.op(value) == Op::zext || function.op(value) == Op::lt_u;
      for (const Value result : function.results(value)) defined[result] = position;
      for (const Value operand : function.operands(value)) {
        first_use.try_emplace(operand, position);
        if (!sums) used_beyond_sums.insert(operand);
      }
    }
  }

  [[nodiscard]] uint32_t ready(const Input& input) const {
    const auto at = [&](Value value) { return defined.contains(value) ? defined.at(value) : 0; };
    return std::max(at(input.term.value), at(input.term.factor));
  }
};

class LongProducts {
 public:
  LongProducts(Function& function, BlockId block, Cells cells, Replacements& replacements)
      : function_(function),
        builder_(function, block),
        replacements_(replacements),
        cells_(std::move(cells)),
        timeline_(function, function.blocks[block].body),
        successors_(cells_.size()),
        places_(cells_.size()) {}

  void run() {
    for (const CellId head : form_rows()) add_row(head);
    std::vector<std::pair<uint32_t, size_t>> schedule;
    for (size_t index = 0; index < sums_.size(); ++index) {
      if (const auto position = reserve_position(sums_[index])) schedule.emplace_back(*position, index);
    }
    std::ranges::sort(schedule);
    const ValueList body = std::exchange(function_.blocks[builder_.block].body, {});
    auto next = schedule.begin();
    for (uint32_t position = 0; position <= body.size(); ++position) {
      if (position != 0) builder_.place(body[position - 1]);
      for (; next != schedule.end() && next->first == position; ++next) emit(sums_[next->second]);
    }
  }

 private:
  struct Place {
    size_t sum = SIZE_MAX;
    size_t column = 0;
  };

  [[nodiscard]] const ValueList& values_of(Half half) const { return cells_[half.cell].halves[half.is_high ? 1 : 0]; }

  /// Whether only one cell needs a half, so that it need not exist any more once they are summed together.
  [[nodiscard]] bool is_passed_on(const CellTerm& term) const {
    return term.source && cells_[term.source].takers[term.is_high ? 1 : 0] == 1 &&
           std::ranges::none_of(values_of({term.source, term.is_high}),
                                [&](Value value) { return timeline_.used_beyond_sums.contains(value); });
  }

  /// Moves each cell's carry from its terms to `successors_`, and returns the cells that have none.
  std::vector<CellId> form_rows() {
    std::vector<CellId> heads;
    for (const CellId id : cells_.ids()) {
      std::vector<CellTerm>& terms = cells_[id].terms;
      const auto rank = [&](const CellTerm& term) {
        return term.is_high && is_passed_on(term) ? term.source.index + 1 : 0;
      };
      const auto latest = std::ranges::max_element(terms, {}, rank);
      if (rank(*latest) == 0) {
        heads.push_back(id);
      } else {
        successors_[latest->source] = id;
        terms.erase(latest);
      }
    }
    return heads;
  }

  [[nodiscard]] uint32_t first_use(Half half) const {
    uint32_t first = UINT32_MAX;
    for (const Value value : values_of(half)) {
      if (timeline_.first_use.contains(value)) first = std::min(first, timeline_.first_use.at(value));
    }
    return first;
  }

  /// The sum with a row added from that column up. Nothing if the row does not take the place of the digits there, or
  /// needs an input that comes after another digit is used.
  [[nodiscard]] std::optional<Sum> with_row(Sum sum, CellId head, size_t start) const {
    const size_t old_size = sum.digits.size();
    std::vector<Input>& products = sum.rows.emplace_back();
    uint32_t ready = 0;
    size_t column = start;
    for (CellId id = head; id; id = successors_[id], ++column) {
      sum.digits.resize(std::max(sum.digits.size(), column + 2));
      const Half old = column < old_size ? sum.digits[column] : Half();
      bool is_taken = !old.cell;
      for (const CellTerm& term : cells_[id].terms) {
        if (term.source == old.cell && term.is_high == old.is_high && is_passed_on(term)) {
          is_taken = true;
        } else {
          ready =
              std::max(ready, timeline_.ready((term.factor ? products : sum.words).emplace_back(Input{column, term})));
        }
      }
      if (!is_taken) return {};
      sum.digits[column] = {id, false};
      if (!successors_[id]) sum.digits[column + 1] = {id, true};
    }
    const auto is_used_before = [&](Half half) { return first_use(half) <= ready; };
    if (column < old_size || std::ranges::any_of(std::span(sum.digits).first(start), is_used_before)) return {};
    return sum;
  }

  void add_row(CellId head) {
    const auto anchor = std::ranges::find_if(cells_[head].terms, [&](const CellTerm& term) {
      return is_passed_on(term) && places_[term.source].sum != SIZE_MAX;
    });
    Place place{.sum = sums_.size()};
    std::optional<Sum> joined;
    if (anchor != cells_[head].terms.end()) {
      const Place from = places_[anchor->source];
      const size_t column = from.column + (anchor->is_high ? 1 : 0);
      if (column < column_limit && sums_[from.sum].rows.size() < column_limit)
        joined = with_row(sums_[from.sum], head, column);
      if (joined) place = {from.sum, column};
    }
    if (joined) {
      sums_[place.sum] = std::move(*joined);
    } else {
      sums_.push_back(*with_row({}, head, 0));
    }
    for (CellId id = head; id; id = successors_[id], ++place.column) places_[id] = place;
  }

  /// Where a sum goes: as soon as its inputs are there. Nothing if a digit is needed before that, or it does not pay.
  std::optional<uint32_t> reserve_position(const Sum& sum) {
    std::vector<Input> inputs = sum.words;
    for (const std::vector<Input>& row : sum.rows) inputs.insert(inputs.end(), row.begin(), row.end());
    if (inputs.size() - sum.words.size() < fewest_products) return {};
    uint32_t position = 0;
    for (const Input& input : inputs) position = std::max(position, timeline_.ready(input));
    if (std::ranges::any_of(sum.digits, [&](Half half) { return first_use(half) <= position; })) return {};
    absl::flat_hash_set<Value> digits;
    for (const Half half : sum.digits) digits.insert(values_of(half).begin(), values_of(half).end());
    const auto is_digit = [&](const Input& input) {
      return digits.contains(input.term.value) || digits.contains(input.term.factor);
    };
    if (std::ranges::any_of(inputs, is_digit)) return {};
    for (const Value digit : digits) timeline_.defined[digit] = position;
    for (const Input& input : inputs) {
      for (const Value value : {input.term.value, input.term.factor}) {
        if (value) timeline_.first_use[value] = std::min(timeline_.first_use[value], position);
      }
    }
    return position;
  }

  /// The 32-bit parts of a word, lowest first.
  ValueList parts_of(Value value, size_t count) {
    ValueList parts{builder_.resize(value, Type::b32)};
    if (count == 2) parts.push_back(builder_.unary(Op::high_half, value));
    return parts;
  }

  /// The products of a row with one part of their second factors make one chain in each accumulator.
  void add_products(std::array<Accumulator, 2>& accumulators, const std::vector<Input>& row, size_t count) {
    for (size_t second = 0; second < count; ++second) {
      for (size_t parity = 0; parity < 2; ++parity) {
        for (const auto& [column, term] : row) {
          const size_t first = (parity + column * count + second) % 2;
          if (first >= count) continue;
          accumulators[parity].add_product(column * count + first + second, parts_of(term.value, count)[first],
                                           parts_of(term.factor, count)[second]);
        }
        accumulators[parity].end_chain();
      }
    }
  }

  void emit(const Sum& sum) {
    const size_t count = size_of(cells_[sum.digits[0].cell].word) / 4;
    const size_t columns = sum.digits.size() * count;
    builder_.location = function_.location(values_of(sum.digits.back())[0]);
    std::array accumulators = {Accumulator(builder_, columns), Accumulator(builder_, columns)};
    for (const Input& input : sum.words) {
      size_t column = input.column * count;
      for (const Value part : parts_of(input.term.value, count)) {
        accumulators[accumulators[0].is_free(column) ? 0 : 1].add_word(column, part);
        ++column;
      }
    }
    for (const std::vector<Input>& row : sum.rows) add_products(accumulators, row, count);
    Accumulator& total = accumulators[0];
    for (size_t column = 0; column < columns; ++column) total.add(column, accumulators[1].word(column));
    for (size_t column = 0; column < columns; column += count) {
      const Value digit =
          count == 1 ? total.word(column) : builder_.binary(Op::join, total.word(column), total.word(column + 1));
      for (const Value value : values_of(sum.digits[column / count]))
        replacements_.add(value, builder_.resize(digit, function_.type(value)));
    }
  }

  Function& function_;
  Builder builder_;
  Replacements& replacements_;
  Cells cells_;
  Timeline timeline_;
  IdVector<CellId, CellId> successors_;
  IdVector<CellId, Place> places_;
  std::vector<Sum> sums_;
};

}  // namespace

bool rebuild_long_products(Module& /*module*/, Function& function) {
  Replacements replacements(function);
  for (const BlockId block : function.blocks.ids()) {
    size_t wide = 0;
    std::array<size_t, 2> high = {};
    for (const Value value : function.blocks[block].body) {
      const bool is_long = function.type(value) == Type::b64;
      if (function.op(value) == Op::mul_high_u) ++high[is_long ? 1 : 0];
      if (function.op(value) == Op::mul && is_long && function.op(function.operand(value, 0)) == Op::zext) ++wide;
    }
    if (std::max({wide, high[0], high[1]}) < fewest_products) continue;
    Cells cells = wide >= std::max(high[0], high[1])
                      ? find_wide_cells(function, block)
                      : find_compared_cells(function, block, high[0] > high[1] ? Type::b32 : Type::b64);
    LongProducts(function, block, std::move(cells), replacements).run();
  }
  replacements.apply(function);
  return !replacements.empty();
}

}  // namespace heddle
