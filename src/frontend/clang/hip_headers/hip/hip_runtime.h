// HIP's device functions, written over Clang's built-in functions so that ROCm need not be installed.
#pragma once
#pragma clang system_header

#include <assert.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <type_traits>

using uchar = unsigned char;
using ullong = unsigned long long;

#ifndef __forceinline__
#define __forceinline__ inline __attribute__((always_inline))
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))

// The second bound, of waves for each SIMD, is only a hint.
#define __HEDDLE_FIRST(first, ...) first
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, __HEDDLE_FIRST(__VA_ARGS__, ))))

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, ...) \
  do {                                                                         \
    (kernel)<<<(blocks), (threads), (shared_bytes), (stream)>>>(__VA_ARGS__);  \
  } while (0)

extern "C" {
__device__ __attribute__((const)) size_t __ockl_get_local_id(unsigned axis);
__device__ __attribute__((const)) size_t __ockl_get_group_id(unsigned axis);
__device__ __attribute__((const)) size_t __ockl_get_local_size(unsigned axis);
__device__ __attribute__((const)) size_t __ockl_get_num_groups(unsigned axis);
__device__ int printf(const char* format, ...);
__device__ void __assertfail(const char* text, const char* file, unsigned line, const char* function, size_t);

__HEDDLE_DEVICE void __assert_fail(const char* text, const char* file, unsigned line, const char* function) {
  __assertfail(text, file, line, function, 1);
}
}

namespace std {
using ::printf;
}

/// `threadIdx` or one of its kin: an object with no contents, whose members are read by functions.
template <size_t (*read)(unsigned)>
struct __heddle_index {
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;
  static __HEDDLE_DEVICE unsigned get_x() { return read(0); }
  static __HEDDLE_DEVICE unsigned get_y() { return read(1); }
  static __HEDDLE_DEVICE unsigned get_z() { return read(2); }
  __HEDDLE_DEVICE operator dim3() const { return {x, y, z}; }
  __HEDDLE_DEVICE operator uint3() const { return {x, y, z}; }
};
static constexpr __device__ __heddle_index<__ockl_get_local_id> threadIdx{};
static constexpr __device__ __heddle_index<__ockl_get_group_id> blockIdx{};
static constexpr __device__ __heddle_index<__ockl_get_local_size> blockDim{};
static constexpr __device__ __heddle_index<__ockl_get_num_groups> gridDim{};

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

static __HEDDLE_DEVICE void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
static __HEDDLE_DEVICE void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
static __HEDDLE_DEVICE void abort() { __builtin_trap(); }
static __HEDDLE_DEVICE void __trap() { __builtin_trap(); }

namespace std {
using ::memcpy;
using ::memset;
}  // namespace std

#include <heddle_hip/atomics.h>
#include <heddle_hip/intrinsics.h>
#include <heddle_hip/lanes.h>
