// How functions call each other. All of a module is compiled at once, callees first, so a caller knows exactly which
// registers a call changes, and keeps its own values above them.
//
// Arguments and results are words in the first vector registers, and the return address is in s[0:1]. Words beyond
// `register_words` go through the start of the callee's frame. A function that is not recursive is active at most
// once, so its frame has a fixed place: it starts where the deepest frame of its callees ends.
//
// A recursive function has only those words there. The rest of its frame is on a stack beyond all fixed frames. A call
// within its cycle may change any register, so what it keeps across one is spilled.
#pragma once

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

struct Frame {
  uint32_t start = 0;
  uint32_t spills = 0;  ///< Where its arguments and private objects end.
  bool is_recursive = false;
  uint32_t stacked_objects = 0;  ///< If it is, the bytes of its private objects, which end at the stack pointer.
};

struct CallingConvention {
  uint32_t register_words = 0;
  /// The vector registers below this one hold spilled scalars, one in each lane. They are written whatever the active
  /// lanes are, so every function that calls or is called must keep clear of the same ones.
  uint32_t first_vector = 0;
  Operand stack_pointer;  ///< None in a module without recursion.
  uint32_t stack_alignment = 4;
};

/// What a caller needs to know of a function. The counts include all that it calls.
struct Callee {
  Frame frame;
  std::array<uint32_t, 2> registers = {};  ///< By `Bank`: it changes those below this.
  uint32_t spill_lanes = 0;
  uint32_t stack_bytes = 0;  ///< What it takes of the stack if no function is entered twice.
};

using Callees = IdVector<FunctionId, Callee>;

/// The room at the start of a function's frame for the arguments or results that have no register.
uint32_t bytes_passed_in_frame(const Function& function, const CallingConvention& convention);

}  // namespace heddle::amdgpu
