#include "transform/call_chains.h"

#include "transform/call_graph.h"

namespace heddle {

void CallChains::before_inlining_into(FunctionId id) {
  const Function& function = module_.functions[id];
  links_[id].asked = function.signature.inlining;
  for (const Value call : calls_in(function)) {
    const FunctionId callee(function[call].immediate());
    if (module_.functions[callee].signature.inlining == Inlining::always) links_[id].work += links_[callee].work;
  }
}

void CallChains::cut_if_long(FunctionId id, uint32_t calls) {
  constexpr uint64_t least_size = 256;

  Function& function = module_.functions[id];
  uint64_t size = 0;
  for (const Block& block : function.blocks) size += block.body.size();
  links_[id].work += size;
  if (calls != 1 || function.signature.inlining != Inlining::always || size < least_size ||
      links_[id].work <= most_repeats_ * size) {
    return;
  }
  function.signature.inlining = Inlining::never;
  cuts_.push_back(id);
}

bool CallChains::mend_cuts() {
  for (const FunctionId id : cuts_) module_.functions[id].signature.inlining = links_[id].asked;
  return !cuts_.empty();
}

}  // namespace heddle
