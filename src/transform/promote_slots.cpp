// Scalar replacement: moves the parts of slots that are only accessed at constant offsets into SSA values.
//
// Overlapping accesses form a cluster. One whose accesses all agree becomes one variable, and any other a row of 32-bit
// variables. A cluster with an access at a run-time offset stays in memory, as a slot of its own; ranges bound how far
// such an access reaches, which is what splits a record, or PTX's one local array, into its members.
#include <algorithm>

#include "analysis/memory_classes.h"
#include "analysis/provenance.h"
#include "analysis/ranges.h"
#include "transform/dead_code.h"
#include "transform/passes.h"
#include "transform/rewrite.h"
#include "transform/ssa.h"

namespace heddle {
namespace {

/// A slot is split by rebuilding each access's chain of run-time offsets, so long chains are not followed.
constexpr int link_limit = 16;

/// The offsets into its slot that an address may have, inclusive.
struct Reach {
  static constexpr int64_t limit = int64_t{1} << 40;

  int64_t low = -limit;
  int64_t high = limit;
  /// How many more offsets may follow. None may unless it is made from the slot's address by offsets and casts alone.
  int links_left = 0;
};

struct Cluster {
  SlotId slot;
  uint32_t start = 0;
  uint32_t end = 0;
  Type type = Type::none;  ///< Of all its accesses; `none` if they differ in place or size.
  bool stays_in_memory = false;
  uint32_t first_variable = 0;
  SlotId new_slot;

  [[nodiscard]] uint64_t key() const { return uint64_t{slot.index} << 32 | start; }
  [[nodiscard]] uint32_t word_of(uint32_t position) const { return first_variable + position / 4 - start / 4; }
};

class Promotion {
 public:
  Promotion(const Module& module, Function& function)
      : module_(module), function_(function), provenance_(module, function), rewriter_(function) {}

  bool run() {
    survey();
    if (!form_clusters()) return false;
    rewriter_.run([&](Value instruction) { return rewrite(instruction); });
    construct_ssa(function_);
    return true;
  }

 private:
  [[nodiscard]] Reach reach(Value address) const {
    return function_.op(address) == Op::slot_address ? Reach{.low = 0, .high = 0, .links_left = link_limit}
                                                     : reaches_[address];
  }

  const Facts& facts(Value value) {
    if (facts_.empty()) facts_ = compute_ranges(module_, function_);
    return facts_[value];
  }

  void survey() {
    reaches_.resize(function_.value_count());
    for (const Block& block : function_.blocks) {
      for (const Value value : block.body) {
        const Op op = function_.op(value);
        if (op == Op::offset || op == Op::cast_space) {
          if (provenance_.is_private(value)) follow(value);
        } else if (is_simple_access(op)) {
          if (provenance_.is_private(function_.operand(value, 0))) note_access(value);
        } else if (is_bulk_access(op)) {
          note_bulk_access(value);
        }
      }
    }
  }

  void follow(Value address) {
    Reach result = reach(function_.operand(address, 0));
    if (result.links_left == 0) result = {};
    if (function_.op(address) == Op::offset && result.links_left != 0) {
      const Value index = function_.operand(address, 1);
      const Facts range = function_.is_constant(index) ? Facts::constant(64, function_.bits(index)) : facts(index);
      // An index so large that the sum could wrap says nothing, and neither does any sum made from it.
      const bool is_tame = range.low > -Reach::limit && range.high < Reach::limit && result.low > -Reach::limit &&
                           result.high < Reach::limit;
      result.low = is_tame ? result.low + range.low : -Reach::limit;
      result.high = is_tame ? result.high + range.high : Reach::limit;
      if (result.low != result.high) --result.links_left;
    }
    reaches_[address] = result;
  }

  [[nodiscard]] bool is_promotable(Value access) const {
    const Op op = function_.op(access);
    const Reach place = reach(function_.operand(access, 0));
    return (op == Op::load || op == Op::store) && function_[access].access().is_plain() && place.low == place.high;
  }

  [[nodiscard]] Type element_type(Value access) const {
    return function_.type(function_.op(access) == Op::store ? function_.operand(access, 1) : access);
  }

  void note_access(Value access) {
    const Value address = function_.operand(access, 0);
    const uint32_t size = access_size(function_, access);
    if (!is_promotable(access)) {
      pin(address, size);
      return;
    }
    const SlotId slot = provenance_.slot(address);
    const Type type = element_type(access);
    const int64_t first = reach(address).low;
    for (int64_t start = first; start < first + size; start += size_of(type)) {
      if (start < 0 || start + size_of(type) > function_.slots[slot].size) continue;
      clusters_.push_back({.slot = slot,
                           .start = static_cast<uint32_t>(start),
                           .end = static_cast<uint32_t>(start + size_of(type)),
                           .type = type});
    }
  }

  void note_bulk_access(Value access) {
    const Value size = function_.operand(access, 2);
    for (const Value address : function_.operands(access).first(2)) {
      if (provenance_.is_private(address))
        pin(address,
            function_.is_constant(size) ? std::min<uint64_t>(function_.bits(size), Reach::limit) : Reach::limit);
    }
  }

  void pin(Value address, uint64_t size) {
    const SlotId slot = provenance_.slot(address);
    const int64_t slot_size = function_.slots[slot].size;
    const Reach place = reach(address);
    const auto start = static_cast<uint32_t>(std::clamp<int64_t>(place.low, 0, std::max<int64_t>(slot_size - 1, 0)));
    const auto end = static_cast<uint32_t>(
        std::max<int64_t>(std::min(place.high + static_cast<int64_t>(size), slot_size), start + 1));
    clusters_.push_back({.slot = slot, .start = start, .end = end, .stays_in_memory = true});
  }

  /// Every edge into a join would pass every word, and these words are too many for registers anyway.
  void pin_what_is_too_costly() {
    constexpr uint64_t few_words = 128;
    constexpr uint64_t few_edges = 64;
    constexpr uint64_t argument_limit = 1 << 16;
    if (clusters_.size() <= few_words || function_.blocks.size() <= few_edges) return;
    const Predecessors predecessors = predecessors_of(function_);
    uint64_t edges = 0;
    for (const BlockId block : function_.blocks.ids()) edges = std::max(edges, predecessors[block].size());
    for (const SlotId slot : function_.slots.ids()) {
      const uint32_t size = function_.slots[slot].size;
      if (edges > few_edges && size / 4 > few_words && size / 4 * edges > argument_limit)
        clusters_.push_back({.slot = slot, .start = 0, .end = size, .stays_in_memory = true});
    }
  }

  /// Returns whether there is anything to do.
  bool form_clusters() {
    pin_what_is_too_costly();
    std::ranges::sort(clusters_, {}, &Cluster::key);
    size_t count = 0;
    for (const Cluster& next : clusters_) {
      if (count != 0 && clusters_[count - 1].slot == next.slot && next.start < clusters_[count - 1].end) {
        absorb(clusters_[count - 1], next);
      } else {
        clusters_[count++] = next;
      }
    }
    clusters_.resize(count);

    bool any_work = false;
    uint32_t variables = 0;
    for (Cluster& cluster : clusters_) {
      if (cluster.stays_in_memory) {
        any_work |= split_off(cluster);
        continue;
      }
      cluster.first_variable = variables;
      variables = cluster.type != Type::none ? variables + 1 : cluster.word_of(cluster.end - 1) + 1;
      any_work = true;
    }
    return any_work;
  }

  static void absorb(Cluster& cluster, const Cluster& next) {
    if (cluster.start != next.start || cluster.end != next.end || next.type == Type::none) cluster.type = Type::none;
    if (cluster.type != Type::none && cluster.type != next.type) cluster.type = Type::b64;
    cluster.end = std::max(cluster.end, next.end);
    cluster.stays_in_memory |= next.stays_in_memory;
  }

  /// Where a cluster's new slot starts in the old one, such that its accesses keep their alignment.
  [[nodiscard]] uint32_t origin(const Cluster& cluster) const {
    return cluster.start & ~(function_.slots[cluster.slot].alignment - 1);
  }

  bool split_off(Cluster& cluster) {
    Slot part = function_.slots[cluster.slot];
    if (cluster.end - origin(cluster) >= part.size) return false;
    part.size = cluster.end - origin(cluster);
    cluster.new_slot = function_.slots.add(part);
    return true;
  }

  /// Null if no access inside the slot touches that byte.
  [[nodiscard]] const Cluster* cluster_at(SlotId slot, int64_t position) const {
    if (position < 0 || position > UINT32_MAX) return nullptr;
    const auto after = std::ranges::upper_bound(clusters_, uint64_t{slot.index} << 32 | position, {}, &Cluster::key);
    return after != clusters_.begin() && after[-1].slot == slot && position < after[-1].end ? &after[-1] : nullptr;
  }

  bool rewrite(Value instruction) {
    const Op op = function_.op(instruction);
    if (!is_simple_access(op) && !is_bulk_access(op)) return false;
    for (size_t position = 0; position < (is_bulk_access(op) ? 2U : 1U); ++position) {
      const Value address = function_.operand(instruction, position);
      // An address that was itself loaded from a slot is one of an escaped object, or new.
      if (address.index >= reaches_.size() || !provenance_.is_private(address)) continue;
      if (is_promotable(instruction)) return rewrite_elements(instruction);
      const SlotId slot = provenance_.slot(address);
      const int64_t last = std::max<int64_t>(int64_t{function_.slots[slot].size} - 1, 0);
      const Value moved = relocated(address, *cluster_at(slot, std::clamp<int64_t>(reach(address).low, 0, last)));
      function_.operands(instruction)[position] = moved;
    }
    return false;
  }

  Value relocated(Value address, const Cluster& cluster) {
    if (!cluster.new_slot) return address;
    Value moved = function_.slot_address(cluster.new_slot);
    Value link = address;
    for (; reach(link).low != reach(link).high; link = function_.operand(link, 0)) {
      if (function_.op(link) == Op::offset) moved = rewriter_.binary(Op::offset, moved, function_.operand(link, 1));
    }
    moved = rewriter_.offset(moved, reach(link).low - origin(cluster));
    return rewriter_.cast_space(moved, space_of(function_.type(address)));
  }

  bool rewrite_elements(Value access) {
    const Value address = function_.operand(access, 0);
    const SlotId slot = provenance_.slot(address);
    const Type type = element_type(access);
    const int64_t first = reach(address).low;
    const uint32_t size = access_size(function_, access);
    if (const Cluster* whole = cluster_at(slot, first);
        whole != nullptr && whole->stays_in_memory && first + size <= whole->end) {
      const Value moved = relocated(address, *whole);
      function_.operands(access)[0] = moved;
      return false;
    }
    for (uint32_t element = 0; element < size / size_of(type); ++element) {
      const int64_t position = first + int64_t{element} * size_of(type);
      const bool is_inside = position + size_of(type) <= function_.slots[slot].size;
      const Cluster* cluster = is_inside ? cluster_at(slot, position) : nullptr;
      if (function_.op(access) == Op::load) {
        rewriter_.replace(access.plus(element),
                          cluster != nullptr ? read(*cluster, position, type) : function_.undefined(type));
      } else if (cluster != nullptr) {
        write(*cluster, position, function_.operand(access, 1 + element));
      }
    }
    return true;
  }

  Value address_in(const Cluster& cluster, uint32_t position) {
    if (!cluster.new_slot) return rewriter_.offset(function_.slot_address(cluster.slot), position);
    return rewriter_.offset(function_.slot_address(cluster.new_slot), position - origin(cluster));
  }

  [[nodiscard]] Access access_at(const Cluster& cluster, uint32_t position) const {
    return {.alignment = alignment_after(function_.slots[cluster.slot].alignment, position)};
  }

  Value read(const Cluster& cluster, uint32_t position, Type type) {
    if (cluster.stays_in_memory)
      return rewriter_.load(type, address_in(cluster, position), access_at(cluster, position));
    if (cluster.type != Type::none)
      return rewriter_.resize(rewriter_.read_variable(cluster.first_variable, cluster.type), type);
    Value bits = read_bytes(cluster, position, std::min(size_of(type), 4U));
    if (size_of(type) == 8) bits = rewriter_.binary(Op::join, bits, read_bytes(cluster, position + 4, 4));
    return rewriter_.resize(bits, type);
  }

  /// The bytes after the first `size` are unspecified.
  Value read_bytes(const Cluster& cluster, uint32_t position, uint32_t size) {
    const Value word = rewriter_.read_variable(cluster.word_of(position), Type::b32);
    const uint32_t shift = position % 4 * 8;
    if (shift == 0) return word;
    if (position % 4 + size <= 4) return rewriter_.with_constant(Op::shr_u, word, shift);
    const Value next = rewriter_.read_variable(cluster.word_of(position) + 1, Type::b32);
    return rewriter_.ternary(Op::funnel_right, next, word, rewriter_.b32(shift));
  }

  void write(const Cluster& cluster, uint32_t position, Value value) {
    const uint32_t size = size_of(function_.type(value));
    if (cluster.stays_in_memory) {
      rewriter_.store(address_in(cluster, position), value, access_at(cluster, position));
    } else if (cluster.type != Type::none) {
      rewriter_.write_variable(cluster.first_variable, rewriter_.resize(value, cluster.type));
    } else {
      if (may_break_promise(value)) value = rewriter_.unary(Op::freeze, value);
      write_bytes(cluster, position, std::min(size, 4U), rewriter_.resize(value, Type::b32));
      if (size == 8)
        write_bytes(cluster, position + 4, 4, rewriter_.unary(Op::high_half, rewriter_.resize(value, Type::b64)));
    }
  }

  /// Whether a narrow value may be one that is stored but never observed. Facts drawn from its promises would then let
  /// it spill into the bytes beside it. This looks a few instructions back, and says yes when it cannot tell.
  [[nodiscard]] bool may_break_promise(Value value) const {
    constexpr size_t search_limit = 12;
    if (size_of(function_.type(value)) >= 4) return false;
    ValueList sources{value};
    for (size_t next = 0; next < sources.size(); ++next) {
      const Instruction& source = function_[sources[next]];
      if (next == search_limit || source.op == Op::parameter ||
          (source.flags & (flag::no_signed_wrap | flag::no_unsigned_wrap)) != 0)
        return true;
      if (!has(source.op, trait::evaluable) || source.op == Op::freeze) continue;
      sources.insert(sources.end(), source.words.begin(), source.words.begin() + source.inline_count);
    }
    return false;
  }

  /// `bytes` is zero after its first `size`.
  void write_bytes(const Cluster& cluster, uint32_t position, uint32_t size, Value bytes) {
    const uint32_t shift = position % 4 * 8;
    const uint64_t mask = low_mask(8 * size) << shift;
    const auto insert = [&](uint32_t variable, uint64_t replaced, Value part) {
      const Value kept = rewriter_.with_constant(Op::bit_and, rewriter_.read_variable(variable, Type::b32), ~replaced);
      rewriter_.write_variable(variable, rewriter_.binary(Op::bit_or, kept, part));
    };
    if (mask == UINT32_MAX) {
      rewriter_.write_variable(cluster.word_of(position), bytes);
      return;
    }
    insert(cluster.word_of(position), mask, rewriter_.with_constant(Op::shl, bytes, shift));
    if (mask > UINT32_MAX)
      insert(cluster.word_of(position) + 1, mask >> 32, rewriter_.with_constant(Op::shr_u, bytes, 32 - shift));
  }

  const Module& module_;
  Function& function_;
  Provenance provenance_;
  Rewriter rewriter_;
  FactTable facts_;
  IdVector<Value, Reach> reaches_;
  std::vector<Cluster> clusters_;  ///< At first, one for each access.
};

/// Turns a load from one of two addresses into a choice between two loads, where that frees a slot and cannot fault.
/// C++ is full of these, since `std::min` and its like return a reference to one of their arguments.
class ChosenLoads {
 public:
  explicit ChosenLoads(Function& function) : function_(function), rewriter_(function) {}

  bool run() {
    if (std::ranges::none_of(function_.instructions(), chooses_address)) return false;
    last_loads_.resize(function_.value_count());
    return rewriter_.run([&](Value load) { return is_plain(function_, load, Op::load) && rewrite(load); });
  }

 private:
  static constexpr int depth_limit = 3;

  struct SeenLoad {
    BlockId block;
    int64_t offset = 0;
    uint32_t size = 0;
    uint32_t alignment = 0;
  };

  static bool chooses_address(const Instruction& instruction) {
    return instruction.op == Op::select && is_address(instruction.type);
  }

  [[nodiscard]] SplitAddress place_of(Value address, int64_t offset) const {
    SplitAddress place = split_address(function_, address);
    while (function_.op(place.base) == Op::cast_space) {
      offset += place.offset;
      place = split_address(function_, function_.operand(place.base, 0));
    }
    place.offset += offset;
    return place;
  }

  [[nodiscard]] SplitAddress side(const SplitAddress& choice, size_t position) const {
    return place_of(function_.operand(choice.base, position), choice.offset);
  }

  /// The alignment of a place that is inside a slot or that this block has already read, and otherwise 0.
  [[nodiscard]] uint32_t safe_alignment(const SplitAddress& place, uint32_t size) const {
    if (function_.op(place.base) == Op::slot_address) {
      const Slot& slot = function_.slots[SlotId(function_[place.base].immediate())];
      const bool is_inside = place.offset >= 0 && place.offset <= int64_t{slot.size} - size;
      return is_inside ? alignment_after(slot.alignment, place.offset) : 0;
    }
    const SeenLoad seen = place.base.index < last_loads_.size() ? last_loads_[place.base] : SeenLoad();
    return seen.block == rewriter_.block && seen.offset == place.offset && seen.size >= size ? seen.alignment : 0;
  }

  /// Whether every place that may be chosen can be read.
  bool is_safe(const SplitAddress& place, uint32_t size, int depth, bool& has_slot) const {
    if (function_.op(place.base) == Op::select) {
      return depth < depth_limit && is_safe(side(place, 1), size, depth + 1, has_slot) &&
             is_safe(side(place, 2), size, depth + 1, has_slot);
    }
    has_slot |= function_.op(place.base) == Op::slot_address;
    return safe_alignment(place, size) != 0;
  }

  ValueList read(const SplitAddress& place, Value load) {
    const IdRange<Value> results = function_.results(load);
    ValueList values;
    if (function_.op(place.base) != Op::select) {
      const Access access{.alignment = safe_alignment(place, access_size(function_, load))};
      const Value first =
          rewriter_.load(function_.type(load), rewriter_.offset(place.base, place.offset), access, results.size());
      for (uint32_t element = 0; element < results.size(); ++element) values.push_back(first.plus(element));
      return values;
    }
    const ValueList yes = read(side(place, 1), load);
    const ValueList no = read(side(place, 2), load);
    for (size_t element = 0; element < yes.size(); ++element) {
      values.push_back(rewriter_.select(function_.operand(place.base, 0), yes[element], no[element]));
    }
    return values;
  }

  bool rewrite(Value load) {
    const SplitAddress place = place_of(function_.operand(load, 0), 0);
    const uint32_t size = access_size(function_, load);
    if (function_.op(place.base) != Op::select) {
      if (place.base.index < last_loads_.size()) {
        last_loads_[place.base] = {rewriter_.block, place.offset, size, function_[load].access().alignment};
      }
      return false;
    }
    if (bool has_slot = false; !is_safe(place, size, 0, has_slot) || !has_slot) return false;
    const ValueList values = read(place, load);
    for (uint32_t element = 0; element < values.size(); ++element)
      rewriter_.replace(load.plus(element), values[element]);
    return true;
  }

  Function& function_;
  Rewriter rewriter_;
  IdVector<Value, SeenLoad> last_loads_;  ///< By the base of the address.
};

}  // namespace

bool promote_slots(Module& module, Function& function) {
  if (function.slots.empty()) return false;
  // The addresses that were chosen between must go, or their slots would still seem to escape.
  const bool has_chosen = ChosenLoads(function).run();
  if (has_chosen) remove_dead_code(function);
  return Promotion(module, function).run() || has_chosen;
}

}  // namespace heddle
