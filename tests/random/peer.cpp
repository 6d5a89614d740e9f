#include "random/peer.h"

#include <CL/cl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

namespace heddle::test {
namespace {

void require(cl_int status, std::string_view step) {
  if (status != CL_SUCCESS) throw std::runtime_error(fmt::format("the peer could not {}: error {}", step, status));
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a function whose last parameter receives its status.
template <typename Handle, typename Create, typename... Arguments>
Owned<Handle> make(std::string_view step, cl_int (*release)(Handle), Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> object(create(arguments..., &status), release);
  require(status, step);
  return object;
}

cl_device_id first_device() {
  cl_platform_id platform = nullptr;
  require(clGetPlatformIDs(1, &platform, nullptr), "be found");
  cl_device_id device = nullptr;
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "offer a device");
  return device;
}

cl_int set_value(cl_kernel kernel, cl_uint position, const execute::Argument& argument) {
  if (const auto* scalar = std::get_if<execute::Scalar>(&argument)) {
    return clSetKernelArg(kernel, position, size_of(scalar->type), &scalar->bits);
  }
  if (const auto* shared = std::get_if<execute::SharedBytes>(&argument)) {
    return clSetKernelArg(kernel, position, shared->size, nullptr);
  }
  const ByteVector& bytes = std::get<execute::Aggregate>(argument).bytes;
  return clSetKernelArg(kernel, position, bytes.size(), bytes.data());
}

cl_int enqueue(cl_command_queue queue, cl_kernel kernel, const Launch& launch) {
  const std::array<size_t, 3> local = {launch.block.x, launch.block.y, launch.block.z};
  const std::array<size_t, 3> global = {local[0] * launch.grid.x, local[1] * launch.grid.y, local[2] * launch.grid.z};
  return clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, global.data(), local.data(), 0, nullptr, nullptr);
}

Outcome run_in_this_process(const RandomKernel& kernel) {
  cl_device_id device = first_device();
  const auto context = make("make a context", clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  const auto queue = make("make a queue", clReleaseCommandQueue, clCreateCommandQueue, context.get(), device, 0);
  const char* source = kernel.source.c_str();
  const auto program =
      make("take the source", clReleaseProgram, clCreateProgramWithSource, context.get(), 1, &source, nullptr);
  require(clBuildProgram(program.get(), 1, &device, "-w -cl-std=CL1.2", nullptr, nullptr), "build the kernel");
  const auto entry = make("find the kernel", clReleaseKernel, clCreateKernel, program.get(), "test");

  Outcome outcome{.buffers = std::vector<ByteVector>(kernel.arguments.size())};
  std::vector<std::pair<Owned<cl_mem>, ByteVector*>> buffers;
  for (cl_uint position = 0; position < kernel.arguments.size(); ++position) {
    const auto& argument = kernel.arguments[position].value;
    if (const auto* value = std::get_if<execute::Argument>(&argument)) {
      require(set_value(entry.get(), position, *value), "take an argument");
      continue;
    }
    ByteVector& bytes = outcome.buffers[position] = std::get<Buffer>(argument).initial;
    buffers.emplace_back(make("make a buffer", clReleaseMemObject, clCreateBuffer, context.get(), CL_MEM_COPY_HOST_PTR,
                              bytes.size(), bytes.data()),
                         &bytes);
    cl_mem handle = buffers.back().first.get();
    require(clSetKernelArg(entry.get(), position, sizeof(cl_mem), static_cast<const void*>(&handle)), "take a buffer");
  }
  require(enqueue(queue.get(), entry.get(), kernel.launch), "launch the kernel");
  for (const auto& [buffer, bytes] : buffers) {
    require(
        clEnqueueReadBuffer(queue.get(), buffer.get(), CL_TRUE, 0, bytes->size(), bytes->data(), 0, nullptr, nullptr),
        "return a buffer");
  }
  return outcome;
}

[[noreturn]] void run_as_child(const RandomKernel& kernel, std::FILE* results) {
  constexpr unsigned seconds_allowed = 20;
  alarm(seconds_allowed);
  try {
    for (const ByteVector& bytes : run_in_this_process(kernel).buffers)
      std::fwrite(bytes.data(), 1, bytes.size(), results);
    _exit(std::fflush(results) == 0 ? 0 : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(1);
  }
}

}  // namespace

std::optional<Outcome> run_on_peer(const RandomKernel& kernel) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> results(std::tmpfile(), std::fclose);
  std::fflush(nullptr);
  const pid_t child = results ? fork() : -1;
  if (child == 0) run_as_child(kernel, results.get());
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("the peer could not be started");
  if (status != 0 || std::fseek(results.get(), 0, SEEK_SET) != 0) return {};

  Outcome outcome;
  for (const Argument& argument : kernel.arguments) {
    const auto* buffer = std::get_if<Buffer>(&argument.value);
    ByteVector& bytes = outcome.buffers.emplace_back(buffer != nullptr ? buffer->initial.size() : 0);
    if (std::fread(bytes.data(), 1, bytes.size(), results.get()) != bytes.size()) return {};
  }
  return outcome;
}

}  // namespace heddle::test
