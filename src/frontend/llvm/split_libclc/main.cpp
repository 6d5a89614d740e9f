// `split_libclc LIBRARY OUTPUT`: a step of the build, which makes the shards that libclc.h describes.

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <vector>

#include "frontend/llvm/libclc.h"

namespace heddle::importer {
namespace {

/// Gives a shard its own declaration of each symbol that is elsewhere.
class Declarer final : public llvm::ValueMaterializer {
 public:
  explicit Declarer(llvm::Module& shard) : shard_(&shard) {}

  llvm::Value* materialize(llvm::Value* value) override {
    auto* symbol = llvm::dyn_cast<llvm::GlobalValue>(value);
    if (symbol == nullptr || symbol->getParent() == shard_) return nullptr;
    if (auto* function = llvm::dyn_cast<llvm::Function>(symbol)) {
      auto* declared = llvm::Function::Create(function->getFunctionType(), llvm::GlobalValue::ExternalLinkage,
                                              function->getName(), shard_);
      declared->setAttributes(function->getAttributes());
      declared->setCallingConv(function->getCallingConv());
      return declared;
    }
    return new llvm::GlobalVariable(*shard_, symbol->getValueType(), false, llvm::GlobalValue::ExternalLinkage, nullptr,
                                    symbol->getName(), nullptr, llvm::GlobalValue::NotThreadLocal,
                                    symbol->getAddressSpace());
  }

 private:
  llvm::Module* shard_;
};

std::vector<std::unique_ptr<llvm::Module>> move_into_shards(llvm::Module& library) {
  std::vector<std::unique_ptr<llvm::Module>> shards(shard_count);
  for (auto& shard : shards) {
    shard = std::make_unique<llvm::Module>("", library.getContext());
    shard->setDataLayout(library.getDataLayout());
  }
  for (llvm::Function& function : llvm::make_early_inc_range(library)) {
    if (function.isDeclaration()) continue;
    function.removeFromParent();
    shards[shard_of(function.getName())]->getFunctionList().push_back(&function);
  }
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(library.globals())) {
    if (variable.isDeclaration()) continue;
    variable.removeFromParent();
    shards[shard_of(variable.getName())]->insertGlobalVariable(&variable);
  }
  return shards;
}

void declare_what_is_used(llvm::Module& shard) {
  Declarer declarer(shard);
  llvm::ValueToValueMapTy values;
  llvm::ValueMapper mapper(values, llvm::RF_IgnoreMissingLocals | llvm::RF_NoModuleLevelChanges, nullptr, &declarer);
  for (llvm::Function& function : shard) mapper.remapFunction(function);
  for (llvm::GlobalVariable& variable : shard.globals()) {
    if (variable.hasInitializer()) variable.setInitializer(mapper.mapConstant(*variable.getInitializer()));
  }
}

[[noreturn]] void split(const char* input, const char* output) {
  const llvm::ExitOnError require("split_libclc: ");
  llvm::LLVMContext context;
  const auto bitcode = require(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(input)));
  const std::unique_ptr<llvm::Module> library = require(llvm::parseBitcodeFile(*bitcode, context));
  const std::vector<std::unique_ptr<llvm::Module>> shards = move_into_shards(*library);
  std::vector<uint32_t> offsets = {0};
  std::string contents;
  for (const auto& shard : shards) {
    declare_what_is_used(*shard);
    llvm::raw_string_ostream stream(contents);
    llvm::WriteBitcodeToFile(*shard, stream);
    offsets.push_back(contents.size());
  }
  require(llvm::writeToOutput(output, [&](llvm::raw_ostream& file) {
    file.write(reinterpret_cast<const char*>(offsets.data()), sizeof(uint32_t) * offsets.size()) << contents;
    return llvm::Error::success();
  }));
  // Taking the modules apart would only cost time.
  std::_Exit(0);
}

}  // namespace
}  // namespace heddle::importer

int main(int count, char** arguments) {
  if (count != 3) return 2;
  heddle::importer::split(arguments[1], arguments[2]);
}
