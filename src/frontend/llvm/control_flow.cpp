// Blocks, edges and terminators.
#include <fmt/format.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

/// How a call ends its block, if it does.
std::optional<Exit> exit_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  switch (callee != nullptr ? callee->getIntrinsicID() : llvm::Intrinsic::not_intrinsic) {
    case llvm::Intrinsic::trap:
    case llvm::Intrinsic::ubsantrap: return Exit::trap;
    case llvm::Intrinsic::nvvm_exit: return Exit::end_thread;
    default: return std::nullopt;
  }
}

uint32_t unroll_hint(const llvm::MDNode& loop) {
  for (const llvm::MDOperand& operand : loop.operands()) {
    const auto* hint = llvm::dyn_cast_or_null<llvm::MDTuple>(operand);
    if (hint == nullptr || hint->getNumOperands() == 0) continue;
    const llvm::MDOperand& name = hint->getOperand(0);
    if (name.equalsStr("llvm.loop.unroll.disable")) return unroll::never;
    if (name.equalsStr("llvm.loop.unroll.full") || name.equalsStr("llvm.loop.unroll.enable")) return unroll::fully;
    if (name.equalsStr("llvm.loop.unroll.count") && hint->getNumOperands() == 2) {
      const auto* count = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(hint->getOperand(1));
      if (count != nullptr) return count->getLimitedValue(unroll::fully);
    }
  }
  return unroll::unspecified;
}

}  // namespace

bool is_in_cycle(const llvm::BasicBlock* block) {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> seen;
  llvm::SmallVector<const llvm::BasicBlock*> unvisited = {block};
  while (!unvisited.empty()) {
    for (const llvm::BasicBlock* earlier : llvm::predecessors(unvisited.pop_back_val())) {
      if (seen.insert(earlier).second) unvisited.push_back(earlier);
    }
  }
  return seen.contains(block);
}

void FunctionImporter::import_block(const llvm::BasicBlock& block) {
  current_ = &block;
  builder_.block = blocks_[block.getNumber()];
  require_valid(block.getTerminator() != nullptr, "a block has no terminator");
  for (const llvm::Instruction& instruction : block) {
    if (llvm::isa<llvm::PHINode>(instruction)) continue;
    locate(instruction);
    if (instruction.isTerminator()) {
      import_terminator(instruction);
      break;
    }
    if (const std::optional<Exit> exit = exit_of(instruction)) {
      builder_.stop(*exit);
      break;
    }
    import_instruction(instruction);
  }
  for (const Id<Promoted> id : written_) promoted_[id].is_unsaved = false;
  written_.clear();
}

void FunctionImporter::import_terminator(const llvm::Instruction& terminator) {
  if (const auto* instruction = llvm::dyn_cast<llvm::ReturnInst>(&terminator)) {
    import_return(*instruction);
  } else if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator)) {
    save_promoted();
    const Value condition = branch->isConditional() ? value(branch->getCondition()) : Value();
    if (condition && !function_->is_constant(condition)) {
      Edge if_true = edge_to(branch->getSuccessor(0));
      builder_.branch(condition, std::move(if_true), edge_to(branch->getSuccessor(1)));
    } else {
      Edge edge = edge_to(branch->getSuccessor(condition && function_->bits(condition) == 0 ? 1 : 0));
      builder_.jump(edge.target, std::move(edge.arguments));
    }
    import_unroll_hint(terminator);
  } else if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&terminator)) {
    save_promoted();
    import_switch(*choice);
  } else if (llvm::isa<llvm::UnreachableInst>(terminator)) {
    builder_.stop(Exit::unreachable);
  } else {
    unsupported(fmt::format("the instruction '{}'", terminator.getOpcodeName()));
  }
}

Edge FunctionImporter::edge_to(const llvm::BasicBlock* target) {
  BlockId& block = blocks_[target->getNumber()];
  require_valid(block != entry_block, "a branch leads to the entry block");
  if (!block) {
    block = function_->add_block();
    unvisited_.push_back(target);
    for (const llvm::PHINode& phi : target->phis()) {
      Parts parameters;
      for (const Type type : module_->part_types().of(phi.getType())) {
        parameters.push_back(function_->add_parameter(block, type));
      }
      define(phi, parameters);
    }
  }
  Edge edge{block};
  // The phis of one block nearly always list its predecessors in the same order.
  unsigned position = 0;
  for (const llvm::PHINode& phi : target->phis()) {
    if (position >= phi.getNumIncomingValues() || phi.getIncomingBlock(position) != current_) {
      position = static_cast<unsigned>(phi.getBasicBlockIndex(current_));
    }
    require_valid(position < phi.getNumIncomingValues() && phi.getIncomingValue(position)->getType() == phi.getType(),
                  "a phi has no value of its type for a predecessor");
    const Parts arguments = parts(phi.getIncomingValue(position));
    edge.arguments.insert(edge.arguments.end(), arguments.begin(), arguments.end());
  }
  return edge;
}

void FunctionImporter::import_switch(const llvm::SwitchInst& instruction) {
  std::vector<CaseRange> cases;
  for (const auto& entry : instruction.cases()) {
    const llvm::APInt& number = entry.getCaseValue()->getValue();
    cases.push_back({number, number, entry.getCaseSuccessor()});
  }
  std::ranges::sort(cases, [](const CaseRange& a, const CaseRange& b) { return a.low.ult(b.low); });

  const bool is_exhaustive = !cases.empty() && instruction.defaultDestUnreachable();
  Switch choice;
  choice.selector = lanes(instruction.getCondition())[0];
  choice.otherwise = is_exhaustive ? nullptr : instruction.getDefaultDest();
  if (!is_exhaustive) choice.edges[choice.otherwise] = edge_to(choice.otherwise);
  std::vector<CaseRange> ranges;
  for (const CaseRange& next : cases) {
    if (next.target == choice.otherwise) continue;
    if (!choice.edges.contains(next.target)) choice.edges[next.target] = edge_to(next.target);
    if (!ranges.empty() && ranges.back().target == next.target &&
        (is_exhaustive || ranges.back().high + 1 == next.low)) {
      ranges.back().high = next.high;
    } else {
      ranges.push_back(next);
    }
  }

  const BlockId start = builder_.block;
  const unsigned width = choice.selector.width;
  Edge root = decide(choice, ranges, llvm::APInt::getZero(width), llvm::APInt::getAllOnes(width));
  builder_.block = start;
  builder_.jump(root.target, std::move(root.arguments));
}

/// The edge to a balanced tree of comparisons, for a selector from `low` to `high`.
Edge FunctionImporter::decide(const Switch& choice, llvm::ArrayRef<CaseRange> ranges, const llvm::APInt& low,
                              const llvm::APInt& high) {
  if (ranges.empty()) return choice.edges.at(choice.otherwise);
  const CaseRange& middle = ranges[ranges.size() / 2];
  if (ranges.size() == 1 && (choice.otherwise == nullptr || (middle.low == low && middle.high == high))) {
    return choice.edges.at(middle.target);
  }
  const BlockId block = function_->add_block();
  if (ranges.size() > 1) {
    Edge below = decide(choice, ranges.take_front(ranges.size() / 2), low, middle.low - 1);
    Edge above = decide(choice, ranges.drop_front(ranges.size() / 2), middle.low, high);
    builder_.block = block;
    const Value is_below = integers_.compare(Op::lt_u, choice.selector, constant(middle.low));
    builder_.branch(is_below, std::move(below), std::move(above));
    return {block};
  }
  builder_.block = block;
  const Scalar first = constant(middle.low);
  const Value matches = middle.low == middle.high
                            ? integers_.compare(Op::eq, choice.selector, first)
                            : integers_.compare(Op::le_u, integers_.binary(Op::sub, choice.selector, first),
                                                constant(middle.high - middle.low));
  builder_.branch(matches, choice.edges.at(middle.target), choice.edges.at(choice.otherwise));
  return {block};
}

/// LLVM has the hint on a loop's back edge, and Heddle on its header.
void FunctionImporter::import_unroll_hint(const llvm::Instruction& latch) {
  const llvm::MDNode* loop = latch.getMetadata(llvm::LLVMContext::MD_loop);
  const uint32_t hint = loop != nullptr ? unroll_hint(*loop) : unroll::unspecified;
  if (hint == unroll::unspecified) return;
  const llvm::BasicBlock* header = nullptr;
  for (const llvm::BasicBlock* target : llvm::successors(&latch)) {
    // Where both edges go back, the hint is for the inner loop.
    const bool goes_back = latch.getNumSuccessors() == 1 || dominators().dominates(target, current_);
    if (goes_back && (header == nullptr || dominators().dominates(header, target))) header = target;
  }
  if (header != nullptr && blocks_[header->getNumber()]) function_->blocks[blocks_[header->getNumber()]].unroll = hint;
}

}  // namespace heddle::importer
