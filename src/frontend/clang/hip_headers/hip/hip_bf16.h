#pragma once
#pragma clang system_header

#include <heddle_hip/small_floats.h>

__HEDDLE_SMALL_TYPES(__hip_bfloat16, __hip_bfloat162, __bf16)
__HEDDLE_SMALL_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
