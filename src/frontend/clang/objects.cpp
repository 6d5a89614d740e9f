#include "frontend/clang/objects.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "frontend/llvm/import.h"
#include "support/error.h"

namespace heddle {
namespace {

/// Without a handler, LLVM prints an error and ends the process.
struct KeepDiagnostics : llvm::DiagnosticHandler {
  std::string text;

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic.print(printer);
    stream << '\n';
    return true;
  }
};

void require_valid(llvm::Error error) {
  if (error) throw InputError("error: invalid object: " + llvm::toString(std::move(error)));
}

/// Leaves the functions' bodies unread: an object that was compiled for linking has many that no kernel reaches.
std::unique_ptr<llvm::Module> open_object(std::string_view object, llvm::LLVMContext& context) {
  auto module = llvm::getLazyBitcodeModule({object, "object"}, context);
  require_valid(module.takeError());
  return std::move(*module);
}

std::unique_ptr<llvm::Module> parse(std::string_view object, llvm::LLVMContext& context) {
  std::unique_ptr<llvm::Module> module = open_object(object, context);
  require_valid(module->materializeAll());
  return module;
}

uint32_t number_in(const llvm::MDNode& node, unsigned position) {
  return llvm::mdconst::extract<llvm::ConstantInt>(node.getOperand(position))->getZExtValue();
}

/// Zeros if the kernel lacks the attribute.
std::array<uint32_t, 3> block_size(const llvm::Function& kernel, llvm::StringRef attribute) {
  const llvm::MDNode* node = kernel.getMetadata(attribute);
  if (node == nullptr) return {};
  return {number_in(*node, 0), number_in(*node, 1), number_in(*node, 2)};
}

std::string scalar_name(const llvm::Type* type, bool is_signed) {
  const unsigned width = type->getScalarSizeInBits();
  if (type->isFPOrFPVectorTy()) return width == 16 ? "half" : width == 32 ? "float" : "double";
  const char* name = width == 8 ? "char" : width == 16 ? "short" : width == 32 ? "int" : "long";
  return fmt::format("{}{}", is_signed ? "" : "u", name);
}

std::string attributes_of(const llvm::Function& kernel) {
  std::vector<std::string> attributes;
  for (const char* name : {"reqd_work_group_size", "work_group_size_hint"}) {
    const auto size = block_size(kernel, name);
    if (size[0] != 0) attributes.push_back(fmt::format("{}({})", name, fmt::join(size, ",")));
  }
  if (const llvm::MDNode* hint = kernel.getMetadata("vec_type_hint")) {
    const llvm::Type* type = llvm::cast<llvm::ValueAsMetadata>(hint->getOperand(0))->getType();
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    attributes.push_back(fmt::format("vec_type_hint({}{})", scalar_name(type, number_in(*hint, 1) != 0),
                                     vector != nullptr ? std::to_string(vector->getNumElements()) : ""));
  }
  return fmt::to_string(fmt::join(attributes, " "));
}

KernelArgument describe(const llvm::Argument& argument) {
  // By the numbers that SPIR gives them, which Clang uses here for every target.
  constexpr std::array spaces = {Space::local, Space::global, Space::constant, Space::shared};
  const llvm::Function& kernel = *argument.getParent();
  auto text = [&](llvm::StringRef kind) {
    return llvm::cast<llvm::MDString>(kernel.getMetadata(kind)->getOperand(argument.getArgNo()))->getString();
  };
  const llvm::StringRef qualifiers = text("kernel_arg_type_qual");
  llvm::Type* type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
  return {.name = text("kernel_arg_name").str(),
          .type_name = text("kernel_arg_type").str(),
          .size = kernel.getDataLayout().getTypeAllocSize(type).getFixedValue(),
          .space = spaces.at(number_in(*kernel.getMetadata("kernel_arg_addr_space"), argument.getArgNo())),
          .is_const = qualifiers.contains("const"),
          .is_restrict = qualifiers.contains("restrict"),
          .is_volatile = qualifiers.contains("volatile")};
}

KernelDescription describe(const llvm::Function& kernel) {
  KernelDescription description = {.name = kernel.getName().str(),
                                   .attributes = attributes_of(kernel),
                                   .required_block = block_size(kernel, "reqd_work_group_size")};
  for (const llvm::Argument& argument : kernel.args()) description.arguments.push_back(describe(argument));
  return description;
}

}  // namespace

std::string write_object(const llvm::Module& module) {
  std::string object;
  llvm::raw_string_ostream stream(object);
  llvm::WriteBitcodeToFile(module, stream);
  return object;
}

std::string link_objects(std::span<const std::string> objects) {
  if (objects.size() == 1) return objects.front();
  llvm::LLVMContext context;
  auto handler = std::make_unique<KeepDiagnostics>();
  const std::string& problems = handler->text;
  context.setDiagnosticHandler(std::move(handler));
  const std::unique_ptr<llvm::Module> whole = parse(objects.front(), context);
  llvm::Linker linker(*whole);
  for (const std::string& object : objects.subspan(1)) {
    if (linker.linkInModule(parse(object, context)))
      throw InputError("error: " + llvm::StringRef(problems).rtrim().str());
  }
  return write_object(*whole);
}

OpenclProgram read_object(std::string_view object, bool has_global_offsets) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> source = open_object(object, context);
  OpenclProgram program;
  for (llvm::Function& function : *source) {
    if (function.isDeclaration() || !function.hasKernelCallingConv()) continue;
    require_valid(function.materialize());
    if (function.hasMetadata("kernel_arg_name")) program.kernels.push_back(describe(function));
  }
  const std::string path = source->getSourceFileName();
  // With no kernel to start from, the importer would take every function.
  program.module =
      program.kernels.empty()
          ? Module{.files = {path}}
          : import_llvm(*source, {.path = path, .exports_variables = false, .has_global_offsets = has_global_offsets});
  return program;
}

}  // namespace heddle
