// Finds uses of uninitialised memory.
//
// Loading such memory is no fault, as copies of structs and writes to bit-fields do it. So every bit of a register and
// of memory is known to be initialised or not, and the finding comes when a bad bit has an effect.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "execute/access.h"

namespace heddle::execute {

/// Each call comes just before the step that it is given runs.
class InitialisationTracker {
 public:
  InitialisationTracker(Grid& grid, const Code& code);

  void start_block();
  void enter(const Warp& warp, const Entry& callee);

  void compute(const Step* step, const Warp& warp);
  void shuffle(const Warp& warp, std::span<const Group> groups);
  /// One lane's load, store or atomic.
  void access(const Step* step, const Warp& warp, unsigned lane, const Object& object, const uint8_t* place);
  /// It is a finding unless the active lanes' values are initialised. `use` completes "an uninitialised value ...".
  void require(const Step* step, const Warp& warp, Register place, std::string_view use);
  void mark_initialised(const Warp& warp, Register place);

  /// A read of memory that another thread has yet to write is better reported as the race that it may prove to be. So
  /// such a finding waits for this call, at the block's end or at another fault.
  void throw_deferred_finding() const;

 private:
  /// What is uninitialised in one lane's value.
  struct Taint {
    uint64_t bits = 0;
    const Step* load = nullptr;  ///< The last to read it. Null for a variable that was never in memory.
    const Object* object = nullptr;
    uint64_t offset = 0;
    bool is_computed = false;  ///< It went through arithmetic, so it is no mere copy.
  };

  struct WarpState {
    std::vector<LaneMask> tainted;  ///< By register, in units of the smallest.
    absl::flat_hash_map<std::pair<Register, unsigned>, Taint> taints;
    std::vector<uint8_t> frames;  ///< The initialised bits of the lanes' local memory.
  };

  [[nodiscard]] LaneMask tainted_lanes(const Warp& warp, Register place) const;
  [[nodiscard]] Taint get(const Warp& warp, Register place, unsigned lane) const;
  void set(const Warp& warp, Register place, unsigned lane, const Taint& taint);
  [[nodiscard]] Taint result_taint(const Step* step, const Warp& warp, unsigned lane) const;
  [[nodiscard]] bool may_store(const Step* step, const Object& object, const Taint& taint) const;
  void report(const Step* step, const Warp& warp, unsigned lane, const Taint& taint, std::string_view use);

  const Code& code_;
  bool is_as_written_;
  std::vector<WarpState> warps_;
  std::vector<Bytes> shared_;  ///< The initialised bits of each shared object.
  std::optional<std::string> deferred_;
};

}  // namespace heddle::execute
