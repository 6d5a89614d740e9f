#include "frontend/llvm/signature.h"

#include <fmt/format.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Metadata.h>
#include <llvm/IR/Module.h>

#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

constexpr uint64_t largest_aggregate = 1 << 16;

Type widened(Type type) { return width_of(type) < 32 ? Type::b32 : type; }

Parameter as_bytes(llvm::Type* type, llvm::MaybeAlign declared, Convention convention, const llvm::DataLayout& layout) {
  const uint64_t size = type->isSized() ? layout.getTypeAllocSize(type).getKnownMinValue() : 0;
  if (size == 0) unsupported("an empty aggregate parameter");
  if (size > largest_aggregate) unsupported("an aggregate parameter of more than 64 KiB");
  const uint32_t alignment = import_alignment(std::max(declared.valueOrOne(), layout.getABITypeAlign(type)));
  const Type word = type_of_width(8 * std::min(alignment_after(alignment, size), 8U));
  return {.type = convention == Convention::kernel ? Type::parameter_address : word,
          .aggregate_size = static_cast<uint32_t>(size),
          .alignment = alignment};
}

Type kernel_scalar_type(const llvm::Type* type) {
  if (!type->isPointerTy()) return type_of_width(std::max(std::bit_ceil(scalar_width(type)), 8U));
  const Type address = scalar_type(type);
  if (address == Type::local_address) unsupported("a kernel parameter that points at local memory");
  return address == Type::generic_address ? Type::global_address : address;
}

void add_parameters(Signature& signature, const llvm::Argument& argument, Convention convention,
                    PartTypes& part_types) {
  const llvm::DataLayout& layout = argument.getParent()->getDataLayout();
  llvm::Type* type = argument.getType();
  const size_t first = signature.parameters.size();
  if (argument.hasByValAttr() && convention != Convention::internal) {
    signature.parameters.push_back(
        as_bytes(argument.getParamByValType(), argument.getParamAlign(), convention, layout));
  } else if (argument.hasByRefAttr() && convention == Convention::kernel) {
    signature.parameters.push_back(
        as_bytes(argument.getParamByRefType(), argument.getParamAlign(), convention, layout));
  } else if (passes_as_bytes(type, convention)) {
    signature.parameters.push_back(as_bytes(type, argument.getParamStackAlign(), convention, layout));
  } else {
    for (const Type part : part_types.of(type)) {
      signature.parameters.push_back(
          {.type = convention == Convention::kernel ? kernel_scalar_type(type) : widened(part),
           .alignment = type->isPointerTy() ? import_alignment(argument.getParamAlign().valueOrOne()) : 1,
           .is_float = type->isFPOrFPVectorTy() && (convention == Convention::kernel || part != Type::b16),
           .is_restrict = convention == Convention::kernel && argument.hasNoAliasAttr()});
    }
  }
  llvm::StringRef name = argument.getName();
  name.consume_back(".coerce");  // Clang's mark of a changed type.
  if (signature.parameters.size() == first + 1) signature.parameters.back().name = name;
}

std::optional<Parameter> returned_value(const llvm::Function& function, Convention convention, PartTypes& part_types) {
  llvm::Type* type = function.getReturnType();
  const llvm::ArrayRef<Type> parts = part_types.of(type);
  if (parts.empty()) return std::nullopt;
  if (convention == Convention::kernel) unsupported("a kernel that returns a value");
  if (passes_as_bytes(type, convention)) return as_bytes(type, {}, convention, function.getDataLayout());
  if (parts.size() == 1)
    return Parameter{.type = widened(parts[0]), .is_float = type->isFloatTy() || type->isDoubleTy()};
  const Type word = llvm::any_of(parts, [](Type part) { return width_of(part) == 64; }) ? Type::b64 : Type::b32;
  return Parameter{
      .type = word, .aggregate_size = static_cast<uint32_t>(parts.size() * size_of(word)), .alignment = size_of(word)};
}

Inlining inlining_of(const llvm::Function& function) {
  // Clang puts an OpenCL kernel's body in a function of this name, and forbids inlining it.
  if (function.getName().starts_with("__clang_ocl_kern_imp_")) return Inlining::always;
  if (function.hasFnAttribute(llvm::Attribute::AlwaysInline)) return Inlining::always;
  // At -O0, Clang marks every function `noinline optnone`.
  if (function.hasFnAttribute(llvm::Attribute::NoInline) && !function.hasOptNone()) return Inlining::never;
  return Inlining::by_cost;
}

/// From an attribute such as "nvvm.maxntid"="16,16". Zeros if it is absent.
std::array<uint32_t, 3> numbers_in(const llvm::Function& kernel, llvm::StringRef attribute) {
  llvm::StringRef rest = kernel.getFnAttribute(attribute).getValueAsString();
  if (rest.empty()) return {};
  std::array<uint32_t, 3> numbers = {1, 1, 1};
  for (uint32_t& number : numbers) {
    const auto [first, others] = rest.split(',');
    if (!first.empty() && first.trim().getAsInteger(0, number)) throw Refusal(attribute.str() + " is malformed");
    rest = others;
  }
  return numbers;
}

void import_cluster_shape(const llvm::Function& kernel, std::vector<std::string>& directives) {
  const std::array<uint32_t, 3> shape = numbers_in(kernel, "nvvm.cluster_dim");
  const uint32_t largest = numbers_in(kernel, "nvvm.maxclusterrank")[0];
  if (kernel.hasFnAttribute("nvvm.blocksareclusters")) unsupported("a grid that counts clusters");
  if (kernel.hasFnAttribute("nvvm.cluster_dim")) directives.emplace_back(".explicitcluster");
  if (shape[0] != 0) directives.push_back(fmt::format(".reqnctapercluster {}, {}, {}", shape[0], shape[1], shape[2]));
  if (largest != 0) directives.push_back(fmt::format(".maxclusterrank {}", largest));
}

void refuse_images(const llvm::Function& kernel) {
  const llvm::MDNode* types = kernel.getMetadata("kernel_arg_base_type");
  if (types == nullptr) return;
  for (const llvm::MDOperand& operand : types->operands()) {
    const auto* text = llvm::dyn_cast_or_null<llvm::MDString>(operand);
    const llvm::StringRef name = text != nullptr ? text->getString() : "";
    const bool is_image = name.starts_with("image") && name.drop_front(6).starts_with("d_") && name.ends_with("_t");
    if (is_image || name == "sampler_t") unsupported("an image or sampler parameter");
  }
}

}  // namespace

bool passes_as_bytes(const llvm::Type* type, Convention convention) {
  if (convention == Convention::internal) return false;
  if (type->is16bitFPTy()) return convention == Convention::exported;
  return type->isAggregateType() || type->isVectorTy() || (type->isIntegerTy() && type->getIntegerBitWidth() > 64);
}

uint32_t import_alignment(llvm::Align alignment) {
  return static_cast<uint32_t>(std::min<uint64_t>(alignment.value(), 1 << 30));
}

Signature import_signature(const llvm::Function& function, Convention convention, PartTypes& part_types) {
  if (function.isVarArg()) unsupported("a function with variable arguments");
  Signature signature{.is_kernel = convention == Convention::kernel,
                      .linkage = convention == Convention::internal ? Linkage::internal : Linkage::exported};
  if (!signature.is_kernel) signature.inlining = inlining_of(function);
  signature.parameters.reserve(function.arg_size());
  for (const llvm::Argument& argument : function.args()) add_parameters(signature, argument, convention, part_types);
  signature.returned = returned_value(function, convention, part_types);
  return signature;
}

void import_kernel_metadata(const llvm::Function& kernel, Signature& signature) {
  refuse_images(kernel);
  signature.bounds = {.required_block = numbers_in(kernel, "nvvm.reqntid"),
                      .largest_block = numbers_in(kernel, "nvvm.maxntid"),
                      .blocks_per_multiprocessor = numbers_in(kernel, "nvvm.minctasm")[0],
                      .registers = numbers_in(kernel, "nvvm.maxnreg")[0]};
  import_cluster_shape(kernel, signature.directives);

  const llvm::MDNode* size = kernel.getMetadata("reqd_work_group_size");
  for (unsigned axis = 0; size != nullptr && axis < 3; ++axis) {
    const auto* threads = axis < size->getNumOperands()
                              ? llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(size->getOperand(axis))
                              : nullptr;
    signature.bounds.required_block[axis] = threads != nullptr ? threads->getLimitedValue(UINT32_MAX) : 1;
  }
  const uint32_t most_threads = numbers_in(kernel, "amdgpu-flat-work-group-size")[1];
  if (most_threads != 0 && size == nullptr) signature.bounds.largest_block = {most_threads, 1, 1};

  const llvm::MDNode* names = kernel.getMetadata("kernel_arg_name");
  if (names == nullptr || names->getNumOperands() != signature.parameters.size()) return;
  for (unsigned position = 0; position < names->getNumOperands(); ++position) {
    const auto* name = llvm::dyn_cast_or_null<llvm::MDString>(names->getOperand(position));
    if (name != nullptr) signature.parameters[position].name = name->getString();
  }
}

}  // namespace heddle::importer
