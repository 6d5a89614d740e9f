// The platform, and the three symbols by which a loader finds it.

#include "opencl/device.h"

namespace heddle::opencl {
namespace {

void get_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  require(platforms != nullptr ? room != 0 : count != nullptr);
  if (platforms != nullptr) *platforms = the_platform();
  if (count != nullptr) *count = 1;
}

void check_platform(cl_platform_id platform) { require(platform == the_platform(), CL_INVALID_PLATFORM); }

Answer describe_platform(cl_platform_id platform, cl_platform_info question) {
  if (platform != nullptr) check_platform(platform);
  switch (question) {
    case CL_PLATFORM_PROFILE: return Answer::text("FULL_PROFILE");
    case CL_PLATFORM_VERSION: return Answer::text(opencl_version);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
    case CL_PLATFORM_ICD_SUFFIX_KHR: return Answer::text("Heddle");
    case CL_PLATFORM_EXTENSIONS: return Answer::text("cl_khr_icd");
    default: throw Failure{CL_INVALID_VALUE};
  }
}

constexpr auto get_platform_info = entry<query<describe_platform, cl_platform_id>>;

void* find_extension(const char* name) noexcept {
  const bool is_known = name != nullptr && std::string_view(name) == "clIcdGetPlatformIDsKHR";
  return is_known ? reinterpret_cast<void*>(entry<get_platforms>) : nullptr;
}

void* find_platform_extension(cl_platform_id platform, const char* name) noexcept {
  return platform == the_platform() ? find_extension(name) : nullptr;
}

}  // namespace

cl_platform_id the_platform() {
  static const cl_icd_dispatch* platform = &dispatch_table();
  return reinterpret_cast<cl_platform_id>(&platform);
}

void add_platform_entries(cl_icd_dispatch& table) {
  table.clGetPlatformIDs = entry<get_platforms>;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetExtensionFunctionAddress = find_extension;
  table.clGetExtensionFunctionAddressForPlatform = find_platform_extension;
  table.clUnloadPlatformCompiler = entry<check_platform>;
  table.clUnloadCompiler = [] { return CL_SUCCESS; };
}

}  // namespace heddle::opencl

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): Khronos's headers declare these.
extern "C" {

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return heddle::opencl::entry<heddle::opencl::get_platforms>(room, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info question, size_t room,
                                                        void* destination, size_t* size) {
  return heddle::opencl::get_platform_info(platform, question, room, destination, size);
}

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  return heddle::opencl::find_extension(name);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
