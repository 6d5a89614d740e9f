#include "execute/code_builder.h"

#include <utility>

#include "execute/steps.h"

namespace heddle::execute {
namespace {

std::vector<FunctionId> functions_with_addresses(const Module& module) {
  IdVector<FunctionId, uint8_t> is_taken(module.functions.size());
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : function.instructions()) {
      if (instruction.op == Op::function_address) is_taken[FunctionId(instruction.immediate())] = 1;
    }
  }
  for (const Variable& variable : module.variables) {
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.function) is_taken[relocation.function] = 1;
    }
  }
  std::vector<FunctionId> taken;
  for (const FunctionId id : is_taken.ids()) {
    if (is_taken[id] != 0) taken.push_back(id);
  }
  return taken;
}

/// An indirect call may reach any function of its type whose address is taken.
std::vector<FunctionId> defined_callees(const Module& module, const Function& function,
                                        std::span<const FunctionId> with_addresses) {
  std::vector<FunctionId> callees;
  IdVector<PrototypeId, uint8_t> is_seen(module.prototypes.size());
  for (const Block& block : function.blocks) {
    for (const Value value : block.body) {
      const Instruction& instruction = function[value];
      if (instruction.op == Op::call) callees.emplace_back(instruction.immediate());
      if (instruction.op != Op::call_indirect || std::exchange(is_seen[PrototypeId(instruction.immediate())], 1) != 0)
        continue;
      for (const FunctionId id : with_addresses) {
        if (pass_alike(module.functions[id].signature, module.callee(instruction))) callees.push_back(id);
      }
    }
  }
  std::erase_if(callees, [&](FunctionId id) { return module.functions[id].blocks.empty(); });
  return callees;
}

}  // namespace

std::vector<Reached> reached_from(const Module& module, FunctionId kernel) {
  enum class Mark : uint8_t { unseen, open, may_recur, never_recurs };
  struct Visit {
    Reached reached;
    std::vector<FunctionId> callees;
  };
  const std::vector<FunctionId> with_addresses =
      module.prototypes.empty() ? std::vector<FunctionId>() : functions_with_addresses(module);
  IdVector<FunctionId, Mark> marks(module.functions.size(), Mark::unseen);
  std::vector<Reached> order;
  std::vector<Visit> stack;
  const auto open = [&](FunctionId id) {
    marks[id] = Mark::open;
    stack.push_back({{id}, defined_callees(module, module.functions[id], with_addresses)});
  };
  for (open(kernel); !stack.empty();) {
    auto& [reached, callees] = stack.back();
    if (callees.empty()) {
      marks[reached.function] = reached.may_recur ? Mark::may_recur : Mark::never_recurs;
      order.push_back(reached);
      stack.pop_back();
    } else if (marks[callees.back()] == Mark::unseen) {
      open(callees.back());
    } else {
      reached.may_recur |= marks[callees.back()] != Mark::never_recurs;
      callees.pop_back();
    }
  }
  return order;
}

void CodeBuilder::emit_ordinary(const Step& step) {
  code.steps.push_back(step);
  code.origins.push_back(origin);
}

uint32_t CodeBuilder::emit(const Step& step) {
  emit_ordinary(step);
  vectors.add_step();
  return static_cast<uint32_t>(code.steps.size() - 1);
}

void CodeBuilder::complete_access(Step& step, const Access& access, std::span<const Register> values) {
  const Op op = step.form.op;
  const Site site{.space = space_of(step.form.operand_type),
                  .access = access,
                  .size = static_cast<uint32_t>(values.size()) * size_of(step.form.type),
                  .writes = op != Op::load,
                  .first_value = static_cast<uint32_t>(code.value_lists.size()),
                  .value_count = static_cast<uint32_t>(values.size())};
  code.value_lists.insert(code.value_lists.end(), values.begin(), values.end());
  code.has_invariant_loads |= access.is_invariant && !has_short_addresses(site.space);
  step.run = op == Op::load ? load_handler(step.form.type) : op == Op::store ? store_handler(step.form.type) : atomic;
  step.extra = static_cast<uint32_t>(code.sites.size());
  code.sites.push_back(site);
}

Register CodeBuilder::constant(Bank bank, uint64_t bits) {
  const auto [entry, is_new] = constants.try_emplace({bank, bits});
  if (is_new) {
    entry->second = file.add(bank, Keeping::fixed);
    constant_bits.emplace(entry->second, bits);
    code.constants.push_back({entry->second, bank, bits});
  }
  return entry->second;
}

Register CodeBuilder::undefined(Type type) {
  const Register place = file.add(bank_of(type));
  code.constants.push_back({place, bank_of(type)});
  code.undefined_values.emplace_back(place, type);
  return place;
}

Register CodeBuilder::special(uint32_t which) {
  if (code.specials[which] == no_register)
    code.specials[which] = file.add(Bank::narrow, keeping_of(static_cast<Special>(which)));
  return code.specials[which];
}

Register CodeBuilder::in_transit(Bank bank, size_t position) {
  std::vector<Register>& places = transit[static_cast<size_t>(bank)];
  while (places.size() <= position) places.push_back(file.add(bank));
  return places[position];
}

}  // namespace heddle::execute
