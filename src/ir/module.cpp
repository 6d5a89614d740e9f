#include "ir/module.h"

#include <algorithm>

#include "support/error.h"

namespace heddle {

FunctionId Module::find_function(std::string_view name) const {
  for (const FunctionId id : functions.ids()) {
    if (functions[id].signature.name == name) return id;
  }
  return {};
}

uint16_t Module::file_index(std::string_view path) {
  const auto found = std::ranges::find(files, path);
  if (found != files.end()) return static_cast<uint16_t>(found - files.begin());
  if (files.size() > UINT16_MAX) return 0;
  files.emplace_back(path);
  return static_cast<uint16_t>(files.size() - 1);
}

std::string Module::position(Location location) const {
  return format_position(location.file < files.size() ? files[location.file] : "<input>", location.line,
                         location.column);
}

}  // namespace heddle
