// Registers, shared memory and the places for warps and blocks each set a ceiling, and the lowest one holds.

#include "report/occupancy.h"

#include <algorithm>

#include "machine/multiprocessor.h"
#include "support/bits.h"

namespace heddle {
namespace {

/// The ceilings for blocks of one size.
class Ceilings {
 public:
  Ceilings(const Chip& chip, uint32_t threads)
      : chip_(chip),
        processor_(multiprocessor_of(chip)),
        threads_(std::max(threads, 1U)),
        block_warps_(static_cast<uint32_t>(align_up(threads_, chip.waves.wave_size) / chip.waves.wave_size)) {}

  [[nodiscard]] uint32_t most_warps() const { return chip_.is_amd() ? chip_.waves.waves_per_simd : processor_.warps; }

  [[nodiscard]] uint32_t blocks_by_places() const {
    if (threads_ > chip_.threads_per_block) return 0;
    const uint32_t blocks = processor_.warps / block_warps_;
    return chip_.is_amd() && block_warps_ == 1 ? blocks : std::min(blocks, processor_.blocks);
  }

  [[nodiscard]] uint32_t blocks_by_registers(uint32_t registers) const {
    constexpr uint32_t nvidia_granule = 8;
    if (threads_ > chip_.largest_block(registers)) return 0;
    if (chip_.is_amd()) return chip_.waves_with(registers) * processor_.partitions / block_warps_;
    const auto per_warp = static_cast<uint32_t>(align_up(std::max(registers, 1U), nvidia_granule)) * 32;
    return processor_.registers / processor_.partitions / per_warp * processor_.partitions / block_warps_;
  }

  [[nodiscard]] uint32_t blocks_by_shared(uint64_t bytes) const {
    if (bytes > chip_.shared_bytes) return 0;
    const uint64_t allocated = align_up(bytes + processor_.reserved_shared_bytes, processor_.shared_granule);
    return static_cast<uint32_t>(processor_.shared_bytes / std::max<uint64_t>(allocated, 1));
  }

  [[nodiscard]] uint32_t warps_by_places() const { return warps_of(blocks_by_places()); }
  [[nodiscard]] uint32_t warps_by_shared(uint64_t bytes) const { return warps_of(blocks_by_shared(bytes)); }

  [[nodiscard]] uint32_t warps_by_registers(uint32_t registers) const {
    const uint32_t blocks = blocks_by_registers(registers);
    // LLVM does not round this ceiling down to whole work-groups.
    return chip_.is_amd() && blocks != 0 ? chip_.waves_with(registers) : warps_of(blocks);
  }

  [[nodiscard]] uint32_t warps(uint32_t registers, uint64_t shared_bytes) const {
    return std::min({warps_by_places(), warps_by_registers(registers), warps_by_shared(shared_bytes)});
  }

 private:
  /// On AMD, those on the fullest SIMD.
  [[nodiscard]] uint32_t warps_of(uint32_t blocks) const {
    const uint32_t warps = blocks * block_warps_;
    return chip_.is_amd() ? (warps + processor_.partitions - 1) / processor_.partitions : warps;
  }

  const Chip& chip_;
  Multiprocessor processor_;
  uint32_t threads_;
  uint32_t block_warps_;
};

/// The largest amount up to `most` that is accepted. 0 must be, and so must all below one that is.
template <typename Amount, typename Accept>
Amount largest_accepted(Amount most, Accept accepts) {
  Amount least = 0;
  while (least < most) {
    const Amount middle = most - (most - least) / 2;
    if (accepts(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

OccupancyStep step_beyond(uint32_t warps, const Ceilings& ceilings, const OccupancyNeeds& needs) {
  const uint32_t registers =
      largest_accepted(needs.registers, [&](uint32_t count) { return ceilings.warps_by_registers(count) > warps; });
  const uint64_t bytes =
      largest_accepted(needs.shared_bytes, [&](uint64_t count) { return ceilings.warps_by_shared(count) > warps; });
  return {needs.registers - registers, needs.shared_bytes - bytes, ceilings.warps(registers, bytes)};
}

}  // namespace

Occupancy occupancy_of(const Chip& chip, const OccupancyNeeds& needs) {
  const Ceilings ceilings(chip, needs.threads);
  Occupancy occupancy = {.warps = ceilings.warps(needs.registers, needs.shared_bytes),
                         .most_warps = ceilings.most_warps(),
                         .blocks = std::min({ceilings.blocks_by_places(), ceilings.blocks_by_registers(needs.registers),
                                             ceilings.blocks_by_shared(needs.shared_bytes)})};
  if (occupancy.warps == occupancy.most_warps) return occupancy;
  if (occupancy.warps == ceilings.warps_by_places()) {
    occupancy.limit = OccupancyLimit::block_size;
    return occupancy;
  }
  const OccupancyStep step = step_beyond(occupancy.warps, ceilings, needs);
  occupancy.next_step = step;
  occupancy.limit = step.shared_bytes_to_save == 0 ? OccupancyLimit::registers
                    : step.registers_to_save == 0  ? OccupancyLimit::shared_memory
                                                   : OccupancyLimit::registers_and_shared_memory;
  return occupancy;
}

std::string_view describe(OccupancyLimit limit) {
  switch (limit) {
    case OccupancyLimit::none: return "nothing";
    case OccupancyLimit::registers: return "registers";
    case OccupancyLimit::shared_memory: return "shared memory";
    case OccupancyLimit::registers_and_shared_memory: return "registers and shared memory";
    case OccupancyLimit::block_size: return "block size";
  }
  return {};
}

}  // namespace heddle
