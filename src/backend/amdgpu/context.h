// What selection knows of a function before it starts.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/facts.h"
#include "backend/amdgpu/abi.h"
#include "backend/amdgpu/wave_plan.h"
#include "machine/chip.h"

namespace heddle::amdgpu {

/// The surroundings of a function.
struct Environment {
  const Module& module;
  const Chip& chip;
  const Callees& callees;
  CallingConvention convention;
  bool flushes_singles = false;
  bool has_lines = false;
  bool callees_expose_shared = false;  ///< Some function that is not a kernel `exposes_shared_address`.
};

/// Whether it makes an integer of one.
bool exposes_shared_address(const Function& function);

struct Context {
  Context(const Environment& environment, const Function& function);

  /// Whether lanes may have left a loop between a value's definition and a block on different iterations. They then
  /// need copies of their own, since a scalar register holds only the last iteration's value.
  [[nodiscard]] bool is_left_behind(Value value, BlockId user) const {
    const LoopId loop = homes[value] ? divergent_loop[homes[value]] : LoopId();
    return loop && !divergence.loops()[loop].blocks.contains(user);
  }
  /// Whether the scalar unit may do a load, if its address is scalar.
  [[nodiscard]] bool suits_scalar_load(Value load) const;

  const Environment& environment;
  const Function& function;
  Divergence divergence;
  WavePlan plan;
  IdVector<Value, BlockId> homes;
  IdVector<Value, uint32_t> uses;
  IdVector<Value, uint32_t> sign_extensions;  ///< How many of its uses are.
  FactTable facts;
  IdVector<BlockId, LoopId> divergent_loop;  ///< The innermost around each block that has a divergent exit.
  IdVector<Value, uint8_t> needs_lane_copy;  ///< Whether any use is left behind.
  IdVector<Value, uint8_t> needs_high_half;  ///< An index into shared or local memory does not.
  /// For a 32-bit `mul` and a high product of the same operands in the same block, the other one.
  absl::flat_hash_map<Value, Value> other_half;
  /// The global loads of which `find_unwritten_loads` holds. Empty if there are none.
  IdVector<Value, uint8_t> is_unwritten;
  /// Decides where a block's parameter is kept. For other values it is a forecast.
  IdVector<Value, uint8_t> is_vector;

 private:
  void note_uses(BlockId block);
  void pair_products(BlockId block);
  void find_needed_high_halves();
  bool forecast_banks();
};

/// The uniform global loads of a kernel whose bytes it cannot have written by then, though it may write them later.
IdVector<Value, uint8_t> find_unwritten_loads(const Module& module, const Function& function,
                                              const Divergence& divergence);

/// Selects the instructions of a function that `shape_control_flow` has shaped, and lays out its frame up to the
/// spills.
MachineFunction select_function(const Environment& environment, const Function& function, Frame& frame);

}  // namespace heddle::amdgpu
