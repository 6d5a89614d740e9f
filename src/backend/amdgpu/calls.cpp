// Kosaraju's method: in the reverse of a depth-first order, each function collects the callers that are still free.
#include "backend/amdgpu/calls.h"

#include <algorithm>
#include <ranges>

#include "transform/call_graph.h"

namespace heddle::amdgpu {
namespace {

using Edges = IdVector<FunctionId, std::vector<FunctionId>>;

/// Appends what `root` reaches and is not yet seen, each after all that it leads to.
void walk(FunctionId root, const Edges& edges, IdVector<FunctionId, uint8_t>& is_seen, std::vector<FunctionId>& order) {
  std::vector<std::pair<FunctionId, size_t>> stack;
  const auto open = [&](FunctionId id) {
    if (std::exchange(is_seen[id], 1) == 0) stack.emplace_back(id, 0);
  };
  for (open(root); !stack.empty();) {
    auto& [id, next] = stack.back();
    if (next < edges[id].size()) {
      open(edges[id][next++]);
    } else {
      order.push_back(id);
      stack.pop_back();
    }
  }
}

}  // namespace

std::vector<Component> find_components(const Module& module) {
  const size_t count = module.functions.size();
  std::vector<FunctionId> roots = callees_first(module);
  std::erase_if(roots, [&](FunctionId id) { return module.functions[id].blocks.empty(); });
  Edges callees(count);
  Edges callers(count);
  for (const FunctionId id : roots) {
    for (const Value call : calls_in(module.functions[id])) {
      const FunctionId callee(module.functions[id][call].immediate());
      if (module.functions[callee].blocks.empty()) continue;
      callees[id].push_back(callee);
      callers[callee].push_back(id);
    }
  }

  std::vector<FunctionId> order;
  IdVector<FunctionId, uint8_t> is_ordered(count);
  for (const FunctionId id : roots) walk(id, callees, is_ordered, order);
  std::vector<Component> components;
  IdVector<FunctionId, uint8_t> is_placed(count);
  for (const FunctionId id : order | std::views::reverse) {
    if (is_placed[id] != 0) continue;
    Component& component = components.emplace_back();
    walk(id, callers, is_placed, component.members);
    for (const FunctionId member : component.members) {
      for (const FunctionId callee : callees[member]) {
        // Callers' components come first, so a callee that has one is in this.
        component.is_recursive |= is_placed[callee] != 0;
        if (is_placed[callee] == 0) component.callees.push_back(callee);
      }
    }
  }
  std::ranges::reverse(components);
  return components;
}

}  // namespace heddle::amdgpu
