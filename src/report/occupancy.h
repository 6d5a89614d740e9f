// How many warps of a kernel run side by side, what keeps out more, and what would let them in.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "machine/chip.h"

namespace heddle {

/// What a launch asks of the chip.
struct OccupancyNeeds {
  uint32_t registers = 0;     ///< For each thread. On AMD, vector registers.
  uint64_t shared_bytes = 0;  ///< For each block, dynamic memory included.
  uint32_t threads = 0;       ///< In each block.
};

enum class OccupancyLimit : uint8_t {
  none,  ///< Every place for a warp is taken.
  registers,
  shared_memory,
  registers_and_shared_memory,
  block_size,  ///< Blocks are too small or too large to fill the places, whatever else is saved.
};

/// The least saving that lets in more warps. Where both are above 0, both are needed.
struct OccupancyStep {
  uint32_t registers_to_save = 0;
  uint64_t shared_bytes_to_save = 0;
  uint32_t warps = 0;  ///< Resident afterwards.
};

struct Occupancy {
  /// On a multiprocessor; on AMD, waves on a SIMD, as LLVM counts them. 0 if the block cannot launch.
  uint32_t warps = 0;
  uint32_t most_warps = 0;  ///< That the chip has places for, counted in the same way.
  uint32_t blocks = 0;      ///< On a multiprocessor; on AMD, on a work-group processor.
  OccupancyLimit limit = OccupancyLimit::none;
  std::optional<OccupancyStep> next_step;  ///< There if registers or shared memory are the limit.

  [[nodiscard]] double fraction() const { return static_cast<double>(warps) / most_warps; }
};

/// Assumes that the host has opted in to all the shared memory that the chip allows a block.
Occupancy occupancy_of(const Chip& chip, const OccupancyNeeds& needs);

/// The limit in words, such as "shared memory".
std::string_view describe(OccupancyLimit limit);

}  // namespace heddle
