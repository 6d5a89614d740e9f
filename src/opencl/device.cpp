#include "opencl/device.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <optional>

#include "driver/objects.h"
#include "execute/host.h"
#include "support/error.h"

namespace heddle::opencl {
namespace {

constexpr cl_device_fp_config ieee_arithmetic =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// 0 if the variable is unset or empty.
uint32_t read_number(const char* name) {
  const std::string_view text = environment(name);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (text.empty() || (error == std::errc() && end == text.end())) return number;
  throw UsageError(fmt::format("{} must be a number, not '{}'", name, text));
}

Settings read_settings() {
  Settings result{.max_registers = read_number("HEDDLE_MAX_REGISTERS")};
  execute::host_settings().threads = read_number("HEDDLE_THREADS");
  const std::string_view sanitize = environment("HEDDLE_SANITIZE");
  if (!sanitize.empty() && sanitize != "0" && sanitize != "1") {
    throw UsageError(fmt::format("HEDDLE_SANITIZE must be 0 or 1, not '{}'", sanitize));
  }
  result.sanitizes = sanitize == "1";
  try {
    if (const std::string_view target = environment("HEDDLE_TARGET"); !target.empty()) result.chip = &find_chip(target);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("HEDDLE_TARGET: {}", error.what()));
  }
  if (result.sanitizes && result.chip != nullptr && result.chip->is_amd()) {
    throw UsageError(
        fmt::format("HEDDLE_SANITIZE does not work on code for {}; unset HEDDLE_TARGET", result.chip->name));
  }
  return result;
}

void get_devices(cl_platform_id platform, cl_device_type types, cl_uint room, cl_device_id* devices, cl_uint* count) {
  require(platform == nullptr || platform == the_platform(), CL_INVALID_PLATFORM);
  require(devices != nullptr ? room != 0 : count != nullptr);
  if (count != nullptr) *count = 0;
  check_device_type(types);
  if (devices != nullptr) *devices = the_device();
  if (count != nullptr) *count = 1;
}

/// The answers of type `cl_uint`, which `cl_bool` and the enumerations are too.
std::optional<cl_uint> number_for(cl_device_info question) {
  switch (question) {
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC:
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_REFERENCE_COUNT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return 1;
    case CL_DEVICE_VENDOR_ID:
    case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF:
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    case CL_DEVICE_IMAGE_SUPPORT:
    case CL_DEVICE_MAX_READ_IMAGE_ARGS:
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
    case CL_DEVICE_MAX_SAMPLERS: return 0;
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return 3;
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return 1000;
    case CL_DEVICE_ADDRESS_BITS: return 64;
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return 8 * limits::buffer_alignment;
    case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE:
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return limits::buffer_alignment;
    case CL_DEVICE_MAX_CONSTANT_ARGS: return 8;
    case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return CL_READ_WRITE_CACHE;
    case CL_DEVICE_LOCAL_MEM_TYPE: return CL_LOCAL;
    default: return {};
  }
}

/// The answers of 64 bits: sizes and bit fields.
std::optional<cl_ulong> wide_number_for(cl_device_info question) {
  static_assert(sizeof(size_t) == sizeof(cl_ulong));
  switch (question) {
    case CL_DEVICE_TYPE: return CL_DEVICE_TYPE_GPU;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return limits::group_size;
    case CL_DEVICE_GLOBAL_MEM_SIZE: return limits::global_bytes;
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return limits::buffer_bytes;
    case CL_DEVICE_LOCAL_MEM_SIZE: return limits::local_bytes;
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return limits::constant_bytes;
    case CL_DEVICE_MAX_PARAMETER_SIZE: return 4096;
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
    case CL_DEVICE_PRINTF_BUFFER_SIZE: return 1 << 20;
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return 1;
    case CL_DEVICE_SINGLE_FP_CONFIG: return ieee_arithmetic | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    case CL_DEVICE_DOUBLE_FP_CONFIG: return ieee_arithmetic;
    case CL_DEVICE_EXECUTION_CAPABILITIES: return CL_EXEC_KERNEL;
    case CL_DEVICE_QUEUE_PROPERTIES: return CL_QUEUE_PROFILING_ENABLE;
    case CL_DEVICE_HALF_FP_CONFIG:
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: return 0;
    default: return {};
  }
}

std::string device_name() {
  const Chip* chip = settings().chip;
  return fmt::format("Heddle {} on the CPU", chip != nullptr ? chip->name : "IR");
}

Answer describe_device(cl_device_id device, cl_device_info question) {
  check_device(device);
  if (const auto number = number_for(question)) return Answer::value<cl_uint>(*number);
  if (const auto number = wide_number_for(question)) return Answer::value<cl_ulong>(*number);
  switch (question) {
    case CL_DEVICE_NAME: return Answer::text(device_name());
    case CL_DEVICE_VENDOR: return Answer::text("Heddle");
    case CL_DEVICE_VERSION: return Answer::text(opencl_version);
    case CL_DRIVER_VERSION: return Answer::text(HEDDLE_VERSION);
    case CL_DEVICE_OPENCL_C_VERSION: return Answer::text("OpenCL C 1.2 Heddle");
    case CL_DEVICE_PROFILE: return Answer::text("FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS: return Answer::text(opencl_extensions);
    case CL_DEVICE_BUILT_IN_KERNELS: return Answer::text("");
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return Answer::list<size_t>(limits::group_extents);
    case CL_DEVICE_PLATFORM: return Answer::value<cl_platform_id>(the_platform());
    case CL_DEVICE_PARENT_DEVICE: return Answer::value<cl_device_id>(nullptr);
    case CL_DEVICE_PARTITION_PROPERTIES: return Answer::value<cl_device_partition_property>(0);
    case CL_DEVICE_PARTITION_TYPE: return Answer::list<cl_device_partition_property>({});
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

const Settings& settings() {
  static const Settings read = read_settings();
  return read;
}

cl_device_id the_device() {
  static const cl_icd_dispatch* device = &dispatch_table();
  return reinterpret_cast<cl_device_id>(&device);
}

void check_devices(cl_uint count, const cl_device_id* devices) {
  for (cl_device_id device : list_of(count, devices)) check_device(device);
}

void check_device_type(cl_device_type types) {
  constexpr cl_device_type ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
  constexpr cl_device_type known = ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  require(types == CL_DEVICE_TYPE_ALL || (types != 0 && (types & ~known) == 0), CL_INVALID_DEVICE_TYPE);
  require((types & ours) != 0, CL_DEVICE_NOT_FOUND);
  settings();  // A wrong setting is best reported before the application has a device.
}

void add_device_entries(cl_icd_dispatch& table) {
  table.clGetDeviceIDs = entry<get_devices>;
  table.clGetDeviceInfo = entry<query<describe_device, cl_device_id>>;
  table.clRetainDevice = table.clReleaseDevice = entry<check_device>;
  table.clRetainDeviceEXT = table.clReleaseDeviceEXT = entry<check_device>;
}

}  // namespace heddle::opencl
