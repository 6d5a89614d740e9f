// Stands between Clang and its input: decodes the headers that it includes, and holds it to Heddle's limits.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
class CompilerInstance;
}  // namespace clang

namespace heddle {

/// For each preprocessor that the compiler goes on to make.
void guard_preprocessing(clang::CompilerInstance& compiler);

/// Refuses the structs that are nested too deeply, before a code generator sees them.
std::unique_ptr<clang::ASTConsumer> guard_types();

}  // namespace heddle
