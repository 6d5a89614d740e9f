// Integer intrinsics, and conversions.
#pragma once
#pragma clang system_header

// clang-format off
__HEDDLE_DEVICE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__HEDDLE_DEVICE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__HEDDLE_DEVICE int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
__HEDDLE_DEVICE int __clzll(long long x) { return __builtin_clzg((unsigned long long)x, 64); }
__HEDDLE_DEVICE unsigned __ffs(unsigned x) { return __builtin_ffs(x); }
__HEDDLE_DEVICE unsigned __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
__HEDDLE_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__HEDDLE_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

__HEDDLE_DEVICE int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
__HEDDLE_DEVICE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__HEDDLE_DEVICE int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
__HEDDLE_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
__HEDDLE_DEVICE long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
__HEDDLE_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }

__HEDDLE_DEVICE int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
__HEDDLE_DEVICE int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
__HEDDLE_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__HEDDLE_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
__HEDDLE_DEVICE unsigned __sad(int a, int b, unsigned sum) { return sum + (a < b ? unsigned(b) - a : unsigned(a) - b); }
__HEDDLE_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a < b ? b - a : a - b); }

__HEDDLE_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __builtin_elementwise_fshl(high, low, n); }
__HEDDLE_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __builtin_elementwise_fshr(high, low, n); }
__HEDDLE_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return n < 32 ? __funnelshift_l(low, high, n) : low; }
__HEDDLE_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return n < 32 ? __funnelshift_r(low, high, n) : high; }

#define __HEDDLE_BIT_FIELDS(T, bits)                                                       \
  __HEDDLE_DEVICE T __bitextract_u##bits(T x, unsigned start, unsigned count) {            \
    return x >> start % bits & ((T(1) << count % bits) - 1);                               \
  }                                                                                        \
  __HEDDLE_DEVICE T __bitinsert_u##bits(T x, T field, unsigned start, unsigned count) {    \
    const T mask = ((T(1) << count % bits) - 1) << start % bits;                           \
    return (x & ~mask) | (field << start % bits & mask);                                   \
  }
__HEDDLE_BIT_FIELDS(uint32_t, 32)
__HEDDLE_BIT_FIELDS(uint64_t, 64)

#define __HEDDLE_CAST(name, From, To) __HEDDLE_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
__HEDDLE_CAST(__float_as_int, float, int)
__HEDDLE_CAST(__float_as_uint, float, unsigned)
__HEDDLE_CAST(__int_as_float, int, float)
__HEDDLE_CAST(__uint_as_float, unsigned, float)
__HEDDLE_CAST(__double_as_longlong, double, long long)
__HEDDLE_CAST(__longlong_as_double, long long, double)
__HEDDLE_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
__HEDDLE_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__HEDDLE_DEVICE double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }
__HEDDLE_DEVICE double __int2double_rn(int x) { return x; }
__HEDDLE_DEVICE double __uint2double_rn(unsigned x) { return x; }

// Heddle reads NVIDIA's intrinsics for every target, and only they can name a rounding.
#define __HEDDLE_ROUNDED(name, intrinsic, From, To)                    \
  __device__ To name##_rn(From) asm("llvm.nvvm." #intrinsic ".rn");    \
  __device__ To name##_rz(From) asm("llvm.nvvm." #intrinsic ".rz");    \
  __device__ To name##_rd(From) asm("llvm.nvvm." #intrinsic ".rm");    \
  __device__ To name##_ru(From) asm("llvm.nvvm." #intrinsic ".rp");
__HEDDLE_ROUNDED(__double2float, d2f, double, float)
__HEDDLE_ROUNDED(__double2int, d2i, double, int)
__HEDDLE_ROUNDED(__double2uint, d2ui, double, unsigned)
__HEDDLE_ROUNDED(__double2ll, d2ll, double, long long)
__HEDDLE_ROUNDED(__double2ull, d2ull, double, unsigned long long)
__HEDDLE_ROUNDED(__float2int, f2i, float, int)
__HEDDLE_ROUNDED(__float2uint, f2ui, float, unsigned)
__HEDDLE_ROUNDED(__float2ll, f2ll, float, long long)
__HEDDLE_ROUNDED(__float2ull, f2ull, float, unsigned long long)
__HEDDLE_ROUNDED(__int2float, i2f, int, float)
__HEDDLE_ROUNDED(__uint2float, ui2f, unsigned, float)
__HEDDLE_ROUNDED(__ll2float, ll2f, long long, float)
__HEDDLE_ROUNDED(__ull2float, ull2f, unsigned long long, float)
__HEDDLE_ROUNDED(__ll2double, ll2d, long long, double)
__HEDDLE_ROUNDED(__ull2double, ull2d, unsigned long long, double)

namespace __heddle {
__device__ unsigned permute(unsigned low, unsigned high, unsigned selector) asm("llvm.nvvm.prmt");
__device__ long long read_clock() asm("llvm.nvvm.read.ptx.sreg.clock64");
}  // namespace __heddle

__HEDDLE_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) { return __heddle::permute(low, high, selector & 0x7777); }
__HEDDLE_DEVICE long long clock64() { return __heddle::read_clock(); }
__HEDDLE_DEVICE long long clock() { return __heddle::read_clock(); }

template <class T>
__HEDDLE_DEVICE T __ldg(const T* p) { return *p; }
// clang-format on
