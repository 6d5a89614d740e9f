// How vector code keeps each value of a function, and the terms of each access's address.
//
// In a warp that is in step, groups that wait are always later in the code than the one that runs. So a register may be
// written in every lane unless it holds a block's parameter, which waiting lanes have set already, or a value that
// lanes take out of a loop while others go round again. A value is uniform if it is neither of those and is made from
// uniform values; so is a parameter of a loop that lanes enter by one edge and repeat by one.
#pragma once

#include "execute/registers.h"

namespace heddle::execute {

/// An address as a sum. Any of the values may be missing.
struct AddressTerms {
  Value varying;
  Value uniform;
  Value object;  ///< A leaf that is not a number.
  uint64_t displacement = 0;
};

class ValuePlan {
 public:
  /// Without `is_for_vectors`, every instruction is kept as it is and every value is masked. `is_launched`
  /// says that the function gets the arguments of the launch.
  ValuePlan(const Function& function, const LoopRanges& loops, bool is_for_vectors, bool is_launched);

  [[nodiscard]] Keeping keeping(Value value) const { return keepings_[value]; }
  /// Whether an instruction is a plain load or store that has `terms` in place of its first operand.
  [[nodiscard]] bool has_terms(Value instruction) const;
  [[nodiscard]] const AddressTerms& terms(Value access) const { return terms_[term_positions_[access]]; }
  /// Whether a value is a term of an access in a loop that it does not change in, and so is surveyed where it is made.
  [[nodiscard]] bool is_surveyed_early(Value value) const { return is_surveyed_early_[value] != 0; }
  [[nodiscard]] uint32_t use_count(Value value) const { return use_counts_[value]; }
  /// False for pure instructions that nothing needs, such as the sums that terms replace.
  [[nodiscard]] bool is_needed(Value instruction) const;

  /// Visits the values that an instruction's steps read.
  template <typename Visitor>
  void for_each_input(Value instruction, const Visitor& visit) const {
    std::span<const Value> operands = function_.operands(instruction);
    if (has_terms(instruction)) {
      for (const Value term : {terms(instruction).varying, terms(instruction).uniform}) {
        if (term) visit(term);
      }
      operands = operands.subspan(1);
    }
    for (const Value operand : operands) visit(operand);
  }

 private:
  [[nodiscard]] bool is_uniform(Value value) const;
  [[nodiscard]] bool may_be_uniform(Value instruction) const;
  [[nodiscard]] bool is_within_its_loop(Value value, BlockId user) const;
  [[nodiscard]] bool is_sum(Value value, BlockId user) const;
  void find_homes(bool is_launched);
  void mask_escaping_values();
  void assume_uniform_loops();
  bool mark_varying_values();
  [[nodiscard]] AddressTerms split(Value address, BlockId user, unsigned depth) const;
  void find_terms();
  void count_uses();

  const Function& function_;
  const LoopRanges& loops_;
  bool is_for_vectors_;
  IdVector<Value, BlockId> homes_;
  IdVector<Value, Keeping> keepings_;
  IdVector<Value, uint32_t> use_counts_;
  IdVector<Value, uint32_t> term_positions_;
  IdVector<Value, uint8_t> is_surveyed_early_;
  std::vector<AddressTerms> terms_;
};

}  // namespace heddle::execute
