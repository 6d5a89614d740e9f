// Atomic functions. All are relaxed, and device-wide unless their names say otherwise.
#pragma once
#pragma clang system_header

// clang-format off
#define __HEDDLE_ATOMIC(name, operation, T, scope)                                                       \
  __HEDDLE_DEVICE T name(T* p, T x) { return __hip_atomic_##operation(p, x, __ATOMIC_RELAXED, scope); }
#define __HEDDLE_ARITHMETIC_ATOMICS(T, suffix, scope)                                                    \
  __HEDDLE_ATOMIC(atomicAdd##suffix, fetch_add, T, scope)                                                \
  __HEDDLE_ATOMIC(atomicSub##suffix, fetch_sub, T, scope)                                                \
  __HEDDLE_ATOMIC(atomicMin##suffix, fetch_min, T, scope)                                                \
  __HEDDLE_ATOMIC(atomicMax##suffix, fetch_max, T, scope)                                                \
  __HEDDLE_ATOMIC(atomicExch##suffix, exchange, T, scope)                                                \
  __HEDDLE_DEVICE T atomicCAS##suffix(T* p, T expected, T x) {                                           \
    __hip_atomic_compare_exchange_strong(p, &expected, x, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);    \
    return expected;                                                                                     \
  }
#define __HEDDLE_INTEGER_ATOMICS(T, suffix, scope)                                                       \
  __HEDDLE_ARITHMETIC_ATOMICS(T, suffix, scope)                                                          \
  __HEDDLE_ATOMIC(atomicAnd##suffix, fetch_and, T, scope)                                                \
  __HEDDLE_ATOMIC(atomicOr##suffix, fetch_or, T, scope)                                                  \
  __HEDDLE_ATOMIC(atomicXor##suffix, fetch_xor, T, scope)
#define __HEDDLE_ATOMICS(suffix, scope)                                                                  \
  __HEDDLE_INTEGER_ATOMICS(unsigned short, suffix, scope)                                                \
  __HEDDLE_INTEGER_ATOMICS(int, suffix, scope)                                                           \
  __HEDDLE_INTEGER_ATOMICS(unsigned, suffix, scope)                                                      \
  __HEDDLE_INTEGER_ATOMICS(unsigned long, suffix, scope)                                                 \
  __HEDDLE_INTEGER_ATOMICS(long long, suffix, scope)                                                     \
  __HEDDLE_INTEGER_ATOMICS(unsigned long long, suffix, scope)                                            \
  __HEDDLE_ARITHMETIC_ATOMICS(float, suffix, scope)                                                      \
  __HEDDLE_ARITHMETIC_ATOMICS(double, suffix, scope)
__HEDDLE_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT)
__HEDDLE_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)

#define __HEDDLE_FLOAT_ATOMICS(T)                                           \
  __HEDDLE_ATOMIC(safeAtomicAdd, fetch_add, T, __HIP_MEMORY_SCOPE_AGENT)    \
  __HEDDLE_ATOMIC(unsafeAtomicAdd, fetch_add, T, __HIP_MEMORY_SCOPE_AGENT)  \
  __HEDDLE_ATOMIC(safeAtomicMin, fetch_min, T, __HIP_MEMORY_SCOPE_AGENT)    \
  __HEDDLE_ATOMIC(unsafeAtomicMin, fetch_min, T, __HIP_MEMORY_SCOPE_AGENT)  \
  __HEDDLE_ATOMIC(safeAtomicMax, fetch_max, T, __HIP_MEMORY_SCOPE_AGENT)    \
  __HEDDLE_ATOMIC(unsafeAtomicMax, fetch_max, T, __HIP_MEMORY_SCOPE_AGENT)
__HEDDLE_FLOAT_ATOMICS(float)
__HEDDLE_FLOAT_ATOMICS(double)
// clang-format on

__HEDDLE_DEVICE unsigned atomicInc(unsigned* p, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(p, limit, __ATOMIC_RELAXED, "agent");
}
__HEDDLE_DEVICE unsigned atomicDec(unsigned* p, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(p, limit, __ATOMIC_RELAXED, "agent");
}

__HEDDLE_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__HEDDLE_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__HEDDLE_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
