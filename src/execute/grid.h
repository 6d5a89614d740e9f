// One host thread's part of a launch: runs a block at a time, giving its warps turns until all have ended.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "execute/program.h"
#include "execute/warp.h"
#include "execute/watch.h"
#include "support/error.h"

namespace heddle::execute {

class Sanitizer;
class Schedule;

inline constexpr uint32_t barrier_count = 16;

class Grid {
 public:
  /// `arguments` has the bits of each of the kernel's parameters.
  Grid(Schedule& schedule, const Module& module, const Code& code, const Launch& launch,
       std::span<const uint64_t> arguments, AddressMap objects, const Watch& watch);
  ~Grid();

  /// Blocks are numbered along x first.
  void run_block(uint64_t block);
  [[nodiscard]] uint64_t block() const { return block_; }
  /// Comes before any step whose order among blocks matters.
  void wait_for_earlier_blocks();
  /// The instructions of warps that came after such a step in their block.
  [[nodiscard]] uint64_t work_in_order() const;

  void count(uint64_t instructions, LaneMask lanes) {
    statistics.warp_instructions += instructions;
    statistics.thread_instructions += instructions * std::popcount(lanes);
  }

  /// Faults at a step if the launch has run for too long.
  void check_watch(const Warp& warp, const Step* step, LaneMask lanes) {
    if (!watch.is_due(statistics.warp_instructions)) [[likely]]
      return;
    if (const auto problem = watch.check(statistics.warp_instructions, block_))
      fault(warp, step, first_lane(lanes), *problem);
  }

  /// Throws the `InputError` for something that a thread did at a step.
  [[noreturn]] void fault(const Warp& warp, const Step* step, unsigned lane, std::string_view problem,
                          std::string_view notes = {}) const;
  /// That error, not yet thrown.
  [[nodiscard]] InputError diagnose(const Warp& warp, const Step* step, unsigned lane, std::string_view problem,
                                    std::string_view notes) const;
  /// A line for `notes`.
  [[nodiscard]] std::string note(const Step* step, std::string_view text) const;
  /// These take indices that count along x first.
  [[nodiscard]] std::string describe_thread(uint32_t thread) const;
  [[nodiscard]] std::string describe_thread(uint64_t block, uint32_t thread) const;

  Schedule& schedule;
  const Module& module;
  const Launch& launch;
  AddressMap objects;
  /// By site: an object that it may access, and did last time. Null at first.
  std::vector<Object*> recent_objects;
  std::vector<Reach> reaches;  ///< By site.
  Statistics statistics;
  Watch watch;
  std::unique_ptr<Sanitizer> sanitizer;  ///< Null unless the launch asks for it.

 private:
  struct Barrier {
    std::vector<Warp*> arrived;
    std::vector<WarpLanes> passed;  ///< They arrived without waiting.
    uint32_t threads = 0;           ///< How many it waits for; 0 for all.
  };

  void start(Warp& warp);
  void allocate_storage(Warp& warp) const;
  void set_special(const Warp& warp, Special first, std::span<const uint32_t> values) const;
  void after_turn(Warp& warp);
  void arrive_if_gathered(Warp& warp);
  void release_if_complete(Barrier& barrier) const;
  [[noreturn]] void report_deadlock() const;

  const Code& code_;
  std::span<const uint64_t> arguments_;
  std::array<std::vector<Lanes<uint32_t>>, 3> thread_indices_;  ///< By axis and warp.
  std::vector<Warp> warps_;
  std::vector<WarpStorage> spare_storage_;
  std::array<Barrier, barrier_count> barriers_;
  std::array<uint32_t, 3> block_index_ = {};
  uint64_t block_ = 0;
  size_t unfinished_warps_ = 0;
  std::optional<uint64_t> in_order_since_;  ///< The count of instructions when this block waited for the earlier ones.
  uint64_t earlier_work_in_order_ = 0;
};

}  // namespace heddle::execute
