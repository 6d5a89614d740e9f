// The OpenCL conversions that are one instruction, and that libclc 22 gets wrong: it saturates NaN to whatever the
// hardware gives, and ignores the rounding of a subnormal half.
#pragma once

#include <optional>

#include "frontend/llvm/builtins.h"

namespace heddle::importer {

/// For `convert_TYPE_sat` from a float, with any length and rounding. Its `emit` is null for any other name.
Builtin find_saturating_conversion(std::string_view name, Element element);

/// A form of `vstore_half` or `vstorea_half`.
struct HalfStore {
  Rounding rounding = Rounding::nearest_even;
  bool is_aligned = false;

  void emit(Builder& builder, std::span<const Value> lanes, Value index, Value base) const;
};

std::optional<HalfStore> find_half_store(std::string_view mangled_name);

}  // namespace heddle::importer
