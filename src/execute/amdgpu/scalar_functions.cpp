// What the scalar instructions and the atomic ones compute.

#include <algorithm>
#include <cmath>

#include "execute/amdgpu/kernels.h"
#include "execute/amdgpu/steps.h"
#include "ir/evaluate.h"

namespace heddle::emulator {
namespace {

using enum Opcode;

/// Makes a `ScalarFunction` from a function of narrower or signed operands.
template <typename A, typename B = A, typename Function>
ScalarFunction on(Function /*function*/) {
  return [](uint64_t a, uint64_t b, bool scc) -> ScalarResult {
    if constexpr (std::is_invocable_v<Function, A, B, bool>) {
      return Function{}(static_cast<A>(a), static_cast<B>(b), scc);
    } else {
      return Function{}(static_cast<A>(a), static_cast<B>(b));
    }
  };
}

/// Most opcodes that write SCC say whether their result is not zero.
template <typename Value>
ScalarResult tested(Value value) {
  return {static_cast<std::make_unsigned_t<Value>>(value), value != 0};
}

ScalarResult carried(uint64_t exact) { return {exact, exact >> 32 != 0}; }
ScalarResult overflowed(int64_t exact) { return {static_cast<uint64_t>(exact), exact != static_cast<int32_t>(exact)}; }

template <typename Value>
ScalarResult first_if(bool holds, Value a, Value b) {
  return {static_cast<uint64_t>(holds ? a : b), holds};
}

template <typename Value>
ScalarResult extract_field(Value value, uint32_t place) {
  constexpr unsigned width = 8 * sizeof(Value);
  const unsigned count = std::min(field(place, 16, 7), width);
  const auto bits = static_cast<uint64_t>(value >> (place & (width - 1))) & low_mask(count);
  return tested(static_cast<Value>(std::is_signed_v<Value> && count != 0 ? sign_extend(bits, count) : bits));
}

template <typename T>
ScalarFunction logic(std::string_view stem) {
  for (const std::string_view ending : {"_saveexec", "_wrexec"}) {
    if (stem.ends_with(ending)) stem.remove_suffix(ending.size());
  }
  if (stem == "not") return on<T>([](T a, T) { return tested(~a); });
  if (stem == "and") return on<T>([](T a, T b) { return tested(a & b); });
  if (stem == "or") return on<T>([](T a, T b) { return tested(a | b); });
  if (stem == "xor") return on<T>([](T a, T b) { return tested(a ^ b); });
  if (stem == "nand") return on<T>([](T a, T b) { return tested(~(a & b)); });
  if (stem == "nor") return on<T>([](T a, T b) { return tested(~(a | b)); });
  if (stem == "xnor") return on<T>([](T a, T b) { return tested(~(a ^ b)); });
  if (stem == "and_not0") return on<T>([](T a, T b) { return tested(~a & b); });
  if (stem == "or_not0") return on<T>([](T a, T b) { return tested(~a | b); });
  if (stem == "and_not1") return on<T>([](T a, T b) { return tested(a & ~b); });
  if (stem == "or_not1") return on<T>([](T a, T b) { return tested(a | ~b); });
  return nullptr;
}

template <typename T>
ScalarFunction bits(std::string_view stem) {
  using Signed = std::make_signed_t<T>;
  constexpr unsigned last = 8 * sizeof(T) - 1;
  if (stem == "mov") return on<T>([](T a, T) { return tested(a); });
  if (stem == "cselect" || stem == "cmov") return on<T>([](T a, T b, bool scc) { return tested(scc ? a : b); });
  if (stem == "lshl") return on<T>([](T a, T count) { return tested(a << (count & last)); });
  if (stem == "lshr") return on<T>([](T a, T count) { return tested(a >> (count & last)); });
  if (stem == "ashr") return on<Signed>([](Signed a, Signed count) { return tested(a >> (count & last)); });
  if (stem == "bfm") return on<T>([](T count, T first) { return tested(low_mask(count & last) << (first & last)); });
  if (stem == "brev") return on<T>([](T a, T) { return tested(eval::reverse_bits(a) >> (63 - last)); });
  if (stem == "bitset0") return on<T>([](T bit, T old) { return tested(old & ~(T{1} << (bit & last))); });
  if (stem == "bitset1") return on<T>([](T bit, T old) { return tested(old | T{1} << (bit & last)); });
  if (stem == "bitcmp0") return on<T>([](T a, T bit) { return tested(~a >> (bit & last) & 1); });
  if (stem == "bitcmp1") return on<T>([](T a, T bit) { return tested(a >> (bit & last) & 1); });
  return logic<T>(stem);
}

template <typename T>
ScalarFunction count(std::string_view stem) {
  if (stem == "bcnt0_i32") return on<T>([](T a, T) { return tested(std::popcount<T>(~a)); });
  if (stem == "bcnt1_i32") return on<T>([](T a, T) { return tested(std::popcount(a)); });
  if (stem == "ctz_i32") return on<T>([](T a, T) { return tested(a == 0 ? -1 : std::countr_zero(a)); });
  if (stem == "clz_i32") return on<T>([](T a, T) { return tested(a == 0 ? -1 : std::countl_zero(a)); });
  if (!stem.starts_with("cls")) return bits<T>(stem);
  return on<T>(
      [](T a, T) { return tested(a == 0 || ~a == 0 ? -1 : std::max(std::countl_zero(a), std::countl_one(a))); });
}

template <typename T>
ScalarFunction by_type(std::string_view stem) {
  if (stem == "min") return on<T>([](T a, T b) { return first_if(a < b, a, b); });
  if (stem == "max") return on<T>([](T a, T b) { return first_if(a >= b, a, b); });
  if (stem == "bfe") return on<T, uint32_t>([](T a, uint32_t place) { return extract_field(a, place); });
  if (!stem.starts_with("cmp")) return count<std::make_unsigned_t<T>>(stem);
  if (stem.ends_with("eq")) return on<T>([](T a, T b) { return first_if(a == b, a, b); });
  if (stem.ends_with("lg")) return on<T>([](T a, T b) { return first_if(a != b, a, b); });
  if (stem.ends_with("lt")) return on<T>([](T a, T b) { return first_if(a < b, a, b); });
  if (stem.ends_with("le")) return on<T>([](T a, T b) { return first_if(a <= b, a, b); });
  if (stem.ends_with("gt")) return on<T>([](T a, T b) { return first_if(a > b, a, b); });
  return on<T>([](T a, T b) { return first_if(a >= b, a, b); });
}

ScalarFunction arithmetic(Opcode opcode) {
  using W = uint64_t;
  using I = int32_t;
  switch (opcode) {
    // SCC reads as 0 unless the opcode takes a carry.
    case s_add_u32:
    case s_addc_u32: return on<W>([](W a, W b, bool carry) { return carried(a + b + (carry ? 1 : 0)); });
    case s_sub_u32:
    case s_subb_u32: return on<W>([](W a, W b, bool borrow) { return carried(a - b - (borrow ? 1 : 0)); });
    case s_add_i32:
    case s_addk_i32: return on<I>([](I a, I b) { return overflowed(int64_t{a} + b); });
    case s_sub_i32: return on<I>([](I a, I b) { return overflowed(int64_t{a} - b); });
    case s_lshl1_add_u32: return on<W>([](W a, W b) { return carried((a << 1) + b); });
    case s_lshl2_add_u32: return on<W>([](W a, W b) { return carried((a << 2) + b); });
    case s_lshl3_add_u32: return on<W>([](W a, W b) { return carried((a << 3) + b); });
    case s_lshl4_add_u32: return on<W>([](W a, W b) { return carried((a << 4) + b); });
    case s_add_nc_u64: return on<W>([](W a, W b) { return tested(a + b); });
    case s_sub_nc_u64: return on<W>([](W a, W b) { return tested(a - b); });
    case s_mul_u64:
    case s_mul_i32:
    case s_mulk_i32: return on<W>([](W a, W b) { return tested(a * b); });
    case s_mul_hi_u32: return on<W>([](W a, W b) { return tested(a * b >> 32); });
    case s_mul_hi_i32: return on<I>([](I a, I b) { return tested(int64_t{a} * b >> 32); });
    case s_abs_i32: return on<I>([](I a, I) { return tested(std::abs(int64_t{a})); });
    case s_absdiff_i32: return on<W>([](W a, W b) { return tested(std::abs(sign_extend(a - b, 32))); });
    case s_sext_i32_i8: return on<W>([](W a, W) { return tested(sign_extend(a, 8)); });
    case s_sext_i32_i16: return on<W>([](W a, W) { return tested(sign_extend(a, 16)); });
    case s_movk_i32: return on<W>([](W, W b) { return tested(b); });
    case s_cmovk_i32: return on<W>([](W a, W b, bool scc) { return tested(scc ? b : a); });
    case s_pack_ll_b32_b16: return on<W>([](W a, W b) { return tested((a & 0xffff) | b << 16); });
    case s_pack_lh_b32_b16: return on<W>([](W a, W b) { return tested((a & 0xffff) | (b & 0xffff0000)); });
    case s_pack_hl_b32_b16: return on<W>([](W a, W b) { return tested(a >> 16 | b << 16); });
    case s_pack_hh_b32_b16: return on<W>([](W a, W b) { return tested(a >> 16 | (b & 0xffff0000)); });
    default: return nullptr;
  }
}

/// Makes an `AtomicFunction` from a function of the old value and the data.
template <typename T, typename Function>
AtomicFunction updating(Function /*function*/) {
  return [](uint64_t old, uint64_t data, uint64_t /*compared*/) -> uint64_t {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const T result = Function{}(std::bit_cast<T>(static_cast<Bits>(old)), std::bit_cast<T>(static_cast<Bits>(data)));
    return std::bit_cast<Bits>(result);
  };
}

template <typename T>
AtomicFunction ordered_update(std::string_view stem) {
  if constexpr (std::is_floating_point_v<T>) {
    if (stem == "add") return updating<T>(std::plus());
    if (stem == "min") return updating<T>([](T old, T data) { return std::fmin(old, data); });
    if (stem == "max") return updating<T>([](T old, T data) { return std::fmax(old, data); });
  } else {
    if (stem == "min") return updating<T>([](T old, T data) { return std::min(old, data); });
    if (stem == "max") return updating<T>([](T old, T data) { return std::max(old, data); });
  }
  return nullptr;
}

/// Both widths come zero-extended.
AtomicFunction unsigned_update(std::string_view stem) {
  using W = uint64_t;
  if (stem == "add") return updating<W>(std::plus());
  if (stem == "sub") return updating<W>(std::minus());
  if (stem == "and") return updating<W>(std::bit_and());
  if (stem == "or") return updating<W>(std::bit_or());
  if (stem == "xor") return updating<W>(std::bit_xor());
  if (stem == "rsub") return updating<W>([](W old, W data) { return data - old; });
  if (stem == "csub") return updating<W>([](W old, W data) { return old - std::min(old, data); });
  if (stem == "inc") return updating<W>([](W old, W data) { return old >= data ? 0 : old + 1; });
  if (stem == "dec") return updating<W>([](W old, W data) { return old == 0 || old > data ? data : old - 1; });
  if (stem == "swap" || stem == "storexchg") return updating<W>([](W, W data) { return data; });
  if (stem == "mskor") return [](W old, W mask, W data) { return (old & ~mask) | data; };
  if (stem == "cmpswap" || stem == "cmpstore")
    return [](W old, W data, W compared) { return old == compared ? data : old; };
  return ordered_update<W>(stem);
}

}  // namespace

ScalarFunction scalar_function(Opcode opcode) {
  if (const ScalarFunction function = arithmetic(opcode)) return function;
  const std::string_view name = amdgpu::info(opcode).name;
  const std::string_view stem = stem_of(name);
  if (name.ends_with("i64")) return by_type<int64_t>(stem);
  if (name.ends_with("64")) return by_type<uint64_t>(stem);
  return name.ends_with("i32") ? by_type<int32_t>(stem) : by_type<uint32_t>(stem);
}

AtomicFunction atomic_function(Opcode opcode) {
  const std::string_view name = amdgpu::info(opcode).name;
  if (name.find("2addr") != std::string_view::npos) return nullptr;
  std::string_view stem = name.substr(name.starts_with("ds_") ? 3 : name.find("atomic_") + 7);
  stem = stem.substr(0, stem.find('_'));
  if (name.ends_with("f32")) return ordered_update<float>(stem);
  if (name.ends_with("f64")) return ordered_update<double>(stem);
  if (name.ends_with("i32")) return ordered_update<int32_t>(stem);
  return name.ends_with("i64") ? ordered_update<int64_t>(stem) : unsigned_update(stem);
}

}  // namespace heddle::emulator
