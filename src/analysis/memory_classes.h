// A coarse summary of memory effects: memory falls into 64 classes, so what a block or loop writes is one word.
#pragma once

#include "analysis/control_flow.h"
#include "analysis/provenance.h"

namespace heddle {

using MemoryClasses = uint64_t;

/// The classes that an address may point into.
MemoryClasses classes_of(const Function& function, const Provenance& provenance, Value address);

/// The classes that an instruction may change, or in which it may let other threads' writes show.
MemoryClasses classes_written(const Function& function, const Provenance& provenance, Value instruction);

IdVector<LoopId, MemoryClasses> classes_written_in_loops(const Function& function, const Provenance& provenance,
                                                         const Loops& loops);

inline bool is_plain(const Function& function, Value instruction, Op op) {
  return function.op(instruction) == op && function[instruction].access().is_plain();
}

}  // namespace heddle
