// One launch: starts each work-group's waves as the hardware would, and gives them turns until all have ended.
#pragma once

#include "execute/address_map.h"
#include "execute/amdgpu/code.h"
#include "execute/amdgpu/wave.h"
#include "execute/executor.h"
#include "execute/watch.h"

namespace heddle::emulator {

/// Where LDS and a lane's scratch memory appear among flat addresses.
inline constexpr uint64_t shared_aperture = execute::window_of(Space::shared);
inline constexpr uint64_t private_aperture = execute::window_of(Space::local);

/// What the runtime has prepared.
struct Packet {
  uint64_t image_address = 0;
  uint64_t own_address = 0;
  uint64_t queue_address = 0;
  uint64_t arguments_address = 0;
  uint32_t shared_bytes = 0;
  uint32_t scratch_bytes = 0;  ///< For each lane.
};

class Dispatch {
 public:
  /// It adds to `waves` as it needs, and later launches may use them again.
  Dispatch(const CodeObject& object, const KernelImage& kernel, Code& code, const execute::Launch& launch,
           const Packet& packet, execute::AddressMap objects, std::vector<std::unique_ptr<Wave>>& waves);

  execute::Statistics run();

  [[nodiscard]] uint64_t image_address() const { return packet_.image_address; }
  [[nodiscard]] uint32_t scratch_bytes() const { return packet_.scratch_bytes; }
  [[nodiscard]] uint32_t vector_registers() const { return kernel_.vector_registers; }
  [[nodiscard]] Generation generation() const { return object_.generation; }
  /// On gfx10, where a wave's scratch memory is. Only the kernel's arithmetic on it is checked.
  [[nodiscard]] static uint64_t scratch_base(const Wave& wave);
  [[nodiscard]] bool has_several_waves() const { return waves_.size() > 1; }
  /// Those that had stores outstanding at the last barrier.
  [[nodiscard]] std::span<const Wave* const> waves_with_late_stores() const { return late_waves_; }
  [[nodiscard]] uint64_t clock() const { return statistics_.warp_instructions; }
  OnChipMemory& shared() { return shared_; }
  /// The object that holds a global address, or else the closest one, if any is close.
  execute::Object* object_near(uint64_t address) { return objects_.nearest(address); }
  void count_stall() { ++stalls_; }

  [[noreturn]] void fault(const Wave& wave, std::string_view instruction, std::string_view problem,
                          std::optional<unsigned> lane = {}) const;

 private:
  void run_group();
  void start(Wave& wave) const;
  void set_thread_indices(Wave& wave, unsigned half) const;
  void set_scalar_registers(Wave& wave) const;
  unsigned set_group_indices(Wave& wave, unsigned next) const;
  void take_turn(Wave& wave);
  void run_block(const CodeBlock& block, Wave& wave);
  void release_barrier();
  [[nodiscard]] std::array<uint32_t, 3> thread_index(uint32_t thread) const;

  const CodeObject& object_;
  const KernelImage& kernel_;
  Code& code_;
  const execute::Launch& launch_;
  execute::Watch watch_{launch_};
  Packet packet_;
  execute::AddressMap objects_;
  std::span<const std::unique_ptr<Wave>> waves_;
  std::vector<Words> packed_indices_;  ///< Of each 32 work-items.
  std::vector<const Wave*> late_waves_;
  OnChipMemory shared_;
  std::array<uint32_t, 3> group_ = {};
  execute::Statistics statistics_;
  KindCounts counts_ = {};
  uint64_t stalls_ = 0;
};

}  // namespace heddle::emulator
