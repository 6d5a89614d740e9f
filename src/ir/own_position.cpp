#include "ir/own_position.h"

#include <algorithm>
#include <array>

namespace heddle {

bool is_library_file(std::string_view path) {
  const auto contains = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  constexpr auto folders =
      std::to_array<std::string_view>({"/usr/include/", "/usr/lib/", "/lib/clang/", "/lib/heddle/clang/", "/.julia/",
                                       "/site-packages/", "/opt/rocm", "/<headers>"});
  if (std::ranges::any_of(folders, contains)) return true;
  // Julia names the files of its own library without a folder.
  if (path.ends_with(".jl")) return !path.starts_with('/');
  return contains("/cuda") && contains("/include/");
}

std::string own_position(const Module& module, const Function& function, Value instruction) {
  Location place = function.location(instruction);
  while (place.inlined_at != 0 && (place.line == 0 || (place.file != 0 && is_library_file(module.files[place.file]))))
    place = function.call_sites[place.inlined_at - 1];
  return module.position(place);
}

}  // namespace heddle
