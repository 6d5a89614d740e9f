// Gives block parameters the most specific type that all their arguments allow: an integer that always holds an address
// becomes one, and a generic address that is always in one space moves to that space. The folder does the same for
// instructions, and then removes the conversions that this pass leaves at both ends of each edge.
#include <algorithm>

#include "analysis/control_flow.h"
#include "transform/call_graph.h"
#include "transform/parameter_spaces.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// Gives a parameter another type, and converts it back for its users.
void retype_parameter(Function& function, BlockId block, size_t position, Type type, Replacements& replacements) {
  const Value parameter = function.create({.op = Op::parameter, .type = type}, {});
  const Value old = std::exchange(function.blocks[block].parameters[position], parameter);
  const Op back = function.type(old) == Type::b64 ? Op::to_integer : Op::cast_space;
  const Value restored = function.create(back, function.type(old), {&parameter, 1}, 0, 0, {});
  function.blocks[block].body.insert(function.blocks[block].body.begin(), restored);
  replacements.add(old, restored);
}

class SpaceInference {
 public:
  explicit SpaceInference(Function& function) : function_(function), inferred_(function.value_count(), Type::none) {}

  bool run() {
    for (const Value parameter : function_.blocks[entry_block].parameters)
      inferred_[parameter] = function_.type(parameter);
    // A type can only fall, from `none` to a specific one to the value's own, so this ends.
    while (sweep()) {
    }
    return retype();
  }

 private:
  [[nodiscard]] Type inferred(Value value) const {
    return function_.is_leaf(value) && function_.op(value) != Op::undefined ? function_.type(value) : inferred_[value];
  }

  static Type merged(Type a, Type b, Type own) {
    if (a == Type::none || b == Type::none) return a == Type::none ? b : a;
    return a == b ? a : own;
  }

  [[nodiscard]] Type derive(const Instruction& instruction) const {
    const auto [a, b, c] = instruction.words;
    if (instruction.type != Type::b64 && instruction.type != Type::generic_address) return instruction.type;
    switch (instruction.op) {
      case Op::to_integer:
      case Op::cast_space: return function_.type(a);
      case Op::offset: return inferred(a);
      case Op::select: return merged(inferred(b), inferred(c), instruction.type);
      case Op::add:
        if (inferred(a) == Type::b64) return inferred(b);
        return inferred(b) == Type::b64 ? inferred(a) : Type::b64;
      default: return instruction.type;
    }
  }

  /// Returns whether a back edge changed anything.
  bool sweep() {
    bool changed = false;
    for (const BlockId id : function_.blocks.ids()) {
      for (const Value instruction : function_.blocks[id].body) {
        for (const Value result : function_.results(instruction)) inferred_[result] = derive(function_[result]);
      }
      for (const Edge& edge : function_.blocks[id].terminator.edges()) {
        for (size_t position = 0; position < edge.arguments.size(); ++position) {
          const Value parameter = function_.blocks[edge.target].parameters[position];
          const Type type = merged(inferred_[parameter], inferred(edge.arguments[position]), function_.type(parameter));
          changed |= std::exchange(inferred_[parameter], type) != type && edge.target <= id;
        }
      }
    }
    return changed;
  }

  static Value convert(Builder& builder, Value value, Type to) {
    if (builder.function().op(value) == Op::undefined) return builder.function().undefined(to);
    return is_address(to) && is_address(builder.type(value)) ? builder.cast_space(value, space_of(to))
                                                             : builder.resize(value, to);
  }

  bool retype() {
    const Predecessors predecessors = predecessors_of(function_);
    Replacements replacements(function_);
    for (const BlockId block : function_.blocks.ids()) {
      for (size_t position = 0; position < function_.blocks[block].parameters.size(); ++position) {
        const Value old = function_.blocks[block].parameters[position];
        const Type type = inferred_[old];
        if (type == Type::none || type == function_.type(old)) continue;
        for (const EdgeId edge : predecessors[block]) {
          Builder builder(function_, edge.source);
          Value& argument = edge_at(function_, edge).arguments[position];
          argument = convert(builder, argument, type);
        }
        retype_parameter(function_, block, position, type, replacements);
      }
    }
    replacements.apply(function_);
    return !replacements.empty();
  }

  Function& function_;
  IdVector<Value, Type> inferred_;
};

bool has_candidates(const Function& function) {
  for (const BlockId block : IdRange<BlockId>{entry_block.plus(1), function.blocks.ids().last}) {
    for (const Value parameter : function.blocks[block].parameters) {
      if (function.type(parameter) == Type::b64 || function.type(parameter) == Type::generic_address) return true;
    }
  }
  return false;
}

struct Use {
  Function* caller;
  Value call;

  [[nodiscard]] Value& argument(size_t position) const { return caller->operands(call)[position]; }
  /// The type that a generic argument was cast from.
  [[nodiscard]] Type origin(size_t position) const {
    const Value address = argument(position);
    return caller->op(address) == Op::cast_space ? caller->type(caller->operand(address, 0)) : Type::generic_address;
  }
};

}  // namespace

ParameterSpaces::ParameterSpaces(Module& module)
    : module_(module),
      is_address_taken_(addresses_taken(module)),
      versions_(module.functions.size()),
      calls_(module.functions.size()) {
  for (const FunctionId id : module.functions.ids()) note_change(id);
}

void ParameterSpaces::note_change(FunctionId id) {
  const Function& function = module_.functions[id];
  ++versions_[id];
  for (const Value call : calls_in(function))
    calls_[FunctionId(function[call].immediate())].push_back({.caller = id, .value = call, .version = versions_[id]});
}

bool ParameterSpaces::infer(FunctionId id) {
  Function& function = module_.functions[id];
  if (function.signature.is_kernel || function.signature.linkage != Linkage::internal || is_address_taken_[id] != 0)
    return false;
  std::vector<Use> uses;
  for (const Call& call : calls_[id]) {
    if (call.version == versions_[call.caller]) uses.push_back({&module_.functions[call.caller], call.value});
  }
  Replacements replacements(function);
  size_t next = 0;
  for (Parameter& parameter : function.signature.parameters) {
    const size_t position = std::exchange(next, next + parameter.value_count());
    if (parameter.type != Type::generic_address || parameter.aggregate_size != 0 || uses.empty()) continue;
    const Type type = uses[0].origin(position);
    if (type == parameter.type ||
        std::ranges::any_of(uses, [&](const Use& use) { return use.origin(position) != type; }))
      continue;
    for (const Use& use : uses) use.argument(position) = use.caller->operand(use.argument(position), 0);
    parameter.type = type;
    retype_parameter(function, entry_block, position, type, replacements);
  }
  replacements.apply(function);
  return !replacements.empty();
}

bool infer_address_spaces(Module& /*module*/, Function& function) {
  return has_candidates(function) && SpaceInference(function).run();
}

}  // namespace heddle
