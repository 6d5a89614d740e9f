#include "frontend/llvm/rocm_libraries.h"

#include <fmt/format.h>

namespace heddle::importer {
namespace {

struct MathName {
  llvm::StringRef stem;
  char real = 0;  ///< `f` or `d`, as in a mangled name.
};

MathName math_name(llvm::StringRef name) {
  if (!name.consume_front("__ocml_")) return {};
  if (name.consume_back("_f32")) return {name, 'f'};
  if (name.consume_back("_f64")) return {name, 'd'};
  return {};
}

std::string mangled(llvm::StringRef name, const std::string& parameters) {
  return fmt::format("_Z{}{}{}", name.size(), name.str(), parameters);
}

}  // namespace

std::string opencl_name_for_rocm(const llvm::Function& function) {
  if (llvm::StringRef name = function.getName(); name.consume_front("__ockl_") && name.starts_with("get_")) {
    return mangled(name, function.arg_empty() ? "v" : "j");
  }
  auto [stem, real] = math_name(function.getName());
  if (stem.empty()) return {};
  if (stem == "scalbn") stem = "ldexp";
  if (stem == "nearbyint") stem = "rint";
  const bool points_at_integer = stem == "frexp" || stem == "remquo" || stem == "lgamma_r";
  std::string parameters;
  for (const llvm::Type* type : function.getFunctionType()->params()) {
    if (type->isPointerTy()) parameters += 'P';
    parameters += type->isIntegerTy() || (type->isPointerTy() && points_at_integer) ? 'i' : real;
  }
  return mangled(stem, parameters);
}

std::string libdevice_name_for_rocm(const llvm::Function& function) {
  const auto [stem, real] = math_name(function.getName());
  if (!llvm::is_contained({"i0", "i1", "j0", "j1", "y0", "y1"}, stem)) return {};
  return fmt::format("__nv_{}{}{}", stem.starts_with('i') ? "cyl_bessel_" : "", stem.str(), real == 'f' ? "f" : "");
}

}  // namespace heddle::importer
