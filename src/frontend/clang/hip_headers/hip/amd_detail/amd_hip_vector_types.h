// ROCm's own headers ask for the vector types by this name.
#pragma once

#include <hip/hip_vector_types.h>
