// Which object each address points into, and whether two accesses can touch the same bytes.
#pragma once

#include "ir/module.h"

namespace heddle {

/// An address as another one plus a constant.
struct SplitAddress {
  Value base;
  int64_t offset = 0;
};

SplitAddress split_address(const Function& function, Value address);

/// The bytes that a `load`, `store`, `atomic` or `compare_exchange` touches.
uint32_t access_size(const Function& function, Value access);

/// Whether an op is one of those four, whose first operand is the address.
constexpr bool is_simple_access(Op op) {
  return op == Op::load || op == Op::store || op == Op::atomic || op == Op::compare_exchange;
}

constexpr bool is_bulk_access(Op op) { return op == Op::copy || op == Op::copy_overlapping || op == Op::fill; }

/// Whether a load reads memory that stays the same throughout the launch.
bool is_invariant_load(const Function& function, Value load);

/// An argument of a call through which an address is known not to escape.
struct Loan {
  Value call;
  uint32_t position = 0;
};

class Provenance {
 public:
  /// `loans` are in the order of the code.
  Provenance(const Module& module, const Function& function, std::span<const Loan> loans = {});

  /// The `slot_address`, `address_of` or function parameter that an address is derived from; invalid if unknown.
  [[nodiscard]] Value root(Value address) const { return roots_[address]; }
  /// The root, unless the address may have been moved to another object by integer arithmetic.
  [[nodiscard]] Value trusted_root(Value address) const;
  /// The slot that an address points into; invalid if it points elsewhere or that is unknown.
  [[nodiscard]] SlotId slot(Value address) const {
    const Value found = root(address);
    return found && function_.op(found) == Op::slot_address ? SlotId(function_[found].immediate()) : SlotId();
  }
  /// Whether an address derived from a root goes anywhere that this analysis cannot follow.
  [[nodiscard]] bool escapes(Value root) const { return (states_[root] & escaped) != 0; }
  /// Whether an address points into a slot that only the function's own visible accesses can reach.
  [[nodiscard]] bool is_private(Value address) const { return slot(address) && !escapes(root(address)); }
  /// Whether an address comes from a `restrict` parameter that does not escape.
  [[nodiscard]] bool is_restricted(Value address) const {
    return root(address) && states_[root(address)] == is_restrict;
  }

  /// Whether the objects behind two addresses may be the same.
  [[nodiscard]] bool may_share_object(Value a, Value b) const;
  /// For two simple accesses.
  [[nodiscard]] bool may_alias(Value a, Value b) const;

 private:
  static constexpr uint8_t escaped = 1;
  static constexpr uint8_t exposed = 2;  ///< As an integer, from which an offset to any other object can be computed.
  static constexpr uint8_t is_restrict = 4;

  void find_roots();
  bool sweep_roots(IdVector<Value, uint8_t>& reached);
  void find_escapes(std::span<const Loan> loans);
  [[nodiscard]] Value root_of_bits(Value value) const;
  void mark_escape(Value value);
  void mark_escaping_operands(Value instruction, std::span<const Loan>& loans);

  [[nodiscard]] bool are_distinct(Value root, Value other) const;

  const Module& module_;
  const Function& function_;
  IdVector<Value, Value> roots_;
  IdVector<Value, uint8_t> states_;
};

}  // namespace heddle
