#include "frontend/llvm/corrections.h"

#include <corrections_bitcode.h>
#include <fmt/format.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>

#include <array>

namespace heddle::importer {

std::string corrected_name(llvm::StringRef mangled_name) {
  constexpr std::string_view prefix = "corrected_";
  constexpr auto names = std::to_array<llvm::StringRef>(
      {"erfc", "exp", "exp2", "fmod", "pow", "powr", "remainder", "remquo", "rootn", "tgamma"});
  size_t length = 0;
  if (!mangled_name.consume_front("_Z") || mangled_name.consumeInteger(10, length) ||
      !llvm::is_contained(names, mangled_name.take_front(length))) {
    return {};
  }
  return fmt::format("_Z{}{}{}", prefix.size() + length, prefix, mangled_name.str());
}

std::unique_ptr<llvm::Module> open_corrections(llvm::LLVMContext& context) {
  const llvm::StringRef bitcode(corrections_bitcode, sizeof corrections_bitcode - 1);
  return llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, "corrections"}, context));
}

}  // namespace heddle::importer
