// Comes before every HIP source: Clang's own header, as under hipcc, and the part of ROCm's math library that Heddle
// does not take from libclc.
#pragma once
#pragma clang system_header

#include <__clang_hip_runtime_wrapper.h>

// A code object cannot declare managed memory on its own; the host has to register it.
#undef __managed__
#define __managed__ __device__

#define __HEDDLE_INLINE __host__ __device__ inline __attribute__((always_inline))
#define __HEDDLE_DEVICE __device__ inline __attribute__((always_inline))

#include <heddle_hip/math.h>
#include <hip/hip_runtime.h>
