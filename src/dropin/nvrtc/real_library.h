// NVIDIA's own NVRTC, which is optional and found at run time, and this library's place on disk.
#pragma once

#include <filesystem>

namespace heddle::dropin {

/// The file of the stand-in, such as `build/lib/heddle/libnvrtc.so.13`.
const std::filesystem::path& own_library();

/// Loads it on first use.
bool has_real_library();

/// Null if there is no real library, or if it lacks the function.
void* real_function(const char* name);

}  // namespace heddle::dropin
