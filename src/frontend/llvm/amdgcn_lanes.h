// AMD's intrinsics that look across the lanes of a wave.
#pragma once

#include <llvm/IR/Intrinsics.h>

#include "ir/builder.h"

namespace heddle::importer {

/// No value for any other intrinsic, or for a pattern that is not supported. A wide wave has 64 lanes.
Value import_across_lanes(Builder& builder, llvm::Intrinsic::ID id, llvm::ArrayRef<Value> arguments, Type result,
                          bool is_wide);

}  // namespace heddle::importer
