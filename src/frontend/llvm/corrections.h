// The functions of corrections.cl, which stand in for libclc's. They are compiled into Heddle as bitcode.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace heddle::importer {

/// The name that a built-in's correction would have. Empty if none of its overloads has one.
std::string corrected_name(llvm::StringRef mangled_name);

/// Its bodies are read when they are asked for.
std::unique_ptr<llvm::Module> open_corrections(llvm::LLVMContext& context);

}  // namespace heddle::importer
