#include "frontend/llvm/libclc.h"

#include <llvm/Bitcode/BitcodeReader.h>

asm(R"(
  .pushsection .rodata.heddle_libclc, "a"
  .balign 4
  .hidden heddle_libclc
heddle_libclc:
  .incbin "libclc.shards"
  .popsection
)");

// NOLINTNEXTLINE(modernize-avoid-c-arrays): only the assembler knows its size.
extern "C" [[gnu::visibility("hidden")]] const uint32_t heddle_libclc[];

namespace heddle::importer {

llvm::Module& Libclc::home_of(llvm::StringRef name, llvm::LLVMContext& context) {
  const uint32_t index = shard_of(name);
  std::unique_ptr<llvm::Module>& shard = shards_[index];
  if (!shard) {
    const char* const first = reinterpret_cast<const char*>(&heddle_libclc[shard_count + 1]);
    const llvm::StringRef bitcode(first + heddle_libclc[index], heddle_libclc[index + 1] - heddle_libclc[index]);
    shard = llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, identifier}, context));
  }
  return *shard;
}

}  // namespace heddle::importer
