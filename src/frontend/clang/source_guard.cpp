#include "frontend/clang/source_guard.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>

#include "support/limits.h"
#include "support/mapped_file.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

namespace tok = clang::tok;

void refuse(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation place, const char* what, uint64_t limit) {
  const unsigned id = diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Fatal, "%0: the limit is %1");
  diagnostics.Report(place, id) << what << std::to_string(limit);
}

class HeaderDecoder : public clang::PPCallbacks {
 public:
  explicit HeaderDecoder(clang::SourceManager& sources) : sources_(&sources) {}

  /// Comes before Clang reads the file.
  void InclusionDirective(clang::SourceLocation /*hash*/, const clang::Token& /*keyword*/, llvm::StringRef /*name*/,
                          bool /*is_angled*/, clang::CharSourceRange /*range*/, clang::OptionalFileEntryRef file,
                          llvm::StringRef /*folder*/, llvm::StringRef /*relative_path*/,
                          const clang::Module* /*module*/, bool /*is_imported*/,
                          clang::SrcMgr::CharacteristicKind /*kind*/) override {
    if (!file || file->isNamedPipe() || !seen_.insert(*file).second || sources_->isFileOverridden(*file)) return;
    if (is_plain_text(MappedFile(file->getName().str()).bytes())) return;
    // Through Clang's own file system, which logs what is read.
    const auto saved = sources_->getFileManager().getBufferForFile(*file);
    if (!saved) return;
    const std::string text = plain_text((*saved)->getBuffer().str());
    sources_->overrideFileContents(*file, llvm::MemoryBuffer::getMemBufferCopy(text, file->getName()));
  }

 private:
  clang::SourceManager* sources_;
  llvm::DenseSet<const clang::FileEntry*> seen_;
};

/// Bounds the depth of the syntax tree, which brackets alone do not: `a + a + ...` is as deep as it is long. So this
/// counts the tokens of the statements that are open, leaving out the finished statements and list elements in them.
class OpenStatements {
 public:
  /// Returns the count.
  uint64_t add(const clang::Token& token) {
    const bool starts_statement = token.getKind() != tok::kw_else && follows_statement(token);
    if (starts_statement) tokens_ = braces_.back().tokens_before;
    ++tokens_;
    if (token.is(tok::l_paren)) ++braces_.back().parentheses;
    if (token.is(tok::r_paren)) --braces_.back().parentheses;
    if (token.is(tok::l_brace)) braces_.push_back({.tokens_before = tokens_, .is_list = opens_list()});
    if (token.is(tok::r_brace) && braces_.size() > 1) tokens_ = braces_.pop_back_val().tokens_before;
    previous_ = token.getKind();
    return tokens_;
  }

 private:
  struct Braces {
    uint64_t tokens_before = 0;
    bool is_list = false;
    int64_t parentheses = 0;  ///< Those that are open in them.
  };

  [[nodiscard]] bool follows_statement(const clang::Token& token) const {
    if (braces_.back().parentheses > 0) return false;
    if (previous_ == tok::r_brace) {
      return token.is(tok::l_brace) || token.isAnnotation() || token.getIdentifierInfo() != nullptr;
    }
    return previous_ == tok::semi || (previous_ == tok::comma && braces_.back().is_list);
  }

  [[nodiscard]] bool opens_list() const {
    if (previous_ == tok::l_brace) return braces_.back().is_list;
    return !llvm::is_contained({tok::r_paren, tok::r_brace, tok::semi, tok::colon, tok::kw_else, tok::kw_do},
                               previous_);
  }

  llvm::SmallVector<Braces> braces_ = {Braces()};
  uint64_t tokens_ = 0;
  tok::TokenKind previous_ = tok::semi;
};

/// Sees each token that the parser is about to get.
class TokenLimits {
 public:
  explicit TokenLimits(clang::DiagnosticsEngine& diagnostics) : diagnostics_(&diagnostics) {}

  void operator()(const clang::Token& token) {
    if (diagnostics_->hasFatalErrorOccurred()) {
      // Clang would parse on in silence. This is how its parser stops itself.
      const_cast<clang::Token&>(token).setKind(tok::eof);
    } else if (++total_ > limits::tokens) {
      refuse(*diagnostics_, token.getLocation(), "the source expands to too many tokens", limits::tokens);
    } else if (open_.add(token) > limits::statement_tokens) {
      refuse(*diagnostics_, token.getLocation(), "the statement has too many tokens", limits::statement_tokens);
    }
  }

 private:
  clang::DiagnosticsEngine* diagnostics_;
  OpenStatements open_;
  uint64_t total_ = 0;
};

/// Collects nothing: a collector is what Clang shows each new preprocessor to, whatever the action.
class PreprocessorGuard : public clang::DependencyCollector {
 public:
  void attachToPreprocessor(clang::Preprocessor& preprocessor) override {
    preprocessor.addPPCallbacks(std::make_unique<HeaderDecoder>(preprocessor.getSourceManager()));
    preprocessor.setTokenWatcher(TokenLimits(preprocessor.getDiagnostics()));
  }
};

class TypeGuard : public clang::ASTConsumer {
 public:
  void HandleTagDeclDefinition(clang::TagDecl* tag) override {
    const auto* record = llvm::dyn_cast<clang::RecordDecl>(tag);
    if (record == nullptr || record->isInvalidDecl()) return;
    limits::TypeSize size;
    const auto add = [&](clang::QualType type) {
      const clang::RecordDecl* inner = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
      size.add_member(inner != nullptr ? sizes_.lookup(inner->getCanonicalDecl()) : limits::TypeSize());
    };
    for (const clang::FieldDecl* field : record->fields()) add(field->getType());
    if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(record)) {
      for (const clang::CXXBaseSpecifier& base : derived->bases()) add(base.getType());
    }
    sizes_[record->getCanonicalDecl()] = size;
    if (const auto excess = size.excess()) {
      refuse(tag->getASTContext().getDiagnostics(), tag->getLocation(), excess->what, excess->limit);
    }
  }

 private:
  llvm::DenseMap<const clang::Decl*, limits::TypeSize> sizes_;
};

}  // namespace

void guard_preprocessing(clang::CompilerInstance& compiler) {
  compiler.getLangOpts().BracketDepth = limits::brackets;
  compiler.addDependencyCollector(std::make_shared<PreprocessorGuard>());
}

std::unique_ptr<clang::ASTConsumer> guard_types() { return std::make_unique<TypeGuard>(); }

}  // namespace heddle
