// A kernel and its callees, decoded for execution: a list of steps that work on a warp's registers.
//
// A register holds one value for each of the 32 lanes. There is no recursion, so every function has registers and
// local memory of its own. Callees come before their callers and blocks are in order, so the earliest step that a warp
// could run is the one that brings its lanes back together soonest.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "execute/address_map.h"
#include "ir/module.h"

namespace heddle::execute {

/// A byte offset into a warp's register file.
using Register = uint32_t;
inline constexpr Register no_register = UINT32_MAX;

/// What a register holds: one bit, 32 bits or 64 bits for each lane.
enum class Bank : uint8_t { mask, narrow, wide };

constexpr Bank bank_of(Type type) {
  if (type == Type::pred) return Bank::mask;
  return width_of(type) == 64 ? Bank::wide : Bank::narrow;
}

struct Step;
class Warp;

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

/// What a memory step accesses.
struct Site {
  Space space = Space::generic;
  Access access;
  uint32_t size = 0;  ///< In bytes, of all its values.
  bool writes = false;
  uint32_t first_value = 0;  ///< Where `Code::value_lists` has the registers that it loads or stores.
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

/// How a function is called.
struct Entry {
  uint32_t step = 0;
  Register return_step = no_register;  ///< Holds the index of the step after the call; the kernel has none.
  std::vector<Register> parameters;
  std::vector<Register> results;
  /// The part of a thread's frame that holds the function's local objects.
  uint64_t frame_begin = 0;
  uint64_t frame_end = 0;
};

struct Code {
  FunctionId kernel;
  std::vector<Step> steps;
  std::vector<Origin> origins;  ///< By step.
  IdVector<FunctionId, Entry> entries;
  std::vector<Site> sites;
  std::vector<Register> value_lists;
  bool has_invariant_loads = false;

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

/// `variables` has each variable's address in its own space. Throws `InputError` for recursion.
Code decode(const Module& module, FunctionId kernel, const IdVector<VariableId, uint64_t>& variables,
            ShortAddresses short_addresses, bool is_for_sanitizer);

}  // namespace heddle::execute
