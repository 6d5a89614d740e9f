#pragma once
#pragma clang system_header

#if __has_include_next(<hip/hip_version.h>)
#include_next <hip/hip_version.h>
#else
// The version whose device functions these headers follow.
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 2
#define HIP_VERSION_PATCH 0
#define HIP_VERSION 60200000
#endif
