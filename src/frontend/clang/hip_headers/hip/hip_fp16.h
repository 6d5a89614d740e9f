#pragma once
#pragma clang system_header

#include <heddle_hip/small_floats.h>

__HEDDLE_SMALL_TYPES(__half, __half2, _Float16)
__HEDDLE_SMALL_FUNCTIONS(__half, __half2, half)

using half = __half;
using half2 = __half2;
