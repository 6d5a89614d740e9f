#include "report/lanes.h"

#include <algorithm>

namespace heddle {
namespace {

bool is_uniform(const LaneValues& lanes) {
  return std::ranges::all_of(lanes, [&](uint64_t bits) { return bits == lanes[0]; });
}

}  // namespace

Trial::Trial(const Study& study, const Setting& setting)
    : study_(study),
      function_(study.function),
      setting_(setting),
      active_(function_.blocks.size()),
      is_unsteady_(setting.previous != nullptr ? setting.previous->is_unsteady_
                                               : IdVector<Value, uint8_t>(function_.value_count())),
      has_unknown_exit_(study.divergence.loops().size()) {
  constexpr int sweep_limit = 4;
  sweep();
  if (stacks_differ_) sweep();  // For the loads before the store.
  for (int count = 1; count <= sweep_limit && mark_unsteady(count == sweep_limit); ++count) sweep();
}

std::optional<LaneValues> Trial::values(Value value, BlockId user) const {
  const Row found = row(value, user);
  if (!found.is_known()) return {};
  LaneValues lanes;
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes[lane] = cell(found, lane);
  return lanes;
}

std::optional<LaneMask> Trial::taking(BlockId branch) const {
  const Row condition = row(function_.blocks[branch].terminator.condition, branch);
  if (!condition.is_known()) return {};
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) mask |= static_cast<LaneMask>(cell(condition, lane)) << lane;
  return mask & active_[branch];
}

Trial::Row Trial::row(Value value, BlockId user) const {
  const Loops& loops = study_.divergence.loops();
  const BlockId home = study_.homes[value];
  for (LoopId loop = home ? loops.around(home) : LoopId(); loop && !loops[loop].blocks.contains(user);
       loop = loops[loop].parent) {
    if (has_unknown_exit_[loop] != 0) return {};
  }
  return rows_[value];
}

void Trial::set(Value value, const LaneValues& lanes) {
  const bool is_same = is_uniform(lanes);
  rows_[value] = {.start = static_cast<uint32_t>(cells_.size()), .step = is_same ? 0U : 1U};
  cells_.insert(cells_.end(), lanes.begin(), is_same ? lanes.begin() + 1 : lanes.end());
}

void Trial::set_uniform(Value value, uint64_t bits) {
  rows_[value] = {.start = static_cast<uint32_t>(cells_.size())};
  cells_.push_back(bits & low_mask(width_of(function_.type(value))));
}

void Trial::make_up(Value instruction) {
  for (const Value result : function_.results(instruction)) {
    set_uniform(result, least_made_up_value + 2 * (result.index * 37 % 499 + setting_.seed * 503));
  }
}

void Trial::sweep() {
  constexpr unsigned object_spacing = 20;
  rows_ = IdVector<Value, Row>(function_.value_count());
  cells_.clear();
  for (const Value value : rows_.ids()) {
    if (!function_.is_leaf(value)) continue;
    set_uniform(value, function_.is_constant(value) ? function_.bits(value) : uint64_t{value.index} << object_spacing);
  }
  const Loops& loops = study_.divergence.loops();
  for (const BlockId block : function_.blocks.ids()) {
    enter(block);
    for (const Value instruction : function_.blocks[block].body) execute(instruction, block);
    if (!study_.divergence.has_divergent_branch(block) || taking(block)) continue;
    for (const Edge& edge : function_.blocks[block].terminator.edges()) {
      const LoopId loop = loops.around(block);
      if (loop && !loops[loop].blocks.contains(edge.target) && study_.frequency(edge.target) != 0)
        has_unknown_exit_[loop] = 1;
    }
  }
}

/// Returns whether it found any. Giving up takes every divergent parameter of a loop for one.
bool Trial::mark_unsteady(bool gives_up) {
  const auto steps_alike = [&](Value parameter, Value next, BlockId latch) {
    std::optional<LaneValues> steps = values(next, latch);
    if (!steps) return false;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      (*steps)[lane] = ((*steps)[lane] - cell(rows_[parameter], lane)) & low_mask(width_of(function_.type(next)));
    }
    return is_uniform(*steps);
  };
  bool found = false;
  const Loops& loops = study_.divergence.loops();
  for (const LoopId loop : loops.ids()) {
    const BlockId header = loops[loop].header();
    const ValueList& parameters = function_.blocks[header].parameters;
    for (size_t position = 0; position < parameters.size(); ++position) {
      const Value parameter = parameters[position];
      if (!rows_[parameter].is_known() || !study_.divergence.is_divergent(parameter, header)) continue;
      const auto is_steady = [&](EdgeId edge) {
        return edge.source < header ||
               steps_alike(parameter, edge_at(function_, edge).arguments[position], edge.source);
      };
      if (!gives_up && std::ranges::all_of(study_.predecessors[header], is_steady)) continue;
      is_unsteady_[parameter] = 1;
      found = true;
    }
  }
  return found;
}

void Trial::enter(BlockId block) {
  active_[block] = lanes_entering(block);
  const ValueList& parameters = function_.blocks[block].parameters;
  for (size_t position = 0; position < parameters.size(); ++position) {
    const Value parameter = parameters[position];
    if (is_unsteady_[parameter] != 0) continue;
    if (const std::optional<LaneValues> lanes = incoming(block, position)) {
      set(parameter, *lanes);
    } else if (!study_.divergence.is_divergent(parameter, block)) {
      make_up(parameter);
    }
  }
}

LaneMask Trial::lanes_entering(BlockId block) const {
  if (block == entry_block) {
    const Trial* caller = setting_.caller;
    if (caller != nullptr) return caller->active(caller->study_.homes[study_.first_call.call]);
    return low_mask(std::min(setting_.block[0] * setting_.block[1] * setting_.block[2], warp_size));
  }
  const auto edges = study_.predecessors[block];
  const LaneMask above = active_[study_.divergence.dominators().parent(block)];
  const Terminator& end = function_.blocks[edges[0].source].terminator;
  if ((edges.size() > 1 && edges[1].source < block) || end.kind != Exit::branch) return above;
  const std::optional<LaneMask> first = taking(edges[0].source);
  if (!first) return above;
  if (const LaneMask mask = edges[0].position == 0 ? *first : above & ~*first) return mask;
  // Another warp runs this block: all of it, or the one lane that has a certain index.
  const bool picks_one =
      function_.op(end.condition) == (edges[0].position == 0 ? Op::eq : Op::ne) &&
      std::ranges::any_of(function_.operands(end.condition), [&](Value operand) { return rows_[operand].step != 0; });
  return picks_one ? above & -above : above;
}

std::optional<LaneValues> Trial::incoming(BlockId block, size_t position) const {
  if (block == entry_block) {
    const Trial* caller = setting_.caller;
    if (caller == nullptr) return {};
    const Value call = study_.first_call.call;
    const size_t skipped = caller->function_.op(call) == Op::call_indirect ? 1 : 0;
    return caller->values(caller->function_.operand(call, position + skipped), caller->study_.homes[call]);
  }
  const auto edges = study_.predecessors[block];
  const auto argument = [&](EdgeId edge) { return edge_at(function_, edge).arguments[position]; };
  if (edges.back().source >= block && setting_.previous != nullptr) {
    return setting_.previous->values(argument(edges.back()), edges.back().source);
  }
  // Where the way here is known, any one way is taken to be typical.
  const BlockId decider = study_.divergence.dominators().parent(block);
  const bool has_ways = edges.size() > 1 && edges[1].source < block;
  if (has_ways && study_.divergence.has_divergent_branch(decider) && !taking(decider)) return {};
  const auto is_known = [&](EdgeId edge) { return edge.source >= block || row(argument(edge), block).is_known(); };
  if (!std::ranges::all_of(edges, is_known)) return {};
  return values(argument(edges[0]), block);
}

void Trial::execute(Value instruction, BlockId block) {
  const auto operands = function_.operands(instruction);
  const auto is_same_in_all = [&](Value operand) {
    const Row found = row(operand, block);
    return found.is_known() && found.step == 0;
  };
  const auto is_private = [&] { return function_.type(operands[0]) == Type::local_address; };
  switch (function_.op(instruction)) {
    case Op::special: read_special(instruction); return;
    case Op::cast_space:
    case Op::expose_parameter: rows_[instruction] = row(operands[0], block); return;
    case Op::load:
      if (is_same_in_all(operands[0]) && !(is_private() && stacks_differ_)) make_up(instruction);
      return;
    case Op::store: stacks_differ_ |= is_private() && !std::ranges::all_of(operands, is_same_in_all); return;
    case Op::shuffle:
      if (static_cast<ShuffleMode>(function_[instruction].immediate()) == ShuffleMode::index &&
          is_same_in_all(operands[2])) {
        make_up(instruction);
      }
      return;
    case Op::vote:
    case Op::barrier_reduce:
    case Op::active_mask:
    case Op::clock: make_up(instruction); return;
    default: break;
  }
  const Op op = function_.op(instruction);
  if (has(op, trait::evaluable) && !has(op, trait::floating)) {
    compute(instruction, block);
  } else if (has(op, trait::movable) && std::ranges::all_of(operands, is_same_in_all)) {
    make_up(instruction);
  }
}

void Trial::compute(Value instruction, BlockId block) {
  const auto operands = function_.operands(instruction);
  std::array<Row, 3> rows;
  for (size_t position = 0; position < rows.size(); ++position) {
    rows[position] = position < operands.size() ? row(operands[position], block) : rows[0];
    if (!rows[position].is_known()) return;
  }
  const Form form = function_.form(instruction);
  const auto in_lane = [&](unsigned lane) {
    return evaluate(form, cell(rows[0], lane), cell(rows[1], lane), cell(rows[2], lane));
  };
  if (std::ranges::all_of(rows, [](Row each) { return each.step == 0; })) {
    set_uniform(instruction, in_lane(0));
    return;
  }
  LaneValues lanes;
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes[lane] = in_lane(lane);
  set(instruction, lanes);
}

void Trial::read_special(Value instruction) {
  const auto which = static_cast<Special>(function_[instruction].immediate());
  const auto [width, height, depth] = setting_.block;
  if (which <= Special::thread_z || which == Special::lane) {
    LaneValues lanes;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const std::array<uint32_t, 3> thread = {lane % width, lane / width % height, lane / width / height};
      lanes[lane] = which == Special::lane ? lane : thread[static_cast<size_t>(which)];
    }
    set(instruction, lanes);
  } else if (which <= Special::block_size_z) {
    set_uniform(instruction, setting_.block[static_cast<size_t>(which) - static_cast<size_t>(Special::block_size_x)]);
  } else if (which <= Special::block_z || (which >= Special::offset_low_x && which <= Special::offset_high_z)) {
    set_uniform(instruction, 0);
  } else {
    make_up(instruction);
  }
}

Lanes::Lanes(const Study& study, const std::array<uint32_t, 3>& block, const Lanes* caller)
    : first(study, {.block = block, .caller = caller != nullptr ? &caller->first : nullptr}),
      second(study, {.block = block, .seed = 1, .caller = caller != nullptr ? &caller->second : nullptr}),
      later(study, {.block = block, .caller = caller != nullptr ? &caller->first : nullptr, .previous = &first}) {}

}  // namespace heddle
