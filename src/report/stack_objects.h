// The objects in a function's local memory, and how each is filled and used.
#pragma once

#include "report/study.h"

namespace heddle {

/// A slot, or one variable of a PTX `__local_depot`. Each `Value` is an instruction, and invalid if there is none.
struct StackObject {
  SlotId slot;
  uint32_t start = 0;
  uint32_t size = 0;
  double traffic = 0;  ///< Estimated accesses by a warp in a launch.

  Value first_use;
  Value first_write;
  Value run_time_index;  ///< The most frequent access whose index is not known before the launch.
  Value counted_index;   ///< An access whose index follows a loop with a constant bound. A read, if there is one.
  Value volatile_access;
  Value escape;  ///< A call, a store or whatever else is given the address.

  /// It is filled with various constants before anything reads it, and this function never changes it.
  bool holds_constants = false;
  VariableId table;  ///< Where they are copied from, if anywhere.
  Value argument;    ///< The function's by-value parameter that most of it is a copy of.
};

/// Works on IR as it was read, too, where addresses are integers.
std::vector<StackObject> find_stack_objects(const Study& study);

}  // namespace heddle
