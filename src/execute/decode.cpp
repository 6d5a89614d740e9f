// Turns a kernel and the functions that it calls into steps.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "execute/code_builder.h"
#include "execute/host.h"
#include "execute/operation.h"
#include "execute/steps.h"
#include "execute/value_plan.h"
#include "ir/print_function.h"
#include "support/error.h"

namespace heddle::execute {
namespace {

constexpr uint64_t largest_frame = uint64_t{16} << 20;

// A recursion ends at this depth, or when one function's local objects fill this many bytes.
constexpr uint64_t deepest_recursion = 1024;
constexpr uint64_t recursion_room = uint64_t{1} << 20;
/// Between the addresses of one object at two depths.
constexpr uint32_t recursion_gap = 1024;

bool is_assertion_function(const Function& function) {
  const std::vector<Parameter>& parameters = function.signature.parameters;
  return function.blocks.empty() && function.signature.name == "__assertfail" && !parameters.empty() &&
         width_of(parameters[0].type) == 64;
}

/// By bank.
constexpr std::array whole_register = {Type::pred, Type::b32, Type::b64};

struct Move {
  Register to;
  Register from;
  Bank bank;
};

class FunctionDecoder {
 public:
  FunctionDecoder(CodeBuilder& builder, Reached reached)
      : builder_(builder),
        code_(builder.code),
        id_(reached.function),
        is_recursive_(reached.may_recur && id_ != code_.kernel),
        function_(builder.module.functions[id_]),
        entry_(code_.entries[id_]),
        loops_(function_),
        plan_(function_, loops_, code_.vectors.handlers != nullptr && !is_recursive_, id_ == code_.kernel),
        registers_(function_.value_count(), no_register),
        slot_registers_(function_.slots.size(), no_register),
        starts_(function_.blocks.size()),
        latches_(function_.blocks.size()) {}

  void run() {
    builder_.origin = {id_, function_.signature.location};
    assign_all_registers();
    entry_ = {.step = next_step(), .is_reached = true, .frame_begin = code_.frame_size};
    if (id_ != code_.kernel) {
      emit({.run = enter, .form = {.immediate = id_.index}});
      receive(function_.blocks[entry_block].parameters);
    }
    for (const BlockId block : function_.blocks.ids()) decode_block(block);
    entry_.frame_size = code_.frame_size - entry_.frame_begin;
    if (is_recursive_) prepare_recursion();
    for (const Reference& reference : references_) {
      code_.steps[reference.step].operands[reference.operand] =
          (reference.is_latch ? latches_ : starts_)[reference.block];
    }
  }

 private:
  /// An operand that is to be the index of a block's first step, or of the step that repeats its loop.
  struct Reference {
    uint32_t step;
    uint32_t operand;
    BlockId block;
    bool is_latch = false;
  };

  [[nodiscard]] uint32_t next_step() const { return static_cast<uint32_t>(code_.steps.size()); }
  [[nodiscard]] Bank bank(Value value) const { return bank_of(function_.type(value)); }

  uint32_t emit(const Step& step) { return builder_.emit(step); }

  /// Specials and the kernel's parameters are set before a warp starts, and keep their registers.
  void assign_all_registers() {
    if (id_ == code_.kernel) {
      for (const Value parameter : function_.blocks[entry_block].parameters) {
        registers_[parameter] =
            code_.kernel_parameters.emplace_back(builder_.file.add(bank(parameter), Keeping::fixed));
      }
    }
    for (const Block& block : function_.blocks) {
      for (const Value value : block.body) {
        if (function_.op(value) == Op::special) registers_[value] = builder_.special(function_[value].immediate());
      }
    }
    assign_registers(function_, loops_, plan_, builder_.file, registers_);
  }

  /// Adds a slot to the frame, at an address that the caller has reserved.
  void place_slot(SlotId id, uint32_t address) {
    const Slot& slot = function_.slots[id];
    const uint64_t frame_offset = std::exchange(code_.frame_size, align_up(code_.frame_size + slot.size, 8));
    if (code_.frame_size > largest_frame) {
      throw InputError(builder_.module.position(function_.signature.location),
                       fmt::format("a thread needs more than {} bytes of local memory", largest_frame));
    }
    const std::string what = slot.name.empty() ? "a local object" : fmt::format("local object '{}'", slot.name);
    code_.locals.push_back(
        {fmt::format("{} of '{}'", what, function_.signature.name), address, slot.size, frame_offset});
  }

  Register slot_register(SlotId id) {
    if (slot_registers_[id] != no_register) return slot_registers_[id];
    used_slots_.push_back(id);
    if (is_recursive_) return slot_registers_[id] = builder_.file.add(Bank::wide);
    const uint32_t address = code_.short_addresses.reserve(function_.slots[id].size, function_.slots[id].alignment);
    place_slot(id, address);
    return slot_registers_[id] = builder_.constant(Bank::wide, address);
  }

  /// Gives the function its local objects once for each depth, and lists the registers that it saves.
  void prepare_recursion() {
    for (const SlotId id : used_slots_) entry_.frame_size += align_up(function_.slots[id].size, 8);
    entry_.deepest = static_cast<uint32_t>(
        std::clamp<uint64_t>(recursion_room / std::max<uint64_t>(entry_.frame_size, 1), 8, deepest_recursion));
    for (const SlotId id : used_slots_) {
      const Slot& slot = function_.slots[id];
      const uint64_t stride = align_up(uint64_t{slot.size} + recursion_gap, slot.alignment);
      const uint32_t first = code_.short_addresses.reserve(stride * entry_.deepest, slot.alignment);
      entry_.addresses.push_back({slot_registers_[id], first, static_cast<uint32_t>(stride)});
      entry_.saved.push_back({slot_registers_[id], Type::b64});
    }
    for (uint32_t depth = 0; depth < entry_.deepest; ++depth) {
      for (size_t position = 0; position < used_slots_.size(); ++position) {
        place_slot(used_slots_[position], entry_.addresses[position].first + depth * entry_.addresses[position].stride);
      }
    }
    for (const Value value : registers_.ids()) {
      if (registers_[value] == no_register || function_.is_leaf(value) || function_.op(value) == Op::special) continue;
      entry_.saved.push_back({registers_[value], whole_register[static_cast<size_t>(bank(value))]});
    }
    std::ranges::sort(entry_.saved);
    entry_.saved.erase(std::ranges::unique(entry_.saved).begin(), entry_.saved.end());
  }

  uint64_t leaf_bits(Value leaf) {
    const Instruction& instruction = function_[leaf];
    switch (instruction.op) {
      case Op::constant: return instruction.constant_bits();
      case Op::undefined: return 0;
      case Op::address_of: return builder_.variables[VariableId(instruction.immediate())];
      case Op::function_address: return address_of(FunctionId(instruction.immediate()));
      default: throw InternalError(fmt::format("'{}' uses a value that no block defines", function_.signature.name));
    }
  }

  Register use(Value value) {
    if (registers_[value] != no_register) return registers_[value];
    if (function_.op(value) == Op::slot_address) return slot_register(SlotId(function_[value].immediate()));
    registers_[value] = builder_.is_for_sanitizer && function_.op(value) == Op::undefined
                            ? builder_.undefined(function_.type(value))
                            : builder_.constant(bank(value), leaf_bits(value));
    return registers_[value];
  }

  void decode_block(BlockId id) {
    const Block& block = function_.blocks[id];
    starts_[id] = next_step();
    for (const Value instruction : block.body) {
      if (!plan_.is_needed(instruction) || function_.op(instruction) == Op::special) continue;
      builder_.origin.location = function_.location(instruction);
      decode_instruction(instruction);
      for (const Value result : function_.results(instruction)) {
        if (plan_.is_surveyed_early(result)) early_surveys_[result] = builder_.vectors.add_lasting_survey(use(result));
      }
    }
    builder_.origin.location = block.terminator.location;
    decode_terminator(id, static_cast<uint32_t>(block.body.size() + 1));
    for (BlockId loop = loops_.innermost[id]; loop && loops_.last[loop] == id; loop = loops_.parent[loop]) {
      if (loops_.has_latch[loop] != 0) latches_[loop] = emit({.run = jump_back, .operands = {0, starts_[loop]}});
    }
  }

  /// The instruction's step, but for its handler.
  Step plain_step(Value value) {
    const Instruction& instruction = function_[value];
    const std::span<const Value> operands = function_.operands(value);
    Step step{.result = registers_[value],
              .form = {instruction.op, instruction.type, operands.empty() ? Type::none : function_.type(operands[0]),
                       instruction.flags, instruction.immediate()}};
    for (size_t position = 0; position < std::min(operands.size(), step.operands.size()); ++position) {
      step.operands[position] = use(operands[position]);
    }
    return step;
  }

  void decode_instruction(Value value) {
    const Op op = function_.op(value);
    if (plan_.has_terms(value)) {
      decode_by_terms(value);
      return;
    }
    if (!has(op, trait::evaluable) && op != Op::cast_space) {
      for (const Value operand : function_.operands(value)) builder_.vectors.spread(use(operand), bank(operand));
    }
    if (op == Op::call || op == Op::call_indirect) {
      decode_call(value);
    } else if (is_opaque(op)) {
      decode_opaque(value);
    } else if (op == Op::fence && !builder_.is_for_sanitizer) {
      // One thread of a block runs at a time, so within it memory is always in order.
      if (function_[value].access().scope > Scope::block) emit({.run = wait_for_earlier_blocks});
    } else {
      decode_plain(value);
    }
  }

  /// The ordinary steps add up the terms first; the vector step does that itself.
  void decode_by_terms(Value value) {
    const AddressTerms& terms = plan_.terms(value);
    const uint64_t displacement =
        terms.displacement + (terms.object ? builder_.constant_bits.at(use(terms.object)) : 0);
    const Register varying = terms.varying ? use(terms.varying) : no_register;
    const Register uniform = terms.uniform ? use(terms.uniform) : no_register;
    const bool has_constant = displacement != 0 || (!terms.varying && !terms.uniform);
    const uint32_t first_step = next_step();
    Register address = no_register;
    for (const Register term :
         {varying, uniform, has_constant ? builder_.constant(Bank::wide, displacement) : no_register}) {
      if (term != no_register) address = address == no_register ? term : emit_sum(address, term);
    }
    const Op op = function_.op(value);
    Step step{.result = registers_[value],
              .operands = {address, op == Op::store ? use(function_.operand(value, 1)) : no_register, no_register},
              .form = {op, function_.type(value), function_.type(function_.operand(value, 0))}};
    complete_access(value, step);
    Site& site = code_.sites.back();
    site.is_uniform = plan_.keeping(value) == Keeping::uniform;
    site.address_steps = next_step() - first_step;
    site.displacement = displacement;
    builder_.emit_ordinary(step);

    const auto early = early_surveys_.find(terms.varying);
    builder_.vectors.add_access(early != early_surveys_.end() ? early->second : builder_.vectors.survey(varying),
                                terms.uniform ? uniform : builder_.constant(Bank::wide, 0));
    builder_.vectors.note_uses(plan_.use_count(value));
  }

  Register emit_sum(Register a, Register b) {
    const Form form{Op::add, Type::b64, Type::b64};
    builder_.emit_ordinary({arithmetic_handler(form), builder_.port_address, {a, b, no_register}, form});
    return builder_.port_address;
  }

  void decode_plain(Value value) {
    const Op op = function_.op(value);
    Step step = plain_step(value);
    switch (op) {
      case Op::load:
      case Op::store:
      case Op::atomic:
      case Op::compare_exchange: complete_access(value, step); break;
      case Op::expose_parameter:
      case Op::cast_space:
        step.run = cast_space;
        step.form.op = Op::cast_space;
        break;
      case Op::fence: step.run = fence; break;
      case Op::clock:
        step.run = read_clock;
        code_.reads_clock = true;
        break;
      case Op::active_mask: step.run = active_mask; break;
      case Op::barrier:
      case Op::barrier_reduce: step.run = barrier; break;
      case Op::shuffle:
        step.extra = static_cast<uint32_t>(code_.value_lists.size());
        code_.value_lists.push_back(use(function_.operand(value, 3)));
        code_.value_lists.push_back(function_[value].has_more_results != 0 ? registers_[value.plus(1)] : no_register);
        [[fallthrough]];
      case Op::warp_barrier:
      case Op::vote: step.run = synchronise_lanes; break;
      default:
        if (!has(op, trait::evaluable)) throw InternalError(fmt::format("cannot execute '{}'", name_of(op)));
        step.run = arithmetic_handler(step.form);
    }
    emit(step);
    builder_.vectors.note_uses(plan_.use_count(value));
  }

  void complete_access(Value value, Step& step) {
    const bool stores = function_.op(value) == Op::store;
    std::vector<Register> values;
    if (stores) {
      for (const Value stored : function_.operands(value).subspan(1)) values.push_back(use(stored));
      step.form.type = function_.type(function_.operand(value, 1));
    } else {
      for (const Value result : function_.results(value)) values.push_back(registers_[result]);
    }
    builder_.complete_access(step, function_[value].access(), values);
  }

  void decode_opaque(Value value) {
    Request request(builder_, OpaqueId(function_[value].immediate()));
    for (const Value operand : function_.operands(value)) {
      request.add_input({use(operand), function_.type(operand)},
                        function_.is_constant(operand) ? std::optional(function_.bits(operand)) : std::nullopt);
    }
    for (const Value result : function_.results(value))
      request.add_result({registers_[result], function_.type(result)});
    request.decode();
  }

  void decode_call(Value value) {
    const uint32_t immediate = function_[value].immediate();
    const std::span<const Value> operands = function_.operands(value);
    if (function_.op(value) == Op::call_indirect) {
      send(operands.subspan(1));
      emit({.run = call_indirect, .operands = {use(operands[0])}, .form = {.immediate = immediate}});
    } else if (const Function& callee = builder_.module.functions[FunctionId(immediate)];
               is_print_function(callee) || is_assertion_function(callee)) {
      Step step = plain_step(value);
      step.run = is_print_function(callee) ? print : fail_assertion;
      emit(step);
      return;
    } else {
      send(operands);
      emit({.run = call, .form = {.immediate = immediate}});
    }
    ValueList results;
    for (const Value result : function_.results(value)) results.push_back(result);
    receive(results);
  }

  void emit_move(const Move& move) {
    const Type type = whole_register[static_cast<size_t>(move.bank)];
    emit({.run = move_handler(move.bank),
          .result = move.to,
          .operands = {move.from, no_register, no_register},
          .form = {Op::freeze, type, type}});
  }

  // Arguments and results travel through registers that belong to no function.
  void send(std::span<const Value> values) {
    for (size_t position = 0; position < values.size(); ++position) {
      const Value value = values[position];
      emit_move({builder_.in_transit(bank(value), position), use(value), bank(value)});
    }
  }

  void receive(std::span<const Value> values) {
    for (size_t position = 0; position < values.size(); ++position) {
      const Value value = values[position];
      emit_move({registers_[value], builder_.in_transit(bank(value), position), bank(value)});
    }
  }

  void decode_terminator(BlockId block, uint32_t weight) {
    const Terminator& terminator = function_.blocks[block].terminator;
    switch (terminator.kind) {
      case Exit::jump: decode_edge(block, terminator.edges()[0], weight); break;
      case Exit::branch: decode_branch(block, weight); break;
      case Exit::ret:
        send(terminator.returned);
        emit({.run = id_ == code_.kernel ? end_thread : return_to_caller,
              .form = {.immediate = id_.index},
              .extra = weight});
        break;
      case Exit::end_thread: emit({.run = end_thread, .form = {.immediate = id_.index}, .extra = weight}); break;
      case Exit::trap: emit({.run = trap}); break;
      case Exit::unreachable: emit({.run = reach_unreachable}); break;
    }
  }

  void decode_branch(BlockId block, uint32_t weight) {
    const Terminator& terminator = function_.blocks[block].terminator;
    const uint32_t step = emit({.run = branch, .operands = {use(terminator.condition)}, .extra = weight});
    // A step that repeats the loop comes last, so that the lanes which leave it have made their moves by then.
    const BlockId target = terminator.edges()[0].target;
    const uint32_t first_side = target <= block && loops_.has_latch[target] == 0 ? 1 : 0;
    for (const uint32_t side : {first_side, 1 - first_side}) {
      const Edge& edge = terminator.edges()[side];
      if (edge.target > block && moves_of(edge).empty()) {
        references_.push_back({step, side + 1, edge.target});
      } else {
        code_.steps[step].operands[side + 1] = next_step();
        decode_edge(block, edge, 0);
      }
    }
  }

  /// A loop's back edges meet at one latch, so that its lanes start each iteration together.
  void decode_edge(BlockId from, const Edge& edge, uint32_t weight) {
    emit_parallel(moves_of(edge));
    const bool is_back = edge.target <= from;
    const bool to_latch = is_back && loops_.has_latch[edge.target] != 0;
    const uint32_t step = emit({.run = is_back && !to_latch ? jump_back : jump, .extra = weight});
    references_.push_back({step, 1, edge.target, to_latch});
  }

  std::vector<Move> moves_of(const Edge& edge) {
    std::vector<Move> moves;
    for (size_t position = 0; position < edge.arguments.size(); ++position) {
      const Value parameter = function_.blocks[edge.target].parameters[position];
      const Register from = use(edge.arguments[position]);
      if (from != registers_[parameter]) moves.push_back({registers_[parameter], from, bank(parameter)});
    }
    return moves;
  }

  /// The registers of a cycle are all uniform or none is.
  [[nodiscard]] Register spare_for(const Move& move) const {
    const bool is_uniform = builder_.file.keeping(move.to) == Keeping::uniform;
    return (is_uniform ? builder_.uniform_spare : builder_.spare)[static_cast<size_t>(move.bank)];
  }

  /// Orders moves that happen at once: a register is overwritten only when nothing more reads it.
  void emit_parallel(const std::vector<Move>& moves) {
    absl::flat_hash_map<Register, uint32_t> readers;
    absl::flat_hash_map<Register, Move> pending;  // By target.
    for (const Move& move : moves) {
      ++readers[move.from];
      pending.emplace(move.to, move);
    }
    const auto emit_chain = [&](Register target, Register saved) {
      while (pending.contains(target) && readers[target] == 0) {
        Move move = pending.extract(target).mapped();
        target = move.from;
        --readers[target];
        if (move.from == saved) move.from = spare_for(move);
        emit_move(move);
      }
    };
    for (const Move& move : moves) emit_chain(move.to, no_register);
    for (const Move& move : moves) {
      if (!pending.contains(move.to)) continue;  // Only cycles are left.
      emit_move({spare_for(move), move.to, move.bank});
      readers[move.to] = 0;
      emit_chain(move.to, move.to);
    }
  }

  CodeBuilder& builder_;
  Code& code_;
  FunctionId id_;
  bool is_recursive_;
  const Function& function_;
  Entry& entry_;
  LoopRanges loops_;
  ValuePlan plan_;
  absl::flat_hash_map<Value, Register> early_surveys_;
  IdVector<Value, Register> registers_;
  IdVector<SlotId, Register> slot_registers_;
  std::vector<SlotId> used_slots_;
  IdVector<BlockId, uint32_t> starts_;
  IdVector<BlockId, uint32_t> latches_;
  std::vector<Reference> references_;
};

}  // namespace

Code decode(const Module& module, FunctionId kernel, const IdVector<VariableId, uint64_t>& variables,
            ShortAddresses short_addresses, bool is_for_sanitizer) {
  CodeBuilder builder{module, variables, {.kernel = kernel, .short_addresses = short_addresses}, is_for_sanitizer};
  builder.code.entries.resize(module.functions.size());
  builder.code.specials.fill(no_register);
  if (!is_for_sanitizer) builder.code.vectors.handlers = host_settings().instructions.handlers;
  for (const Reached reached : reached_from(module, kernel)) FunctionDecoder(builder, reached).run();
  builder.vectors.finish();
  builder.code.register_bytes = builder.file.size();
  if (is_for_sanitizer) add_checks(builder.code);
  return std::move(builder.code);
}

}  // namespace heddle::execute
