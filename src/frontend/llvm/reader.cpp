#include "frontend/llvm/reader.h"

#include <fmt/format.h>
#include <llvm/AsmParser/AsmParserContext.h>
#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

#include "frontend/llvm/crash_guard.h"
#include "frontend/llvm/import.h"
#include "frontend/llvm/text_limits.h"
#include "support/deep_stack.h"
#include "support/error.h"

namespace heddle {
namespace {

/// The layout of a module that names none.
std::optional<std::string> default_layout(llvm::StringRef triple, llvm::StringRef layout) {
  if (!layout.empty()) return std::nullopt;
  if (const llvm::Triple target(triple); target.isAMDGCN()) return target.computeDataLayout();
  return "e-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64";
}

void check_target(const llvm::Module& module, const std::string& path) {
  const llvm::Triple& triple = module.getTargetTriple();
  if (!triple.empty() && triple.getArch() != llvm::Triple::nvptx64 && !triple.isAMDGCN()) {
    throw InputError(path, fmt::format("the target '{}' is not supported; use nvptx64, amdgcn or none", triple.str()));
  }
  const llvm::DataLayout& layout = module.getDataLayout();
  if (layout.isBigEndian() || layout.getPointerSizeInBits(0) != 64 || layout.getPointerSizeInBits(1) != 64) {
    throw InputError(path, "the data layout must be little-endian, with 64-bit generic and global pointers");
  }
}

/// Invalid debug information is dropped, as LLVM's own tools do.
void verify_text(llvm::Module& module, const std::string& path, const llvm::AsmParserContext& positions) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  bool has_broken_debug_info = false;
  if (llvm::verifyModule(module, &stream, &has_broken_debug_info)) {
    const auto culprit = llvm::find_if(module, [](auto& each) { return !each.empty() && llvm::verifyFunction(each); });
    const auto range = culprit != module.end() ? positions.getFunctionLocation(&*culprit) : std::nullopt;
    throw InputError(format_position(path, range ? range->Start.Line + 1 : 0, 0),
                     "invalid IR: " + llvm::StringRef(problems).rtrim().str());
  }
  if (has_broken_debug_info) llvm::StripDebugInfo(module);
}

Module read_text(std::string_view contents, ImportOptions options) {
  const std::string& path = options.path;
  llvm::LLVMContext context;
  llvm::Module module(path, context);
  llvm::SourceMgr sources;
  const unsigned buffer = sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(contents, path), {});
  check_text_limits(sources.getMemoryBuffer(buffer)->getBuffer(), path);
  llvm::SMDiagnostic error;
  llvm::AsmParserContext positions;
  // Upgrading debug information would run the verifier, and abort if that fails.
  if (llvm::LLParser(sources.getMemoryBuffer(buffer)->getBuffer(), sources, error, &module, nullptr, context, nullptr,
                     &positions)
          .Run(/*UpgradeDebugInfo=*/false, default_layout)) {
    throw InputError(format_position(path, std::max(error.getLineNo(), 0), error.getColumnNo() + 1),
                     error.getMessage());
  }
  check_target(module, path);
  verify_text(module, path, positions);
  options.text_positions = &positions;
  return import_llvm(module, options);
}

Module read_bitcode(std::string_view contents, const ImportOptions& options) {
  const std::string& path = options.path;
  llvm::LLVMContext context;
  auto module = llvm::getLazyBitcodeModule({contents, path}, context, /*ShouldLazyLoadMetadata=*/false,
                                           /*IsImporting=*/false, llvm::ParserCallbacks(default_layout));
  if (!module) throw InputError(path, "invalid bitcode: " + llvm::toString(module.takeError()));
  check_target(**module, path);
  llvm::UpgradeNVVMAnnotations(**module);
  return import_llvm(**module, options);
}

}  // namespace

Module read_llvm(std::string_view contents, const ImportOptions& options) {
  const bool is_bitcode = contents.starts_with("BC\xC0\xDE") || contents.starts_with("\xDE\xC0\x17\x0B");
  Module module;
  const auto read = [&] { module = is_bitcode ? read_bitcode(contents, options) : read_text(contents, options); };
  if (!on_deep_stack([&] { return survives(read); })) throw InputError(options.path, "invalid IR: the file is damaged");
  return module;
}

}  // namespace heddle
