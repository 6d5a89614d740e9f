// Building, compiling and linking. Each has ended, and has called its callback, by the time that it returns.

#include <fmt/core.h>

#include <algorithm>

#include "opencl/build_options.h"
#include "opencl/device.h"
#include "opencl/float_environment.h"
#include "opencl/program.h"
#include "support/error.h"

namespace heddle::opencl {
namespace {

using Notify = void (*)(cl_program program, void* user_data);

/// What the three calls have in common.
struct Request {
  Request(cl_uint device_count, const cl_device_id* devices, const char* options, Notify notify, void* user_data)
      : options(options), notify(notify), user_data(user_data) {
    require(notify != nullptr || user_data == nullptr);
    check_devices(device_count, devices);
  }

  const char* options;
  Notify notify;
  void* user_data;
};

struct ErrorCodes {
  cl_int bad_options;
  cl_int failure;
};

/// Has `steps` fill in a new build, and puts what goes wrong in its log. Returns the error code.
cl_int attempt(Program& program, const Request& request, ErrorCodes codes, const std::function<void(Build&)>& steps) {
  Build build = program.begin_build(request.options);
  cl_int code = codes.failure;
  try {
    const DefaultFloatEnvironment environment;
    steps(build);
    code = CL_SUCCESS;
  } catch (const InputError& error) {
    build.log += fmt::format("{}\n", error.what());
  } catch (const UsageError& error) {
    build.log += fmt::format("error: {}\n", error.what());
    code = codes.bad_options;
  } catch (const std::bad_alloc&) {
    code = CL_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& error) {
    build.log += fmt::format("heddle: internal error: {}\n", error.what());
  }
  build.status = code == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  program.end_build(std::move(build));
  if (request.notify != nullptr) request.notify(program.handle(), request.user_data);
  return code;
}

Binary compile(const Program& program, Build& build, std::vector<OpenclHeader> headers, bool is_whole_program) {
  BuildOptions options = parse_compiler_options(build.options);
  const OpenclUnit unit = {.source = program.source,
                           .path = "<source>",
                           .clang_flags = std::move(options.clang_flags),
                           .headers = std::move(headers),
                           .is_whole_program = is_whole_program};
  return {CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, options.optimises, compile_opencl(unit, build.log)};
}

void make_executable(const Program& program, Build& build, Binary binary) {
  build.executable = std::make_shared<Executable>(program.context, binary);
  build.binary = std::move(binary);
  build.binary.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

void build_program(cl_program handle, cl_uint device_count, const cl_device_id* devices, const char* options,
                   Notify notify, void* user_data) {
  const auto program = find<Program>(handle);
  const Request request(device_count, devices, options, notify, user_data);
  require(program->origin != Program::Origin::link, CL_INVALID_OPERATION);
  const cl_int code =
      attempt(*program, request, {CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE}, [&](Build& build) {
        const bool optimises = parse_compiler_options(build.options).optimises;
        const bool has_source = program->origin == Program::Origin::source;
        Binary binary = has_source ? compile(*program, build, {}, /*is_whole_program=*/true) : build.binary;
        binary.optimises &= optimises;
        make_executable(*program, build, std::move(binary));
      });
  require(code == CL_SUCCESS, code);
}

std::vector<OpenclHeader> find_headers(std::span<const cl_program> programs, std::span<const char* const> names) {
  std::vector<OpenclHeader> headers;
  for (size_t index = 0; index < programs.size(); ++index) {
    require(names[index] != nullptr);
    const auto header = find<Program>(programs[index]);
    require(header->origin == Program::Origin::source, CL_INVALID_OPERATION);
    const auto has_name = [&](const OpenclHeader& earlier) { return earlier.name == names[index]; };
    if (std::ranges::none_of(headers, has_name)) headers.push_back({names[index], header->source});
  }
  return headers;
}

void compile_program(cl_program handle, cl_uint device_count, const cl_device_id* devices, const char* options,
                     cl_uint header_count, const cl_program* header_programs, const char** header_names, Notify notify,
                     void* user_data) {
  const auto program = find<Program>(handle);
  const Request request(device_count, devices, options, notify, user_data);
  const auto headers = find_headers(list_of(header_count, header_programs), list_of(header_count, header_names));
  require(program->origin == Program::Origin::source, CL_INVALID_OPERATION);
  const cl_int code =
      attempt(*program, request, {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE},
              [&](Build& build) { build.binary = compile(*program, build, headers, /*is_whole_program=*/false); });
  require(code == CL_SUCCESS, code);
}

/// A link that fails still gives the application a program, for the sake of its log.
void link_into(cl_program* result, cl_context handle, const Request& request, std::span<const cl_program> inputs) {
  const auto program = make<Program>(find<Context>(handle), Program::Origin::link);
  require(!inputs.empty());
  std::vector<std::string> objects;
  bool optimises = true;
  for (cl_program input : inputs) {
    const auto built = find<Program>(input)->last_build();
    const cl_program_binary_type type = built->binary.type;
    require(type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_INVALID_OPERATION);
    objects.push_back(built->binary.object);
    optimises &= built->binary.optimises;
  }
  BuildOptions options;
  try {
    options = parse_linker_options(request.options != nullptr ? request.options : "");
  } catch (const UsageError&) {
    throw Failure{CL_INVALID_LINKER_OPTIONS};
  }

  *result = hand_over(program);
  const cl_int code = attempt(*program, request, {CL_LINK_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE}, [&](Build& build) {
    Binary binary = {CL_PROGRAM_BINARY_TYPE_LIBRARY, optimises, link_objects(objects)};
    if (options.creates_library) {
      build.binary = std::move(binary);
    } else {
      make_executable(*program, build, std::move(binary));
    }
  });
  require(code == CL_SUCCESS, code);
}

cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id* devices, const char* options,
                        cl_uint input_count, const cl_program* inputs, Notify notify, void* user_data,
                        cl_int* error) noexcept {
  cl_program result = nullptr;
  cl_int code = CL_SUCCESS;
  try {
    link_into(&result, context, {device_count, devices, options, notify, user_data}, list_of(input_count, inputs));
  } catch (...) {
    code = current_error();
  }
  if (error != nullptr) *error = code;
  return result;
}

}  // namespace

void add_build_entries(cl_icd_dispatch& table) {
  table.clBuildProgram = entry<build_program>;
  table.clCompileProgram = entry<compile_program>;
  table.clLinkProgram = link_program;
}

}  // namespace heddle::opencl
