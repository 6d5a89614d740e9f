// Runs Clang's parser and IR generator in process, and hands the result to the LLVM importer. Clang's own code
// generation action is not used: it would link all of LLVM's passes, none of which is wanted.
#include "frontend/clang/opencl.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <cstdio>

#include "frontend/clang/mentions.h"
#include "frontend/clang/objects.h"
#include "frontend/llvm/import.h"
#include "support/error.h"

namespace heddle {
namespace {

constexpr const char* header_folder = "/<headers>";

/// The functions of included files whose bodies are to be parsed. All are if there is no set.
using WantedBodies = std::optional<llvm::StringSet<>>;

class FindMentions : public clang::PreprocessorFrontendAction {
 public:
  WantedBodies names;

 protected:
  void ExecuteAction() override { names = names_mentioned_by_kernels(getCompilerInstance().getPreprocessor()); }
};

/// Passes on only the functions that a kernel reaches, as most of a large program's are often unused.
class ReachableCode : public clang::ASTConsumer {
 public:
  ReachableCode(clang::CodeGenerator& generator, const WantedBodies& wanted, bool keeps_all, bool& lacks_body)
      : generator_(&generator), wanted_(&wanted), keeps_all_(keeps_all), lacks_body_(&lacks_body) {}

  void Initialize(clang::ASTContext& context) override { generator_->Initialize(context); }

  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (!*wanted_ || function == nullptr || function->getIdentifier() == nullptr) return false;
    return !(*wanted_)->contains(function->getName()) && !function->hasAttr<clang::DeviceKernelAttr>() &&
           !function->getASTContext().getSourceManager().isInMainFile(function->getLocation());
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    declarations_.append(group.begin(), group.end());
    return true;
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    if (context.getDiagnostics().hasErrorOccurred()) return;
    const auto reached = keeps_all_ ? llvm::DenseSet<const clang::Decl*>() : reached_functions();
    *lacks_body_ = llvm::any_of(reached, [](const clang::Decl* function) {
      const clang::FunctionDecl* definition = function->getAsFunction()->getDefinition();
      return definition != nullptr && definition->hasSkippedBody();
    });
    if (*lacks_body_) return;
    for (clang::Decl* declaration : declarations_) {
      const bool is_unused = !reached.empty() && llvm::isa<clang::FunctionDecl>(declaration) &&
                             !reached.contains(declaration->getCanonicalDecl());
      if (!is_unused) generator_->HandleTopLevelDecl(clang::DeclGroupRef(declaration));
    }
    generator_->HandleTranslationUnit(context);
  }

 private:
  /// Empty if there is no kernel.
  [[nodiscard]] llvm::DenseSet<const clang::Decl*> reached_functions() const {
    llvm::DenseSet<const clang::Decl*> reached;
    std::vector<const clang::Stmt*> unvisited;
    auto reach = [&](const clang::Decl* declaration) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function != nullptr && reached.insert(function->getCanonicalDecl()).second) {
        unvisited.push_back(function->getBody());
      }
    };
    for (const clang::Decl* declaration : declarations_) {
      if (declaration->hasAttr<clang::DeviceKernelAttr>() && declaration->hasBody()) reach(declaration);
    }
    while (!unvisited.empty()) {
      const clang::Stmt* statement = unvisited.back();
      unvisited.pop_back();
      if (statement == nullptr) continue;
      if (const auto* reference = llvm::dyn_cast<clang::DeclRefExpr>(statement)) reach(reference->getDecl());
      unvisited.insert(unvisited.end(), statement->child_begin(), statement->child_end());
    }
    return reached;
  }

  clang::CodeGenerator* generator_;
  const WantedBodies* wanted_;
  bool keeps_all_;
  bool* lacks_body_;
  llvm::SmallVector<clang::Decl*> declarations_;
};

class GenerateIr : public clang::ASTFrontendAction {
 public:
  GenerateIr(llvm::LLVMContext& context, const WantedBodies& wanted, bool keeps_all = false)
      : context_(&context), wanted_(&wanted), keeps_all_(keeps_all) {}

  std::unique_ptr<llvm::Module> module;  ///< Null after an error.
  bool lacks_body = false;               ///< A kernel reaches a function that was skipped, so the module is incomplete.

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    generator_ = clang::CreateLLVMCodeGen(compiler, file, *context_);
    compiler.getFrontendOpts().SkipFunctionBodies = wanted_->has_value();
    return std::make_unique<ReachableCode>(*generator_, *wanted_, keeps_all_, lacks_body);
  }

  void EndSourceFileAction() override {
    if (!getCompilerInstance().getDiagnostics().hasErrorOccurred()) module = generator_->ReleaseModule();
    generator_.reset();
  }

 private:
  llvm::LLVMContext* context_;
  const WantedBodies* wanted_;
  bool keeps_all_;
  std::unique_ptr<clang::CodeGenerator> generator_;
};

std::vector<std::string> command_line(const std::vector<std::string>& flags) {
  std::vector<std::string> words = {
      // One IR serves every target, so the source must not see which layout it is parsed with.
      "-triple", "nvptx64-unknown-unknown", "-U__NVPTX__", "-U__PTX__", "-D__OPENCL_VERSION__=120",
      "-cl-ext=+cl_khr_fp64,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics", "-x", "cl", "-cl-std=CL1.2",
      "-finclude-default-header", "-fdeclare-opencl-builtins", "-nostdsysteminc", "-nobuiltininc", "-internal-isystem",
      HEDDLE_CLANG_HEADERS, "-fgnuc-version=4.2.1", "-ferror-limit", "19", "-cl-kernel-arg-info",
      // No pass runs. The level only makes Clang emit inline functions and lifetimes, and leave out `optnone`.
      "-O2", "-relaxed-aliasing", "-ffp-contract=on", "-fdebug-compilation-dir=."};
  // These are errors in Clang 22, but only warnings in the compilers that OpenCL programs were written for.
  if (!llvm::is_contained(flags, "-Werror")) {
    words.insert(words.end(), {"-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"});
  }
  for (size_t position = 0; position < flags.size(); ++position) {
    std::string flag = flags[position];
    if ((flag == "-std" || flag == "-cl-std") && position + 1 < flags.size()) flag += "=" + flags[++position];
    if (flag.starts_with("-std=")) flag.insert(1, "cl-");
    if (flag == "-cl-denorms-are-zero") flag = "-fdenormal-fp-math-f32=preserve-sign";
    words.push_back(std::move(flag));
  }
  return words;
}

std::shared_ptr<clang::CompilerInvocation> parse_flags(const std::vector<std::string>& flags) {
  const std::vector<std::string> words = command_line(flags);
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) arguments.push_back(word.c_str());

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  clang::DiagnosticOptions options;
  options.ShowLevel = 0;
  clang::TextDiagnosticPrinter printer(stream, options);
  clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), options, &printer, /*ShouldOwnClient=*/false);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  if (!clang::CompilerInvocation::CreateFromArgs(*invocation, arguments, diagnostics)) {
    throw UsageError(llvm::StringRef(messages).rtrim().str());
  }
  invocation->getCodeGenOpts().setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  return invocation;
}

struct Input {
  std::string_view source;
  std::string name;
  std::shared_ptr<clang::CompilerInvocation> flags;
  std::span<const OpenclHeader> headers;
  bool has_global_offsets = false;
};

/// The disk, with the headers in a folder of their own on top of it.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_with(std::span<const OpenclHeader> headers) {
  if (headers.empty()) return llvm::vfs::getRealFileSystem();
  auto in_memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  // Of two with one name, the first stays.
  for (const OpenclHeader& header : headers) {
    const std::string path = header.name.starts_with('/') ? header.name : header_folder + ("/" + header.name);
    in_memory->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(header.contents));
  }
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  files->pushOverlay(in_memory);
  return files;
}

/// Returns the diagnostics.
std::string run_clang(clang::FrontendAction& action, const Input& input) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  clang::CompilerInstance compiler(std::make_shared<clang::CompilerInvocation>(*input.flags));
  compiler.getFrontendOpts().Inputs = {{input.name, clang::Language::OpenCL}};
  compiler.getCodeGenOpts().MainFileName = input.name;
  compiler.getPreprocessorOpts().addRemappedFile(
      input.name, llvm::MemoryBuffer::getMemBufferCopy(input.source, input.name).release());
  compiler.createVirtualFileSystem(files_with(input.headers));
  clang::TextDiagnosticPrinter printer(stream, compiler.getDiagnosticOpts());
  compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  compiler.setVerboseOutputStream(llvm::nulls());
  compiler.ExecuteAction(action);
  return messages;
}

Module compile(const Input& input, const WantedBodies& wanted) {
  llvm::LLVMContext context;
  GenerateIr action(context, wanted);
  const std::string messages = run_clang(action, input);
  if (action.lacks_body) return compile(input, std::nullopt);
  if (!action.module) throw InputError(llvm::StringRef(messages).rtrim().str());
  std::fputs(messages.c_str(), stderr);
  return import_llvm(*action.module,
                     {.path = input.name, .exports_variables = false, .has_global_offsets = input.has_global_offsets});
}

}  // namespace

Module read_opencl(std::string_view source, const std::string& path, const std::vector<std::string>& clang_flags,
                   bool has_global_offsets) {
  // Clang would take "-" to mean that it has to read standard input itself.
  const Input input{source, path == "-" ? "<stdin>" : path, parse_flags(clang_flags), {}, has_global_offsets};
  FindMentions mentions;
  if (source.find("#include") != std::string_view::npos) run_clang(mentions, input);
  return compile(input, mentions.names);
}

std::string compile_opencl(const OpenclUnit& unit, std::string& log) {
  std::vector<std::string> flags = {"-cl-ext=-all"};
  for (const llvm::StringRef name : llvm::split(opencl_extensions, ' ')) flags[0] += ",+" + name.str();
  if (!unit.headers.empty()) flags.insert(flags.end(), {"-I", header_folder});
  llvm::append_range(flags, unit.clang_flags);

  llvm::LLVMContext context;
  const WantedBodies every_body;
  GenerateIr action(context, every_body, /*keeps_all=*/!unit.is_whole_program);
  const std::string messages = run_clang(action, {unit.source, unit.path, parse_flags(flags), unit.headers});
  if (!action.module) throw InputError(llvm::StringRef(messages).rtrim().str());
  log += messages;
  return write_object(*action.module);
}

}  // namespace heddle
