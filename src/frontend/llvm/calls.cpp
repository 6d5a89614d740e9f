// Parameters, returns and calls, under the conventions of signature.h.
//
// A value that is passed as its bytes goes through a slot on each side, which the optimiser then removes.
#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>

#include "frontend/llvm/conversions.h"
#include "frontend/llvm/floats.h"
#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

[[noreturn]] void refuse_undefined(llvm::StringRef name, bool lacks_libdevice = false) {
  if (name.contains("ocl_image") || name == "__translate_sampler_initializer") unsupported("an image or sampler");
  if (lacks_libdevice && name.starts_with("__nv_"))
    throw Refusal(fmt::format("function '{}' needs libdevice; {}", name.str(), toolkit_advice));
  throw Refusal(fmt::format("function '{}' is not defined", llvm::demangle(name)));
}

std::optional<HalfStore> as_half_store(const llvm::Function& function) {
  const llvm::ArrayRef<llvm::Type*> types = function.getFunctionType()->params();
  const bool has_shape = types.size() == 3 && types[0]->isFPOrFPVectorTy() && types[1]->isIntegerTy(64) &&
                         types[2]->isPointerTy() && function.getReturnType()->isVoidTy();
  return has_shape && function.isDeclaration() ? find_half_store(function.getName()) : std::nullopt;
}

/// A library's function takes generic pointers where ROCm's namesake takes those of one space.
bool accepts(const llvm::FunctionType& declared, const llvm::FunctionType& called) {
  const auto fits = [](const llvm::Type* parameter, const llvm::Type* argument) {
    return parameter == argument ||
           (parameter->isPointerTy() && argument->isPointerTy() && parameter->getPointerAddressSpace() == 0);
  };
  return declared.getReturnType() == called.getReturnType() && declared.isVarArg() == called.isVarArg() &&
         std::ranges::equal(declared.params(), called.params(), fits);
}

Parts consecutive(Value first, uint32_t count) {
  Parts values;
  for (uint32_t position = 0; position < count; ++position) values.push_back(first.plus(position));
  return values;
}

/// Adds the offsets of a struct's generic pointers. False if it holds a union, or an array that is more than padding.
bool find_pointers(llvm::Type* type, const llvm::DataLayout& layout, uint64_t offset,
                   llvm::SmallVector<uint64_t>& found) {
  if (type->isPointerTy() && type->getPointerAddressSpace() == 0) found.push_back(offset);
  if (type->isArrayTy()) return type->getArrayElementType()->isIntegerTy(8) && type->getArrayNumElements() < 16;
  auto* structure = llvm::dyn_cast<llvm::StructType>(type);
  if (structure == nullptr) return true;
  if (structure->hasName() && structure->getName().starts_with("union.")) return false;
  return llvm::all_of(llvm::seq(structure->getNumElements()), [&](unsigned index) {
    const uint64_t member = offset + layout.getStructLayout(structure)->getElementOffset(index);
    return find_pointers(structure->getElementType(index), layout, member, found);
  });
}

/// A pointer from the host is to global memory, in a struct too, and its copy in the slot is made to say so. A struct
/// with an array is left alone: only an exact copy can be read in place when it is indexed at run time.
void mark_global_pointers(Builder& builder, const llvm::Argument& argument, Value parameter, Value slot,
                          uint32_t alignment) {
  llvm::SmallVector<uint64_t> offsets;
  if (!find_pointers(argument.getPointeeInMemoryValueType(), argument.getParent()->getDataLayout(), 0, offsets)) return;
  for (const uint64_t offset : offsets) {
    const Access access{.alignment = alignment_after(alignment, offset)};
    const Value pointer =
        builder.load(Type::global_address, builder.offset(parameter, static_cast<int64_t>(offset)), access);
    const Value generic = builder.cast_space(pointer, Space::generic);
    builder.store(builder.offset(slot, static_cast<int64_t>(offset)), generic, access);
  }
}

}  // namespace

Value FunctionImporter::spill_words(llvm::ArrayRef<Value> words, const Parameter& declared) {
  const Value slot = add_slot(declared.aggregate_size, declared.alignment, declared.name);
  builder_.store(slot, words, {.alignment = declared.alignment});
  return slot;
}

Parts FunctionImporter::load_words(Value address, const Parameter& declared, uint32_t alignment) {
  const uint32_t count = declared.value_count();
  return consecutive(builder_.load(declared.type, address, {.alignment = alignment}, count), count);
}

Parts FunctionImporter::to_words(llvm::Type* type, llvm::ArrayRef<Value> parts, const Parameter& declared) {
  const Value slot = add_slot(declared.aggregate_size, declared.alignment, declared.name);
  store(type, slot, {.alignment = declared.alignment}, parts);
  return load_words(slot, declared, declared.alignment);
}

/// The parts of a value that arrived with each widened to a word.
Parts FunctionImporter::narrow(llvm::ArrayRef<Value> words, llvm::Type* type) {
  // An odd width may have come with its sign extended.
  if (type->isIntegerTy() && words.size() == 1) {
    return integers_.resize(integers_.scalar(words[0]), type->getIntegerBitWidth()).words;
  }
  Parts result;
  for (const Type part : module_->part_types().of(type)) {
    const Value word = words[result.size()];
    result.push_back(is_address(builder_.type(word)) ? word : builder_.resize(word, part));
  }
  return result;
}

/// Narrow integers are widened with their sign if `signext` says so, and everything else with zeros.
Parts FunctionImporter::widen(const llvm::Value* source, bool is_signed) {
  if (!is_signed || !source->getType()->isIntegerTy()) return parts(source);
  const Scalar number = lanes(source)[0];
  return number.width >= 64 ? number.words : integers_.resize(number, number.width <= 32 ? 32 : 64, true).words;
}

void FunctionImporter::import_parameters() {
  const Signature& signature = function_->signature;
  for (const Parameter& declared : signature.parameters) {
    for (uint32_t word = 0; word < declared.value_count(); ++word) function_->add_parameter(entry_block, declared.type);
  }
  const ValueList values = function_->blocks[entry_block].parameters;
  llvm::ArrayRef<Value> rest = values;
  const bool is_internal = convention_ == Convention::internal;
  for (const llvm::Argument& argument : source_->args()) {
    if (is_internal) {
      const size_t count = module_->part_types().of(argument.getType()).size();
      import_parameter(argument, {}, rest.take_front(count));
      rest = rest.drop_front(count);
    } else {
      const Parameter& declared = signature.parameters[argument.getArgNo()];
      import_parameter(argument, declared, rest.take_front(declared.value_count()));
      rest = rest.drop_front(declared.value_count());
    }
  }
}

void FunctionImporter::import_parameter(const llvm::Argument& argument, const Parameter& declared,
                                        llvm::ArrayRef<Value> values) {
  const bool is_words = declared.aggregate_size != 0 && declared.type != Type::parameter_address;
  if (argument.hasByValAttr() && is_words) {
    define(argument, spill_words(values, declared));
  } else if (argument.hasAttribute("nvvm.grid_constant") && declared.type == Type::parameter_address) {
    define(argument, builder_.emit(Op::expose_parameter, Type::generic_address, {values[0]}));
  } else if (argument.hasByValAttr() || (argument.hasByRefAttr() && declared.aggregate_size != 0)) {
    llvm::Type* type = argument.getPointeeInMemoryValueType();
    const uint64_t size = layout_->getTypeAllocSize(type).getKnownMinValue();
    const uint32_t known = std::max(declared.alignment, import_alignment(argument.getParamAlign().valueOrOne()));
    const Access access{.alignment = std::max(known, import_alignment(layout_->getABITypeAlign(type))),
                        .source_alignment = known};
    const Value slot = add_slot(size, access.alignment, argument.getName());
    builder_.emit(Op::copy, Type::none, {slot, values[0], builder_.b64(size)}, 0, access.encode());
    if (convention_ == Convention::kernel) mark_global_pointers(builder_, argument, values[0], slot, known);
    define(argument, slot);
  } else if (declared.aggregate_size != 0) {
    Parts loaded;
    const Value bytes = is_words ? spill_words(values, declared) : values[0];
    load(argument.getType(), bytes, {.alignment = declared.alignment}, loaded);
    define(argument, loaded);
  } else {
    define(argument, narrow(values, argument.getType()));
  }
}

void FunctionImporter::import_return(const llvm::ReturnInst& instruction) {
  const std::optional<Parameter>& declared = function_->signature.returned;
  const llvm::Value* result = instruction.getReturnValue();
  require_valid(result != nullptr ? result->getType() == source_->getReturnType() : !declared,
                "a returned value has the wrong type");
  Parts words;
  if (declared) {
    words = widen(result, source_->hasRetAttribute(llvm::Attribute::SExt));
    if (passes_as_bytes(result->getType(), convention_)) {
      words = to_words(result->getType(), parts(result), *declared);
    }
    for (Value& word : words) word = builder_.resize(word, declared->type);
  }
  builder_.ret({words.begin(), words.end()});
}

void FunctionImporter::import_call(const llvm::CallInst& call) {
  if (call.isInlineAsm()) {
    if (call.getModule()->getTargetTriple().isAMDGCN()) unsupported("inline assembly for AMD's chips");
    import_inline_assembly(call);
    return;
  }
  auto* function = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  if (function == nullptr)
    function = llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
  if (function == nullptr) {
    call_function(call, module_->prototype(call));
    return;
  }
  if (function->getFunctionType() != call.getFunctionType()) {
    unsupported(fmt::format("calling '{}' with a type other than its own", function->getName().str()));
  }
  if (function->isIntrinsic()) {
    module_->check_intrinsic(*function);
    import_intrinsic(call, *function);
    return;
  }
  if (const std::optional<HalfStore> half_store = as_half_store(*function)) {
    const Parts lanes = parts(call.getArgOperand(0));
    const Value index = value(call.getArgOperand(1));
    half_store->emit(builder_, lanes, index, writable_address(call.getArgOperand(2)));
    return;
  }
  const Callee callee = module_->callee(*function);
  if (callee.builtin.emit != nullptr) {
    call_builtin(call, callee.builtin);
  } else if (callee.definition != nullptr) {
    call_function(call, callee);
  } else if (llvm::StringRef name = function->getName(); name.starts_with("__nvvm_reflect")) {
    import_reflect(call);
  } else if (name == "printf") {
    import_printf(call);
  } else if (name == llvm::StringRef(print_function)) {
    import_vprintf(call);
  } else if (!name.consume_front("__nv_") || !call_libdevice(call, name)) {
    refuse_undefined(function->getName(), module_->options().libdevice.empty());
  }
}

void FunctionImporter::call_builtin(const llvm::CallInst& call, const Builtin& builtin) {
  auto is_plain = [](const llvm::Value* argument) { return is_native(argument->getType()->getScalarType()); };
  if (call.arg_size() != builtin.arity || !llvm::all_of(call.args(), is_plain)) {
    refuse_undefined(call.getCalledOperand()->getName());
  }
  llvm::Type* type = call.getType()->getScalarType();
  BuiltinCall lane{.builder = &builder_,
                   .element = builtin.element,
                   .result = type->isVoidTy() ? Type::none : scalar_type(type),
                   .flush = flush_flag(type),
                   .allows_three_ulp = allowed_error(call) >= 3,
                   .has_global_offsets = module_->options().has_global_offsets};
  define_by_word(call, builtin.arity, [&](llvm::ArrayRef<Value> arguments) {
    lane.arguments = arguments;
    return builtin.emit(lane);
  });
}

void FunctionImporter::call_function(const llvm::CallInst& call, const Callee& callee) {
  const llvm::Function& definition = *callee.definition;
  if (!accepts(*definition.getFunctionType(), *call.getFunctionType())) refuse_undefined(definition.getName());
  // An operand may add a function to the module, so no reference to this lasts.
  auto signature = [&]() -> const Signature& {
    return callee.prototype ? module_->module().prototypes[callee.prototype]
                            : module_->module().functions[callee.id].signature;
  };
  const Convention convention = callee.convention;
  llvm::SmallVector<Value, 16> words;
  auto next_parameter = [&, position = size_t{0}]() mutable -> const Parameter& {
    return signature().parameters[position++];
  };
  for (const llvm::Argument& parameter : definition.args()) {
    const llvm::Value* argument = call.getArgOperand(parameter.getArgNo());
    if (convention == Convention::exported && parameter.hasByValAttr()) {
      const Value bytes = address(argument);
      words.append(load_words(bytes, next_parameter(), import_alignment(parameter.getParamAlign().valueOrOne())));
    } else if (passes_as_bytes(argument->getType(), convention)) {
      const Parts passed = parts(argument);
      words.append(to_words(argument->getType(), passed, next_parameter()));
    } else if (argument->getType() != parameter.getType()) {
      const Value pointer = address(argument);
      words.push_back(cast_pointer(pointer, space_of(next_parameter().type)));
    } else {
      const bool is_signed = convention == Convention::exported && parameter.hasSExtAttr();
      for (const Value part : widen(argument, is_signed)) words.push_back(builder_.resize(part, next_parameter().type));
    }
  }

  const Value target = callee.prototype ? builder_.resize(value(call.getCalledOperand()), Type::b64) : Value();
  const Value first = target ? builder_.call_indirect(target, callee.prototype, signature(), words)
                             : builder_.call(callee.id, signature(), words);
  const std::optional<Parameter>& result = signature().returned;
  const Parts returned = consecutive(first, result ? result->value_count() : 0);
  if (result && passes_as_bytes(call.getType(), convention)) {
    Parts loaded;
    load(call.getType(), spill_words(returned, *result), {result->alignment}, loaded);
    define(call, loaded);
  } else {
    define(call, narrow(returned, call.getType()));
  }
}

/// Without the toolkit libdevice's functions stay undefined. Those that C also has are taken from libclc.
bool FunctionImporter::call_libdevice(const llvm::CallInst& call, llvm::StringRef name) {
  const llvm::Type* type = call.getType();
  if (!(type->isDoubleTy() || (type->isFloatTy() && name.consume_back("f"))) || call.arg_empty()) return false;
  if (llvm::any_of(call.args(), [&](const llvm::Value* argument) { return argument->getType() != type; })) return false;
  define_by_word(call, call.arg_size(), [&](llvm::ArrayRef<Value> arguments) { return call_math(name, arguments); });
  return true;
}

Value FunctionImporter::call_math(llvm::StringRef name, llvm::ArrayRef<Value> arguments, llvm::StringRef extra) {
  const Type type = builder_.type(arguments[0]);
  const Type precision = type == Type::b64 ? Type::b64 : Type::b32;
  const size_t float_count = arguments.size() - extra.size();
  Parts operands(arguments);
  for (size_t position = 0; position < float_count; ++position) {
    operands[position] = resize_float(builder_, operands[position], precision);
  }
  const std::string floats(float_count, precision == Type::b64 ? 'd' : 'f');
  const std::string mangled = fmt::format("_Z{}{}{}{}", name.size(), name.str(), floats, extra.str());

  if (const Builtin builtin = find_builtin(mangled); builtin.emit != nullptr && builtin.arity == operands.size()) {
    return resize_float(builder_, builtin.emit({&builder_, operands, builtin.element, precision}), type);
  }
  const Callee callee = module_->library_function(mangled);
  if (callee.definition == nullptr || !callee.definition->getReturnType()->isFloatingPointTy()) {
    unsupported(fmt::format("the math function '{}'", name.str()));
  }
  return resize_float(builder_, builder_.call(callee.id, module_->module().functions[callee.id].signature, operands),
                      type);
}

}  // namespace heddle::importer
