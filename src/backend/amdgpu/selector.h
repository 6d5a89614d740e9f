// What selecting an instruction needs: where its operands are, and a place for its results.
//
// A predicate is a mask, whose bits for inactive lanes are arbitrary. So are the bits above a b8 or b16 in its
// register. An address in shared or local memory has a high half of 0. Selection may emit what turns out to be unused,
// such as the multiplication that an addition then takes in: dead code is removed afterwards.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include "analysis/facts.h"
#include "backend/amdgpu/emitter.h"

namespace heddle::amdgpu {

struct Context;

class Selector : public Emitter {
 public:
  Selector(const Context& context, MachineFunction& function);

  const Context& context;
  const Module& module;
  const Function& function;
  bool flushes_singles;  ///< The mode in which the code will run.

  /// Where a value is, for use in the current block.
  Halves halves(Value value);
  Operand low(Value value) { return halves(value).low; }
  Operand high(Value value) { return halves(value).high; }
  Operand mask(Value predicate) { return halves(predicate).low; }

  /// Says where a result is. A value of up to 32 bits, or a predicate, is in `low` alone.
  void define(Value value, Halves halves);
  /// The same for one operand, which has two registers for a 64-bit value.
  void define(Value value, Operand whole);

  [[nodiscard]] const Facts& facts(Value value) const;
  [[nodiscard]] uint32_t uses(Value value) const;
  /// Whether the operands of the instruction behind a value may be read in its place. Those from another block may not
  /// be, unless it is in the same loops: they would live longer, or hold another iteration's values.
  [[nodiscard]] bool can_look_through(Value value) const;
  /// Whether a value is an `op` that may be looked through, and that nothing else uses.
  [[nodiscard]] bool can_absorb(Value value, Op op) const {
    return function.op(value) == op && uses(value) == 1 && can_look_through(value);
  }

  /// Throws the `InputError` that says that the chip cannot do `construct`.
  [[noreturn]] void refuse(Value instruction, std::string_view construct) const;

  /// Waits until all of the wave's accesses have finished.
  void wait_for_memory();

  /// Sets SCC to a uniform predicate.
  void set_scc(Value predicate);
  /// Whether a predicate is the same in all active lanes.
  [[nodiscard]] bool is_uniform(Value predicate) const;
  /// A copy of a few scalars or constants in vector registers, shared with the instructions nearby that need the same.
  Operand shared_copy(std::span<const Operand> parts);

  BlockId current;  ///< The block of the IR that is being selected.

  /// A 64-bit value as a scalar plus an unsigned word of each lane, which is what a global access takes.
  struct Split {
    Halves scalar;
    Operand lanes;         ///< A vector, or the constant 0.
    uint64_t largest = 0;  ///< Of `lanes`.
  };
  absl::flat_hash_map<Value, Split> splits;

  // What several instructions of one block would each compute.
  struct Link {
    Label block;
    Halves sum;
    Operand carry;
  };
  absl::flat_hash_map<std::tuple<Value, Value, Value, bool>, Link> links;  ///< By operands, and whether it adds.
  absl::flat_hash_map<Value, Halves> products;                             ///< By the op of the high half.

  absl::flat_hash_map<Value, Operand> loaded_pairs;  ///< The word that holds a loaded b16 and the next.
  using Key = std::tuple<Value, Value, int64_t>;
  /// Shares a computation among the instructions of a block. Accesses can be combined only if they share their address.
  template <typename Compute>
  Operand once_in_block(Key key, const Compute& compute) {
    auto& [home, result] = computed_[key];
    if (std::exchange(home, block) != block) result = compute();
    return result;
  }

  // Set on entry.
  IdVector<SlotId, uint32_t> slot_offsets;
  Operand slot_base;                                         ///< What those count from in a recursive function.
  absl::flat_hash_map<VariableId, Halves> launch_addresses;  ///< Of the variables that `is_placed_by_launch`.
  Operand kernel_arguments;
  Operand thread_indices;
  std::array<Operand, 3> group_indices;
  std::array<Operand, implicit::size / 4> implicit_words;
  Operand return_address;
  uint32_t frame_start = 0;

 private:
  Halves leaf(Value value);
  Halves address_in_code_object(Value value);

  IdVector<Value, Halves> places_;
  absl::flat_hash_map<Value, Halves> lane_copies_;
  absl::flat_hash_map<Key, std::pair<Label, Operand>> computed_;
  absl::flat_hash_map<Value, Label> address_blocks_;  ///< Where the address of each variable was last computed.

  struct SharedCopy {
    std::array<Operand, 4> parts;
    Operand copy;
    Label block;
    size_t last_use = 0;
  };
  std::array<SharedCopy, 4> shared_copies_;
};

// Each of these selects the ops of its kind. Results of the vector unit are always vectors, or masks.
void select_integer(Selector& selector, Value instruction);
void select_logic(Selector& selector, Value instruction);
void select_memory(Selector& selector, Value instruction);
void select_special(Selector& selector, Value instruction);
void select_call(Selector& selector, Value instruction);
/// Every op with the trait `floating`.
void select_float(Selector& selector, Value instruction);
/// Selects the last instruction of an expression that one float instruction computes. False for any other.
bool select_float_idiom(Selector& selector, Value instruction);
/// `clock`, `barrier`, `warp_barrier`, `shuffle`, `vote`, `active_mask` and the special `lane`.
void select_collective(Selector& selector, Value instruction);

void select_shuffle(Selector& selector, Value instruction);
/// The word that two b16 make, if packed instructions can compute it from words that were loaded.
std::optional<Operand> select_packed(Selector& selector, Value low, Value high);
/// In the wave.
Operand lane_number(Selector& selector);
/// Selects an instruction of any kind.
void select_instruction(Selector& selector, Value instruction);
/// These define the parameters of the entry block.
void select_kernel_entry(Selector& selector);
void select_function_entry(Selector& selector);
void select_return(Selector& selector, const Terminator& terminator);

}  // namespace heddle::amdgpu
