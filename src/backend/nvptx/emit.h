// The NVIDIA back end's one entry point.
#pragma once

#include <string>

#include "ir/module.h"
#include "machine/chip.h"

namespace heddle {

struct PtxOptions {
  bool line_info = false;  ///< Write `.file` and `.loc`, which never change the code.
  unsigned jobs = 0;       ///< As for `run_in_parallel`.
};

/// The PTX for a legal module (see transform/pipeline.h), in the lowest version that the chip and the code need.
/// Throws `InputError` for what the chip cannot do or hold.
std::string emit_ptx(const Module& module, const Chip& chip, const PtxOptions& options);

}  // namespace heddle
