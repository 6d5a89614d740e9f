// Replaces a load by the value that an earlier store wrote or an earlier load read.
//
// Writes form a chain along the dominator tree, in which a join stands for all that may be written on the way to it. A
// load walks back a bounded distance, to the first link that may change its bytes. If that is a store of those bytes it
// has its value; otherwise it equals any earlier load of the same address that stopped at the same link.
#include <absl/container/flat_hash_map.h>

#include "analysis/memory_classes.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr int walk_limit = 96;

class Forwarding {
 public:
  Forwarding(const Module& module, Function& function)
      : function_(function),
        provenance_(module, function),
        predecessors_(predecessors_of(function)),
        dominators_(function, predecessors_),
        loops_(function),
        loop_writes_(classes_written_in_loops(function, provenance_, loops_)),
        last_link_(function.blocks.size()),
        read_at_(function.value_count()),
        replacements_(function) {}

  bool run() {
    bool changed = false;
    for (const BlockId block : function_.blocks.ids()) {
      enter(block);
      changed |= std::erase_if(function_.blocks[block].body,
                               [&](Value instruction) { return visit(block, instruction); }) != 0;
      last_link_[block] = current_;
    }
    // Only now, so that provenance holds throughout.
    replacements_.apply(function_);
    return changed;
  }

 private:
  using LinkId = Id<struct LinkTag>;

  struct Link {
    MemoryClasses written = 0;
    Value store;  ///< Valid if the link is one plain store.
    LinkId earlier;
  };

  struct Loaded {
    Value load;
    BlockId block;
  };

  void enter(BlockId block) {
    if (block == entry_block) {
      current_ = links_.add({.written = UINT64_MAX});
      return;
    }
    const BlockId dominator = dominators_.parent(block);
    current_ = last_link_[dominator];
    MemoryClasses written = loops_.is_header(block) ? loop_writes_[loops_.around(block)] : 0;
    for (const EdgeId edge : predecessors_[block]) {
      if (edge.source == dominator || edge.source >= block) continue;
      // Every path from the dominator runs through the blocks between the two.
      for (size_t number = 0; number < 64; ++number)
        written |= last_writer_[number] > dominator.index ? uint64_t{1} << number : 0;
      break;
    }
    if (written != 0) current_ = links_.add({.written = written, .earlier = current_});
  }

  /// Returns whether the instruction has been replaced.
  bool visit(BlockId block, Value instruction) {
    if (has(function_.op(instruction), trait::movable)) return false;
    if (is_plain(function_, instruction, Op::load)) return forward(block, instruction);
    const MemoryClasses written = classes_written(function_, provenance_, instruction);
    if (written == 0) return false;
    current_ = links_.add({.written = written,
                           .store = is_plain(function_, instruction, Op::store) ? instruction : Value(),
                           .earlier = current_});
    for (MemoryClasses rest = written; rest != 0; rest &= rest - 1) last_writer_[std::countr_zero(rest)] = block.index;
    return false;
  }

  [[nodiscard]] LinkId nearest_clobber(Value load) const {
    if (is_invariant_load(function_, load)) return LinkId(0);
    const MemoryClasses classes = classes_of(function_, provenance_, function_.operand(load, 0));
    LinkId id = current_;
    for (int steps = 0; steps < walk_limit && links_[id].earlier; ++steps, id = links_[id].earlier) {
      const Link& link = links_[id];
      if ((link.written & classes) != 0 && (!link.store || provenance_.may_alias(link.store, load))) break;
    }
    return id;
  }

  /// Whether a store writes what an earlier load of the same place as `load` read just before it, as in a swap. Then it
  /// either misses those bytes or, being aligned, writes them back.
  bool forward_over_move(LinkId clobber, Value load) {
    const Value store = links_[clobber].store;
    const Value moved = function_.operand(store, 1);
    const uint32_t size = access_size(function_, load);
    const auto is_one_aligned = [&](Value access) {
      return access_size(function_, access) == size && function_[access].access().alignment >= size;
    };
    if (function_.op(moved) != Op::load || function_.operand(moved, 0) != function_.operand(load, 0) ||
        function_.type(moved) != function_.type(load) || size != size_of(function_.type(load)) ||
        !is_one_aligned(store) || !is_one_aligned(load) || read_at_[moved] != links_[clobber].earlier)
      return false;
    replacements_.add(load, moved);
    return true;
  }

  bool forward(BlockId block, Value load) {
    const LinkId clobber = nearest_clobber(load);
    if (links_[clobber].store && (forward_store(links_[clobber].store, load) || forward_over_move(clobber, load)))
      return true;
    read_at_[load] = current_;
    const SplitAddress place = split_address(function_, function_.operand(load, 0));
    const uint32_t form = static_cast<uint32_t>(function_.type(load)) | function_.results(load).size() << 8;
    Loaded& earlier = loaded_[std::tuple(replacements_(place.base), place.offset, clobber, form)];
    if (!earlier.load || !dominators_.dominates(earlier.block, block)) {
      earlier = {.load = load, .block = block};
      return false;
    }
    for (const Value result : function_.results(load))
      replacements_.add(result, earlier.load.plus(result.index - load.index));
    return true;
  }

  bool forward_store(Value store, Value load) {
    const SplitAddress to = split_address(function_, function_.operand(store, 0));
    const SplitAddress from = split_address(function_, function_.operand(load, 0));
    const Type type = function_.type(load);
    const int64_t distance = from.offset - to.offset;
    if (to.base != from.base || function_.type(function_.operand(store, 1)) != type || distance < 0 ||
        distance % size_of(type) != 0 || distance + access_size(function_, load) > access_size(function_, store)) {
      return false;
    }
    size_t position = 1 + distance / size_of(type);
    for (const Value result : function_.results(load)) replacements_.add(result, function_.operand(store, position++));
    return true;
  }

  Function& function_;
  Provenance provenance_;
  Predecessors predecessors_;
  Dominators dominators_;
  Loops loops_;
  IdVector<LoopId, MemoryClasses> loop_writes_;
  IdVector<LinkId, Link> links_;
  IdVector<BlockId, LinkId> last_link_;
  IdVector<Value, LinkId> read_at_;  ///< The latest link at each plain load.
  LinkId current_;
  std::array<uint32_t, 64> last_writer_ = {};  ///< For each class, the index of the latest block that writes it.
  absl::flat_hash_map<std::tuple<Value, int64_t, LinkId, uint32_t>, Loaded> loaded_;
  Replacements replacements_;
};

}  // namespace

bool forward_memory(Module& module, Function& function) { return Forwarding(module, function).run(); }

}  // namespace heddle
