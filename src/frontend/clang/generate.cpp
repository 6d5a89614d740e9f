// Runs Clang's parser and IR generator in process. Clang's own code generation action is not used: it would link all of
// LLVM's passes, none of which is wanted.
#include "frontend/clang/generate.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/Stack.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>
#include <clang/Serialization/ASTWriter.h>

#include "frontend/clang/declarations.h"
#include "frontend/clang/logged_files.h"
#include "frontend/clang/mentions.h"
#include "frontend/clang/source_guard.h"
#include "frontend/llvm/crash_guard.h"
#include "support/deep_stack.h"
#include "support/error.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

/// The functions of included files whose bodies are to be parsed. All are if there is no set.
using WantedBodies = std::optional<llvm::StringSet<>>;

class FindMentions : public clang::PreprocessorFrontendAction {
 public:
  WantedBodies names;

 protected:
  void ExecuteAction() override { names = names_mentioned_by_kernels(getCompilerInstance().getPreprocessor()); }
};

/// Only a plain function at the top level can be: mentions tell nothing of any other.
bool is_unwanted(const clang::Decl* declaration, const WantedBodies& wanted) {
  const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
  if (!wanted || function == nullptr || function->getIdentifier() == nullptr) return false;
  if (!function->getLexicalDeclContext()->isTranslationUnit() || function->isTemplated() ||
      function->isFunctionTemplateSpecialization()) {
    return false;
  }
  return !wanted->contains(function->getName()) && !function->hasAttr<clang::DeviceKernelAttr>() &&
         !function->hasAttr<clang::CUDAGlobalAttr>() &&
         !function->getASTContext().getSourceManager().isInMainFile(function->getLocation());
}

/// For OpenCL C. Passes on only the functions that a kernel reaches, as most of a large program's are often unused.
class ReachableCode : public clang::ASTConsumer {
 public:
  ReachableCode(std::unique_ptr<clang::CodeGenerator> generator, const WantedBodies& wanted, bool keeps_all,
                bool& lacks_body)
      : generator_(std::move(generator)), wanted_(&wanted), keeps_all_(keeps_all), lacks_body_(&lacks_body) {}

  void Initialize(clang::ASTContext& context) override { generator_->Initialize(context); }

  bool shouldSkipFunctionBody(clang::Decl* declaration) override { return is_unwanted(declaration, *wanted_); }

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

  std::unique_ptr<clang::CodeGenerator> generator_;
  const WantedBodies* wanted_;
  bool keeps_all_;
  bool* lacks_body_;
  llvm::SmallVector<clang::Decl*> declarations_;
};

/// For CUDA. Sees each declaration just before the generator does, which C++ needs to hear of far more than those.
class CudaDeclarations : public clang::ASTConsumer {
 public:
  CudaDeclarations(const WantedBodies& wanted, bool defaults_to_device)
      : wanted_(&wanted), defaults_to_device_(defaults_to_device) {}

  bool shouldSkipFunctionBody(clang::Decl* declaration) override { return is_unwanted(declaration, *wanted_); }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    if (!defaults_to_device_) return true;
    for (clang::Decl* declaration : group) {
      auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
      if (variable == nullptr || variable->hasAttr<clang::CUDADeviceAttr>() ||
          variable->hasAttr<clang::CUDAConstantAttr>() || variable->hasAttr<clang::CUDASharedAttr>()) {
        continue;
      }
      variable->addAttr(clang::CUDADeviceAttr::CreateImplicit(variable->getASTContext()));
    }
    return true;
  }

 private:
  const WantedBodies* wanted_;
  bool defaults_to_device_;
};

/// nvcc does not mark internal linkage in a name, where Clang puts an `L` before the last identifier.
std::string name_under_nvcc(llvm::StringRef mangled, const clang::NamedDecl& declaration) {
  std::string identifier = declaration.getNameAsString();
  if (llvm::isa<clang::VarDecl>(declaration) && mangled == "_ZL" + std::to_string(identifier.size()) + identifier) {
    return identifier;
  }
  std::string name = mangled.str();
  const size_t marker = name.find("L" + std::to_string(identifier.size()) + identifier);
  return marker == std::string::npos ? name : name.erase(marker, 1);
}

/// Under nvcc the host may launch any kernel, and write any variable that is not `const`, `static` or not.
void expose_to_host(llvm::Module& module, clang::CodeGenerator& generator) {
  for (llvm::GlobalObject& symbol : module.global_objects()) {
    auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&symbol);
    const auto* function = llvm::dyn_cast<llvm::Function>(&symbol);
    if (symbol.isDeclaration() || (function != nullptr && !function->hasKernelCallingConv())) continue;
    const auto* declaration =
        llvm::dyn_cast_or_null<clang::ValueDecl>(generator.GetDeclForMangledName(symbol.getName()));
    if (declaration == nullptr || declaration->hasAttr<clang::CUDASharedAttr>()) continue;
    if (global != nullptr && declaration->getType().isConstant(declaration->getASTContext())) continue;
    if (global != nullptr) global->setExternallyInitialized(true);
    if (!declaration->isExternallyVisible()) symbol.setName(name_under_nvcc(symbol.getName(), *declaration));
  }
}

/// They are found by name, so this must come before any is renamed.
auto kernel_declarations(const llvm::Module& module, clang::CodeGenerator& generator) {
  std::vector<std::pair<const llvm::Function*, const clang::Decl*>> kernels;
  for (const llvm::Function& function : module) {
    if (!function.hasKernelCallingConv()) continue;
    const clang::Decl* declaration = generator.GetDeclForMangledName(function.getName());
    if (declaration != nullptr) kernels.emplace_back(&function, declaration);
  }
  return kernels;
}

bool uses_skipped_body(const llvm::Module& module, clang::CodeGenerator& generator) {
  return llvm::any_of(module, [&](const llvm::Function& function) {
    if (!function.isDeclaration() || function.use_empty()) return false;
    const auto* declared =
        llvm::dyn_cast_or_null<clang::FunctionDecl>(generator.GetDeclForMangledName(function.getName()));
    return declared != nullptr && llvm::any_of(declared->redecls(), [](auto* each) { return each->hasSkippedBody(); });
  });
}

/// Adds to the log what only the preprocessor knows.
class LogKeeper : public clang::PPCallbacks {
 public:
  LogKeeper(const clang::SourceManager& sources, FileLog& log) : sources_(&sources), log_(&log) {}

  static void attach(clang::CompilerInstance& compiler, FileLog* log) {
    if (log != nullptr)
      compiler.getPreprocessor().addPPCallbacks(std::make_unique<LogKeeper>(compiler.getSourceManager(), *log));
  }

  void FileChanged(clang::SourceLocation place, FileChangeReason reason, clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID /*previous*/) override {
    // A file has just been read when it is first entered.
    if (reason == EnterFile && clang::SrcMgr::isSystem(kind) && !log_->entries.empty() &&
        log_->entries.back().path == sources_->getFilename(place)) {
      log_->entries.back().is_system = true;
    }
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange /*range*/,
                    const clang::MacroArgs* /*arguments*/) override {
    log_->reads_clock |=
        macro.getMacroInfo()->isBuiltinMacro() &&
        llvm::is_contained({"__DATE__", "__TIME__", "__TIMESTAMP__"}, name.getIdentifierInfo()->getName());
  }

 private:
  const clang::SourceManager* sources_;
  FileLog* log_;
};

class PreludeWriter : public clang::PCHGenerator {
 public:
  PreludeWriter(clang::CompilerInstance& compiler, std::shared_ptr<clang::PCHBuffer> buffer)
      : PCHGenerator(compiler.getPreprocessor(), compiler.getModuleCache(), "", "", std::move(buffer),
                     compiler.getCodeGenOpts(), {}),
        compiler_(&compiler) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    // Every compilation would load all these declarations, only to find nothing to say about a system header.
    clang::Sema& sema = compiler_->getSema();
    sema.DeclsToCheckForDeferredDiags.clear();
    sema.UnusedFileScopedDecls.erase(sema.UnusedFileScopedDecls.begin(nullptr, true), sema.UnusedFileScopedDecls.end());
    PCHGenerator::HandleTranslationUnit(context);
  }

 private:
  clang::CompilerInstance* compiler_;
};

class Precompile : public clang::ASTFrontendAction {
 public:
  explicit Precompile(FileLog* log) : log_(log) {}

  Precompiled result;

  clang::TranslationUnitKind getTranslationUnitKind() override { return clang::TU_Prefix; }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    LogKeeper::attach(compiler, log_);
    return std::make_unique<PreludeWriter>(compiler, buffer_);
  }

  void EndSourceFileAction() override {
    if (buffer_->IsComplete) result.bytes.assign(buffer_->Data.data(), buffer_->Data.size());
    result.identifiers = " ";
    for (const auto& entry : getCompilerInstance().getPreprocessor().getIdentifierTable())
      result.identifiers.append(entry.getKey()).push_back(' ');
  }

 private:
  FileLog* log_;
  std::shared_ptr<clang::PCHBuffer> buffer_ = std::make_shared<clang::PCHBuffer>();
};

class GenerateIr : public clang::ASTFrontendAction {
 public:
  GenerateIr(llvm::LLVMContext& context, const ClangJob& job, const WantedBodies& wanted)
      : context_(&context), job_(&job), wanted_(&wanted) {}

  std::unique_ptr<llvm::Module> module;  ///< Null after an error.
  bool lacks_body = false;               ///< A kernel reaches a function that was skipped, so the module is incomplete.

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    std::unique_ptr<clang::CodeGenerator> generator = clang::CreateLLVMCodeGen(compiler, file, *context_);
    generator_ = generator.get();
    LogKeeper::attach(compiler, job_->files);
    compiler.getFrontendOpts().SkipFunctionBodies = wanted_->has_value();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(guard_types());
    if (compiler.getLangOpts().CUDA) {
      consumers.push_back(std::make_unique<CudaDeclarations>(*wanted_, job_->defaults_to_device));
      consumers.push_back(std::move(generator));
    } else {
      consumers.push_back(std::make_unique<ReachableCode>(std::move(generator), *wanted_, job_->keeps_all, lacks_body));
    }
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    if (getCompilerInstance().getDiagnostics().hasErrorOccurred()) return;
    const auto kernels = kernel_declarations(*generator_->GetModule(), *generator_);
    if (const clang::LangOptions& language = getCompilerInstance().getLangOpts(); language.CUDA && !language.HIP) {
      lacks_body = wanted_->has_value() && uses_skipped_body(*generator_->GetModule(), *generator_);
      expose_to_host(*generator_->GetModule(), *generator_);
    }
    for (const auto& [kernel, declaration] : kernels) {
      if (job_->declared != nullptr) (*job_->declared)[kernel->getName().str()] = declared_parameters(*declaration);
    }
    module = generator_->ReleaseModule();
  }

 private:
  llvm::LLVMContext* context_;
  const ClangJob* job_;
  const WantedBodies* wanted_;
  clang::CodeGenerator* generator_ = nullptr;
};

std::shared_ptr<clang::CompilerInvocation> parse_flags(const std::vector<std::string>& words) {
  make_fatal_errors_throw();
  // Otherwise a source can end the process with a pragma.
  std::vector<const char*> arguments = {"-disable-pragma-debug-crash"};
  arguments.reserve(words.size() + 1);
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

constexpr const char* prelude_path = "/<prelude>";

std::string named_header_path(size_t index) { return "/<program>/" + std::to_string(index); }

/// The disk, with the headers in a folder of their own on top of it.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_for(const ClangJob& job) {
  auto disk = job.files != nullptr ? logged_disk(*job.files) : llvm::vfs::getRealFileSystem();
  if (job.headers.empty() && job.named_headers.empty()) return disk;
  auto in_memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  if (job.prelude) in_memory->addFile(prelude_path, 0, llvm::MemoryBuffer::getMemBuffer(job.prelude->bytes));
  // Of two with one name, the first stays.
  const auto add = [&](const std::string& name, llvm::StringRef contents) {
    const std::string path = name.starts_with('/') ? name : header_folder + ("/" + name);
    in_memory->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(contents));
  };
  for (const OpenclHeader& header : job.headers) add(header.name, plain_text(header.contents));
  for (const auto& [index, header] : llvm::enumerate(job.named_headers)) {
    add(named_header_path(index), "#line 1 \"" + header.name + "\"\n" + plain_text(header.contents));
    // The namesake on the search path is for `__has_include`.
    add(header.name, "#error a header in memory must be included by its exact name\n");
  }
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(disk);
  files->pushOverlay(in_memory);
  return files;
}

void use_prelude(const Prelude& prelude, clang::PreprocessorOptions& options) {
  options.ImplicitPCHInclude = prelude_path;
  // Its files have been checked by their contents, and its flags by their effect. Clang would ask for more.
  options.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::All;
  if (prelude.has_all_macros) options.Macros.clear();
}

/// Collects nothing: a collector is what Clang shows each new preprocessor to, whatever the action.
class IncludeAliases : public clang::DependencyCollector {
 public:
  explicit IncludeAliases(const ClangJob& job) : job_(&job) {}

  void attachToPreprocessor(clang::Preprocessor& preprocessor) override {
    for (const auto& [index, header] : llvm::enumerate(job_->named_headers)) {
      preprocessor.getHeaderSearchInfo().AddIncludeAlias('"' + header.name + '"', named_header_path(index));
      preprocessor.getHeaderSearchInfo().AddIncludeAlias('<' + header.name + '>', named_header_path(index));
    }
  }

 private:
  const ClangJob* job_;
};

/// Returns the diagnostics.
std::string run_clang(clang::FrontendAction& action, const ClangJob& job, const clang::CompilerInvocation& flags) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  clang::CompilerInstance compiler(std::make_shared<clang::CompilerInvocation>(flags));
  compiler.getFrontendOpts().Inputs = {{job.name, flags.getFrontendOpts().DashX}};
  compiler.getCodeGenOpts().MainFileName = job.name;
  auto source = llvm::MemoryBuffer::getMemBufferCopy(plain_text(std::string(job.source)), job.name);
  compiler.getPreprocessorOpts().addRemappedFile(job.name, source.release());
  compiler.createVirtualFileSystem(files_for(job));
  clang::TextDiagnosticPrinter printer(stream, compiler.getDiagnosticOpts());
  compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  compiler.setVerboseOutputStream(llvm::nulls());
  if (!job.named_headers.empty()) compiler.addDependencyCollector(std::make_shared<IncludeAliases>(job));
  guard_preprocessing(compiler);
  // Clang moves to a small stack when it is 8 MiB below this point, which is why it has to be on another.
  clang::noteBottomOfStack(/*ForceSet=*/true);
  call_on_deep_stack([&] { compiler.ExecuteAction(action); });
  return messages;
}

}  // namespace

std::unique_ptr<llvm::Module> generate_ir(const ClangJob& job, llvm::LLVMContext& context, std::string& log) {
  const std::shared_ptr<clang::CompilerInvocation> flags = parse_flags(job.arguments);
  FindMentions mentions;
  if (job.skips_bodies) run_clang(mentions, job, *flags);
  // Only now, as the preprocessor on its own cannot read a prelude.
  if (job.prelude) use_prelude(*job.prelude, flags->getPreprocessorOpts());
  for (WantedBodies wanted = std::move(mentions.names);; wanted.reset()) {
    GenerateIr action(context, job, wanted);
    const std::string messages = run_clang(action, job, *flags);
    if (action.lacks_body) continue;
    if (!action.module) throw InputError(llvm::StringRef(messages).rtrim().str());
    log += messages;
    return std::move(action.module);
  }
}

std::optional<Precompiled> precompile(const ClangJob& job) {
  const std::shared_ptr<clang::CompilerInvocation> flags = parse_flags(job.arguments);
  flags->getLangOpts().CompilingPCH = 1;
  flags->getLangOpts().PCHInstantiateTemplates = 1;
  Precompile action(job.files);
  if (!run_clang(action, job, *flags).empty() || action.result.bytes.empty()) return {};
  return std::move(action.result);
}

}  // namespace heddle
