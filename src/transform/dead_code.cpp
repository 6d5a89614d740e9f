#include "transform/dead_code.h"

#include <algorithm>

#include "analysis/control_flow.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// The one value other than itself that a parameter receives; invalid if there are several.
Value only_argument(const Function& function, const Replacements& replacements, std::span<const EdgeId> incoming,
                    Value parameter, size_t position) {
  Value only;
  for (const EdgeId edge : incoming) {
    const Value argument = replacements(edge_at(function, edge).arguments[position]);
    if (argument == parameter || argument == only) continue;
    if (only) return {};
    only = argument;
  }
  return only;
}

bool replace_redundant_parameters(Function& function, const Predecessors& predecessors) {
  Replacements replacements(function);
  // Each sweep can uncover more in the next loop out.
  constexpr int sweep_limit = 4;
  bool changed = true;
  for (int sweep = 0; changed && sweep < sweep_limit; ++sweep) {
    changed = false;
    for (const BlockId block : function.blocks.ids()) {
      const ValueList& parameters = function.blocks[block].parameters;
      for (size_t position = 0; position < parameters.size(); ++position) {
        const Value parameter = parameters[position];
        if (replacements(parameter) != parameter) continue;
        if (const Value only = only_argument(function, replacements, predecessors[block], parameter, position)) {
          replacements.add(parameter, only);
          changed = true;
        }
      }
    }
  }
  replacements.apply(function);
  return !replacements.empty();
}

/// The values that an effect, a branch or a return depends on.
class LiveValues {
 public:
  LiveValues(const Function& function, const Predecessors& predecessors)
      : function_(function),
        predecessors_(predecessors),
        live_(function.value_count()),
        places_(function.value_count()) {
    for (const BlockId id : function.blocks.ids()) {
      const ValueList& parameters = function.blocks[id].parameters;
      for (uint32_t position = 0; position < parameters.size(); ++position)
        places_[parameters[position]] = {id, position};
    }
    for (const Value parameter : function.blocks[entry_block].parameters) mark(parameter);
    for (const Block& block : function.blocks) {
      if (block.terminator.kind == Exit::branch) mark(block.terminator.condition);
      for (const Value value : block.terminator.returned) mark(value);
      for (const Value instruction : block.body) {
        if (function.has_side_effects(instruction)) mark(instruction);
      }
    }
    propagate();
  }

  bool operator[](Value value) const { return live_[value] != 0; }

 private:
  struct Place {
    BlockId block;
    uint32_t position = 0;
  };

  void mark(Value value) {
    if (std::exchange(live_[value], 1) == 0) pending_.push_back(value);
  }

  void propagate() {
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      for (const Value operand : function_.operands(value)) mark(operand);
      if (function_.op(value) != Op::parameter) continue;
      const Place place = places_[value];
      for (const EdgeId edge : predecessors_[place.block]) mark(edge_at(function_, edge).arguments[place.position]);
    }
  }

  const Function& function_;
  const Predecessors& predecessors_;
  IdVector<Value, uint8_t> live_;
  IdVector<Value, Place> places_;
  ValueList pending_;
};

}  // namespace

bool remove_dead_code(Function& function) {
  const Predecessors predecessors = predecessors_of(function);
  const bool replaced = function.blocks.size() > 1 && replace_redundant_parameters(function, predecessors);
  const LiveValues live(function, predecessors);
  const auto is_dead = [&](Value value) { return !live[value]; };
  for (const BlockId id : function.blocks.ids()) {
    Block& block = function.blocks[id];
    std::erase_if(block.body, is_dead);
    if (std::ranges::none_of(block.parameters, is_dead)) continue;
    for (const EdgeId edge : predecessors[id]) {
      ValueList& arguments = edge_at(function, edge).arguments;
      size_t kept = 0;
      for (size_t position = 0; position < arguments.size(); ++position) {
        if (live[block.parameters[position]]) arguments[kept++] = arguments[position];
      }
      arguments.resize(kept);
    }
    std::erase_if(block.parameters, is_dead);
  }
  return replaced;
}

}  // namespace heddle
