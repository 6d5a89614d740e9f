// Whether a launch fits, and how full it keeps the chip.

#include <fmt/core.h>

#include <algorithm>

#include "report/report.h"

namespace heddle {
namespace {

std::optional<std::string> block_obstacle(const KernelReport& kernel, const Chip& chip,
                                          const std::array<uint32_t, 3>& block) {
  constexpr uint32_t deepest_block = 64;
  const LaunchBounds& bounds = kernel.bounds;
  const uint64_t threads = thread_count(block);
  if (threads > chip.threads_per_block)
    return fmt::format("{} allows {} threads a block", chip.name, chip.threads_per_block);
  if (!chip.is_amd() && block[2] > deepest_block)
    return fmt::format("{} allows {} threads along z", chip.name, deepest_block);
  if (bounds.required_block[0] != 0) {
    std::array<uint32_t, 3> required = bounds.required_block;
    for (uint32_t& extent : required) extent = std::max(extent, 1U);
    // One number stands for any shape of that size.
    const bool is_met = block == required || (threads == block[0] && threads == thread_count(required));
    if (!is_met) return fmt::format("it requires blocks of {},{},{}", required[0], required[1], required[2]);
  }
  if (bounds.largest_block[0] != 0 && threads > thread_count(bounds.largest_block)) {
    return fmt::format("its launch bounds allow {} threads", thread_count(bounds.largest_block));
  }
  const uint32_t registers = kernel.resources.registers;
  if (threads > chip.largest_block(registers)) {
    return fmt::format("{} registers allow {} threads", registers, chip.largest_block(registers));
  }
  return {};
}

}  // namespace

uint32_t max_threads(const KernelReport& kernel, const Chip& chip) {
  const LaunchBounds& bounds = kernel.bounds;
  uint64_t threads = chip.largest_block(kernel.resources.registers);
  if (bounds.largest_block[0] != 0) threads = std::min(threads, thread_count(bounds.largest_block));
  if (bounds.required_block[0] != 0) {
    const uint64_t required = thread_count(bounds.required_block);
    threads = required <= threads ? required : 0;
  }
  return static_cast<uint32_t>(threads);
}

std::optional<std::string> launch_obstacle(const KernelReport& kernel, const Chip& chip, const LaunchQuestion& launch) {
  if (launch.block) {
    if (auto obstacle = block_obstacle(kernel, chip, *launch.block)) return obstacle;
  }
  const uint64_t shared_bytes = kernel.resources.shared_bytes + launch.dynamic_shared_bytes;
  if (shared_bytes > chip.shared_bytes) {
    return fmt::format("it needs {} bytes of shared memory, and {} allows {}", shared_bytes, chip.name,
                       chip.shared_bytes);
  }
  return {};
}

OccupancyNeeds occupancy_needs(const KernelReport& kernel, const LaunchQuestion& launch) {
  uint64_t threads = std::clamp(max_threads(kernel, *kernel.target), 1U, usual_block);
  if (kernel.bounds.required_block[0] != 0) threads = thread_count(kernel.bounds.required_block);
  if (launch.block) threads = thread_count(*launch.block);
  return {.registers = kernel.resources.registers,
          .shared_bytes = kernel.resources.shared_bytes + launch.dynamic_shared_bytes,
          .threads = static_cast<uint32_t>(std::min<uint64_t>(threads, INT32_MAX))};
}

std::string occupancy_in_words(const Occupancy& occupancy, const Chip& chip) {
  std::string words =
      fmt::format("occupancy is {}%: {} of {} {}", percentage(occupancy.warps, occupancy.most_warps), occupancy.warps,
                  occupancy.most_warps, chip.is_amd() ? "waves on a SIMD" : "warps on a multiprocessor");
  if (occupancy.limit != OccupancyLimit::none) words += fmt::format(", limited by {}", describe(occupancy.limit));
  return words;
}

}  // namespace heddle
