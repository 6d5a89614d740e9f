#include "transform/read_only_table.h"

#include <algorithm>

namespace heddle {

VariableId read_only_table(Module& module, std::vector<uint8_t> bytes, uint32_t alignment) {
  constexpr uint32_t widest_access = 16;
  Variable table{.size = bytes.size(), .alignment = std::max(alignment, widest_access), .is_read_only = true};
  table.initial_bytes = std::move(bytes);
  const auto same = std::ranges::find_if(module.variables, [&](const Variable& other) {
    return other.is_read_only && other.space == Space::global && other.relocations.empty() &&
           other.size == table.size && other.alignment >= table.alignment && other.initial_bytes == table.initial_bytes;
  });
  if (same != module.variables.end()) return VariableId(same - module.variables.begin());
  for (size_t number = module.variables.size(); table.name.empty(); ++number) {
    const std::string name = "__heddle_table" + std::to_string(number);
    if (std::ranges::find(module.variables, name, &Variable::name) == module.variables.end()) table.name = name;
  }
  return module.variables.add(std::move(table));
}

}  // namespace heddle
