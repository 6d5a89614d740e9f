#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "frontend/llvm/integers.h"

namespace heddle::importer {

/// Translates a call to an `llvm.nvvm.*` intrinsic, named without that prefix, whose arguments are scalars.
/// `result` is the type of the first result. Returns the results, or nothing if Heddle lacks the intrinsic.
std::optional<Parts> import_nvvm(Builder& builder, std::string_view name, std::span<const Value> arguments,
                                 Type result);

}  // namespace heddle::importer
