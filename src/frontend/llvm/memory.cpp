// Allocas, addresses, loads and stores.
//
// Half of unoptimised IR is loads and stores of scalar allocas. Those never become instructions here: within a block
// a load is the value last stored, and between blocks the value travels in a variable, for `construct_ssa`.
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

/// Clang turns a HIP kernel's global pointer into a generic one by storing it and loading it again.
bool makes_argument_generic(const llvm::StoreInst& store) {
  const auto* argument = llvm::dyn_cast<llvm::Argument>(store.getValueOperand());
  if (argument == nullptr || argument->getParent()->getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) return false;
  const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(store.getPointerOperand()->stripPointerCasts());
  const auto is_in = [](const llvm::Type* type, unsigned space) {
    return type->isPointerTy() && type->getPointerAddressSpace() == space;
  };
  return variable != nullptr && is_in(argument->getType(), 1) && is_in(variable->getAllocatedType(), 0);
}

constexpr size_t most_promoted_parts = 16;
constexpr uint64_t largest_slot = 1 << 30;

/// No access gains from more than 16 bytes, and CUB claims 32 for its storage without providing them.
uint32_t access_alignment(llvm::Align alignment) { return std::min(import_alignment(alignment), 16U); }

Access after(Access access, uint64_t offset) {
  access.alignment = alignment_after(access.alignment, offset);
  return access;
}

/// Arithmetic on such a vector is on pairs, which then need no packing.
bool moves_in_pairs(const llvm::Type* type, const Access& access) {
  return type->getScalarType()->is16bitFPTy() && lane_count(type) % 2 == 0 && lane_count(type) <= 16 &&
         access.alignment >= 4;
}

/// The widest word that an integer of so many bytes is made of.
Type memory_word(uint64_t bytes) { return type_of_width(8 * alignment_after(8, bytes)); }

/// Calls `visit` with the type and the offset of each member of a struct or an array.
template <typename Visitor>
void for_each_member(const llvm::DataLayout& layout, llvm::Type* type, const Visitor& visit) {
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned index = 0; index < structure->getNumElements(); ++index) {
      visit(structure->getElementType(index), layout.getStructLayout(structure)->getElementOffset(index));
    }
    return;
  }
  llvm::Type* element = type->getArrayElementType();
  const uint64_t stride = layout.getTypeAllocSize(element);
  for (uint64_t index = 0; index < type->getArrayNumElements(); ++index) visit(element, index * stride);
}

/// The report shows it. Debug information has it as the source does.
llvm::StringRef variable_name(const llvm::AllocaInst& alloca) {
  const auto declarations = llvm::findDVRDeclares(const_cast<llvm::AllocaInst*>(&alloca));
  return declarations.empty() ? alloca.getName() : declarations.front()->getVariable()->getName();
}

}  // namespace

Value FunctionImporter::add_slot(uint64_t size, uint32_t alignment, llvm::StringRef name) {
  if (size > largest_slot) unsupported("a private object of more than 1 GiB");
  return function_->slot_address(function_->slots.add({std::max<uint32_t>(size, 1), alignment, name.str()}));
}

void FunctionImporter::import_alloca(const llvm::AllocaInst& alloca) {
  if (promote(alloca)) return;
  const std::optional<llvm::TypeSize> size = alloca.getAllocationSize(*layout_);
  if (!size || size->isScalable()) unsupported("an alloca whose size is not constant");
  // Outside the entry block, each execution makes another object, which matters only in a loop.
  if (!alloca.isStaticAlloca() && is_in_cycle(current_)) unsupported("an alloca in a loop");
  define(alloca, add_slot(size->getFixedValue(), import_alignment(alloca.getAlign()), variable_name(alloca)));
}

bool FunctionImporter::promote(const llvm::AllocaInst& alloca) {
  llvm::Type* type = nullptr;
  bool is_set_only_on_entry = current_->isEntryBlock();
  for (const llvm::User* user : alloca.users()) {
    llvm::Type* accessed = nullptr;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(user); load != nullptr && load->isSimple()) {
      accessed = load->getType();
    } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
               store != nullptr && store->isSimple() && store->getValueOperand() != &alloca) {
      accessed = store->getValueOperand()->getType();
      is_set_only_on_entry = is_set_only_on_entry && store->getParent() == current_;
    } else if (llvm::isa<llvm::LifetimeIntrinsic>(user)) {
      continue;
    }
    if (accessed == nullptr || (type != nullptr && accessed != type)) return false;
    type = accessed;
  }
  const llvm::ArrayRef<Type> types = type != nullptr ? module_->part_types().of(type) : llvm::ArrayRef<Type>();
  if (type != nullptr && (types.empty() || types.size() > most_promoted_parts)) return false;
  const Id<Promoted> first(promoted_.size());
  for (const Type part : types) {
    promoted_.add({.known_in = current_, .type = part, .is_set_only_on_entry = is_set_only_on_entry});
  }
  promoted_allocas_[&alloca] = {first, first.plus(types.size())};
  return true;
}

IdRange<Id<FunctionImporter::Promoted>> FunctionImporter::promoted(const llvm::Value* pointer) const {
  return llvm::isa<llvm::AllocaInst>(pointer) ? promoted_allocas_.lookup(pointer) : IdRange<Id<Promoted>>();
}

Value FunctionImporter::read_promoted(Id<Promoted> id) {
  Promoted& part = promoted_[id];
  if (part.known_in != current_ && !part.is_set_only_on_entry) {
    part.value = builder_.read_variable(id.index, part.type);
    part.known_in = current_;
    has_variables_ = true;
  }
  return part.value ? part.value : function_->undefined(part.type);
}

void FunctionImporter::write_promoted(Id<Promoted> id, Value value) {
  Promoted& part = promoted_[id];
  part.value = value;
  part.known_in = current_;
  if (part.is_set_only_on_entry || part.is_unsaved) return;
  part.is_unsaved = true;
  written_.push_back(id);
}

void FunctionImporter::save_promoted() {
  for (const Id<Promoted> id : written_) {
    if (!std::exchange(promoted_[id].is_unsaved, false)) continue;
    builder_.write_variable(id.index, read_promoted(id));
    has_variables_ = true;
  }
}

/// The start keeps a loop's variable from being carried around the loop, and the end keeps it from being saved.
void FunctionImporter::import_lifetime_marker(const llvm::CallInst& call, bool is_start) {
  for (const Id<Promoted> id : promoted(call.getArgOperand(0))) {
    if (promoted_[id].is_set_only_on_entry) continue;
    if (is_start) {
      write_promoted(id, Value());
    } else {
      promoted_[id].is_unsaved = false;
    }
  }
}

void FunctionImporter::import_element_address(const llvm::GetElementPtrInst& instruction) {
  const bool is_vector = instruction.getType()->isVectorTy();
  const llvm::Value* base = instruction.getPointerOperand();
  Parts addresses = is_vector ? parts(base) : Parts{address(base)};
  if (is_vector) addresses.resize(lane_count(instruction.getType()), Value(addresses[0]));
  const Flags flags = instruction.hasNoUnsignedSignedWrap() ? flag::no_signed_wrap : 0;
  const unsigned index_width = layout_->getIndexSizeInBits(instruction.getAddressSpace());

  uint64_t fixed_bytes = 0;
  for (auto step = llvm::gep_type_begin(instruction); step != llvm::gep_type_end(instruction); ++step) {
    const llvm::Value* index = step.getOperand();
    if (llvm::StructType* structure = step.getStructTypeOrNull()) {
      const uint64_t member = llvm::cast<llvm::Constant>(index)->getUniqueInteger().getZExtValue();
      fixed_bytes += layout_->getStructLayout(structure)->getElementOffset(member);
      continue;
    }
    const uint64_t stride = step.getSequentialElementStride(*layout_).getKnownMinValue();
    if (const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(index)) {
      fixed_bytes += stride * fixed->getValue().sextOrTrunc(64).getZExtValue();
      continue;
    }
    const Lanes indices = lanes(index);
    for (size_t lane = 0; lane < addresses.size(); ++lane) {
      const Scalar& number = indices[lane % indices.size()];
      const Scalar used = integers_.resize(number, std::min(number.width, index_width));
      Value bytes = integers_.resize(used, 64, true).value();
      if (stride != 1) bytes = builder_.with_constant(Op::mul, bytes, stride, flags);
      addresses[lane] = builder_.binary(Op::offset, addresses[lane], bytes);
    }
  }
  for (Value& address : addresses) address = builder_.offset(address, sign_extend(fixed_bytes, index_width));
  define(instruction, addresses);
}

void FunctionImporter::import_load(const llvm::LoadInst& instruction) {
  Parts result;
  for (const Id<Promoted> id : promoted(instruction.getPointerOperand())) result.push_back(read_promoted(id));
  if (result.empty()) {
    Access access{.alignment = access_alignment(instruction.getAlign())};
    if (instruction.isAtomic()) {
      access = atomic_access(instruction.getType(), instruction.getAlign(), instruction.getOrdering(),
                             instruction.getSyncScopeID());
    }
    access.is_volatile = instruction.isVolatile();
    access.is_invariant = access.is_plain() && instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load);
    load(instruction.getType(), address(instruction.getPointerOperand()), access, result);
  }
  define(instruction, result);
}

void FunctionImporter::import_store(const llvm::StoreInst& instruction) {
  llvm::Type* type = instruction.getValueOperand()->getType();
  Parts stored = parts(instruction.getValueOperand());
  if (const auto ids = promoted(instruction.getPointerOperand()); ids.size() != 0) {
    for (size_t part = 0; part < stored.size(); ++part) write_promoted(ids[part], stored[part]);
    return;
  }
  if (makes_argument_generic(instruction)) stored[0] = builder_.cast_space(stored[0], Space::generic);
  Access access{.alignment = access_alignment(instruction.getAlign())};
  if (instruction.isAtomic()) {
    access = atomic_access(type, instruction.getAlign(), instruction.getOrdering(), instruction.getSyncScopeID());
  }
  access.is_volatile = instruction.isVolatile();
  llvm::ArrayRef<Value> rest = stored;
  store(type, writable_address(instruction.getPointerOperand()), access, rest);
}

/// A write to constant memory is undefined, but may be there unexecuted. Heddle's IR can say so only generically.
Value FunctionImporter::writable_address(const llvm::Value* pointer) {
  const Value known = address(pointer);
  return builder_.type(known) == Type::constant_address ? builder_.cast_space(known, Space::generic) : known;
}

void FunctionImporter::import_block_operation(const llvm::CallInst& call, Op op) {
  const auto& operation = llvm::cast<llvm::MemIntrinsic>(call);
  Access access{.alignment = access_alignment(operation.getDestAlign().valueOrOne()),
                .is_volatile = operation.isVolatile()};
  if (op != Op::fill) access.source_alignment = access_alignment(call.getParamAlign(1).valueOrOne());
  if (op == Op::copy && copy_addresses(call, access)) return;
  const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(operation.getLength());
  const Value size = fixed != nullptr ? builder_.b64(fixed->getLimitedValue())
                                      : integers_.resize(lanes(operation.getLength())[0], 64).value();
  const Value to = writable_address(operation.getRawDest());
  const Value from = op == Op::fill ? value(call.getArgOperand(1)) : address(call.getArgOperand(1));
  builder_.emit(op, Type::none, {to, from, size}, 0, access.encode());
}

/// Clang initialises a local array of addresses by a copy from a constant, even where they are in shared memory and so
/// have no value before the launch. Such a copy becomes stores.
bool FunctionImporter::copy_addresses(const llvm::CallInst& call, Access access) {
  const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(call.getArgOperand(1)->stripPointerCasts());
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(2));
  if (table == nullptr || size == nullptr || !table->isConstant() || !table->hasDefinitiveInitializer() ||
      !size->equalsInt(layout_->getTypeAllocSize(table->getValueType())) ||
      !table->getInitializer()->needsRelocation()) {
    return false;
  }
  const Parts addresses = parts(table->getInitializer());
  llvm::ArrayRef<Value> rest = addresses;
  access.source_alignment = 1;
  store(table->getValueType(), writable_address(call.getArgOperand(0)), access, rest);
  return true;
}

Type FunctionImporter::stored_type(llvm::Type* type) const {
  const bool is_short_pointer = type->isPointerTy() && layout_->getPointerTypeSizeInBits(type) == 32;
  return is_short_pointer ? Type::b32 : scalar_type(type);
}

void FunctionImporter::load(llvm::Type* type, Value address, Access access, Parts& parts) {
  llvm::Type* element = type->getScalarType();
  if (moves_in_pairs(type, access)) {
    const Value first = builder_.load(Type::b32, address, access, lane_count(type) / 2);
    for (unsigned pair = 0; pair < lane_count(type) / 2; ++pair) {
      for (const Scalar& lane : integers_.repack(integers_.scalar(first.plus(pair)), 16)) parts.append(lane.words);
    }
  } else if (is_native(element)) {
    const unsigned count = lane_count(type);
    const Value first = builder_.load(stored_type(element), address, access, count);
    for (unsigned lane = 0; lane < count; ++lane)
      parts.push_back(builder_.resize(first.plus(lane), scalar_type(element)));
  } else if (type->isAggregateType()) {
    parts.reserve(parts.size() + module_->part_types().of(type).size());  // Refuses one that is too large.
    for_each_member(*layout_, type, [&](llvm::Type* member, uint64_t offset) {
      load(member, builder_.offset(address, static_cast<int64_t>(offset)), after(access, offset), parts);
    });
  } else {
    // Other integers, and vectors of them, are packed bit after bit.
    const unsigned width = scalar_width(element) * lane_count(type);
    const unsigned bytes = (width + 7) / 8;
    const unsigned count = bytes / size_of(memory_word(bytes));
    const Value first = builder_.load(memory_word(bytes), address, access, count);
    Lanes words;
    for (unsigned word = 0; word < count; ++word) words.push_back(integers_.scalar(first.plus(word)));
    const Scalar bits = integers_.resize(integers_.repack(words, 8 * bytes)[0], width);
    for (const Scalar& lane : integers_.repack(bits, scalar_width(element))) parts.append(lane.words);
  }
}

void FunctionImporter::store(llvm::Type* type, Value address, Access access, llvm::ArrayRef<Value>& parts) {
  if (type->isAggregateType()) {
    for_each_member(*layout_, type, [&](llvm::Type* member, uint64_t offset) {
      store(member, builder_.offset(address, static_cast<int64_t>(offset)), after(access, offset), parts);
    });
    return;
  }
  llvm::Type* element = type->getScalarType();
  const unsigned count = lane_count(type);
  Parts words;
  if (moves_in_pairs(type, access)) {
    for (; words.size() < count / 2; parts = parts.drop_front(2)) {
      words.push_back(integers_.repack({integers_.scalar(parts[0]), integers_.scalar(parts[1])}, 32)[0].value());
    }
  } else if (is_native(element)) {
    for (const Value lane : parts.take_front(count)) words.push_back(builder_.resize(lane, stored_type(element)));
    parts = parts.drop_front(count);
  } else {
    const unsigned width = scalar_width(element);
    Lanes numbers;
    for (; numbers.size() < count; parts = parts.drop_front(word_count(width))) {
      numbers.push_back({width, Parts(parts.take_front(word_count(width)))});
    }
    const unsigned bytes = (width * count + 7) / 8;
    const Scalar bits = integers_.resize(integers_.repack(numbers, width * count)[0], 8 * bytes);
    for (const Scalar& word : integers_.repack(bits, width_of(memory_word(bytes)))) words.push_back(word.value());
  }
  builder_.store(address, words, access);
}

}  // namespace heddle::importer
