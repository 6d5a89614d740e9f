// The host functions follow the pseudocode of the PTX manual.
#include <gtest/gtest.h>

#include <bit>

#include "instruction_check.h"

namespace heddle::test {
namespace {

using U16 = uint16_t;
using U32 = uint32_t;
using U64 = uint64_t;
using S16 = int16_t;
using S32 = int32_t;
using S64 = int64_t;
using U128 = __uint128_t;

S64 low24(S32 value) { return static_cast<S32>(static_cast<U32>(value) << 8) >> 8; }

// clang-format off
TEST(PtxInteger, Arithmetic) {
  check_cases(integer_operands(), {
    {"add.u16 d16, a16, b16", [](U16 a, U16 b) -> U16 { return a + b; }},
    {"add.s64 d64, a64, -5", [](U64 a) { return a - 5; }},
    {"sub.s32 d32, a32, b32", [](U32 a, U32 b) { return a - b; }},
    {"add.sat.s32 d32, a32, b32", [](S32 a, S32 b) { return saturated<S32>(S64{a} + b); }},
    {"sub.sat.s32 d32, a32, b32", [](S32 a, S32 b) { return saturated<S32>(S64{a} - b); }},
    {"mul.lo.s64 d64, a64, b64", [](U64 a, U64 b) { return a * b; }},
    {"mul.hi.s16 d16, a16, b16", [](S16 a, S16 b) -> S16 { return a * b >> 16; }},
    {"mul.hi.u32 d32, a32, b32", [](U32 a, U32 b) -> U32 { return U64{a} * b >> 32; }},
    {"mul.hi.s64 d64, a64, b64", [](S64 a, S64 b) -> S64 { return __int128_t{a} * b >> 64; }},
    {"mul.wide.u16 d32, a16, b16", [](U16 a, U16 b) { return U32{a} * b; }},
    {"mul.wide.s32 d64, a32, -3", [](S32 a) { return S64{a} * -3; }},
    {"mad.lo.s32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) { return a * b + c; }},
    {"mad.hi.u32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) -> U32 { return (U64{a} * b >> 32) + c; }},
    {"mad.hi.sat.s32 d32, a32, b32, c32", [](S32 a, S32 b, S32 c) { return saturated<S32>((S64{a} * b >> 32) + c); }},
    {"mad.wide.s32 d64, a32, b32, c64", [](S32 a, S32 b, U64 c) { return S64{a} * b + c; }},
    {"mad.wide.s16 d32, a16, b16, c32", [](S16 a, S16 b, U32 c) { return a * b + c; }},
    {"mul24.lo.s32 d32, a32, b32", [](S32 a, S32 b) -> S32 { return low24(a) * low24(b); }},
    {"mul24.hi.u32 d32, a32, b32", [](U64 a, U64 b) -> U32 { return (a & 0xffffff) * (b & 0xffffff) >> 16; }},
    {"mad24.hi.s32 d32, a32, b32, c32", [](S32 a, S32 b, S32 c) -> S32 { return (low24(a) * low24(b) >> 16) + c; }},
    {"sad.s32 d32, a32, b32, c32", [](S32 a, S32 b, S32 c) -> S32 { return std::abs(S64{a} - b) + c; }},
    {"sad.u16 d16, a16, b16, c16", [](U16 a, U16 b, U16 c) -> U16 { return std::abs(a - b) + c; }},
    {"or.b32 t32, b32, 2; div.s32 d32, a32, t32", [](S32 a, S32 b) -> S32 { return S64{a} / (b | 2); }},
    {"or.b64 d64, b64, 1; rem.u64 d64, a64, d64", [](U64 a, U64 b) { return a % (b | 1); }},
    {"rem.s16 d16, a16, 7", [](S16 a) -> S16 { return a % 7; }},
    {"div.u16 d16, a16, 10", [](U16 a) -> U16 { return a / 10; }},
    {"min.s16 d16, a16, b16", [](S16 a, S16 b) { return std::min(a, b); }},
    {"max.u64 d64, a64, b64", [](U64 a, U64 b) { return std::max(a, b); }},
    {"min.relu.s32 d32, a32, b32", [](S32 a, S32 b) { return std::max(std::min(a, b), 0); }},
    {"abs.s32 d32, a32", [](S32 a) -> S32 { return std::abs(S64{a}); }},
    {"neg.s64 d64, a64", [](U64 a) { return -a; }},
    {"dp4a.s32.u32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) {
      for (int bit = 0; bit < 32; bit += 8) c += static_cast<int8_t>(a >> bit) * static_cast<uint8_t>(b >> bit);
      return c;
    }},
    {"dp2a.hi.u32.s32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) {
      return c + (a & 0xffff) * static_cast<int8_t>(b >> 16) + (a >> 16) * static_cast<int8_t>(b >> 24);
    }},
  });
}

TEST(PtxInteger, CarryChains) {
  check_cases(integer_operands(), {
    {"add.cc.u32 t32, a32, b32; addc.u32 d32, 0, 0", [](U32 a, U32 b) -> U32 { return (U64{a} + b) >> 32; }},
    {"add.cc.u32 t32, c32, -1; addc.cc.u32 t32, a32, b32; addc.u32 d32, 0, 0; mov.b64 d64, {t32, d32}",
     [](U32 a, U32 b, U32 c) { return U64{a} + b + (c != 0 ? 1 : 0); }},
    {"sub.cc.u32 t32, 0, c32; subc.cc.u32 t32, a32, b32; subc.u32 d32, 0, 0; mov.b64 d64, {t32, d32}",
     [](U32 a, U32 b, U32 c) { return U64{a} - b - (c != 0 ? 1 : 0); }},
    {"mad.lo.cc.u64 d64, a64, b64, c64; madc.hi.u64 d64, a64, b64, 0",
     [](U64 a, U64 b, U64 c) -> U64 { return (U128{a} * b + c) >> 64; }},
    {"add.cc.u32 t32, -1, 1; @cp add.cc.u32 t32, a32, b32; bra next; next: addc.u32 d32, 0, 0",
     [](U32 a, U32 b, U32 c) -> U32 { return (c & 1) != 0 ? (U64{a} + b) >> 32 : 1; }},
  });
}

template <typename Integer>
Integer extract_field(Integer a, U32 position, U32 length) {
  constexpr U32 last = 8 * sizeof(Integer) - 1;
  position &= 0xff;
  length &= 0xff;
  const U64 sign = std::is_signed_v<Integer> && length != 0 ? a >> std::min(position + length - 1, last) & 1 : 0;
  U64 d = 0;
  for (U32 bit = 0; bit <= last; ++bit) d |= (bit < length && position + bit <= last ? a >> (position + bit) & 1 : sign) << bit;
  return d;
}

U64 insert_field(U64 from, U64 into, U32 position, U32 length) {
  for (U32 bit = 0; bit < (length & 0xff) && (position & 0xff) + bit < 64; ++bit) {
    const U32 place = (position & 0xff) + bit;
    into = (into & ~(U64{1} << place)) | (from >> bit & 1) << place;
  }
  return into;
}

U32 highest_bit(U64 value) { return std::bit_width(value) - 1; }
U64 concatenate(U32 low, U32 high) { return U64{high} << 32 | low; }

TEST(PtxInteger, LogicShiftsAndFields) {
  check_cases(integer_operands(), {
    {"and.b16 d16, a16, b16", [](U16 a, U16 b) -> U16 { return a & b; }},
    {"xor.pred tp, ap, bp; or.pred tp, tp, cp; not.pred dp, tp", [](U32 a, U32 b, U32 c) { return (((a ^ b) | c) & 1) == 0; }},
    {"cnot.b64 d64, a64", [](U64 a) -> U64 { return a == 0 ? 1 : 0; }},
    {"shl.b16 d16, a16, b32", [](U16 a, U32 b) -> U16 { return b < 16 ? a << b : 0; }},
    {"shl.b64 d64, a64, b32", [](U64 a, U32 b) { return b < 64 ? a << b : 0; }},
    {"shr.b32 d32, a32, b32", [](U32 a, U32 b) { return b < 32 ? a >> b : 0; }},
    {"shr.s16 d16, a16, b32", [](S16 a, U32 b) -> S16 { return a >> std::min(b, 15U); }},
    {"shr.s64 d64, a64, 70", [](S64 a) { return a >> 63; }},
    {"shf.l.wrap.b32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) -> U32 { return concatenate(a, b) << c % 32 >> 32; }},
    {"shf.r.wrap.b32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) -> U32 { return concatenate(a, b) >> c % 32; }},
    {"shf.l.clamp.b32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) -> U32 { return concatenate(a, b) << std::min(c, 32U) >> 32; }},
    {"shf.r.clamp.b32 d32, a32, b32, c32", [](U32 a, U32 b, U32 c) -> U32 { return concatenate(a, b) >> std::min(c, 32U); }},
    {"bfe.u32 d32, a32, b32, c32", extract_field<U32>},
    {"bfe.s32 d32, a32, b32, c32", extract_field<S32>},
    {"bfe.u64 d64, a64, b32, c32", extract_field<U64>},
    {"bfe.s64 d64, a64, b32, c32", extract_field<S64>},
    {"bfe.s32 d32, a32, 28, 8", [](S32 a) { return a >> 28; }},
    {"bfi.b64 d64, a64, 0x0123456789abcdef, b32, c32", [](U64 a, U32 b, U32 c) { return insert_field(a, 0x0123456789abcdef, b, c); }},
    {"bfi.b32 d32, a32, b32, c32, 12", [](U32 a, U32 b, U32 c) -> U32 { return insert_field(a, b, c, 12); }},
    {"szext.wrap.s32 d32, a32, b32", [](S32 a, U32 b) { return extract_field(a, 0, b % 32); }},
    {"szext.clamp.u32 d32, a32, b32", [](U32 a, U32 b) { return extract_field(a, 0, std::min(b, 32U)); }},
    {"bmsk.wrap.b32 d32, a32, b32", [](U32 a, U32 b) -> U32 { return insert_field(UINT64_MAX, 0, a % 32, b % 32); }},
    {"bmsk.clamp.b32 d32, a32, b32", [](U32 a, U32 b) -> U32 { return insert_field(UINT64_MAX, 0, std::min(a, 32U), std::min(b, 32U)); }},
    {"bfind.u32 d32, a32", [](U32 a) { return highest_bit(a); }},
    {"bfind.s64 d32, a64", [](S64 a) { return highest_bit(a < 0 ? ~a : a); }},
    {"bfind.shiftamt.s32 d32, a32", [](S32 a) { return a == 0 || a == -1 ? UINT32_MAX : 31 - highest_bit(a < 0 ? ~a : a); }},
    {"popc.b64 d32, a64", [](U64 a) { return std::popcount(a); }},
    {"clz.b32 d32, a32", [](U32 a) { return std::countl_zero(a); }},
    {"brev.b64 d64, a64", [](U64 a) {
      U64 d = 0;
      for (int bit = 0; bit < 64; ++bit) d = d << 1 | (a >> bit & 1);
      return d;
    }},
  });
}
// clang-format on

TEST(PtxInteger, EveryTruthTable) {
  std::vector<Case> cases;
  cases.reserve(256);
  for (U32 table = 0; table < 256; ++table) {
    cases.emplace_back("lop3.b32 d32, a32, b32, c32, " + std::to_string(table), [table](U32 a, U32 b, U32 c) {
      U32 d = 0;
      for (int bit = 0; bit < 32; ++bit)
        d |= (table >> (4 * (a >> bit & 1) + 2 * (b >> bit & 1) + (c >> bit & 1)) & 1) << bit;
      return d;
    });
  }
  check_cases({0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa, 0x9e3779b9, 0x7f4a7c15}, cases);
}

TEST(PtxInteger, BytePermutations) {
  // Each mode's source byte for a byte of the result, given the low two bits of the third operand.
  const std::vector<std::pair<std::string, U32 (*)(U32, U32)>> modes = {
      {"f4e", [](U32 byte, U32 c) { return byte + c; }},
      {"b4e", [](U32 byte, U32 c) { return (c - byte) % 8; }},
      {"rc8", [](U32 /*byte*/, U32 c) { return c; }},
      {"ecl", [](U32 byte, U32 c) { return std::max(byte, c); }},
      {"ecr", [](U32 byte, U32 c) { return std::min(byte, c); }},
      {"rc16", [](U32 byte, U32 c) { return c % 2 * 2 + byte % 2; }}};
  std::vector<Case> cases = {{"prmt.b32 d32, a32, b32, 0xf704U", [](U32 a, U32 b) {
                                return (b >> 31) * 0xff000000 | b >> 24 << 16 | (a & 0xff) << 8 | (b & 0xff);
                              }}};
  for (const auto& [mode, source] : modes) {
    cases.emplace_back("prmt.b32." + mode + " d32, a32, b32, c32", [source](U32 a, U32 b, U32 c) {
      U32 d = 0;
      for (U32 byte = 0; byte < 4; ++byte) d |= (concatenate(a, b) >> 8 * source(byte, c % 4) & 0xff) << 8 * byte;
      return d;
    });
  }
  check_cases(integer_operands(), cases);
}

// clang-format off
TEST(PtxInteger, ComparisonAndSelection) {
  check_cases(integer_operands(), {
    {"setp.ne.b16 dp, a16, b16", [](U16 a, U16 b) { return a != b; }},
    {"setp.lt.s16 dp, a16, b16", [](S16 a, S16 b) { return a < b; }},
    {"setp.le.s32 dp, a32, b32", [](S32 a, S32 b) { return a <= b; }},
    {"setp.gt.s64 dp, a64, b64", [](S64 a, S64 b) { return a > b; }},
    {"setp.ge.u32 dp, a32, b32", [](U32 a, U32 b) { return a >= b; }},
    {"setp.lo.u16 dp, a16, b16", [](U16 a, U16 b) { return a < b; }},
    {"setp.ls.u32 dp, a32, b32", [](U32 a, U32 b) { return a <= b; }},
    {"setp.hi.u64 dp, a64, b64", [](U64 a, U64 b) { return a > b; }},
    {"setp.hs.u32 dp, a32, b32", [](U32 a, U32 b) { return a >= b; }},
    {"setp.lt.and.s32 tp|dp, a32, b32, !cp", [](S32 a, S32 b, U32 c) { return a >= b && c % 2 == 0; }},
    {"mov.pred tp, cp; setp.eq.xor.s32 tp|dp, a32, b32, tp", [](S32 a, S32 b, U32 c) { return (a != b) != (c % 2 == 1); }},
    {"set.lt.u32.s64 d32, a64, b64", [](S64 a, S64 b) { return a < b ? -1 : 0; }},
    {"set.eq.or.f32.u32 d32, a32, b32, cp", [](U32 a, U32 b, U32 c) { return a == b || c % 2 == 1 ? 1.0F : 0.0F; }},
    {"selp.b16 d16, a16, 7, cp", [](U16 a, U16 /*b*/, U32 c) -> U16 { return c % 2 == 1 ? a : 7; }},
    {"slct.u64.s32 d64, a64, b64, c32", [](U64 a, U64 b, S32 c) { return c >= 0 ? a : b; }},
    {"mov.b32 d32, a32; @!cp add.s32 d32, d32, b32", [](U32 a, U32 b, U32 c) { return c % 2 == 1 ? a : a + b; }},
    {"mov.pred dp, cp; @dp setp.eq.s32 dp, a32, b32", [](U32 a, U32 b, U32 c) { return c % 2 == 1 && a == b; }},
    {"mov.pred dp, -1", [] { return true; }},
  });
}

TEST(PtxInteger, MovesAndConversions) {
  check_cases(integer_operands(), {
    {"mov.b32 d32, {a16, b16}", [](U16 a, U16 b) { return a | U32{b} << 16; }},
    {"mov.b64 d64, {134217728, a32}", [](U32 a) { return concatenate(134217728, a); }},
    {"mov.b64 d64, {a16, b16, c16, a16}", [](U16 a, U16 b, U16 c) { return concatenate(a | U32{b} << 16, c | U32{a} << 16); }},
    {"mov.b64 {_, d32}, a64", [](U64 a) -> U32 { return a >> 32; }},
    {"mov.b64 {_, t16, d16, _}, a64", [](U64 a) -> U16 { return a >> 32; }},
    {".reg .b8 x<4>; mov.b32 {x0, x1, x2, x3}, a32; mov.b32 d32, {x3, x2, x1, x0}", [](U32 a) { return __builtin_bswap32(a); }},
    {".reg .v2 .b32 v; mov.b32 v.x, a32; mov.b32 v.y, b32; mov.v2.b32 v, {v.y, v.x}; mov.b64 d64, v",
     [](U32 a, U32 b) { return concatenate(b, a); }},
    {"mov.u32 d32, (1 << 4 | 3) * -2 + 017 + 0b11 - WARP_SZ / 2", [] { return -38 + 15 + 3 - 16; }},
    {"cvt.s64.s8 d64, a32", [](int8_t a) -> S64 { return a; }},
    {"cvt.u32.s16 d32, a16", [](S16 a) -> S32 { return a; }},
    {"cvt.s32.u16 d32, a64", [](U16 a) -> S32 { return a; }},
    {"cvt.s8.u32 d32, a32", [](int8_t a) -> S32 { return a; }},
    {"cvt.u8.s32 d16, a32", [](uint8_t a) -> U16 { return a; }},
    {"cvt.sat.u8.s32 d32, a32", [](S32 a) -> U32 { return saturated<uint8_t>(a); }},
    {"cvt.sat.s16.s64 d16, a64", [](S64 a) { return saturated<S16>(a); }},
    {"cvt.sat.s32.u32 d32, a32", [](U32 a) { return saturated<S32>(a); }},
    {"cvt.sat.u64.s16 d64, a16", [](S16 a) { return saturated<U64>(a); }},
    {"cvt.rn.f32.s64 d32, a64", [](S64 a) { return static_cast<float>(a); }},
    {"cvt.rn.f64.u8 d64, a16", [](uint8_t a) { return static_cast<double>(a); }},
    {"cvt.rn.f16.s16 d16, a16", [](S16 a) { return static_cast<Half>(a); }},
    {"cvt.rp.f32.u32 d32, a32", [](U32 a) { return host_rounded(Rounding::up, [](S64 x) { return static_cast<float>(x); }, a); }},
  });
}
// clang-format on

}  // namespace
}  // namespace heddle::test
