// Creating programs, and asking about them. Building is in build.cpp.
#include "opencl/program.h"

#include <algorithm>

#include "opencl/device.h"

namespace heddle::opencl {
namespace {

cl_program create_from_source(cl_context handle, cl_uint count, const char** pieces, const size_t* lengths) {
  const auto context = find<Context>(handle);
  require(count != 0 && pieces != nullptr);
  std::string source;
  for (cl_uint index = 0; index < count; ++index) {
    require(pieces[index] != nullptr);
    std::string_view piece = lengths != nullptr && lengths[index] != 0 ? std::string_view(pieces[index], lengths[index])
                                                                       : std::string_view(pieces[index]);
    // Many programs count the terminator.
    while (piece.ends_with('\0')) piece.remove_suffix(1);
    source += piece;
  }
  return hand_over(make<Program>(context, Program::Origin::source, std::move(source)));
}

cl_program create_from_binary(cl_context handle, cl_uint count, const cl_device_id* devices, const size_t* lengths,
                              const unsigned char** binaries, cl_int* statuses) {
  const auto context = find<Context>(handle);
  require(count != 0 && lengths != nullptr && binaries != nullptr);
  check_devices(count, devices);
  std::optional<Binary> binary;
  cl_int first_error = CL_SUCCESS;
  for (cl_uint index = 0; index < count; ++index) {
    cl_int status = CL_INVALID_VALUE;
    if (lengths[index] != 0 && binaries[index] != nullptr) {
      binary = decode({reinterpret_cast<const char*>(binaries[index]), lengths[index]});
      status = binary ? CL_SUCCESS : CL_INVALID_BINARY;
    }
    if (statuses != nullptr) statuses[index] = status;
    if (first_error == CL_SUCCESS) first_error = status;
  }
  require(first_error == CL_SUCCESS, first_error);
  return hand_over(make<Program>(context, Program::Origin::binary, "", std::move(*binary)));
}

std::span<const KernelCode> kernels_of(const Build& build) {
  require(build.executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  return build.executable->kernels();
}

std::string kernel_names(const Build& build) {
  std::string names;
  for (const KernelCode& kernel : kernels_of(build)) names += (names.empty() ? "" : ";") + kernel.description.name;
  return names;
}

Answer describe_program(cl_program handle, cl_program_info question) {
  const auto program = find<Program>(handle);
  const auto build = program->last_build();
  switch (question) {
    case CL_PROGRAM_REFERENCE_COUNT: return Answer::value<cl_uint>(program->references());
    case CL_PROGRAM_CONTEXT: return Answer::value<cl_context>(program->context->handle());
    case CL_PROGRAM_NUM_DEVICES: return Answer::value<cl_uint>(1);
    case CL_PROGRAM_DEVICES: return Answer::value<cl_device_id>(the_device());
    case CL_PROGRAM_SOURCE: return Answer::text(program->source);
    case CL_PROGRAM_BINARY_SIZES: return Answer::value<size_t>(encode(build->binary).size());
    case CL_PROGRAM_NUM_KERNELS: return Answer::value<size_t>(kernels_of(*build).size());
    case CL_PROGRAM_KERNEL_NAMES: return Answer::text(kernel_names(*build));
    default: throw Failure{CL_INVALID_VALUE};
  }
}

/// For the binary, the application gives a pointer to room that it has measured with `CL_PROGRAM_BINARY_SIZES`.
void get_program_info(cl_program handle, cl_program_info question, size_t room, void* destination, size_t* size) {
  if (question != CL_PROGRAM_BINARIES) {
    describe_program(handle, question).give(room, destination, size);
    return;
  }
  const auto build = find<Program>(handle)->last_build();
  if (destination != nullptr) {
    require(room >= sizeof(char*));
    if (char* bytes = *static_cast<char**>(destination)) std::ranges::copy(encode(build->binary), bytes);
  }
  if (size != nullptr) *size = sizeof(char*);
}

Answer describe_build(cl_program handle, cl_device_id device, cl_program_build_info question) {
  const auto build = find<Program>(handle)->last_build();
  check_device(device);
  switch (question) {
    case CL_PROGRAM_BUILD_STATUS: return Answer::value<cl_build_status>(build->status);
    case CL_PROGRAM_BUILD_OPTIONS: return Answer::text(build->options);
    case CL_PROGRAM_BUILD_LOG: return Answer::text(build->log);
    case CL_PROGRAM_BINARY_TYPE: return Answer::value<cl_program_binary_type>(build->binary.type);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

Program::Program(std::shared_ptr<Context> context, Origin origin, std::string source, Binary binary)
    : context(std::move(context)),
      origin(origin),
      source(std::move(source)),
      build_(std::make_shared<Build>(Build{.binary = std::move(binary)})) {}

std::shared_ptr<const Build> Program::last_build() const {
  const std::scoped_lock lock(mutex_);
  return build_;
}

Build Program::begin_build(const char* options) {
  const std::scoped_lock lock(mutex_);
  require(kernels_ == 0 && build_->status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION);
  Build build = {.status = CL_BUILD_IN_PROGRESS, .options = options != nullptr ? options : ""};
  if (origin == Origin::binary) build.binary = build_->binary;
  build_ = std::make_shared<Build>(build);
  return build;
}

void Program::end_build(Build build) {
  const std::scoped_lock lock(mutex_);
  build_ = std::make_shared<Build>(std::move(build));
}

std::shared_ptr<Executable> Program::attach_kernel() {
  const std::scoped_lock lock(mutex_);
  require(build_->executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  ++kernels_;
  return build_->executable;
}

void Program::detach_kernel() {
  const std::scoped_lock lock(mutex_);
  --kernels_;
}

void add_program_entries(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = creator<create_from_source>;
  table.clCreateProgramWithBinary = creator<create_from_binary>;
  table.clRetainProgram = entry<retain<Program>>;
  table.clReleaseProgram = entry<release<Program>>;
  table.clGetProgramInfo = entry<get_program_info>;
  table.clGetProgramBuildInfo = entry<query<describe_build, cl_program, cl_device_id>>;
}

}  // namespace heddle::opencl
