// The CUDA toolkit and ROCm, which are optional and found at run time.
#pragma once

#include <string>

namespace heddle {

/// The folder that `CUDA_HOME` or `CUDA_PATH` names, else that of the nvcc on `PATH`, else /usr/local/cuda. It need not
/// exist.
std::string toolkit_folder();

/// `toolkit_folder()` if it has the headers, and otherwise empty.
std::string find_toolkit();

/// The file, or empty.
std::string find_libdevice();

/// The `include` folder of `ROCM_PATH`, else of /opt/rocm, if it has HIP's headers. Otherwise empty.
std::string find_rocm_headers();

}  // namespace heddle
