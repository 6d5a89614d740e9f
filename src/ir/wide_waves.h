// Operations across a wave of 64 lanes, which only some of AMD's chips have.
//
// A `shuffle`, `vote` or `active_mask` is one if its mask is b64, and so is the special `lane` if it is. A ballot is
// then b64 too, and a shuffle's lane, clamp and segment mask have six bits instead of five.
#pragma once

#include <string_view>

#include "ir/builder.h"
#include "ir/module.h"

namespace heddle {

bool is_lane_number(const Function& function, Value instruction);
bool is_across_wide_wave(const Function& function, Value instruction);

/// From 0 to 63.
Value wide_lane_number(Builder& builder);

/// Throws an `InputError` for the first in the module. `where` follows "is not supported".
void refuse_wide_waves(const Module& module, std::string_view where);

}  // namespace heddle
