// The common part of HIP's host interface, for a machine without ROCm's headers. Host code is parsed, since it
// instantiates kernels, and then dropped: so only these names and types matter, and no value or layout does.
#pragma once
#pragma clang system_header

#include <hip/hip_version.h>
#include <stddef.h>
#include <stdint.h>

struct dim3 {
  uint32_t x, y, z;
  __host__ __device__ constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

// clang-format off
enum hipError_t {
  hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorNotInitialized, hipErrorInvalidConfiguration, hipErrorInvalidSymbol, hipErrorInvalidDevicePointer,
  hipErrorNoDevice, hipErrorInvalidDevice, hipErrorNotFound, hipErrorNotReady, hipErrorIllegalAddress,
  hipErrorLaunchOutOfResources, hipErrorLaunchFailure, hipErrorNotSupported, hipErrorUnknown
};
enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault
};
enum hipDeviceAttribute_t {
  hipDeviceAttributeWarpSize, hipDeviceAttributeMultiprocessorCount, hipDeviceAttributeMaxThreadsPerBlock,
  hipDeviceAttributeMaxThreadsPerMultiProcessor, hipDeviceAttributeMaxSharedMemoryPerBlock,
  hipDeviceAttributeMaxRegistersPerBlock, hipDeviceAttributeClockRate, hipDeviceAttributeManagedMemory,
  hipDeviceAttributeComputeCapabilityMajor, hipDeviceAttributeComputeCapabilityMinor
};
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize, hipFuncAttributePreferredSharedMemoryCarveout };
enum : unsigned {
  hipStreamDefault, hipStreamNonBlocking, hipEventDefault, hipEventBlockingSync, hipEventDisableTiming,
  hipHostMallocDefault, hipHostMallocPortable, hipHostMallocMapped, hipHostRegisterDefault, hipMemAttachGlobal,
  hipMemAttachHost
};
// clang-format on

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipDeviceptr_t = void*;
#define hipStreamPerThread ((hipStream_t)2)
#define hipCpuDeviceId (-1)

struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, maxSharedMemoryPerMultiProcessor;
  int major, minor, warpSize, regsPerBlock, multiProcessorCount, l2CacheSize;
  int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
  int clockRate, memoryClockRate, memoryBusWidth, pciBusID, pciDeviceID, pciDomainID;
  int concurrentKernels, canMapHostMemory, managedMemory, integrated, cooperativeLaunch;
};

struct hipFuncAttributes {
  size_t constSizeBytes, localSizeBytes, sharedSizeBytes;
  int maxThreadsPerBlock, numRegs;
};

extern "C" {
// Clang turns `<<<...>>>` into these two.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0, hipStream_t = nullptr);
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                           hipStream_t = nullptr);

const char* hipGetErrorName(hipError_t);
const char* hipGetErrorString(hipError_t);
hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();

hipError_t hipInit(unsigned flags);
hipError_t hipDriverGetVersion(int*);
hipError_t hipRuntimeGetVersion(int*);
hipError_t hipGetDeviceCount(int*);
hipError_t hipGetDevice(int*);
hipError_t hipSetDevice(int);
hipError_t hipGetDeviceProperties(hipDeviceProp_t*, int device);
hipError_t hipDeviceGetAttribute(int*, hipDeviceAttribute_t, int device);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceReset();
hipError_t hipFuncGetAttributes(hipFuncAttributes*, const void* kernel);
hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute, int);

hipError_t hipFree(void*);
hipError_t hipFreeAsync(void*, hipStream_t);
hipError_t hipHostFree(void*);
hipError_t hipHostRegister(void*, size_t, unsigned flags);
hipError_t hipHostUnregister(void*);
hipError_t hipHostGetDevicePointer(void**, void* host, unsigned flags);
hipError_t hipMemGetInfo(size_t* free, size_t* total);
hipError_t hipMemPrefetchAsync(const void*, size_t, int device, hipStream_t = nullptr);
hipError_t hipMemset(void*, int, size_t);
hipError_t hipMemsetAsync(void*, int, size_t, hipStream_t = nullptr);
hipError_t hipMemcpy(void*, const void*, size_t, hipMemcpyKind);
hipError_t hipMemcpyAsync(void*, const void*, size_t, hipMemcpyKind, hipStream_t = nullptr);
hipError_t hipMemcpyHtoD(hipDeviceptr_t, const void*, size_t);
hipError_t hipMemcpyDtoH(void*, hipDeviceptr_t, size_t);
hipError_t hipMemcpyDtoD(hipDeviceptr_t, hipDeviceptr_t, size_t);
hipError_t hipMemcpy2D(void*, size_t pitch, const void*, size_t from_pitch, size_t width, size_t height, hipMemcpyKind);

hipError_t hipStreamCreate(hipStream_t*);
hipError_t hipStreamCreateWithFlags(hipStream_t*, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t);
hipError_t hipStreamQuery(hipStream_t);
hipError_t hipStreamSynchronize(hipStream_t);
hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned flags = 0);

hipError_t hipEventCreate(hipEvent_t*);
hipError_t hipEventCreateWithFlags(hipEvent_t*, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t);
hipError_t hipEventQuery(hipEvent_t);
hipError_t hipEventRecord(hipEvent_t, hipStream_t = nullptr);
hipError_t hipEventSynchronize(hipEvent_t);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);
}

// clang-format off
template <class T> hipError_t hipMalloc(T**, size_t);
template <class T> hipError_t hipMallocAsync(T**, size_t, hipStream_t);
template <class T> hipError_t hipMallocManaged(T**, size_t, unsigned flags = 0);
template <class T> hipError_t hipMallocPitch(T**, size_t* pitch, size_t width, size_t height);
template <class T> hipError_t hipHostMalloc(T**, size_t, unsigned flags = 0);
template <class T> hipError_t hipGetSymbolAddress(void**, const T& symbol);
template <class T> hipError_t hipMemcpyToSymbol(const T&, const void*, size_t, size_t offset = 0, hipMemcpyKind = {});
template <class T> hipError_t hipMemcpyFromSymbol(void*, const T&, size_t, size_t offset = 0, hipMemcpyKind = {});
template <class Kernel> hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int*, Kernel, int threads, size_t);
template <class Kernel> hipError_t hipOccupancyMaxPotentialBlockSize(int*, int*, Kernel, size_t = 0, int limit = 0);
// clang-format on
