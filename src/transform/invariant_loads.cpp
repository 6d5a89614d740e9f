// Marks the global loads whose memory nothing writes during the launch: those from read-only variables, and those
// through a `restrict` parameter that the kernel only ever loads from.
#include "analysis/memory_classes.h"
#include "transform/passes.h"

namespace heddle {

bool mark_invariant_loads(Module& module, Function& function) {
  const Provenance provenance(module, function);
  IdVector<Value, uint8_t> is_written(function.value_count());
  ValueList loads;
  for (const Block& block : function.blocks) {
    for (const Value instruction : block.body) {
      const Op op = function.op(instruction);
      if (!is_simple_access(op) && !is_bulk_access(op)) continue;
      const Value root = provenance.root(function.operand(instruction, 0));
      if (!root) continue;
      if (is_plain(function, instruction, Op::load)) {
        loads.push_back(instruction);
      } else {
        is_written[root] = 1;
      }
    }
  }

  bool changed = false;
  for (const Value load : loads) {
    const Value address = function.operand(load, 0);
    const Value root = provenance.trusted_root(address);
    if (!root) continue;
    const bool is_read_only = function.op(root) == Op::address_of
                                  ? module.variables[VariableId(function[root].immediate())].is_read_only
                                  : provenance.is_restricted(address) && is_written[root] == 0;
    Access access = function[load].access();
    if (!is_read_only || access.is_invariant || access.cache != CacheHint::none ||
        function.type(address) != Type::global_address)
      continue;
    access.is_invariant = true;
    function[load].set_immediate(access.encode());
    changed = true;
  }
  return changed;
}

}  // namespace heddle
