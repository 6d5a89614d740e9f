// Host code is only parsed. ROCm's declarations serve where they are installed, and the common ones otherwise.
#pragma once
#pragma clang system_header

#if __has_include_next(<hip/hip_runtime_api.h>)
#include_next <hip/hip_runtime_api.h>
#else
#include <heddle_hip/host_api.h>
#endif
