// A tree of selects and branches whose leaves are constants, and whose tests all look at one value, as a table.
#pragma once

#include <optional>

#include "analysis/control_flow.h"

namespace heddle {

/// The tree's value is `entries[index]`, where the index comes from `source` in one of three ways.
struct DecisionTable {
  enum class Indexing : uint8_t {
    bit_field,     ///< The bits from `first` up; the entries are a power of two.
    with_default,  ///< `source - first`, and the last entry for all that is out of range.
    clamped,       ///< `source - first` as signed numbers, and the nearest entry for all that is out of range.
  };

  Indexing indexing = Indexing::bit_field;
  Value source;
  int64_t first = 0;
  std::vector<uint64_t> entries;
};

class DecisionTrees {
 public:
  explicit DecisionTrees(const Function& function);

  /// How many constants a select or a block's parameter chooses among; 0 if it may be anything else.
  [[nodiscard]] uint32_t leaves(Value value) const { return leaves_[value]; }
  /// Nothing if the tests are of another kind, or the table would be mostly repeats.
  std::optional<DecisionTable> tabulate(Value root);
  /// The selects and parameters of the tree that was tabulated last.
  [[nodiscard]] const ValueList& nodes() const { return nodes_; }
  /// The block before a join, if the blocks between them do nothing but decide which way to come; else invalid.
  BlockId idle_since(BlockId join);

 private:
  [[nodiscard]] Value argument(Value parameter, EdgeId edge) const;
  bool collect_tests(Value root);
  bool collect_region(BlockId join);
  bool collect_comparisons(Value condition, int depth);
  [[nodiscard]] std::optional<DecisionTable> by_bit_field(Value root, size_t limit) const;
  [[nodiscard]] std::optional<DecisionTable> by_range(Value root, size_t limit) const;
  [[nodiscard]] uint64_t result(Value value, Value source, uint64_t bits) const;

  const Function& function_;
  Predecessors predecessors_;
  Dominators dominators_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, uint32_t> leaves_;
  // Of the tree in hand:
  ValueList nodes_;
  ValueList comparisons_;
  std::vector<BlockId> region_;  ///< The blocks whose branches decide its parameters.
  IdVector<BlockId, uint32_t> visits_;
  uint32_t visit_ = 0;
};

}  // namespace heddle
