// Follows every value forwards, noting what it is computed from and which slot it points into, and then sorts the
// accesses by object.
//
// LLVM and nvcc put all of a function's objects in one `__local_depot`, and reach each by adding a constant to its
// address. Such a sum is taken for the start of an object if it is then indexed or escapes.
#include "report/stack_objects.h"

#include <algorithm>

#include "analysis/provenance.h"

namespace heddle {
namespace {

/// What a value is computed from, besides constants and the addresses of slots.
namespace origin {
constexpr uint8_t run_time = 1 << 0;
constexpr uint8_t counter = 1 << 1;  ///< Of a loop with a constant bound.
constexpr uint8_t table_address = 1 << 2;
constexpr uint8_t table = 1 << 3;  ///< Loaded from a variable with an initial value.
constexpr uint8_t argument_address = 1 << 4;
constexpr uint8_t argument = 1 << 5;  ///< A part of a by-value aggregate, moved but not computed with.
constexpr uint8_t unknown = run_time | argument;
constexpr uint8_t varying = unknown | counter | table;
}  // namespace origin

struct Track {
  uint8_t origins = 0;
  Value source;  ///< The `address_of` or the parameter behind a table or an argument.
  // For an address in a slot:
  SlotId slot;
  bool is_slot_start = false;
  bool is_merged = false;  ///< It may come from another sum, too.
  int64_t anchor = 0;      ///< The first constant that was added to a depot's address.
  int64_t offset = 0;      ///< All the constants.

  friend bool operator==(const Track&, const Track&) = default;

  void absorb_origins(const Track& other) {
    origins |= other.origins;
    if (!source) source = other.source;
  }
  [[nodiscard]] bool is_indexed() const { return (origins & origin::varying) != 0; }
};

bool keeps_address(Op op) {
  return op == Op::to_integer || op == Op::to_address || op == Op::cast_space || op == Op::expose_parameter ||
         op == Op::freeze || op == Op::trunc || op == Op::zext || op == Op::sext;
}

bool moves_address(Op op) {
  return op == Op::offset || op == Op::add || op == Op::sub || op == Op::bit_or || op == Op::bit_and;
}

bool only_moves_bits(Op op) {
  return keeps_address(op) || op == Op::join || op == Op::high_half || op == Op::permute || op == Op::shl ||
         op == Op::shr_u || op == Op::bit_or || op == Op::bit_and;
}

class Tracker {
 public:
  explicit Tracker(const Study& study)
      : study_(study), function_(study.function), tracks_(function_.value_count()), contents_(function_.slots.size()) {
    for (const Value value : tracks_.ids()) start_leaf(value);
    for (const Value parameter : function_.blocks[entry_block].parameters) {
      const bool is_aggregate = parameter_of(function_, parameter).aggregate_size != 0;
      const bool is_in_place = function_.type(parameter) == Type::parameter_address;
      tracks_[parameter] = {.origins = is_in_place    ? origin::argument_address
                                       : is_aggregate ? origin::argument
                                                      : origin::run_time,
                            .source = is_aggregate ? parameter : Value()};
    }
    // Origins only grow and a merged address keeps its first place, so this ends.
    for (changed_ = true; std::exchange(changed_, false);) sweep();
  }

  const Track& operator[](Value value) const { return tracks_[value]; }

  /// What a `store`, `copy`, `fill` or atomic puts in memory.
  [[nodiscard]] Track written(Value access) const {
    const auto operands = function_.operands(access);
    const Op op = function_.op(access);
    if (op == Op::copy || op == Op::copy_overlapping) return loaded_from(tracks_[operands[1]]);
    Track all = {.origins = op == Op::store || op == Op::fill ? uint8_t{0} : origin::run_time};
    for (const Value operand : operands.subspan(1)) {
      all.absorb_origins(tracks_[operand]);
      if (tracks_[operand].slot) all.origins |= origin::run_time;
    }
    return all;
  }

 private:
  void start_leaf(Value value) {
    const Instruction& leaf = function_[value];
    if (leaf.op == Op::slot_address) tracks_[value] = {.slot = SlotId(leaf.immediate()), .is_slot_start = true};
    if (leaf.op != Op::address_of) return;
    const Variable& variable = study_.module.variables[VariableId(leaf.immediate())];
    const bool is_table = variable.space == Space::constant || !variable.initial_bytes.empty();
    tracks_[value] =
        is_table ? Track{.origins = origin::table_address, .source = value} : Track{.origins = origin::run_time};
  }

  void update(Track& track, Track next) {
    next.absorb_origins(track);
    if (track.source) next.source = track.source;
    changed_ |= std::exchange(track, next) != next;
  }

  void sweep() {
    for (const BlockId id : function_.blocks.ids()) {
      const Block& block = function_.blocks[id];
      if (id != entry_block) enter(id);
      for (const Value instruction : block.body) {
        const Track track = derive(instruction);
        for (const Value result : function_.results(instruction)) update(tracks_[result], track);
        const Op op = function_.op(instruction);
        if (op == Op::load || !(is_simple_access(op) || is_bulk_access(op))) continue;
        if (const SlotId slot = tracks_[function_.operand(instruction, 0)].slot)
          update(contents_[slot], written(instruction));
      }
    }
  }

  static void merge(Track& track, const Track& other) {
    if (other.slot && !track.slot) {
      const Track plain = std::exchange(track, other);
      track.absorb_origins(plain);
    }
    track.absorb_origins(other);
    track.is_merged |= other.slot && (other.is_merged || other.slot != track.slot || other.anchor != track.anchor);
    track.is_slot_start = false;
  }

  [[nodiscard]] bool has_constant_bound(const Loop& loop) const {
    for (const BlockId block : loop.blocks) {
      const Terminator& end = function_.blocks[block].terminator;
      const auto leaves = [&](const Edge& edge) { return !loop.blocks.contains(edge.target); };
      if (std::ranges::any_of(end.edges(), leaves) && end.kind == Exit::branch &&
          (tracks_[end.condition].origins & origin::unknown) == 0) {
        return true;
      }
    }
    return false;
  }

  void enter(BlockId block) {
    const Loops& loops = study_.divergence.loops();
    const bool counts = loops.is_header(block) && has_constant_bound(loops[loops.around(block)]);
    const auto edges = study_.predecessors[block];
    const ValueList& parameters = function_.blocks[block].parameters;
    for (size_t position = 0; position < parameters.size(); ++position) {
      Track track = tracks_[parameters[position]];
      for (const EdgeId edge : edges) {
        const Value argument = edge_at(function_, edge).arguments[position];
        merge(track, tracks_[argument]);
        if (argument != edge_at(function_, edges[0]).arguments[position] && argument != parameters[position])
          track.origins |= counts ? origin::counter : origin::run_time;
      }
      update(tracks_[parameters[position]], track);
    }
  }

  [[nodiscard]] Track loaded_from(const Track& address) const {
    const uint8_t origins = address.origins & ~origin::counter;
    if (address.slot && origins == 0) return contents_[address.slot];
    if (origins == origin::table_address) return {.origins = origin::table, .source = address.source};
    if (origins == origin::argument_address) return {.origins = origin::argument, .source = address.source};
    return {.origins = origin::run_time};
  }

  [[nodiscard]] Track moved(Op op, Track address, Value distance) const {
    const bool is_start = std::exchange(address.is_slot_start, false);
    address.absorb_origins(tracks_[distance]);
    if (!function_.is_constant(distance) || op == Op::bit_and) return address;
    const auto step = static_cast<uint64_t>(sign_extend(function_.bits(distance), width_of(function_.type(distance))));
    address.offset = static_cast<int64_t>(op == Op::sub ? address.offset - step : address.offset + step);
    if (is_start && op != Op::offset && function_.slots[address.slot].name.starts_with("__local_depot"))
      address.anchor = address.offset;
    return address;
  }

  [[nodiscard]] Track derive(Value instruction) const {
    const Op op = function_.op(instruction);
    const auto operands = function_.operands(instruction);
    if (op == Op::load) return loaded_from(tracks_[operands[0]]);
    if (keeps_address(op)) return tracks_[operands[0]];
    if (!has(op, trait::evaluable)) return {.origins = origin::run_time};
    if (moves_address(op)) {
      const Track& left = tracks_[operands[0]];
      const Track& right = tracks_[operands[1]];
      if (left.slot && !right.slot) return moved(op, left, operands[1]);
      if (right.slot && !left.slot && op != Op::sub) return moved(op, right, operands[0]);
    }
    Track track;
    for (const Value operand : operands) {
      track.absorb_origins(tracks_[operand]);
      if (op == Op::select) merge(track, tracks_[operand]);
    }
    if ((track.origins & origin::argument) != 0 && !only_moves_bits(op)) track.origins |= origin::run_time;
    return track;
  }

  const Study& study_;
  const Function& function_;
  IdVector<Value, Track> tracks_;
  IdVector<SlotId, Track> contents_;
  bool changed_ = false;
};

/// One instruction's use of an address in a slot.
struct Use {
  enum class Kind : uint8_t { read, write, escape, choice };

  Kind kind = Kind::read;
  Value instruction;
  Track address;
};

class UseList {
 public:
  UseList(const Function& function, const Tracker& tracks) : function_(function), tracks_(tracks) {
    for (const Block& block : function.blocks) {
      for (const Value instruction : block.body) add_uses_by(instruction);
      for (const Edge& edge : block.terminator.edges()) {
        for (size_t position = 0; position < edge.arguments.size(); ++position)
          add_choice(function.blocks[edge.target].parameters[position], edge.arguments[position]);
      }
    }
  }

  std::vector<Use> uses;  ///< In the order of the blocks.

 private:
  void add(Use::Kind kind, Value instruction, Value address) {
    if (tracks_[address].slot) uses.push_back({kind, instruction, tracks_[address]});
  }

  /// Accesses through a choice between addresses count for the first. This stands in for them in the others.
  void add_choice(Value chosen, Value address) {
    const Track& result = tracks_[chosen];
    if (result.slot != tracks_[address].slot || result.anchor != tracks_[address].anchor)
      add(Use::Kind::choice, chosen, address);
  }

  void add_uses_by(Value instruction) {
    const Op op = function_.op(instruction);
    auto operands = function_.operands(instruction);
    if (op == Op::select) {
      for (const Value operand : operands) add_choice(instruction, operand);
      return;
    }
    if (tracks_[instruction].slot || info(op).shape == Shape::compare || op == Op::sub) return;
    if (is_simple_access(op) || is_bulk_access(op)) {
      add(op == Op::load ? Use::Kind::read : Use::Kind::write, instruction, operands[0]);
      operands = operands.subspan(1);
    }
    const bool is_copy = op == Op::copy || op == Op::copy_overlapping;
    for (const Value operand : operands) add(is_copy ? Use::Kind::read : Use::Kind::escape, instruction, operand);
  }

  const Function& function_;
  const Tracker& tracks_;
};

/// An object while its uses are being added.
struct Draft {
  StackObject object;
  Value first_read;
  Value last_write;
  Value first_constant;
  bool is_varied = false;   ///< It is given more than one constant.
  bool is_changed = false;  ///< It is given something else, or at a run-time index, or after a read.
  uint64_t argument_bytes = 0;
};

class ObjectFinder {
 public:
  explicit ObjectFinder(const Study& study) : study_(study), function_(study.function), tracks_(study) {}

  std::vector<StackObject> run() {
    const std::vector<Use> uses = UseList(function_, tracks_).uses;
    split_slots(uses);
    for (const Use& use : uses) add(draft_at(use.address), use);
    std::vector<StackObject> objects;
    for (Draft& draft : drafts_) {
      StackObject& object = draft.object;
      if (!object.first_use) continue;
      object.holds_constants = draft.is_varied && !draft.is_changed && draft.first_read &&
                               always_precedes(object.first_write, draft.first_read) &&
                               always_precedes(draft.last_write, draft.first_read);
      if (2 * draft.argument_bytes < object.size) object.argument = {};
      objects.push_back(object);
    }
    return objects;
  }

 private:
  using Place = std::pair<SlotId, int64_t>;

  void split_slots(const std::vector<Use>& uses) {
    std::vector<Place> starts;
    for (const Use& use : uses) {
      const Track& address = use.address;
      starts.emplace_back(address.slot, 0);
      const bool is_own = use.kind == Use::Kind::escape || (use.kind != Use::Kind::choice && address.is_indexed());
      if (is_own && !address.is_merged && address.anchor > 0 && address.anchor < function_.slots[address.slot].size)
        starts.emplace_back(address.slot, address.anchor);
    }
    std::ranges::sort(starts);
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    for (const auto& [slot, position] : starts) {
      const auto start = static_cast<uint32_t>(position);
      if (start != 0) drafts_.back().object.size = start - drafts_.back().object.start;
      drafts_.push_back({.object = {.slot = slot, .start = start, .size = function_.slots[slot].size - start}});
    }
  }

  Draft& draft_at(const Track& address) {
    const Place place = {address.slot, std::max<int64_t>(address.is_indexed() ? address.anchor : address.offset, 0)};
    const auto start = [](const Draft& draft) { return Place(draft.object.slot, draft.object.start); };
    return std::ranges::upper_bound(drafts_, place, {}, start)[-1];
  }

  void add(Draft& draft, const Use& use) {
    StackObject& object = draft.object;
    const Value at = use.instruction;
    if (!object.first_use) object.first_use = at;
    if (use.kind == Use::Kind::choice) {
      if (!object.run_time_index) object.run_time_index = at;
      draft.is_changed = true;
      return;
    }
    if (use.kind != Use::Kind::write && !draft.first_read) draft.first_read = at;
    if (use.kind == Use::Kind::escape) {
      if (!object.escape) object.escape = at;
      return;
    }
    object.traffic += study_.frequency(at);
    if (function_[at].access().is_volatile && !object.volatile_access) object.volatile_access = at;
    add_index(object, use);
    if (use.kind == Use::Kind::write) add_write(draft, use);
  }

  void add_index(StackObject& object, const Use& use) const {
    const Value at = use.instruction;
    if ((use.address.origins & (origin::unknown | origin::table)) != 0) {
      const Value known = object.run_time_index;
      if (!known || !has(function_.op(known), trait::may_trap) || study_.frequency(at) > study_.frequency(known))
        object.run_time_index = at;
    } else if (use.address.is_indexed()) {
      const Value known = object.counted_index;
      if (!known || (use.kind == Use::Kind::read && function_.op(known) != Op::load)) object.counted_index = at;
    }
  }

  void add_write(Draft& draft, const Use& use) const {
    StackObject& object = draft.object;
    const Value at = use.instruction;
    if (!object.first_write) object.first_write = at;
    draft.last_write = at;
    const Track written = tracks_.written(at);
    const uint8_t origins = written.origins & ~origin::counter;
    if (origins == origin::argument) {
      object.argument = written.source;
      const bool is_one_piece = function_.op(at) == Op::store && !use.address.is_indexed();
      draft.argument_bytes += is_one_piece ? access_size(function_, at) : object.size;
    }
    if (origins == origin::table && !object.table) object.table = VariableId(function_[written.source].immediate());
    draft.is_changed |=
        (origins & ~origin::table) != 0 || (use.address.origins & origin::unknown) != 0 || draft.first_read;
    draft.is_varied |= written.origins != 0;
    if (function_.op(at) != Op::store) return;
    for (const Value value : function_.operands(at).subspan(1)) {
      if (!draft.first_constant) draft.first_constant = value;
      const bool are_zero = function_.is_constant(value, 0) && function_.is_constant(draft.first_constant, 0);
      draft.is_varied |= value != draft.first_constant && !are_zero;
    }
  }

  /// A write in a loop counts from the loop's start.
  [[nodiscard]] bool always_precedes(Value write, Value read) const {
    const Loops& loops = study_.divergence.loops();
    BlockId block = study_.homes[write];
    for (LoopId loop = loops.around(block); loop && !loops[loop].blocks.contains(study_.homes[read]);
         loop = loops[loop].parent) {
      block = loops[loop].header();
    }
    return study_.divergence.dominators().dominates(block, study_.homes[read]);
  }

  const Study& study_;
  const Function& function_;
  Tracker tracks_;
  std::vector<Draft> drafts_;  ///< Ordered by slot and start.
};

}  // namespace

std::vector<StackObject> find_stack_objects(const Study& study) {
  return study.function.slots.empty() ? std::vector<StackObject>() : ObjectFinder(study).run();
}

}  // namespace heddle
