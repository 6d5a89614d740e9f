#include "frontend/clang/declarations.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>

namespace heddle {
namespace {

std::string number_type(clang::QualType type, const clang::ASTContext& context);

/// CUDA's `float4` is a struct. So are its 16-bit and 8-bit floats, whose fields do not say what they are.
std::string number_type_of_fields(const clang::RecordDecl& record, const clang::ASTContext& context) {
  const auto* with_bases = llvm::dyn_cast<clang::CXXRecordDecl>(&record);
  if (with_bases != nullptr && with_bases->getNumBases() != 0) return {};
  std::string common;
  for (const clang::FieldDecl* field : record.fields()) {
    std::string type = number_type(field->getType(), context);
    const bool is_wide = type.ends_with("32") || type.ends_with("64");
    if (!is_wide || field->isBitField() || (!common.empty() && type != common)) return {};
    common = std::move(type);
  }
  return common;
}

std::string number_type(clang::QualType type, const clang::ASTContext& context) {
  type = context.getBaseElementType(type);
  if (const auto* vector = type->getAs<clang::VectorType>()) type = vector->getElementType();
  if (type->isIncompleteType() || type->isBFloat16Type() || type->isBitIntType()) return {};
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) return number_type_of_fields(*record, context);
  if (!type->isRealFloatingType() && !type->isIntegralType(context)) return {};
  const uint64_t width = context.getTypeSize(type);
  if (width > 64) return {};
  return (type->isRealFloatingType() ? "f" : type->isSignedIntegerType() ? "i" : "u") + std::to_string(width);
}

}  // namespace

std::vector<DeclaredParameter> declared_parameters(const clang::Decl& kernel) {
  std::vector<DeclaredParameter> parameters;
  for (const clang::ParmVarDecl* parameter : kernel.getAsFunction()->parameters()) {
    const clang::QualType type = parameter->getType();
    parameters.push_back({parameter->getNameAsString(),
                          number_type(type->isPointerType() ? type->getPointeeType() : type, kernel.getASTContext()),
                          type->isBooleanType()});
  }
  return parameters;
}

}  // namespace heddle
