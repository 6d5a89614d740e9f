// The targets of finished code, which include chips that Heddle can measure for but not compile for.
#pragma once

#include <string_view>

#include "machine/chip.h"

namespace heddle {

/// The chip of that name, perhaps with only its limits, or null. A `wave_size` of 0 is the chip's own.
const Chip* find_related_chip(std::string_view name, uint32_t wave_size = 0);

/// Whether `--target wanted` keeps code for `target`: `sm_90` also keeps `sm_90a`, and an empty one keeps everything.
bool selects_target(std::string_view wanted, std::string_view target);

}  // namespace heddle
