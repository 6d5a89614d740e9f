#include "frontend/llvm/amdgcn.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Operator.h>

#include <numbers>

#include "frontend/llvm/amdgcn_lanes.h"
#include "frontend/llvm/floats.h"
#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"

namespace heddle::importer {
namespace {

namespace intrinsic = llvm::Intrinsic;
using Words = llvm::ArrayRef<Value>;

bool has_short_null(Space space) { return space == Space::shared || space == Space::local; }

bool is_in_object(const Function& function, Value address) {
  while (function.op(address) == Op::offset) address = function.operand(address, 0);
  return function.op(address) == Op::address_of || function.op(address) == Op::slot_address;
}

std::optional<Special> special_of(intrinsic::ID id) {
  switch (id) {
    case intrinsic::amdgcn_workitem_id_x: return Special::thread_x;
    case intrinsic::amdgcn_workitem_id_y: return Special::thread_y;
    case intrinsic::amdgcn_workitem_id_z: return Special::thread_z;
    case intrinsic::amdgcn_workgroup_id_x: return Special::block_x;
    case intrinsic::amdgcn_workgroup_id_y: return Special::block_y;
    case intrinsic::amdgcn_workgroup_id_z: return Special::block_z;
    default: return std::nullopt;
  }
}

/// Chips before gfx10 have only waves of 64 lanes.
bool has_narrow_waves_too(const llvm::Function& function) {
  const llvm::StringRef chip = function.getFnAttribute("target-cpu").getValueAsString();
  return chip.empty() || chip.starts_with("gfx1");
}

bool has_wide_waves(const llvm::Function& function) {
  return !has_narrow_waves_too(function) ||
         function.getFnAttribute("target-features").getValueAsString().contains("+wavefrontsize64");
}

Value bit_field(Builder& builder, Words x, bool is_signed) {
  const Type type = builder.type(x[0]);
  const uint64_t last = width_of(type) - 1;
  const Op shift_right = is_signed ? Op::shr_s : Op::shr_u;
  const Value shifted = builder.binary(shift_right, x[0], builder.with_constant(Op::bit_and, x[1], last));
  const Value unwanted = builder.binary(Op::sub, builder.b32(last + 1), builder.with_constant(Op::bit_and, x[2], last));
  return builder.binary(shift_right, builder.binary(Op::shl, shifted, unwanted), unwanted);
}

/// The whole product of the operands' low 24 bits.
Value product_24(Builder& builder, Words x, bool is_signed) {
  const auto low_bits = [&](Value word) {
    return builder.resize(bit_field(builder, {word, builder.b32(0), builder.b32(24)}, is_signed), Type::b64, is_signed);
  };
  const Value first = low_bits(x[0]);
  return builder.binary(Op::mul, first, low_bits(x[1]));
}

/// Each byte of AMD's selector picks a byte below 8, the sign of an odd byte below 12, zero at 12, and ones above.
Value permute_bytes(Builder& builder, Value high, Value low, Value selector) {
  Value nibbles = builder.b32(0);
  Value kept = builder.b32(0);
  Value ones = builder.b32(0);
  for (unsigned position = 0; position < 4; ++position) {
    const Value code =
        builder.with_constant(Op::bit_and, builder.with_constant(Op::shr_u, selector, 8 * position), 0xff);
    const Value odd_byte = builder.with_constant(Op::shl, builder.with_constant(Op::bit_and, code, 3), 1);
    const Value sign = builder.with_constant(Op::bit_or, odd_byte, 9);
    const Value nibble = builder.select(builder.with_constant(Op::lt_u, code, 8), code, sign);
    nibbles = builder.binary(Op::bit_or, nibbles, builder.with_constant(Op::shl, nibble, 4 * position));
    const Value byte = builder.b32(0xffU << 8 * position);
    kept = builder.binary(Op::bit_or, kept,
                          builder.select(builder.with_constant(Op::lt_u, code, 12), byte, builder.b32(0)));
    ones = builder.binary(Op::bit_or, ones,
                          builder.select(builder.with_constant(Op::le_u, code, 12), builder.b32(0), byte));
  }
  return builder.binary(Op::bit_or, builder.binary(Op::bit_and, builder.ternary(Op::permute, low, high, nibbles), kept),
                        ones);
}

Value integer_operation(Builder& builder, intrinsic::ID id, Words x, Type result) {
  switch (id) {
    case intrinsic::amdgcn_ubfe: return bit_field(builder, x, false);
    case intrinsic::amdgcn_sbfe: return bit_field(builder, x, true);
    case intrinsic::amdgcn_mul_u24: return builder.resize(product_24(builder, x, false), result);
    case intrinsic::amdgcn_mul_i24: return builder.resize(product_24(builder, x, true), result);
    case intrinsic::amdgcn_mulhi_u24: return builder.unary(Op::high_half, product_24(builder, x, false));
    case intrinsic::amdgcn_mulhi_i24: return builder.unary(Op::high_half, product_24(builder, x, true));
    case intrinsic::amdgcn_perm: return permute_bytes(builder, x[0], x[1], x[2]);
    case intrinsic::amdgcn_alignbyte:
      return builder.ternary(Op::funnel_right, x[0], x[1], builder.with_constant(Op::shl, x[2], 3));
    default: return {};
  }
}

/// With a NaN among them, the hardware gives the least of the others.
Value median(Builder& builder, Words x, Flags flush) {
  const Value lower = builder.binary(Op::fmin, x[0], x[1], flush);
  const Value upper = builder.binary(Op::fmax, x[0], x[1], flush);
  const Value middle = builder.binary(Op::fmax, lower, builder.binary(Op::fmin, upper, x[2], flush), flush);
  const Value least = builder.binary(Op::fmin, lower, x[2], flush);
  const Value has_nan = builder.fcmp(outcome::unordered, x[0], x[1]);
  return builder.select(builder.binary(Op::bit_or, has_nan, builder.fcmp(outcome::unordered, x[2], x[2])), least,
                        middle);
}

/// It is never 1, and is NaN for an infinity.
Value fractional_part(Builder& builder, Value x, Flags flush) {
  const Type type = builder.type(x);
  const Value rest = builder.binary(Op::fsub, x, builder.unary(Op::round, x, flush | flags_of(Rounding::down)), flush);
  return strict_extremum(builder, Op::fmin, rest, builder.constant(type, float_bits(1, width_of(type)) - 1), flush);
}

/// The hardware's approximations flush subnormal singles in any mode.
Value approximation(Builder& builder, intrinsic::ID id, Value given) {
  const Type type = builder.type(given);
  const Value x = resize_float(builder, given, type == Type::b16 ? Type::b32 : type);
  const Flags flush = type == Type::b32 ? flag::flush : 0;
  const Flags rough = type == Type::b32 ? flag::flush | flag::approximate : 0;
  const auto radians = [&] {
    return builder.binary(Op::fmul, x, float_constant(builder, Type::b32, 2 * std::numbers::pi));
  };
  Value result;
  if (id == intrinsic::amdgcn_rcp)
    result = builder.binary(Op::fdiv, float_constant(builder, builder.type(x), 1), x, rough);
  if (id == intrinsic::amdgcn_rsq) result = builder.unary(Op::rsqrt, x, flush);
  if (id == intrinsic::amdgcn_sqrt) result = builder.unary(Op::sqrt, x, rough);
  if (type == Type::b64) return result;
  if (id == intrinsic::amdgcn_exp2) result = builder.unary(Op::exp2, x, flush);
  if (id == intrinsic::amdgcn_log) result = builder.unary(Op::log2, x, flush);
  if (id == intrinsic::amdgcn_sin) result = builder.unary(Op::sin, radians(), flush);
  if (id == intrinsic::amdgcn_cos) result = builder.unary(Op::cos, radians(), flush);
  return result ? resize_float(builder, result, type) : result;
}

Value is_in_given_classes(Builder& builder, Value value, Value classes) {
  constexpr unsigned class_count = 10;
  if (builder.function().is_constant(classes)) return is_in_classes(builder, value, builder.function().bits(classes));
  Value own = builder.b32(0);
  for (unsigned bit = 0; bit < class_count; ++bit) {
    own = builder.select(is_in_classes(builder, value, 1U << bit), builder.b32(1U << bit), own);
  }
  return builder.with_constant(Op::ne, builder.binary(Op::bit_and, own, classes), 0);
}

Value float_operation(Builder& builder, intrinsic::ID id, Words x, Type result, Flags flush) {
  switch (id) {
    case intrinsic::amdgcn_class: return is_in_given_classes(builder, x[0], x[1]);
    case intrinsic::amdgcn_fmed3: return median(builder, x, flush);
    case intrinsic::amdgcn_fract: return fractional_part(builder, x[0], flush);
    case intrinsic::amdgcn_frexp_mant: return fraction_and_exponent(builder, x[0]).first;
    case intrinsic::amdgcn_frexp_exp: return builder.resize(fraction_and_exponent(builder, x[0]).second, result);
    case intrinsic::amdgcn_fdiv_fast: return builder.binary(Op::fdiv, x[0], x[1], flag::two_ulp | flag::flush);
    default: return x.size() == 1 ? approximation(builder, id, x[0]) : Value();
  }
}

}  // namespace

bool is_for_amd(const llvm::Module& module) { return module.getTargetTriple().isAMDGCN(); }

bool is_short_null(const llvm::Constant* pointer) {
  const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(pointer);
  return cast != nullptr && llvm::isa<llvm::ConstantPointerNull>(cast->getPointerOperand()) &&
         has_short_null(space_of_number(cast->getDestAddressSpace()));
}

bool is_linked_launch_function(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  if (!is_for_amd(*function.getParent()) || function.getParent()->getNamedMetadata("opencl.ocl.version") == nullptr ||
      !name.consume_front("_Z")) {
    return false;
  }
  name = name.drop_while(llvm::isDigit);
  return (name.starts_with("get_") || name == "barrierj" || name.ends_with("mem_fencej")) &&
         find_builtin(function.getName()).emit != nullptr;
}

bool is_amd_barrier(const llvm::Instruction* instruction) {
  const auto* call = llvm::dyn_cast_or_null<llvm::IntrinsicInst>(instruction);
  return call != nullptr && call->getIntrinsicID() == intrinsic::amdgcn_s_barrier;
}

Value FunctionImporter::cast_pointer(Value known, Space to) {
  const Space from = space_of(builder_.type(known));
  if (from == to || !is_for_amd(*source_->getParent())) return builder_.cast_space(known, to);
  // Such is a by-reference argument, which has been copied.
  if (from == Space::local && to == Space::constant) unsupported("keeping the address of a 'byref' argument");
  if (has_short_null(from) == has_short_null(to) || is_in_object(*function_, known)) {
    return builder_.cast_space(known, to);
  }
  const uint64_t old_null = has_short_null(from) ? short_null : 0;
  const Value null = builder_.constant(address_type(to), short_null - old_null);
  if (function_->is_constant(known, old_null)) return null;
  const Value is_null = builder_.with_constant(Op::eq, builder_.resize(known, Type::b64), old_null);
  return builder_.select(is_null, null, builder_.cast_space(known, to));
}

Value FunctionImporter::packet_address(uint32_t offset) {
  const auto* version = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
      source_->getParent()->getModuleFlag("amdhsa_code_object_version"));
  packets_.stand_in = function_->address_of(module_->packet_variable(), Space::constant);
  packets_.reads_kernel_arguments |= offset == packet::kernel_arguments;
  packets_.is_before_version_5 = version != nullptr && version->getLimitedValue() < 500;
  packets_.has_global_offsets = module_->options().has_global_offsets;
  return builder_.offset(packets_.stand_in, offset);
}

bool FunctionImporter::import_amdgcn_intrinsic(const llvm::CallInst& call, const llvm::Function& callee) {
  const intrinsic::ID id = callee.getIntrinsicID();
  if (id == intrinsic::not_intrinsic || !callee.getName().starts_with("llvm.amdgcn.")) return false;
  switch (id) {
    case intrinsic::amdgcn_s_barrier: builder_.emit(Op::barrier, Type::none, {builder_.b32(0)}); return true;
    case intrinsic::amdgcn_wave_barrier: {
      // A wide mask keeps code that relies on 64 lanes in step from chips that have 32.
      const Value lanes = builder_.emit(Op::active_mask, has_wide_waves(*source_) ? Type::b64 : Type::b32, {});
      builder_.emit(Op::warp_barrier, Type::none, {builder_.resize(lanes, Type::b32)});
      return true;
    }
    case intrinsic::amdgcn_dispatch_ptr: define(call, packet_address(packet::dispatch)); return true;
    case intrinsic::amdgcn_implicitarg_ptr: define(call, packet_address(packet::implicit_arguments)); return true;
    case intrinsic::amdgcn_kernarg_segment_ptr:
      define(call, packet_address(packet::kernel_arguments));
      return function_->signature.is_kernel;
    // Hints about speed.
    case intrinsic::amdgcn_iglp_opt:
    case intrinsic::amdgcn_s_setprio:
    case intrinsic::amdgcn_s_sleep:
    case intrinsic::amdgcn_sched_barrier:
    case intrinsic::amdgcn_sched_group_barrier: return true;
    default: break;
  }
  const auto is_word = [](const llvm::Type* type) {
    return (is_native(type) && !type->isBFloatTy()) || type->isIntegerTy(1);
  };
  if (!is_word(call.getType()) || !llvm::all_of(call.getFunctionType()->params(), is_word)) return false;
  Parts arguments;
  for (const llvm::Value* argument : call.args()) arguments.push_back(value(argument));
  const Type type = scalar_type(call.getType());

  // From gfx10 on, the permutations of a wave of 64 stay within its halves.
  if (id == intrinsic::amdgcn_ds_bpermute && has_wide_waves(*source_) && has_narrow_waves_too(*source_))
    unsupported("a permutation in a wave of 64 lanes for RDNA");
  Value result = import_across_lanes(builder_, id, arguments, type, has_wide_waves(*source_));
  if (const std::optional<Special> special = special_of(id)) result = builder_.special(*special);
  if (!result) result = integer_operation(builder_, id, arguments, type);
  if (!result && !call.arg_empty() && call.getArgOperand(0)->getType()->isFloatingPointTy()) {
    result = float_operation(builder_, id, arguments, type, flush_flag(call.getType()));
  }
  if (result) define(call, result);
  return static_cast<bool>(result);
}

}  // namespace heddle::importer
