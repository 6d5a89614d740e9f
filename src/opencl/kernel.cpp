#include "opencl/kernel.h"

#include <algorithm>
#include <cstring>

#include "opencl/device.h"

namespace heddle::opencl {
namespace {

execute::Argument value_argument(const Parameter& parameter, std::span<const uint8_t> bytes) {
  if (parameter.aggregate_size != 0) {
    // A vector of three is given as one of four.
    execute::Aggregate aggregate{{bytes.begin(), bytes.end()}};
    aggregate.bytes.resize(parameter.aggregate_size);
    return aggregate;
  }
  execute::Scalar scalar = {.type = parameter.type, .is_float = parameter.is_float};
  std::memcpy(&scalar.bits, bytes.data(), std::min(bytes.size(), sizeof scalar.bits));
  return scalar;
}

cl_kernel create_kernel(cl_program handle, const char* name) {
  const auto program = find<Program>(handle);
  require(name != nullptr);
  return hand_over(make<Kernel>(program, name));
}

void create_all_kernels(cl_program handle, cl_uint room, cl_kernel* handles, cl_uint* count) {
  const auto program = find<Program>(handle);
  const auto executable = program->last_build()->executable;
  require(executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  if (handles != nullptr) {
    require(room >= executable->kernels().size());
    std::vector<std::shared_ptr<Kernel>> kernels;
    for (const KernelCode& code : executable->kernels())
      kernels.push_back(make<Kernel>(program, code.description.name));
    std::ranges::transform(kernels, handles, hand_over<Kernel>);
  }
  if (count != nullptr) *count = executable->kernels().size();
}

void set_kernel_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  find<Kernel>(kernel)->set_argument(index, size, value);
}

Answer describe_kernel(cl_kernel handle, cl_kernel_info question) {
  const auto kernel = find<Kernel>(handle);
  const KernelDescription& description = kernel->code().description;
  switch (question) {
    case CL_KERNEL_FUNCTION_NAME: return Answer::text(description.name);
    case CL_KERNEL_NUM_ARGS: return Answer::value<cl_uint>(description.arguments.size());
    case CL_KERNEL_REFERENCE_COUNT: return Answer::value<cl_uint>(kernel->references());
    case CL_KERNEL_CONTEXT: return Answer::value<cl_context>(kernel->context->handle());
    case CL_KERNEL_PROGRAM: return Answer::value<cl_program>(kernel->program->handle());
    case CL_KERNEL_ATTRIBUTES: return Answer::text(description.attributes);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

Answer describe_work_group(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info question) {
  const auto kernel = find<Kernel>(handle);
  if (device != nullptr) check_device(device);
  const auto [x, y, z] = kernel->code().description.required_block;
  switch (question) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return Answer::value<size_t>(
          std::min<size_t>(x != 0 ? thread_count({x, y, z}) : SIZE_MAX, kernel->code().largest_group));
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return Answer::list<size_t>(std::array<size_t, 3>{x, y, z});
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return Answer::value<size_t>(settings().chip != nullptr ? settings().chip->waves.wave_size : warp_size);
    case CL_KERNEL_LOCAL_MEM_SIZE: return Answer::value<cl_ulong>(kernel->local_bytes());
    case CL_KERNEL_PRIVATE_MEM_SIZE: return Answer::value<cl_ulong>(kernel->code().private_bytes);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

cl_kernel_arg_address_qualifier address_qualifier(Space space) {
  switch (space) {
    case Space::global: return CL_KERNEL_ARG_ADDRESS_GLOBAL;
    case Space::constant: return CL_KERNEL_ARG_ADDRESS_CONSTANT;
    case Space::shared: return CL_KERNEL_ARG_ADDRESS_LOCAL;
    default: return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_type_qualifier type_qualifiers(const KernelArgument& argument) {
  return (argument.is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) | (argument.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (argument.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

Answer describe_argument(cl_kernel handle, cl_uint index, cl_kernel_arg_info question) {
  const auto kernel = find<Kernel>(handle);
  require(index < kernel->code().description.arguments.size(), CL_INVALID_ARG_INDEX);
  const KernelArgument& argument = kernel->code().description.arguments[index];
  switch (question) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return Answer::value<cl_kernel_arg_address_qualifier>(address_qualifier(argument.space));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return Answer::value<cl_kernel_arg_access_qualifier>(CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_NAME: return Answer::text(argument.type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return Answer::value<cl_kernel_arg_type_qualifier>(type_qualifiers(argument));
    case CL_KERNEL_ARG_NAME: return Answer::text(argument.name);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

Kernel::Kernel(const std::shared_ptr<Program>& program, std::string_view name)
    : context(program->context), program(program), executable(program->attach_kernel()) {
  try {
    for (const KernelCode& code : executable->kernels()) {
      if (code.description.name == name) code_ = &code;
    }
    require(code_ != nullptr, CL_INVALID_KERNEL_NAME);
    settings_.resize(code_->parameters.size());
  } catch (...) {
    program->detach_kernel();
    throw;
  }
}

Kernel::~Kernel() { program->detach_kernel(); }

Kernel::Setting Kernel::buffer_setting(size_t size, const void* value) const {
  require(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
  cl_mem handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, size);
  if (handle == nullptr) return {execute::Scalar{.type = Type::b64}};
  const auto buffer = opencl::find<Buffer>(handle);
  require(buffer->context == context, CL_INVALID_MEM_OBJECT);
  return {buffer->address, buffer};
}

void Kernel::set_argument(cl_uint index, size_t size, const void* value) {
  require(index < settings_.size(), CL_INVALID_ARG_INDEX);
  const KernelArgument& argument = code_->description.arguments[index];
  Setting setting;
  if (argument.space == Space::global || argument.space == Space::constant) {
    setting = buffer_setting(size, value);
  } else if (argument.space == Space::shared) {
    require(value == nullptr, CL_INVALID_ARG_VALUE);
    require(size != 0 && size <= UINT32_MAX, CL_INVALID_ARG_SIZE);
    setting.value = execute::SharedBytes{size};
  } else {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    require(size == argument.size, CL_INVALID_ARG_SIZE);
    setting.value = value_argument(code_->parameters[index], {static_cast<const uint8_t*>(value), size});
  }
  const std::scoped_lock lock(mutex_);
  settings_[index] = std::move(setting);
}

Bindings Kernel::bindings() const {
  Bindings bindings;
  const std::scoped_lock lock(mutex_);
  for (const std::optional<Setting>& setting : settings_) {
    require(setting.has_value(), CL_INVALID_KERNEL_ARGS);
    const auto* shared = std::get_if<execute::SharedBytes>(&setting->value);
    bindings.arguments.push_back(shared != nullptr ? execute::SharedBytes{padded_size(shared->size)} : setting->value);
    if (!std::holds_alternative<execute::DeviceAddress>(setting->value)) continue;
    require(bindings.buffers.emplace_back(setting->buffer.lock()) != nullptr, CL_INVALID_KERNEL_ARGS);
  }
  return bindings;
}

uint64_t Kernel::local_bytes() const {
  const std::scoped_lock lock(mutex_);
  uint64_t bytes = code_->local_bytes;
  for (const std::optional<Setting>& setting : settings_) {
    const auto* shared = setting ? std::get_if<execute::SharedBytes>(&setting->value) : nullptr;
    if (shared != nullptr) bytes += shared->size;
  }
  return bytes;
}

void add_kernel_entries(cl_icd_dispatch& table) {
  table.clCreateKernel = creator<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_all_kernels>;
  table.clRetainKernel = entry<retain<Kernel>>;
  table.clReleaseKernel = entry<release<Kernel>>;
  table.clSetKernelArg = entry<set_kernel_argument>;
  table.clGetKernelInfo = entry<query<describe_kernel, cl_kernel>>;
  table.clGetKernelWorkGroupInfo = entry<query<describe_work_group, cl_kernel, cl_device_id>>;
  table.clGetKernelArgInfo = entry<query<describe_argument, cl_kernel, cl_uint>>;
}

}  // namespace heddle::opencl
