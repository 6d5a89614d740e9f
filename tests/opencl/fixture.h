// A context and a queue on Heddle's platform, and short ways to make the objects that a test needs.
#pragma once

#include <CL/cl.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace heddle::test {

#define EXPECT_OK(call) EXPECT_EQ((call), CL_SUCCESS)

using Ints = std::vector<int>;

/// The answer of a `clGet...Info` function, which must have exactly that type's size.
template <typename Value>
Value ask(auto function, auto... arguments) {
  Value value{};
  size_t size = 0;
  EXPECT_OK(function(arguments..., sizeof(Value), static_cast<void*>(&value), &size));
  EXPECT_EQ(size, sizeof(Value));
  return value;
}

std::string ask_text(auto function, auto... arguments) {
  size_t size = 1;
  EXPECT_OK(function(arguments..., 0, nullptr, &size));
  std::string text(size, '?');
  EXPECT_OK(function(arguments..., size, text.data(), nullptr));
  EXPECT_EQ(text.back(), '\0');
  text.pop_back();
  return text;
}

/// The error code of a `clCreate...` function that must fail.
cl_int refusal(auto function, auto... arguments) {
  cl_int error = CL_SUCCESS;
  EXPECT_EQ(function(arguments..., &error), nullptr);
  return error;
}

inline cl_int status_of(cl_event event) {
  return ask<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

inline cl_platform_id heddle_platform() {
  static cl_platform_id platform = [] {
    setenv("OCL_ICD_VENDORS", HEDDLE_DRIVER, 1);
    cl_platform_id found = nullptr;
    EXPECT_OK(clGetPlatformIDs(1, &found, nullptr));
    return found;
  }();
  return platform;
}

/// Releases all that it has made. Each thread of a test may have its own.
class Session {
 public:
  explicit Session(cl_context shared = nullptr) : context(shared) {
    EXPECT_OK(clGetDeviceIDs(heddle_platform(), CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
    if (shared == nullptr) context = create(clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    queue = new_queue();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    for (const auto& release : releases_) EXPECT_OK(release());
  }

  template <typename Handle>
  Handle own(cl_int (*release)(Handle), Handle handle) {
    releases_.emplace_back([=] { return release(handle); });
    return handle;
  }

  template <typename Handle>
  Handle create(cl_int (*release)(Handle), auto function, auto... arguments) {
    cl_int error = CL_INVALID_VALUE;
    Handle handle = function(arguments..., &error);
    EXPECT_OK(error);
    return own(release, handle);
  }

  cl_command_queue new_queue(cl_command_queue_properties properties = 0) {
    return create(clReleaseCommandQueue, clCreateCommandQueue, context, device, properties);
  }
  cl_event user_event() { return create(clReleaseEvent, clCreateUserEvent, context); }

  cl_mem buffer(Ints values, cl_mem_flags flags = 0) {
    return create(clReleaseMemObject, clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR,
                  values.size() * sizeof(int), values.data());
  }
  cl_mem sub_buffer(cl_mem parent, cl_buffer_region region, cl_mem_flags flags = 0) {
    return create(clReleaseMemObject, clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  }
  Ints read(cl_mem buffer) const {
    Ints values(ask<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE) / sizeof(int));
    EXPECT_OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values.size() * sizeof(int), values.data(), 0, nullptr,
                                  nullptr));
    return values;
  }

  cl_program source(const char* text) {
    return create(clReleaseProgram, clCreateProgramWithSource, context, 1, &text, nullptr);
  }
  std::string log(cl_program program) const {
    return ask_text(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  }
  static cl_int build(cl_program program, const char* options = nullptr) {
    return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
  }
  /// The kernel `k`.
  cl_kernel kernel(cl_program program) { return create(clReleaseKernel, clCreateKernel, program, "k"); }
  cl_kernel kernel(const char* text, const char* options = nullptr) {
    cl_program program = source(text);
    EXPECT_OK(build(program, options)) << log(program);
    return kernel(program);
  }

  template <typename... Values>
  static void set(cl_kernel kernel, const Values&... values) {
    cl_uint index = 0;
    for (const cl_int code : {clSetKernelArg(kernel, index++, sizeof(Values), static_cast<const void*>(&values))...}) {
      EXPECT_OK(code);
    }
  }
  cl_int launch(cl_kernel kernel, size_t items, cl_event* event = nullptr) const {
    return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, event);
  }
  /// Runs a kernel whose one parameter is its output, with a work-item for each element.
  Ints output_of(cl_kernel kernel, size_t items) {
    cl_mem out = buffer(Ints(items));
    set(kernel, out);
    EXPECT_OK(launch(kernel, items));
    return read(out);
  }

  cl_device_id device = nullptr;
  cl_context context;
  cl_command_queue queue = nullptr;

 private:
  std::vector<std::function<cl_int()>> releases_;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): a session must also exist apart from a test.
class OpenclTest : public testing::Test, public Session {};

}  // namespace heddle::test
