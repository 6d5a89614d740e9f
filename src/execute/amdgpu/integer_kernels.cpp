// What the vector instructions on integers and bits compute.

#include <algorithm>

#include "execute/amdgpu/kernels.h"
#include "ir/evaluate.h"

namespace heddle::emulator {
namespace {

using U = uint32_t;
using I = int32_t;
using enum Opcode;

constexpr U low24(U value) { return value & 0xffffff; }
constexpr I signed24(U value) { return static_cast<I>(value << 8) >> 8; }
constexpr U ones(U count) { return (U{1} << (count & 31)) - 1; }
constexpr U distance(U a, U b) { return a > b ? a - b : b - a; }
constexpr U high_word(uint64_t product) { return static_cast<U>(product >> 32); }
constexpr U align_bits(U high, U low, U count) { return low >> (count & 31) | high << 1 << (~count & 31); }

template <typename Narrow>
constexpr U saturate(int64_t value) {
  return static_cast<U>(
      std::clamp<int64_t>(value, std::numeric_limits<Narrow>::min(), std::numeric_limits<Narrow>::max()));
}

constexpr U selected_byte(U high, U low, U selector) {
  const bool takes_sign = selector >= 8;
  const U index = takes_sign ? 2 * selector + 1 : selector;
  const U byte = ((index & 4) != 0 ? high : low) >> 8 * (index & 3) & 0xff;
  const U value = takes_sign ? (byte >> 7) * 0xff : byte;
  return selector > 12 ? 0xff : selector == 12 ? 0 : value;
}

constexpr U permute(U high, U low, U selectors) {
  const auto byte = [&](U shift) { return selected_byte(high, low, selectors >> shift & 0xff) << shift; };
  return byte(0) | byte(8) | byte(16) | byte(24);
}

template <unsigned Width, typename Term>
constexpr U sum_of_fields(U a, U b, const Term& term) {
  U sum = 0;
  for (unsigned first = 0; first < 32; first += Width) sum += term(field(a, first, Width), field(b, first, Width));
  return sum;
}

Kernel bitwise(Opcode opcode) {
  switch (opcode) {
    case v_mov_b32:
    case v_mov_b16:
    case v_pk_mov_b32:
    case v_accvgpr_mov_b32:
    case v_accvgpr_read_b32:
    case v_accvgpr_write_b32:
    case v_cvt_i32_i16:
    case v_cvt_u32_u16: return vectorised([](U a) { return a; });
    case v_mov_b64: return vectorised([](uint64_t a) { return a; });
    case v_cndmask_b32:
    case v_cndmask_b16: return vectorised([](U a, U b, U takes_second) { return takes_second != 0 ? b : a; });
    case v_not_b32:
    case v_not_b16: return vectorised([](U a) { return ~a; });
    case v_and_b32:
    case v_and_b16: return vectorised([](U a, U b) { return a & b; });
    case v_or_b32:
    case v_or_b16: return vectorised([](U a, U b) { return a | b; });
    case v_xor_b32:
    case v_xor_b16: return vectorised([](U a, U b) { return a ^ b; });
    case v_xnor_b32: return vectorised([](U a, U b) { return ~(a ^ b); });
    case v_or3_b32: return vectorised([](U a, U b, U c) { return a | b | c; });
    case v_xor3_b32: return vectorised([](U a, U b, U c) { return a ^ b ^ c; });
    case v_and_or_b32: return vectorised([](U a, U b, U c) { return (a & b) | c; });
    case v_bfi_b32: return vectorised([](U mask, U a, U b) { return (mask & a) | (~mask & b); });
    case v_perm_b32: return vectorised([](U a, U b, U c) { return permute(a, b, c); });
    case v_bfrev_b32: return each_lane([](U a) { return high_word(eval::reverse_bits(a)); });
    case v_bcnt_u32_b32: return each_lane([](U a, U b) { return std::popcount(a) + b; });
    case v_clz_i32_u32: return each_lane([](U a) { return a == 0 ? -1 : std::countl_zero(a); });
    case v_ctz_i32_b32: return each_lane([](U a) { return a == 0 ? -1 : std::countr_zero(a); });
    case v_cls_i32: return each_lane([](I a) { return a == 0 || a == -1 ? -1 : std::countl_zero<U>(a < 0 ? ~a : a); });
    default: return nullptr;
  }
}

Kernel shift(Opcode opcode) {
  switch (opcode) {
    case v_lshlrev_b32: return vectorised([](U count, U a) { return a << (count & 31); });
    case v_lshrrev_b32: return vectorised([](U count, U a) { return a >> (count & 31); });
    case v_ashrrev_i32: return vectorised([](U count, I a) { return a >> (count & 31); });
    case v_lshlrev_b64: return vectorised([](U count, uint64_t a) { return a << (count & 63); });
    case v_lshrrev_b64: return vectorised([](U count, uint64_t a) { return a >> (count & 63); });
    case v_ashrrev_i64: return vectorised([](U count, int64_t a) { return a >> (count & 63); });
    case v_lshlrev_b16:
    case v_pk_lshlrev_b16: return vectorised([](U count, U a) { return a << (count & 15); });
    case v_lshrrev_b16:
    case v_ashrrev_i16:
    case v_pk_lshrrev_b16:
    case v_pk_ashrrev_i16: return vectorised([](U count, I a) { return a >> (count & 15); });
    case v_lshl_add_u32: return vectorised([](U a, U count, U c) { return (a << (count & 31)) + c; });
    case v_lshl_add_u64: return vectorised([](uint64_t a, U count, uint64_t c) { return (a << (count & 7)) + c; });
    case v_add_lshl_u32: return vectorised([](U a, U b, U count) { return (a + b) << (count & 31); });
    case v_lshl_or_b32: return vectorised([](U a, U count, U c) { return a << (count & 31) | c; });
    case v_alignbit_b32: return vectorised([](U a, U b, U count) { return align_bits(a, b, count); });
    case v_alignbyte_b32: return vectorised([](U a, U b, U count) { return align_bits(a, b, 8 * count); });
    case v_bfm_b32: return vectorised([](U count, U first) { return ones(count) << (first & 31); });
    case v_bfe_u32: return vectorised([](U a, U first, U count) { return a >> (first & 31) & ones(count); });
    case v_bfe_i32:
      return vectorised([](I a, U first, U count) {
        const U sign = (ones(count) + 1) >> 1;
        return ((static_cast<U>(a >> (first & 31)) & ones(count)) ^ sign) - sign;
      });
    default: return nullptr;
  }
}

Kernel sum(Opcode opcode) {
  switch (opcode) {
    case v_add_nc_u32:
    case v_add_nc_i32:
    case v_add_nc_u16:
    case v_add_nc_i16:
    case v_pk_add_u16:
    case v_pk_add_i16: return vectorised([](U a, U b) { return a + b; });
    case v_sub_nc_u32:
    case v_sub_nc_i32:
    case v_sub_nc_u16:
    case v_sub_nc_i16:
    case v_pk_sub_u16:
    case v_pk_sub_i16: return vectorised([](U a, U b) { return a - b; });
    case v_subrev_nc_u32: return vectorised([](U a, U b) { return b - a; });
    case v_add3_u32: return vectorised([](U a, U b, U c) { return a + b + c; });
    case v_xad_u32: return vectorised([](U a, U b, U c) { return (a ^ b) + c; });
    // Where there is no carry in, the third operand is 0.
    case v_add_co_u32:
    case v_add_co_ci_u32:
      return vectorised([](U a, U b, U carry) { return Flagged{a + b + carry, a + b < a || a + b + carry < carry}; });
    case v_sub_co_u32:
    case v_sub_co_ci_u32:
      return vectorised([](U a, U b, U borrow) { return Flagged{a - b - borrow, a < b || a - b < borrow}; });
    case v_subrev_co_u32:
    case v_subrev_co_ci_u32:
      return vectorised([](U b, U a, U borrow) { return Flagged{a - b - borrow, a < b || a - b < borrow}; });
    case v_sad_u32: return each_lane([](U a, U b, U c) { return distance(a, b) + c; });
    case v_sad_u16: return each_lane([](U a, U b, U c) { return sum_of_fields<16>(a, b, distance) + c; });
    case v_sad_u8: return each_lane([](U a, U b, U c) { return sum_of_fields<8>(a, b, distance) + c; });
    default: return nullptr;
  }
}

Kernel product(Opcode opcode) {
  switch (opcode) {
    case v_mul_lo_u32:
    case v_mul_lo_u16:
    case v_pk_mul_lo_u16: return vectorised([](U a, U b) { return a * b; });
    case v_mul_hi_u32: return vectorised([](U a, U b) { return high_word(uint64_t{a} * b); });
    case v_mul_hi_i32: return vectorised([](I a, I b) { return high_word(int64_t{a} * b); });
    case v_mul_hi_u32_u24: return each_lane([](U a, U b) { return high_word(uint64_t{low24(a)} * low24(b)); });
    case v_mul_hi_i32_i24: return each_lane([](U a, U b) { return high_word(int64_t{signed24(a)} * signed24(b)); });
    case v_mul_u32_u24:
    case v_mad_u32_u24: return vectorised([](U a, U b, U c) { return low24(a) * low24(b) + c; });
    case v_mul_i32_i24:
    case v_mad_i32_i24: return vectorised([](U a, U b, U c) { return static_cast<U>(signed24(a)) * signed24(b) + c; });
    case v_mad_u16:
    case v_mad_legacy_u16:
    case v_mad_i16:
    case v_pk_mad_u16:
    case v_pk_mad_i16:
    case v_mad_u32_u16:
    case v_mad_i32_i16: return vectorised([](U a, U b, U c) { return a * b + c; });
    case v_mad_u64_u32:
      return vectorised([](U a, U b, uint64_t c) { return Flagged{uint64_t{a} * b + c, uint64_t{a} * b + c < c}; });
    case v_mad_i64_i32:
      return each_lane([](I a, I b, int64_t c) {
        const __int128_t exact = __int128_t{a} * b + c;
        return Flagged{static_cast<uint64_t>(exact), exact < 0};
      });
    case v_dot4_i32_iu8:  // The fourth operand says which of the first two are signed.
      return each_lane([](U a, U b, U c, U signs) {
        const auto value = [&](U byte, unsigned index) { return has_bit(signs, index) ? (byte ^ 0x80) - 0x80 : byte; };
        return sum_of_fields<8>(a, b, [&](U x, U y) { return value(x, 0) * value(y, 1); }) + c;
      });
    case v_dot4_u32_u8: return each_lane([](U a, U b, U c) { return sum_of_fields<8>(a, b, std::multiplies()) + c; });
    default: return nullptr;
  }
}

/// Extended to 32 bits, all 16-bit integers order as signed ones.
template <typename T>
Kernel extremum(std::string_view name) {
  using std::max;
  using std::min;
  if (name == "min") return vectorised([](T a, T b) { return min(a, b); });
  if (name == "max") return vectorised([](T a, T b) { return max(a, b); });
  if (name == "min3") return vectorised([](T a, T b, T c) { return min(min(a, b), c); });
  if (name == "max3") return vectorised([](T a, T b, T c) { return max(max(a, b), c); });
  if (name == "minmax") return each_lane([](T a, T b, T c) { return max(min(a, b), c); });
  if (name == "maxmin") return each_lane([](T a, T b, T c) { return min(max(a, b), c); });
  if (name == "med3") return each_lane([](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
  return nullptr;
}

Kernel ordering(const OpcodeInfo& info) {
  const std::string_view suffix = info.name.substr(info.name.size() - 3);
  if (!suffix.starts_with('i') && !suffix.starts_with('u')) return nullptr;
  if (info.format != Format::vopc) {
    return suffix == "u32" ? extremum<U>(stem_of(info.name)) : extremum<I>(stem_of(info.name));
  }
  if (suffix.ends_with("64")) return suffix == "u64" ? comparison<uint64_t>() : comparison<int64_t>();
  return suffix == "u32" ? comparison<U>() : comparison<I>();
}

Kernel packing(Opcode opcode) {
  switch (opcode) {
    case v_cvt_pk_u16_u32:
      return each_lane([](U a, U b) { return saturate<uint16_t>(a) | saturate<uint16_t>(b) << 16; });
    case v_cvt_pk_i16_i32:
      return each_lane([](I a, I b) { return (saturate<int16_t>(a) & 0xffff) | saturate<int16_t>(b) << 16; });
    case v_sat_pk_u8_i16:
      return each_lane(
          [](I a) { return saturate<uint8_t>(static_cast<int16_t>(a)) | saturate<uint8_t>(a >> 16) << 8; });
    default: return nullptr;
  }
}

}  // namespace

std::string_view stem_of(std::string_view name) {
  name.remove_prefix(name.starts_with("v_pk_") ? 5 : 2);
  return name.substr(0, name.rfind('_'));
}

Kernel integer_kernel(Opcode opcode) {
  for (const auto family : {bitwise, sum, shift, product, packing}) {
    if (const Kernel kernel = family(opcode)) return kernel;
  }
  return ordering(amdgpu::info(opcode));
}

Kernel saturating_kernel(Opcode opcode) {
  switch (opcode) {
    case v_add_nc_u32: return each_lane([](U a, U b) { return saturate<U>(int64_t{a} + b); });
    case v_sub_nc_u32: return each_lane([](U a, U b) { return saturate<U>(int64_t{a} - b); });
    case v_subrev_nc_u32: return each_lane([](U a, U b) { return saturate<U>(int64_t{b} - a); });
    case v_add_nc_i32: return each_lane([](I a, I b) { return saturate<I>(int64_t{a} + b); });
    case v_sub_nc_i32: return each_lane([](I a, I b) { return saturate<I>(int64_t{a} - b); });
    case v_add_nc_u16:
    case v_pk_add_u16: return each_lane([](I a, I b) { return saturate<uint16_t>(a + b); });
    case v_sub_nc_u16:
    case v_pk_sub_u16: return each_lane([](I a, I b) { return saturate<uint16_t>(a - b); });
    case v_add_nc_i16:
    case v_pk_add_i16: return each_lane([](I a, I b) { return saturate<int16_t>(a + b); });
    case v_sub_nc_i16:
    case v_pk_sub_i16: return each_lane([](I a, I b) { return saturate<int16_t>(a - b); });
    default: return nullptr;
  }
}

}  // namespace heddle::emulator
