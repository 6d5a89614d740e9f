#include "frontend/llvm/module_importer.h"

#include <fmt/format.h>
#include <llvm/AsmParser/AsmParserContext.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Support/MemoryBuffer.h>

#include "frontend/llvm/amdgcn.h"
#include "frontend/llvm/corrections.h"
#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"
#include "frontend/llvm/rocm_libraries.h"
#include "frontend/ptx/inline.h"
#include "support/deep_stack.h"
#include "support/error.h"
#include "support/file_log.h"
#include "support/limits.h"

namespace heddle {
namespace importer {
namespace {

bool holds_structs(const llvm::Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return type->isStructTy();
}

bool is_kernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel ||
         function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL ||
         function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL;
}

/// Such a variable stays, under its name, even if it is `static` or nothing uses it.
bool is_written_by_host(const llvm::GlobalVariable& global) {
  const unsigned space = global.getAddressSpace();
  return global.isExternallyInitialized() && !global.isDeclaration() && (space == 1 || space == 4);
}

/// What the driver gives to every module, besides `vprintf`.
bool is_in_runtime(llvm::StringRef name) { return name == "__assertfail" || name == "malloc" || name == "free"; }

/// Its functions' bodies are read only when they are needed.
std::unique_ptr<llvm::Module> open_libdevice(const ImportOptions& options, llvm::LLVMContext& context) {
  const auto require = [&](auto result) {
    if (result) return std::move(*result);
    throw UsageError(
        fmt::format("cannot read libdevice from {}: {}", options.libdevice, llvm::toString(result.takeError())));
  };
  auto file = require(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(options.libdevice)));
  if (options.files != nullptr) options.files->add_contents(options.libdevice, file->getBuffer(), true);
  return require(llvm::getOwningLazyBitcodeModule(std::move(file), context));
}

void write_bits(Variable& variable, uint64_t position, const llvm::APInt& bits) {
  const unsigned count = (bits.getActiveBits() + 7) / 8;
  if (count == 0) return;
  variable.initial_bytes.resize(std::max<size_t>(variable.initial_bytes.size(), position + count));
  for (unsigned byte = 0; byte < count; ++byte) {
    variable.initial_bytes[position + byte] = static_cast<uint8_t>(bits.getRawData()[byte / 8] >> 8 * (byte % 8));
  }
}

}  // namespace

Module ModuleImporter::run() && {
  module_.files = {options_->path};
  add_roots();
  // A function may use a variable, whose value may be the address of another function.
  while (!pending_functions_.empty() || !pending_variables_.empty()) {
    for (; !pending_functions_.empty(); pending_functions_.pop_front()) import_body(pending_functions_.front());
    import_pending_variables();
  }
  return std::move(module_);
}

void ModuleImporter::import_pending_variables() {
  for (; !pending_variables_.empty(); pending_variables_.pop_front()) {
    const llvm::GlobalVariable& global = *pending_variables_.front();
    try {
      import_initial_value(global, variables_[&global]);
    } catch (const Refusal& refusal) {
      throw InputError(options_->path, fmt::format("{} (in variable '{}')", refusal.what(), global.getName().str()));
    }
  }
}

void ModuleImporter::add_roots() {
  const bool has_kernels = llvm::any_of(*source_, [](auto& each) { return is_kernel(each) && !each.isDeclaration(); });
  for (llvm::Function& function : *source_) {
    if (function.isDeclarationForLinker() || (has_kernels ? !is_kernel(function) : function.hasLocalLinkage()))
      continue;
    try {
      const FunctionId id = add_function(function, has_kernels ? Convention::kernel : Convention::exported);
      if (!has_kernels) callees_[&function] = {.definition = &function, .id = id, .convention = Convention::exported};
    } catch (const Refusal& refusal) {
      throw InputError(module_.position(location_of(function)),
                       fmt::format("{} (in function '{}')", refusal.what(), function.getName().str()));
    }
  }
  for (const llvm::GlobalVariable& global : source_->globals()) {
    if (options_->exports_variables && is_written_by_host(global)) variable(global);
  }
}

FunctionId ModuleImporter::add_function(llvm::Function& function, Convention convention) {
  Function declared;
  declared.signature = import_signature(function, convention, part_types_);
  declared.signature.name = convention == Convention::internal ? internal_name(function) : function.getName().str();
  if (declared.signature.name.empty()) unsupported("a kernel or external function without a name");
  names_.insert(declared.signature.name);
  const FunctionId id = module_.functions.add(std::move(declared));
  pending_functions_.push_back({&function, id, convention});
  return id;
}

void ModuleImporter::import_body(const PendingFunction& pending) {
  llvm::Function& source = *pending.source;
  if (llvm::Error error = source.materialize()) {
    throw InputError(options_->path, "invalid bitcode: " + llvm::toString(std::move(error)));
  }
  Function function;
  function.signature = module_.functions[pending.id].signature;
  function.signature.location = location_of(source);
  FunctionImporter(*this, source, function, pending.convention).run();
  module_.functions[pending.id] = std::move(function);
  // The next body then reuses memory that is still in the cache. A kernel may yet be imported again, as a callee.
  if (source.getParent()->getMaterializer() != nullptr && !is_kernel(source)) source.deleteBody();
}

Callee ModuleImporter::callee(llvm::Function& function) {
  if (const auto found = callees_.find(&function); found != callees_.end()) return found->second;
  Callee result;
  if (llvm::Function* original = libclc_.resolve(&function); original != &function) {
    result = callee(*original);
  } else if (!function.isDeclaration() && !is_linked_launch_function(function)) {
    result = {.definition = &function, .id = add_function(function, Convention::internal)};
  } else if (result.builtin = find_builtin(function.getName()); result.builtin.emit == nullptr) {
    if (function.getName().starts_with("_Z") && function.getParent() == source_) {
      result = library_function(function.getName());
    } else if (function.getParent() == corrections_.get()) {
      result = libclc_function(function.getName());
    } else if (function.getName().starts_with("__nv_") && function.getParent() == source_) {
      result = libdevice_function(function.getName());
    } else if (const std::string name = opencl_name_for_rocm(function); !name.empty()) {
      result.builtin = find_builtin(name);
      if (result.builtin.emit == nullptr) result = library_function(name);
      if (result.builtin.emit == nullptr && result.definition == nullptr)
        result = libdevice_function(libdevice_name_for_rocm(function));
    } else if (is_in_runtime(function.getName())) {
      result = runtime_function(function);
    }
  }
  return callees_[&function] = result;
}

void ModuleImporter::check_intrinsic(llvm::Function& intrinsic) {
  if (intrinsic.getIntrinsicID() == llvm::Intrinsic::not_intrinsic || !checked_intrinsics_.insert(&intrinsic).second)
    return;
  llvm::SmallVector<llvm::Type*> overloads;
  require_valid(llvm::Intrinsic::getIntrinsicSignature(&intrinsic, overloads), "an intrinsic has the wrong type");
}

Callee ModuleImporter::library_function(llvm::StringRef mangled_name) {
  if (const std::string name = corrected_name(mangled_name); !name.empty()) {
    if (!corrections_) corrections_ = open_corrections(source_->getContext());
    if (llvm::Function* correction = corrections_->getFunction(name)) return callee(*correction);
  }
  return libclc_function(mangled_name);
}

Callee ModuleImporter::libdevice_function(llvm::StringRef name) {
  if (options_->libdevice.empty()) return {};
  if (!libdevice_) libdevice_ = open_libdevice(*options_, source_->getContext());
  llvm::Function* function = libdevice_->getFunction(name);
  return function != nullptr ? callee(*function) : Callee();
}

ValueList ModuleImporter::translate(Builder& builder, const InlinePtx& statement) {
  return translate_inline_ptx(module_, builder, statement);
}

Callee ModuleImporter::libclc_function(llvm::StringRef mangled_name) {
  llvm::Function* function = libclc_.home_of(mangled_name, source_->getContext()).getFunction(mangled_name);
  return function != nullptr ? callee(*function) : Callee();
}

FunctionId ModuleImporter::printer() {
  if (printer_) return printer_;
  Function declared;
  declared.signature = {.name = std::string(print_function),
                        .linkage = Linkage::imported,
                        .parameters = {{.type = Type::generic_address}, {.type = Type::generic_address}},
                        .returned = Parameter{}};
  if (!names_.insert(print_function).second) unsupported("printf in a module that has a 'vprintf' of its own");
  return printer_ = module_.functions.add(std::move(declared));
}

VariableId ModuleImporter::packet_variable() {
  if (packets_) return packets_;
  packets_ = module_.variables.add({.name = free_name("packets", nullptr), .space = Space::constant, .size = 1});
  names_.insert(module_.variables[packets_].name);
  return packets_;
}

VariableId ModuleImporter::text_variable(llvm::StringRef text) {
  VariableId& id = texts_[text];
  if (id) return id;
  id = module_.variables.add({.name = free_name("text", nullptr),
                              .size = text.size() + 1,
                              .is_read_only = true,
                              .initial_bytes = {text.begin(), text.end()}});
  names_.insert(module_.variables[id].name);
  return id;
}

std::optional<llvm::StringRef> ModuleImporter::text_in(VariableId variable) const {
  const llvm::GlobalVariable* global = source_->getNamedGlobal(module_.variables[variable].name);
  if (global == nullptr || variables_.lookup(global) != variable || !module_.variables[variable].is_read_only)
    return {};
  if (global->getInitializer()->isNullValue()) return "";
  const auto* characters = llvm::dyn_cast<llvm::ConstantDataArray>(global->getInitializer());
  if (characters == nullptr || !characters->isString()) return {};
  return characters->getAsString().split('\0').first;
}

std::string ModuleImporter::internal_name(const llvm::GlobalValue& symbol) {
  return free_name(symbol.hasName() ? symbol.getName().str() : "unnamed", &symbol);
}

/// `base` itself if that is free. The input's symbols have the first claim on their names.
std::string ModuleImporter::free_name(const std::string& base, const llvm::GlobalValue* symbol) {
  auto is_taken = [&](const std::string& name) {
    const llvm::GlobalValue* owner = source_->getNamedValue(name);
    return names_.contains(name) || (owner != nullptr && owner != symbol && !owner->isDeclaration());
  };
  std::string name = base;
  for (size_t suffix = names_.size(); is_taken(name); ++suffix) name = fmt::format("{}_{}", base, suffix);
  return name;
}

Location ModuleImporter::location_of(const llvm::Function& function) {
  if (const llvm::DISubprogram* subprogram = function.getSubprogram()) {
    return {.line = subprogram->getLine(), .file = file_index(subprogram->getFile())};
  }
  if (options_->text_positions == nullptr) return {};
  const auto range = options_->text_positions->getFunctionLocation(&function);
  return {.line = range ? range->Start.Line + 1 : 0};
}

uint16_t ModuleImporter::file_index(const llvm::DIFile* file) {
  if (file == nullptr) return 0;
  const auto [entry, is_new] = files_.try_emplace(file);
  if (is_new) {
    const llvm::StringRef name = file->getFilename();
    const llvm::StringRef folder = file->getDirectory();
    const bool is_complete = name.starts_with("/") || folder.empty() || folder == ".";
    entry->second = module_.file_index(is_complete ? name.str() : (folder + "/" + name).str());
  }
  return entry->second;
}

VariableId ModuleImporter::variable(const llvm::GlobalVariable& named) {
  const llvm::GlobalVariable& global = *libclc_.resolve(&named);
  if (const VariableId known = variables_.lookup(&global)) return known;
  const llvm::DataLayout& layout = global.getDataLayout();
  Variable result{.space = space_of_number(global.getAddressSpace())};
  if (result.space == Space::generic) result.space = Space::global;
  if (result.space == Space::local || global.isThreadLocal()) unsupported("a thread-local variable");
  if (global.isDeclaration()) {
    if (result.space != Space::shared)
      throw Refusal(fmt::format("variable '{}' is not defined", global.getName().str()));
    result.linkage = Linkage::imported;
  } else if (options_->exports_variables && global.getParent() == source_ && global.hasName() &&
             (!global.hasLocalLinkage() || is_written_by_host(global)) && result.space != Space::shared) {
    result.linkage = Linkage::exported;
  }
  if (!global.getValueType()->isSized()) unsupported("a variable of unknown size");
  result.name = result.linkage == Linkage::internal ? internal_name(global) : global.getName().str();
  result.size = global.isDeclaration() ? 0 : layout.getTypeAllocSize(global.getValueType()).getFixedValue();
  // With no `align`, LLVM's passes assume the preferred alignment, which is 16 for anything large.
  result.alignment = import_alignment(global.getAlign().value_or(layout.getPreferredAlign(&global)));
  // Programs, such as PyOpenCL's scans, pack a struct only to set its size and then read its members as words.
  if (result.space == Space::shared && result.alignment == 1 && holds_structs(global.getValueType())) {
    result.alignment = 8;
  }
  // libdevice has only tables, but does not call them constant.
  const bool is_constant = global.isConstant() || global.getParent() == libdevice_.get();
  result.is_read_only = is_constant && global.hasDefinitiveInitializer() && result.space != Space::shared;
  result.is_managed = global.hasAttribute("managed");
  names_.insert(result.name);
  if (!global.isDeclaration()) pending_variables_.push_back(&global);
  return variables_[&global] = module_.variables.add(std::move(result));
}

void ModuleImporter::import_initial_value(const llvm::GlobalVariable& global, VariableId id) {
  // A copy, as an address in the value may add to the table.
  Variable result = module_.variables[id];
  if (result.space == Space::shared && !llvm::isa<llvm::UndefValue>(global.getInitializer()) &&
      !global.getInitializer()->isNullValue()) {
    unsupported("an initial value in shared memory");
  }
  const llvm::Constant* const value = global.getInitializer();
  if (result.size > limits::initial_bytes && !value->isNullValue() && !llvm::isa<llvm::UndefValue>(value)) {
    unsupported(fmt::format("an initial value of more than {} MiB", limits::initial_bytes >> 20));
  }
  write_constant(result, 0, value);
  module_.variables[id] = std::move(result);
}

void ModuleImporter::write_constant(Variable& variable, uint64_t position, const llvm::Constant* constant) {
  if (constant->isNullValue() || llvm::isa<llvm::UndefValue>(constant)) return;
  const llvm::DataLayout& layout = source_->getDataLayout();
  llvm::Type* type = constant->getType();
  const auto* sequence = llvm::dyn_cast<llvm::ConstantDataSequential>(constant);
  if (sequence != nullptr) {
    const llvm::StringRef bytes = sequence->getRawDataValues();
    variable.initial_bytes.resize(position);
    variable.initial_bytes.insert(variable.initial_bytes.end(), bytes.begin(), bytes.end());
  } else if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned index = 0; index < structure->getNumElements(); ++index) {
      const uint64_t offset = layout.getStructLayout(structure)->getElementOffset(index);
      write_constant(variable, position + offset, constant->getAggregateElement(index));
    }
  } else if (type->isArrayTy() || type->isVectorTy()) {
    llvm::Type* element = type->getContainedType(0);
    if (type->isVectorTy() && (!is_native(element) || llvm::isa<llvm::ConstantExpr>(constant))) {
      unsupported("this kind of vector in an initial value");
    }
    const uint64_t count = type->isArrayTy() ? type->getArrayNumElements() : lane_count(type);
    for (unsigned index = 0; index < count; ++index) {
      write_constant(variable, position + index * layout.getTypeAllocSize(element),
                     constant->getAggregateElement(index));
    }
  } else if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(constant)) {
    write_bits(variable, position, integer->getValue());
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(constant)) {
    write_bits(variable, position, real->getValue().bitcastToAPInt());
  } else if (is_for_amd(*source_) && is_short_null(constant)) {
    write_bits(variable, position, llvm::APInt(32, short_null));
  } else {
    write_address(variable, position, constant);
  }
}

void ModuleImporter::write_address(Variable& variable, uint64_t position, const llvm::Constant* pointer) {
  const llvm::DataLayout& layout = source_->getDataLayout();
  const bool is_full_width = layout.getTypeStoreSize(pointer->getType()) == 8;
  if (const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(pointer); cast != nullptr && is_full_width) {
    const llvm::Constant* operand = cast->getOperand(0);
    if (cast->getOpcode() == llvm::Instruction::PtrToInt) pointer = operand;
    if (cast->getOpcode() == llvm::Instruction::IntToPtr && operand->getType()->isIntegerTy(64)) {
      write_constant(variable, position, operand);
      return;
    }
  }
  if (!is_full_width || !pointer->getType()->isPointerTy()) unsupported("this expression in an initial value");
  llvm::APInt addend(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
  const llvm::Value* base = pointer->stripAndAccumulateConstantOffsets(layout, addend, /*AllowNonInbounds=*/true);
  if (const auto* function = llvm::dyn_cast<llvm::Function>(base); function != nullptr && addend.isZero()) {
    // A virtual table has this where nothing may be called.
    if (function->getName() == "__cxa_pure_virtual" || function->getName() == "__cxa_deleted_virtual") return;
    variable.relocations.push_back({.position = position, .function = pointed_function(*function)});
    return;
  }
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base);
  if (global == nullptr) unsupported("this expression in an initial value");
  const VariableId target = this->variable(*global);
  if (module_.variables[target].space == Space::shared) unsupported("a shared address in an initial value");
  variable.relocations.push_back({.position = position,
                                  .target = target,
                                  .addend = addend.getSExtValue(),
                                  .is_generic = scalar_type(pointer->getType()) == Type::generic_address});
}

}  // namespace importer

Module import_llvm(llvm::Module& source, const ImportOptions& options) {
  return on_deep_stack([&] { return importer::ModuleImporter(source, options).run(); });
}

}  // namespace heddle
