// Builds the machine blocks that follow a `WavePlan`, with the code that sets EXEC.
//
// A block of the IR becomes a body, and before it a gate if the plan has one. A gate that gathers its lanes reads a
// mask to which each edge has added its own. Those masks, and divergent predicates that are parameters, are variables
// along the linear graph: 0 until something is added, and put into SSA form here as the wave's paths meet.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/block_depths.h"
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// The lanes that wait at a block, or those of them for which one of its parameters holds.
struct Accumulator {
  BlockId block;
  Value parameter;

  friend auto operator<=>(const Accumulator&, const Accumulator&) = default;
};

/// The accumulators that are not 0.
using Masks = std::vector<std::pair<Accumulator, Operand>>;

/// A branch whose target has not been built yet.
struct Arrival {
  Label source;
  size_t position = 0;
  Masks masks;
};

struct Built {
  std::vector<Arrival> arrivals;
  Label body;
  Operand lanes;      ///< A copy of its EXEC.
  Operand condition;  ///< Of its divergent branch.
  bool is_inverted = false;
  std::vector<Accumulator> carried;  ///< In a loop's header, what its last scalar parameters stand for.
};

class ControlSelector {
 public:
  ControlSelector(const Context& context, MachineFunction& machine)
      : context_(context),
        function_(context.function),
        machine_(machine),
        out_(context, machine),
        predecessors_(predecessors_of(function_)),
        depths_(block_depths(function_, context.divergence)),
        built_(function_.blocks.size()) {}

  void run(Frame& frame) {
    lay_out_frame(frame);
    locate(function_.signature.location);
    for (const BlockId block : function_.blocks.ids()) {
      out_.current = block;
      enter(block);
      for (const Value instruction : function_.blocks[block].body) {
        locate(function_.location(instruction));
        select_instruction(out_, instruction);
      }
      locate(function_.blocks[block].terminator.location);
      leave(block);
    }
  }

 private:
  [[nodiscard]] const BlockPlan& plan(BlockId block) const { return context_.plan.blocks[block]; }
  MachineBlock& open_block() { return machine_.blocks[out_.block]; }
  Operand mask_op(Opcode opcode, Operand a, Operand b) { return out_.mask_op(out_.mask_opcode(opcode), {a, b}); }

  /// Says where the next instructions come from. Columns are dropped, so that 16 bits number the places.
  void locate(Location location) {
    const Environment& environment = context_.environment;
    if (!environment.has_lines || location.line == 0 || location.file >= environment.module.files.size()) return;
    location.column = 0;
    uint16_t& place = places_[{location.line, location.file, location.inlined_at}];
    if (place == 0 && machine_.places.size() < UINT16_MAX) {
      machine_.places.push_back(location);
      place = machine_.places.size();
    }
    out_.place = place;
  }

  void lay_out_frame(Frame& frame) {
    const Environment& environment = context_.environment;
    const uint64_t end = frame.start + bytes_passed_in_frame(function_, environment.convention);
    out_.frame_start = frame.start;
    uint64_t objects_end = frame.is_recursive ? 0 : end;
    for (const Slot& slot : function_.slots) {
      objects_end = align_up(objects_end, slot.alignment);
      out_.slot_offsets.add(objects_end);
      objects_end += slot.size;
    }
    objects_end = std::min<uint64_t>(objects_end, 1U << 30);
    frame.spills = align_up(frame.is_recursive ? end : objects_end, 4);
    if (!frame.is_recursive) return;
    frame.stacked_objects = align_up(objects_end, environment.convention.stack_alignment);
    out_.slot_base = environment.convention.stack_pointer;
    for (uint32_t& offset : out_.slot_offsets) offset -= frame.stacked_objects;
  }

  void add_block() {
    const BlockDepth& depth = depths_[out_.current];
    out_.block =
        machine_.blocks.add({.frequency = static_cast<float>(depth.frequency()), .divergent_depth = depth.divergent});
  }

  void connect(Bank bank, Label from, Label to) {
    machine_.blocks[from].node(bank).successors.push_back(to);
    machine_.blocks[to].node(bank).predecessors.push_back(from);
  }

  /// Starts a block that the open one falls into, or branches to.
  void add_successor(Label from) {
    add_block();
    connect(Bank::scalar, from, out_.block);
  }

  void branch_to(BlockId target, Opcode opcode = s_branch) {
    built_[target].arrivals.push_back({out_.block, open_block().code.size(), masks_});
    out_.emit(opcode, {}, {});
  }

  [[nodiscard]] Operand value_in(const Masks& masks, Accumulator accumulator) const {
    const auto found = std::ranges::find(masks, accumulator, &Masks::value_type::first);
    return found != masks.end() ? found->second : out_.constant_mask(false);
  }

  Operand take(Accumulator accumulator) {
    const Operand value = value_in(masks_, accumulator);
    std::erase_if(masks_, [&](const auto& entry) { return entry.first == accumulator; });
    return value;
  }

  /// Adds the active lanes for which `condition` holds, or for which it does not.
  void accumulate(Accumulator accumulator, Operand condition, bool is_inverted = false) {
    if (condition.is_constant() && condition.is_constant(0) != is_inverted) return;
    const Operand old = take(accumulator);
    Operand lanes = condition.is_constant() ? out_.exec()
                                            : mask_op(is_inverted ? s_and_not1_b32 : s_and_b32, out_.exec(), condition);
    if (!old.is_constant()) lanes = mask_op(s_or_b32, old, lanes);
    masks_.emplace_back(accumulator, lanes.is_temp() ? lanes : out_.mask_op(out_.mask_opcode(s_mov_b32), {lanes}));
  }

  Operand add_parameter(Bank bank, unsigned size) {
    const Operand parameter = machine_.add_temps(bank, size);
    for (const Temp temp : parameter.temps()) open_block().node(bank).parameters.push_back(temp);
    return parameter;
  }

  void pass_mask(Label from, Operand mask) {
    for (unsigned part = 0; part < mask.size; ++part) {
      machine_.blocks[from].linear.arguments.push_back(mask.is_constant() ? Operand::constant(mask.value)
                                                                          : mask.part(part));
    }
  }

  /// Gives the open block a parameter for each accumulator that differs between the ways into it, or that is `carried`.
  void merge_masks(const std::vector<Arrival>& arrivals, const std::vector<Accumulator>& carried) {
    std::vector<Accumulator> all = carried;
    for (const Arrival& arrival : arrivals) {
      for (const auto& entry : arrival.masks) all.push_back(entry.first);
    }
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    masks_.clear();
    for (const Accumulator accumulator : all) {
      const Operand first = value_in(arrivals.front().masks, accumulator);
      const auto agrees = [&](const Arrival& arrival) { return value_in(arrival.masks, accumulator) == first; };
      if (std::ranges::all_of(arrivals, agrees) && !std::ranges::binary_search(carried, accumulator)) {
        masks_.emplace_back(accumulator, first);
        continue;
      }
      masks_.emplace_back(accumulator, add_parameter(Bank::scalar, out_.exec().size));
      for (const Arrival& arrival : arrivals) pass_mask(arrival.source, value_in(arrival.masks, accumulator));
    }
  }

  /// A divergent predicate is accumulated where lanes arrive apart. Otherwise it is passed like a scalar.
  [[nodiscard]] bool is_accumulated(BlockId block, Value parameter) const {
    return function_.type(parameter) == Type::pred && plan(block).gate != Gate::none;
  }

  [[nodiscard]] Bank bank_of(Value parameter) const {
    return function_.type(parameter) != Type::pred && context_.is_vector[parameter] != 0 ? Bank::vector : Bank::scalar;
  }

  /// Opens the body of a block, or with a gate the first of its machine blocks.
  void arrive(BlockId block, std::vector<std::pair<Value, Operand>>& parameters) {
    Built& built = built_[block];
    add_block();
    for (const Arrival& arrival : built.arrivals) {
      machine_.blocks[arrival.source].code[arrival.position].target = out_.block.index;
      connect(Bank::scalar, arrival.source, out_.block);
    }
    add_parameters(block, Bank::scalar, parameters);
    if (context_.divergence.loops().is_header(block)) {
      for (const BlockId exit : context_.plan.exits[context_.divergence.loops().around(block)]) {
        if (plan(exit).gate == Gate::gather) built.carried.push_back({exit, {}});
      }
      std::ranges::sort(built.carried);
    }
    merge_masks(built.arrivals, built.carried);
  }

  void add_parameters(BlockId block, Bank bank, std::vector<std::pair<Value, Operand>>& parameters) {
    for (const Value parameter : function_.blocks[block].parameters) {
      if (is_accumulated(block, parameter) || bank_of(parameter) != bank) continue;
      const Type type = function_.type(parameter);
      parameters.emplace_back(parameter, add_parameter(bank, type == Type::pred ? out_.exec().size
                                                             : is_wide(type)    ? 2
                                                                                : 1));
    }
  }

  void open_gate(BlockId block) {
    const BlockPlan& planned = plan(block);
    if (planned.gate == Gate::branch) {
      const Built& source = built_[planned.source];
      const std::vector<Arrival>& arrivals = built_[block].arrivals;
      const bool follows_source = arrivals.size() == 1 && arrivals.front().source == source.body;
      const bool is_first = function_.blocks[planned.source].terminator.edge_storage[0].target == block;
      out_.emit(out_.mask_opcode(is_first != source.is_inverted ? s_and_b32 : s_and_not1_b32), {out_.exec()},
                {follows_source ? out_.exec() : source.lanes, source.condition});
      return;
    }
    built_[block].lanes = planned.gate == Gate::restore ? built_[planned.source].lanes : take({block, {}});
    out_.emit(out_.mask_opcode(s_mov_b32), {out_.exec()}, {built_[block].lanes});
  }

  /// Goes on to a new block unless `opcode` branches to it, by way of a block of its own that leads to `other`.
  template <typename Callback>
  void fork(Opcode opcode, const Callback& take_other) {
    const Label from = out_.block;
    const Masks masks = masks_;
    out_.emit(opcode, {}, {});
    add_successor(from);
    take_other();
    add_successor(from);
    machine_.blocks[from].code.back().target = out_.block.index;
    masks_ = masks;
  }

  void enter(BlockId block) {
    if (block == entry_block) {
      machine_.blocks.reserve(3 * function_.blocks.size());  // Divergent control flow needs about that many.
      add_block();
      built_[block].body = out_.block;
      function_.signature.is_kernel ? select_kernel_entry(out_) : select_function_entry(out_);
      return;
    }
    std::vector<std::pair<Value, Operand>> parameters;
    arrive(block, parameters);
    for (const Value parameter : function_.blocks[block].parameters) {
      if (is_accumulated(block, parameter)) parameters.emplace_back(parameter, take({block, parameter}));
    }
    if (plan(block).gate != Gate::none) open_gate(block);
    if (plan(block).skip) {
      fork(s_cbranch_execnz, [&] { branch_to(plan(block).skip); });
    } else if (plan(block).gate != Gate::none) {
      add_successor(out_.block);
    }
    built_[block].arrivals = {};
    built_[block].body = out_.block;
    for (const EdgeId edge : predecessors_[block]) {
      if (edge.source < block) connect(Bank::vector, built_[edge.source].body, out_.block);
    }
    add_parameters(block, Bank::vector, parameters);
    for (const auto& [parameter, place] : parameters) {
      out_.define(parameter, function_.type(parameter) == Type::pred ? Halves{place, zero}
                             : place.size == 2                       ? halves_of(place)
                                                                     : Halves{place, zero});
    }
  }

  void pass_arguments(const Edge& edge) {
    const ValueList& parameters = function_.blocks[edge.target].parameters;
    for (size_t position = 0; position < parameters.size(); ++position) {
      const Value parameter = parameters[position];
      const Halves argument = out_.halves(edge.arguments[position]);
      if (is_accumulated(edge.target, parameter)) {
        accumulate({edge.target, parameter}, argument.low);
      } else if (function_.type(parameter) == Type::pred) {
        pass_mask(out_.block, argument.low);
      } else {
        const bool is_undefined = function_.op(edge.arguments[position]) == Op::undefined;
        const auto pass = [&](Operand half) {
          if (!half.is_constant()) half = out_.in_bank(bank_of(parameter), half);
          open_block().node(bank_of(parameter)).arguments.push_back(is_undefined ? Operand() : half);
        };
        pass(argument.low);
        if (is_wide(function_.type(parameter))) pass(argument.high);
      }
    }
  }

  /// Takes all active lanes along an edge, and the wave to wherever it goes next.
  void take_edge(BlockId block, size_t position) {
    const Edge& edge = function_.blocks[block].terminator.edge_storage[position];
    pass_arguments(edge);
    if (edge.target > block) {
      if (plan(edge.target).gate == Gate::gather) accumulate({edge.target, {}}, out_.constant_mask(true));
      branch_to(plan(block).next[position]);
      return;
    }
    const Built& header = built_[edge.target];
    for (const Accumulator accumulator : header.carried) pass_mask(out_.block, value_in(masks_, accumulator));
    out_.emit(s_branch, {}, {}).target = header.body.index;
    for (const Bank bank : {Bank::scalar, Bank::vector}) connect(bank, out_.block, header.body);
    machine_.blocks[header.body].loop_end = out_.block.plus(1);
  }

  /// A condition without the complements around it, and whether there was an odd number.
  [[nodiscard]] std::pair<Value, bool> strip_complements(Value condition) const {
    bool is_inverted = false;
    while (function_.op(condition) == Op::bit_xor && out_.can_look_through(condition) &&
           function_.is_constant(function_.operand(condition, 1), 1)) {
      condition = function_.operand(condition, 0);
      is_inverted = !is_inverted;
    }
    return {condition, is_inverted};
  }

  void branch_uniformly(BlockId block) {
    const Terminator& end = function_.blocks[block].terminator;
    const auto [condition, is_inverted] = strip_complements(end.condition);
    out_.set_scc(condition);
    const auto is_direct = [&](size_t position) { return plan(end.edge_storage[position].target).gate == Gate::none; };
    if (is_direct(0) && is_direct(1)) {
      branch_to(end.edge_storage[0].target, is_inverted ? s_cbranch_scc0 : s_cbranch_scc1);
      branch_to(end.edge_storage[1].target);
      return;
    }
    fork(is_inverted ? s_cbranch_scc1 : s_cbranch_scc0, [&] { take_edge(block, 0); });
    take_edge(block, 1);
  }

  void branch_divergently(BlockId block) {
    const Terminator& end = function_.blocks[block].terminator;
    const auto [condition, is_inverted] = strip_complements(end.condition);
    built_[block].condition = out_.mask(condition);
    built_[block].is_inverted = is_inverted;
    for (const size_t position : {0, 1}) {
      const BlockId target = end.edge_storage[position].target;
      if (plan(target).gate == Gate::gather)
        accumulate({target, {}}, built_[block].condition, is_inverted == (position == 0));
    }
    branch_to(plan(block).next[0]);
  }

  void leave(BlockId block) {
    const Terminator& end = function_.blocks[block].terminator;
    if (plan(block).is_source && built_[block].lanes.is_none())
      built_[block].lanes = out_.mask_op(out_.mask_opcode(s_mov_b32), {out_.exec()});
    if (end.kind == Exit::ret) {
      select_return(out_, end);
    } else if (end.kind == Exit::jump) {
      take_edge(block, 0);
    } else if (context_.divergence.has_divergent_branch(block)) {
      branch_divergently(block);
    } else {
      branch_uniformly(block);
    }
  }

  const Context& context_;
  const Function& function_;
  MachineFunction& machine_;
  Selector out_;
  Predecessors predecessors_;
  IdVector<BlockId, BlockDepth> depths_;
  IdVector<BlockId, Built> built_;
  Masks masks_;  ///< At the end of the open block.
  absl::flat_hash_map<std::tuple<uint32_t, uint16_t, uint32_t>, uint16_t> places_;
};

}  // namespace

MachineFunction select_function(const Environment& environment, const Function& function, Frame& frame) {
  const Signature& signature = function.signature;
  MachineFunction machine{.chip = &environment.chip,
                          .name = signature.name,
                          .is_kernel = signature.is_kernel,
                          .is_exported = signature.linkage == Linkage::exported};
  if (environment.has_lines) machine.call_sites = function.call_sites;
  const Context context(environment, function);
  ControlSelector(context, machine).run(frame);
  return machine;
}

}  // namespace heddle::amdgpu
