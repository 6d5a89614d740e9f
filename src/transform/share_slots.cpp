// Lets slots that never hold needed data at the same time occupy the same bytes, as after inlining most do not.
//
// A slot is live from a write until its last read, and dead before a run of stores that overwrites all of it. Sets of
// slots are single words, so only the largest 64 take part.
#include <algorithm>
#include <ranges>

#include "analysis/control_flow.h"
#include "analysis/provenance.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

using SlotSet = uint64_t;
constexpr size_t slot_limit = 64;

class SlotSharing {
 public:
  SlotSharing(const Module& module, Function& function)
      : function_(function),
        provenance_(module, function),
        numbers_(function.slots.size(), slot_limit),
        events_(function.blocks.size()),
        live_in_(function.blocks.size()),
        written_(function.blocks.size()) {}

  bool run() {
    choose_slots();
    if (slots_.size() < 2) return false;
    for (const BlockId block : function_.blocks.ids()) find_events(block);
    // The sets only grow, and each round carries them once more round a loop.
    while (propagate_writes()) {
    }
    while (propagate_liveness()) {
    }
    return merge();
  }

 private:
  struct Event {
    enum class Kind : uint8_t { read, write, first_of_overwrite };
    Kind kind;
    uint8_t slot;
  };

  void choose_slots() {
    for (const Value value : function_.instructions().ids()) {
      if (function_.op(value) == Op::slot_address && provenance_.is_private(value)) slots_.push_back(value);
    }
    std::ranges::sort(slots_, {}, [&](Value address) { return std::pair(~slot_at(address).size, address); });
    slots_.resize(std::min(slots_.size(), slot_limit));
    for (size_t number = 0; number < slots_.size(); ++number) numbers_[provenance_.slot(slots_[number])] = number;
  }

  Slot& slot_at(Value address) { return function_.slots[provenance_.slot(address)]; }

  /// The 64ths of its slot that a store is certain to overwrite. The last bytes count for all the parts after them.
  uint64_t coverage(Value store) {
    const SplitAddress place = split_address(function_, function_.operand(store, 0));
    if (function_.op(place.base) != Op::slot_address || place.offset < 0) return 0;
    const uint64_t size = slot_at(place.base).size;
    const uint64_t part = std::bit_ceil((size + 63) / 64);
    const uint64_t end = place.offset + access_size(function_, store);
    return (end >= size ? UINT64_MAX : low_mask(end / part)) &
           ~low_mask(std::min<uint64_t>((place.offset + part - 1) / part, 64));
  }

  /// Latest first.
  void find_events(BlockId block) {
    std::array<uint64_t, slot_limit> covered = {};
    for (const Value access : function_.blocks[block].body | std::views::reverse) {
      const SlotId slot =
          is_simple_access(function_.op(access)) ? provenance_.slot(function_.operand(access, 0)) : SlotId();
      if (!slot || numbers_[slot] == slot_limit) continue;
      const uint8_t number = numbers_[slot];
      if (function_.op(access) != Op::load) {
        covered[number] |= function_.op(access) == Op::store ? coverage(access) : 0;
        events_[block].push_back(
            {covered[number] == UINT64_MAX ? Event::Kind::first_of_overwrite : Event::Kind::write, number});
        written_[block] |= SlotSet{1} << number;
      }
      if (function_.op(access) != Op::store) {
        covered[number] = 0;
        events_[block].push_back({Event::Kind::read, number});
      }
    }
  }

  static bool grow(SlotSet& set, SlotSet more) {
    const bool grows = (more & ~set) != 0;
    set |= more;
    return grows;
  }

  bool propagate_writes() {
    bool changed = false;
    for (const BlockId block : function_.blocks.ids()) {
      for (const Edge& edge : function_.blocks[block].terminator.edges())
        changed |= grow(written_[edge.target], written_[block]);
    }
    return changed;
  }

  bool propagate_liveness() {
    bool changed = false;
    for (size_t index = function_.blocks.size(); index-- > 0;) {
      const BlockId block(index);
      SlotSet live = 0;
      for (const Edge& edge : function_.blocks[block].terminator.edges()) live |= live_in_[edge.target];
      for (const Event event : events_[block]) {
        const SlotSet own = SlotSet{1} << event.slot;
        if (event.kind != Event::Kind::read) clobbers_[event.slot] |= live & written_[block];
        if (event.kind == Event::Kind::read) live |= own;
        if (event.kind == Event::Kind::first_of_overwrite) live &= ~own;
      }
      changed |= grow(live_in_[block], live);
    }
    return changed;
  }

  /// Each slot joins the first larger one with whose group it has no conflict.
  bool merge() {
    Replacements replacements(function_);
    std::array<SlotSet, slot_limit> groups = {};
    for (size_t number = 0; number < slots_.size(); ++number) {
      const SlotSet own = SlotSet{1} << number;
      size_t host = 0;
      while (host < number &&
             (groups[host] == 0 || (clobbers_[number] & groups[host]) != 0 || (clobbers_[host] & own) != 0))
        ++host;
      groups[host] |= own;
      if (host == number) continue;
      clobbers_[host] |= clobbers_[number];
      slot_at(slots_[host]).alignment = std::max(slot_at(slots_[host]).alignment, slot_at(slots_[number]).alignment);
      replacements.add(slots_[number], slots_[host]);
    }
    replacements.apply(function_);
    return !replacements.empty();
  }

  Function& function_;
  Provenance provenance_;
  ValueList slots_;  ///< Their addresses, largest first.
  IdVector<SlotId, uint8_t> numbers_;
  IdVector<BlockId, std::vector<Event>> events_;
  IdVector<BlockId, SlotSet> live_in_;
  IdVector<BlockId, SlotSet> written_;             ///< By the end of each block, on some path.
  std::array<SlotSet, slot_limit> clobbers_ = {};  ///< The slots that are live where each is written.
};

}  // namespace

bool share_slots(Module& module, Function& function) {
  return function.slots.size() > 1 && SlotSharing(module, function).run();
}

}  // namespace heddle
