// A kernel and its callees, decoded for execution: a list of steps that work on a warp's registers.
//
// A register holds one value for each of the 32 lanes. Every function has registers and local memory of its own; one
// that may be part of a recursion saves its registers when it is entered, and has local memory for each depth. Callees
// come before their callers and blocks are in order, so the earliest step that a warp could run is the one that brings
// its lanes back together soonest.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "execute/address_map.h"
#include "execute/lanes.h"
#include "execute/vector_code.h"
#include "ir/module.h"

namespace heddle::execute {

/// A register, and the type of what it holds.
struct Cell {
  Register place = no_register;
  Type type = Type::b32;

  friend auto operator<=>(const Cell&, const Cell&) = default;
};

using Cells = std::vector<Cell>;

/// Functions have addresses of their own, where no object is.
inline constexpr uint64_t first_function_address = uint64_t{8} << 40;
constexpr uint64_t address_of(FunctionId function) { return first_function_address + function.index; }

/// Executes a step for the warp's active lanes. Returns the next one, or null when no lane of the warp can go on.
using Handler = const Step* (*)(const Step* step, Warp& warp);

/// steps.h says what the fields mean for each handler.
struct Step {
  Handler run = nullptr;
  Register result = no_register;
  std::array<uint32_t, 3> operands = {no_register, no_register, no_register};
  Form form;
  uint32_t extra = 0;
};

/// Whether threads may use an access to tell each other things.
constexpr bool is_ordered(const Access& access) {
  return !access.is_plain() || access.cache == CacheHint::global_level;
}

/// What a memory step accesses.
struct Site {
  Space space = Space::generic;
  Access access;
  uint32_t size = 0;  ///< In bytes, of all its values.
  bool writes = false;
  bool has_halves = false;   ///< An atomic `fadd` that works as `half_add`.
  uint32_t first_value = 0;  ///< Where `Code::value_lists` has the registers that it loads or stores.
  uint32_t value_count = 0;

  // Only for an access that has a vector step.
  bool is_uniform = false;     ///< It loads uniform values.
  uint32_t address_steps = 0;  ///< The steps before it that add up its address.
  uint64_t displacement = 0;   ///< The constant part of that.
};

/// Where a step came from.
struct Origin {
  FunctionId function;
  Location location;
};

/// A register that has one value in every lane throughout a launch.
struct Constant {
  Register place = no_register;
  Bank bank = Bank::narrow;
  uint64_t bits = 0;
};

struct LocalObject {
  std::string description;
  uint32_t address = 0;
  uint32_t size = 0;
  uint64_t frame_offset = 0;
};

/// The address of a recursive function's local object, which depends on the depth of calls.
struct MovingAddress {
  Register place = no_register;
  uint32_t first = 0;
  uint32_t stride = 0;
};

/// How a function is called.
struct Entry {
  uint32_t step = 0;
  bool is_reached = false;
  /// The part of a thread's frame that holds the function's local objects. If it is recursive, more copies follow.
  uint64_t frame_begin = 0;
  uint64_t frame_size = 0;

  // Only for a function that may be part of a recursion.
  uint32_t deepest = 0;  ///< The most calls that may be open when it runs.
  Cells saved;
  std::vector<MovingAddress> addresses;

  [[nodiscard]] bool is_recursive() const { return deepest != 0; }
};

/// What one lane gets from an exchange among lanes.
struct Exchanged {
  uint64_t value = 0;
  bool holds = false;
};

/// An opaque instruction, decoded. It has one of the two functions.
struct Operation {
  Cells results;
  /// Does the work for the warp's active lanes.
  std::function<void(const Step* step, Warp& warp)> run;
  uint32_t length = 1;  ///< In steps, its ports included.

  /// For a `.sync` operation, in which the lanes of a mask each offer one value.
  std::function<Exchanged(const Lanes<uint64_t>& offered, LaneMask members, unsigned lane)> exchange;
  Cell offered;
};

struct Code {
  FunctionId kernel;
  std::vector<Step> steps;
  std::vector<Origin> origins;  ///< By step.
  IdVector<FunctionId, Entry> entries;
  std::vector<Register> kernel_parameters;
  std::vector<Site> sites;
  std::vector<Operation> operations;
  std::vector<Register> value_lists;
  bool has_invariant_loads = false;
  bool reads_clock = false;
  VectorCode vectors;

  uint32_t register_bytes = 0;
  std::vector<Constant> constants;
  std::array<Register, special_names.size()> specials = {};  ///< `no_register` for those that nothing reads.

  std::vector<LocalObject> locals;
  uint64_t frame_size = 0;         ///< Bytes of local memory for each thread.
  ShortAddresses short_addresses;  ///< What the module's variables and the locals leave free.

  // Only in code for the sanitizer.
  std::vector<Handler> unchecked_handlers;                  ///< By step.
  std::vector<std::pair<Register, Type>> undefined_values;  ///< Each has a register of its own.
};

/// `variables` has each variable's address in its own space.
Code decode(const Module& module, FunctionId kernel, const IdVector<VariableId, uint64_t>& variables,
            ShortAddresses short_addresses, bool is_for_sanitizer);

}  // namespace heddle::execute
