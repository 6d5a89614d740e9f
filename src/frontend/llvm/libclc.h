// libclc, which is built into Heddle in many small modules.
//
// Opening a bitcode module declares all its functions, and for libclc's ten thousand that takes longer than all the
// rest of a small compilation. So each symbol is defined in the shard that its name chooses, and declared in those that
// use it. The shards follow a table of `shard_count + 1` 32-bit offsets.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

#include <memory>

namespace heddle::importer {

inline constexpr uint32_t shard_count = 1024;

inline uint32_t shard_of(llvm::StringRef name) { return llvm::xxh3_64bits(name) % shard_count; }

class Libclc {
 public:
  /// The module that defines the name, if any does. Its bodies are read when they are asked for.
  llvm::Module& home_of(llvm::StringRef name, llvm::LLVMContext& context);

  /// For a symbol that one shard takes from another, the original. Otherwise the symbol itself.
  template <typename Symbol>
  Symbol* resolve(Symbol* symbol) {
    if (!symbol->isDeclaration() || symbol->getParent()->getModuleIdentifier() != identifier) return symbol;
    auto* const original = home_of(symbol->getName(), symbol->getContext()).getNamedValue(symbol->getName());
    return original != nullptr ? llvm::cast<Symbol>(original) : symbol;
  }

 private:
  static constexpr const char* identifier = "<libclc>";

  llvm::DenseMap<uint32_t, std::unique_ptr<llvm::Module>> shards_;
};

}  // namespace heddle::importer
