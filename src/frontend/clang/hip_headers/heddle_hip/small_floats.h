// What `__half` and `__hip_bfloat16` have in common. `Native` is the compiler's own type for one of them.
#pragma once
#pragma clang system_header

#include <hip/hip_runtime.h>

// clang-format off
#define __HEDDLE_SMALL_OPERATOR(T, op)                                                                   \
  friend __HEDDLE_INLINE T operator op(T a, T b) { a.data op##= b.data; return a; }                      \
  __HEDDLE_INLINE T& operator op##=(T other) { data op##= other.data; return *this; }
#define __HEDDLE_SMALL_OPERATORS(T)                                                                      \
  __HEDDLE_SMALL_OPERATOR(T, +) __HEDDLE_SMALL_OPERATOR(T, -)                                            \
  __HEDDLE_SMALL_OPERATOR(T, *) __HEDDLE_SMALL_OPERATOR(T, /)                                            \
  __HEDDLE_INLINE T operator+() const { return *this; }                                                  \
  __HEDDLE_INLINE T operator-() const { T result; result.data = -data; return result; }
#define __HEDDLE_SMALL_RELATION(T, op) friend __HEDDLE_INLINE bool operator op(T a, T b) { return a.data op b.data; }

/// The types: one number, and a pair.
#define __HEDDLE_SMALL_TYPES(T, Pair, Native)                                                            \
  struct T##_raw { unsigned short x; };                                                                  \
  struct T {                                                                                             \
    Native data;                                                                                         \
    T() = default;                                                                                       \
    __HEDDLE_INLINE constexpr T(T##_raw raw) : data(__builtin_bit_cast(Native, raw)) {}                  \
    __HEDDLE_INLINE constexpr T(Native x) : data(x) {}                                                   \
    template <class U, typename std::enable_if<std::is_arithmetic<U>::value, int>::type = 0>             \
    __HEDDLE_INLINE constexpr T(U x) : data(static_cast<Native>(x)) {}                                   \
    __HEDDLE_INLINE constexpr operator float() const { return data; }                                    \
    __HEDDLE_INLINE operator float() const volatile { return data; }                                     \
    __HEDDLE_INLINE constexpr operator T##_raw() const { return __builtin_bit_cast(T##_raw, data); }     \
    __HEDDLE_INLINE T& operator++() { return *this += T(1); }                                            \
    __HEDDLE_INLINE T& operator--() { return *this -= T(1); }                                            \
    __HEDDLE_INLINE T operator++(int) { const T old = *this; ++*this; return old; }                      \
    __HEDDLE_INLINE T operator--(int) { const T old = *this; --*this; return old; }                      \
    __HEDDLE_SMALL_OPERATORS(T)                                                                          \
    __HEDDLE_SMALL_RELATION(T, ==) __HEDDLE_SMALL_RELATION(T, !=) __HEDDLE_SMALL_RELATION(T, <)          \
    __HEDDLE_SMALL_RELATION(T, >) __HEDDLE_SMALL_RELATION(T, <=) __HEDDLE_SMALL_RELATION(T, >=)          \
  };                                                                                                     \
  struct Pair {                                                                                          \
    typedef Native Lanes __attribute__((ext_vector_type(2)));                                            \
    union {                                                                                              \
      Lanes data;                                                                                        \
      struct { T x, y; };                                                                                \
    };                                                                                                   \
    Pair() = default;                                                                                    \
    __HEDDLE_INLINE constexpr Pair(Lanes both) : data(both) {}                                           \
    __HEDDLE_INLINE constexpr Pair(T low, T high) : data{low.data, high.data} {}                         \
    __HEDDLE_SMALL_OPERATORS(Pair)                                                                       \
    friend __HEDDLE_INLINE bool operator==(Pair a, Pair b) { return a.x == b.x && a.y == b.y; }          \
    friend __HEDDLE_INLINE bool operator!=(Pair a, Pair b) { return !(a == b); }                         \
  };

/// `two` is empty for one number, and 2 for a pair.
#define __HEDDLE_SMALL_ARITHMETIC(T, two)                                                                \
  __HEDDLE_INLINE T __hadd##two(T a, T b) { return a + b; }                                              \
  __HEDDLE_INLINE T __hsub##two(T a, T b) { return a - b; }                                              \
  __HEDDLE_INLINE T __hmul##two(T a, T b) { return a * b; }                                              \
  __HEDDLE_INLINE T __h##two##div(T a, T b) { return a / b; }                                            \
  __HEDDLE_INLINE T __hneg##two(T a) { return -a; }                                                      \
  __HEDDLE_INLINE T __habs##two(T a) { return __builtin_elementwise_abs(a.data); }                       \
  __HEDDLE_INLINE T __hmin##two(T a, T b) { return __builtin_elementwise_minnum(a.data, b.data); }       \
  __HEDDLE_INLINE T __hmax##two(T a, T b) { return __builtin_elementwise_maxnum(a.data, b.data); }       \
  __HEDDLE_INLINE T __hfma##two(T a, T b, T c) { return __builtin_elementwise_fma(a.data, b.data, c.data); }

#define __HEDDLE_SMALL_COMPARISON(T, Pair, name, test)                                                   \
  __HEDDLE_INLINE bool __h##name(T a, T b) { return test; }                                              \
  __HEDDLE_INLINE bool __hb##name##2(Pair a, Pair b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  __HEDDLE_INLINE Pair __h##name##2(Pair a, Pair b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }

#define __HEDDLE_SMALL_MATH(T, Pair, name, result)                                                       \
  __HEDDLE_DEVICE T h##name(T given) { const float x = given; return result; }                           \
  __HEDDLE_DEVICE Pair h2##name(Pair both) { return {h##name(both.x), h##name(both.y)}; }

#define __HEDDLE_SMALL_INTEGER(T, word, name, Integer, from_float)                                       \
  __HEDDLE_DEVICE T __##name##2##word##_rn(Integer x) { return x; }                                      \
  __HEDDLE_DEVICE Integer __##word##2##name##_rn(T x) { return from_float##_rn(x); }                     \
  __HEDDLE_DEVICE Integer __##word##2##name##_rz(T x) { return from_float##_rz(x); }                     \
  __HEDDLE_DEVICE Integer __##word##2##name##_rd(T x) { return from_float##_rd(x); }                     \
  __HEDDLE_DEVICE Integer __##word##2##name##_ru(T x) { return from_float##_ru(x); }

/// `word` names the type in the names of conversions.
#define __HEDDLE_SMALL_FUNCTIONS(T, Pair, word)                                                          \
  __HEDDLE_SMALL_ARITHMETIC(T, ) __HEDDLE_SMALL_ARITHMETIC(Pair, 2)                                      \
  __HEDDLE_SMALL_COMPARISON(T, Pair, eq, a == b) __HEDDLE_SMALL_COMPARISON(T, Pair, neu, a != b)         \
  __HEDDLE_SMALL_COMPARISON(T, Pair, lt, a < b) __HEDDLE_SMALL_COMPARISON(T, Pair, geu, !(a < b))        \
  __HEDDLE_SMALL_COMPARISON(T, Pair, gt, a > b) __HEDDLE_SMALL_COMPARISON(T, Pair, leu, !(a > b))        \
  __HEDDLE_SMALL_COMPARISON(T, Pair, le, a <= b) __HEDDLE_SMALL_COMPARISON(T, Pair, gtu, !(a <= b))      \
  __HEDDLE_SMALL_COMPARISON(T, Pair, ge, a >= b) __HEDDLE_SMALL_COMPARISON(T, Pair, ltu, !(a >= b))      \
  __HEDDLE_SMALL_COMPARISON(T, Pair, ne, a < b || a > b)                                                 \
  __HEDDLE_SMALL_COMPARISON(T, Pair, equ, !(a < b || a > b))                                             \
  __HEDDLE_INLINE bool __hisnan(T x) { return x != x; }                                                  \
  __HEDDLE_INLINE bool __hisinf(T x) { return __builtin_isinf(float(x)); }                               \
  __HEDDLE_SMALL_MATH(T, Pair, sqrt, sqrtf(x)) __HEDDLE_SMALL_MATH(T, Pair, rsqrt, rsqrtf(x))            \
  __HEDDLE_SMALL_MATH(T, Pair, sin, sinf(x)) __HEDDLE_SMALL_MATH(T, Pair, cos, cosf(x))                  \
  __HEDDLE_SMALL_MATH(T, Pair, exp, expf(x)) __HEDDLE_SMALL_MATH(T, Pair, log, logf(x))                  \
  __HEDDLE_SMALL_MATH(T, Pair, exp2, exp2f(x)) __HEDDLE_SMALL_MATH(T, Pair, log2, log2f(x))              \
  __HEDDLE_SMALL_MATH(T, Pair, exp10, exp10f(x)) __HEDDLE_SMALL_MATH(T, Pair, log10, log10f(x))          \
  __HEDDLE_SMALL_MATH(T, Pair, floor, floorf(x)) __HEDDLE_SMALL_MATH(T, Pair, ceil, ceilf(x))            \
  __HEDDLE_SMALL_MATH(T, Pair, trunc, truncf(x)) __HEDDLE_SMALL_MATH(T, Pair, rint, rintf(x))            \
  __HEDDLE_SMALL_MATH(T, Pair, rcp, 1 / x)                                                               \
  __HEDDLE_SMALL_INTEGER(T, word, int, int, __float2int)                                                 \
  __HEDDLE_SMALL_INTEGER(T, word, uint, unsigned, __float2uint)                                          \
  __HEDDLE_SMALL_INTEGER(T, word, ll, long long, __float2ll)                                             \
  __HEDDLE_SMALL_INTEGER(T, word, ull, unsigned long long, __float2ull)                                  \
  __HEDDLE_INLINE T __float2##word(float x) { return x; }                                                \
  __HEDDLE_INLINE T __float2##word##_rn(float x) { return x; }                                           \
  __HEDDLE_INLINE T __double2##word(double x) { return x; }                                              \
  __HEDDLE_INLINE float __##word##2float(T x) { return x; }                                              \
  __HEDDLE_INLINE Pair __float2##word##2_rn(float x) { return {x, x}; }                                  \
  __HEDDLE_INLINE Pair __floats2##word##2_rn(float low, float high) { return {low, high}; }              \
  __HEDDLE_INLINE Pair __float22##word##2_rn(float2 both) { return {both.x, both.y}; }                   \
  __HEDDLE_INLINE float2 __##word##22float2(Pair both) { return {float(both.x), float(both.y)}; }        \
  __HEDDLE_INLINE Pair __##word##2##word##2(T x) { return {x, x}; }                                      \
  __HEDDLE_INLINE Pair __halves2##word##2(T low, T high) { return {low, high}; }                         \
  __HEDDLE_INLINE Pair make_##word##2(T low, T high) { return {low, high}; }                             \
  __HEDDLE_INLINE T __low2##word(Pair both) { return both.x; }                                           \
  __HEDDLE_INLINE T __high2##word(Pair both) { return both.y; }                                          \
  __HEDDLE_INLINE float __low2float(Pair both) { return both.x; }                                        \
  __HEDDLE_INLINE float __high2float(Pair both) { return both.y; }                                       \
  __HEDDLE_INLINE Pair __low2##word##2(Pair both) { return {both.x, both.x}; }                           \
  __HEDDLE_INLINE Pair __high2##word##2(Pair both) { return {both.y, both.y}; }                          \
  __HEDDLE_INLINE Pair __lows2##word##2(Pair a, Pair b) { return {a.x, b.x}; }                           \
  __HEDDLE_INLINE Pair __highs2##word##2(Pair a, Pair b) { return {a.y, b.y}; }                          \
  __HEDDLE_INLINE Pair __lowhigh2highlow(Pair both) { return {both.y, both.x}; }                         \
  __HEDDLE_CAST(__##word##_as_short, T, short) __HEDDLE_CAST(__##word##_as_ushort, T, unsigned short)    \
  __HEDDLE_CAST(__short_as_##word, short, T) __HEDDLE_CAST(__ushort_as_##word, unsigned short, T)        \
  __HEDDLE_DEVICE T atomicAdd(T* p, T x) { return __heddle::add_in_loop<unsigned short>(p, x); }         \
  __HEDDLE_DEVICE T unsafeAtomicAdd(T* p, T x) { return atomicAdd(p, x); }                               \
  __HEDDLE_DEVICE Pair atomicAdd(Pair* p, Pair x) { return __heddle::add_in_loop<unsigned>(p, x); }      \
  __HEDDLE_DEVICE Pair unsafeAtomicAdd(Pair* p, Pair x) { return atomicAdd(p, x); }
// clang-format on

namespace __heddle {

template <class Bits, class T>
__HEDDLE_DEVICE T add_in_loop(T* p, T x) {
  Bits* const bits = reinterpret_cast<Bits*>(p);
  Bits old = __hip_atomic_load(bits, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  while (!__hip_atomic_compare_exchange_strong(bits, &old, __builtin_bit_cast(Bits, __builtin_bit_cast(T, old) + x),
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {
  }
  return __builtin_bit_cast(T, old);
}

}  // namespace __heddle
