// Places parameters on iterated dominance frontiers and renames along the dominator tree (Cytron et al., 1991).
// Variables that never carry a value into a block get no parameters, and neither do blocks outside a variable's scope;
// dead-code removal prunes the rest.
#include "transform/ssa.h"

#include "analysis/control_flow.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

using Name = Id<struct NameTag>;

/// A loop's header is left out of the frontiers inside its inner loops, which would be quadratic. Iteration finds it
/// through those loops' own headers.
Groups<BlockId, BlockId> dominance_frontiers(const Function& function, const Predecessors& predecessors,
                                             const Dominators& dominators) {
  Groups<BlockId, BlockId>::Entries entries;
  IdVector<BlockId, BlockId> latest(function.blocks.size());
  const Loops loops(function);
  for (const BlockId join : function.blocks.ids()) {
    for (const EdgeId edge : predecessors[join]) {
      for (BlockId block = edge.source; block != dominators.parent(join); block = dominators.parent(block)) {
        const LoopId inner = loops.around(block);
        if (edge.source >= join && inner != loops.around(join)) block = loops[inner].header();
        if (std::exchange(latest[block], join) == join) break;
        entries.emplace_back(block, join);
      }
    }
  }
  return {function.blocks.size(), entries};
}

class SsaConstruction {
 public:
  explicit SsaConstruction(Function& function)
      : function_(function),
        predecessors_(predecessors_of(function)),
        dominators_(function, predecessors_),
        replacements_(function) {}

  void run() {
    place_parameters(survey());
    // Before each block, the log is unwound to where it stood at the end of the block's immediate dominator.
    IdVector<BlockId, uint32_t> log_size(function_.blocks.size());
    for (const BlockId block : dominators_.preorder()) {
      if (block != entry_block) unwind(log_size[dominators_.parent(block)]);
      rename(block);
      log_size[block] = log_.size();
    }
  }

 private:
  struct State {
    Type type = Type::none;
    bool crosses_blocks = false;
    BlockId last_writer;
    BlockId scope;  ///< Its first writer, if that dominates all that read a value from another block.
    Value current;
  };

  /// Returns the blocks that write each variable.
  Groups<Name, BlockId> survey() {
    Groups<Name, BlockId>::Entries writers;
    for (const BlockId block : function_.blocks.ids()) {
      for (const Value value : function_.blocks[block].body) {
        const Instruction& instruction = function_[value];
        if (instruction.op != Op::read_variable && instruction.op != Op::write_variable) continue;
        const Name name(instruction.immediate());
        if (name.index >= states_.size()) states_.resize(name.index + 1);
        State& state = states_[name];
        if (state.last_writer == block) continue;
        if (instruction.op == Op::read_variable) {
          state.type = instruction.type;
          state.crosses_blocks = true;
          if (state.scope && !dominators_.dominates(state.scope, block)) state.scope = {};
        } else {
          if (!state.last_writer && !state.crosses_blocks) state.scope = block;
          state.last_writer = block;
          writers.emplace_back(name, block);
        }
      }
    }
    return {states_.size(), writers};
  }

  [[nodiscard]] bool is_in_scope(Name name, BlockId join) const {
    const BlockId scope = states_[name].scope;
    return !scope || (scope != join && dominators_.dominates(scope, join));
  }

  void place_parameters(const Groups<Name, BlockId>& writers) {
    const auto frontiers = dominance_frontiers(function_, predecessors_, dominators_);
    Groups<BlockId, Name>::Entries placed;
    IdVector<BlockId, Name> latest(function_.blocks.size());
    std::vector<BlockId> pending;
    for (const Name name : states_.ids()) {
      if (!states_[name].crosses_blocks) continue;
      pending.assign(writers[name].begin(), writers[name].end());
      while (!pending.empty()) {
        const BlockId block = pending.back();
        pending.pop_back();
        for (const BlockId join : frontiers[block]) {
          if (std::exchange(latest[join], name) == name || !is_in_scope(name, join)) continue;
          function_.add_parameter(join, states_[name].type);
          placed.emplace_back(join, name);
          pending.push_back(join);
        }
      }
    }
    merged_ = {function_.blocks.size(), placed};
  }

  void rename(BlockId id) {
    Block& block = function_.blocks[id];
    size_t position = block.parameters.size() - merged_[id].size();
    for (const Name name : merged_[id]) assign(name, block.parameters[position++]);

    std::erase_if(block.body, [&](Value value) {
      replacements_.apply(function_, value);
      const Instruction instruction = function_[value];
      if (instruction.op == Op::read_variable) {
        replacements_.add(value, current(Name(instruction.immediate()), instruction.type));
      } else if (instruction.op == Op::write_variable) {
        assign(Name(instruction.immediate()), instruction.words[0]);
      }
      return instruction.op == Op::read_variable || instruction.op == Op::write_variable;
    });

    replacements_.apply(block.terminator);
    for (Edge& edge : block.terminator.edges()) {
      edge.arguments.reserve(edge.arguments.size() + merged_[edge.target].size());
      for (const Name name : merged_[edge.target]) edge.arguments.push_back(current(name, states_[name].type));
    }
  }

  Value current(Name name, Type type) {
    return states_[name].current ? states_[name].current : function_.undefined(type);
  }

  void assign(Name name, Value value) {
    const Value previous = std::exchange(states_[name].current, value);
    if (states_[name].crosses_blocks) log_.emplace_back(name, previous);
  }

  void unwind(size_t size) {
    for (; log_.size() > size; log_.pop_back()) states_[log_.back().first].current = log_.back().second;
  }

  Function& function_;
  Predecessors predecessors_;
  Dominators dominators_;
  Replacements replacements_;
  IdVector<Name, State> states_;
  Groups<BlockId, Name> merged_;  ///< The variables behind each block's last parameters.
  std::vector<std::pair<Name, Value>> log_;
};

}  // namespace

void construct_ssa(Function& function) { SsaConstruction(function).run(); }

}  // namespace heddle
