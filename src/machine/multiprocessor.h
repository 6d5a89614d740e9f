// What the blocks that run side by side on a chip have to share.
#pragma once

#include <cstdint>

#include "machine/chip.h"

namespace heddle {

/// An NVIDIA streaming multiprocessor, or an AMD work-group processor.
struct Multiprocessor {
  uint32_t warps = 0;
  uint32_t blocks = 0;  ///< On AMD, barriers: a block of one wave needs none.
  uint32_t registers = 0;
  uint32_t partitions = 0;  ///< Equal parts of the register file. All of a warp's registers lie in one.
  uint32_t shared_bytes = 0;
  uint32_t shared_granule = 0;         ///< A block is given a multiple of this.
  uint32_t reserved_shared_bytes = 0;  ///< What the driver adds to each block.
};

Multiprocessor multiprocessor_of(const Chip& chip);

}  // namespace heddle
