#include "driver/toolkit.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "driver/process.h"

namespace heddle {
namespace {

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

bool has_headers(const std::string& folder) { return is_readable(folder + "/include/cuda_runtime.h"); }

}  // namespace

std::string toolkit_folder() {
  for (const char* const name : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* const folder = std::getenv(name);
    if (folder != nullptr && *folder != 0) return folder;
  }
  std::error_code error;
  const std::filesystem::path nvcc = std::filesystem::canonical(find_on_path("nvcc"), error);
  const std::string folder = nvcc.parent_path().parent_path();
  return !error && has_headers(folder) ? folder : "/usr/local/cuda";
}

std::string find_toolkit() {
  const std::string folder = toolkit_folder();
  return has_headers(folder) ? folder : "";
}

std::string find_libdevice() {
  const std::string path = toolkit_folder() + "/nvvm/libdevice/libdevice.10.bc";
  return is_readable(path) ? path : "";
}

std::string find_rocm_headers() {
  const char* const chosen = std::getenv("ROCM_PATH");
  const std::string folder = std::string(chosen != nullptr && *chosen != 0 ? chosen : "/opt/rocm") + "/include";
  return is_readable(folder + "/hip/hip_runtime_api.h") ? folder : "";
}

}  // namespace heddle
