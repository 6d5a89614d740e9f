// Launches on the CPU.

#include <fmt/core.h>

#include <atomic>
#include <cmath>

#include "capi/arguments.h"
#include "capi/boundary.h"
#include "capi/program.h"
#include "support/error.h"

using namespace heddle;
using capi::change;

struct heddle_launch {
  execute::Launch shape;
  std::vector<capi::GivenArgument> arguments;
  std::atomic<bool> is_cancelled = false;
};

namespace {

heddle_status add(heddle_launch* launch, const capi::GivenArgument& argument) {
  return change(launch, [&](heddle_launch& changed) { changed.arguments.push_back(argument); });
}

heddle_status add_buffer(heddle_launch* launch, const capi::HostBuffer& buffer) {
  return buffer.memory == nullptr && buffer.size != 0 ? HEDDLE_USAGE_ERROR : add(launch, buffer);
}

}  // namespace

heddle_launch* heddle_launch_create() { return new (std::nothrow) heddle_launch; }

heddle_status heddle_launch_set_grid(heddle_launch* launch, uint32_t x, uint32_t y, uint32_t z) {
  return change(launch, [&](heddle_launch& changed) { changed.shape.grid = {x, y, z}; });
}

heddle_status heddle_launch_set_block(heddle_launch* launch, uint32_t x, uint32_t y, uint32_t z) {
  return change(launch, [&](heddle_launch& changed) { changed.shape.block = {x, y, z}; });
}

heddle_status heddle_launch_set_dynamic_shared(heddle_launch* launch, size_t size) {
  return change(launch, [&](heddle_launch& changed) { changed.shape.dynamic_shared_bytes = size; });
}

heddle_status heddle_launch_set_timeout(heddle_launch* launch, double seconds) {
  return change(launch, [&](heddle_launch& changed) { changed.shape.timeout_seconds = seconds; });
}

heddle_status heddle_launch_add_signed(heddle_launch* launch, int64_t number) {
  const auto bits = static_cast<uint64_t>(number);
  return add(launch, capi::Integer{number < 0 ? -bits : bits, number < 0});
}

heddle_status heddle_launch_add_unsigned(heddle_launch* launch, uint64_t number) {
  return add(launch, capi::Integer{number});
}

heddle_status heddle_launch_add_float(heddle_launch* launch, double number) { return add(launch, number); }

heddle_status heddle_launch_add_bytes(heddle_launch* launch, const void* bytes, size_t size) {
  return change(launch, [&](heddle_launch& changed) {
    const std::string_view given = capi::given_bytes(bytes, size, "bytes");
    changed.arguments.emplace_back(execute::Aggregate{{given.begin(), given.end()}});
  });
}

heddle_status heddle_launch_add_buffer(heddle_launch* launch, void* memory, size_t size) {
  return add_buffer(launch, {memory, size});
}

heddle_status heddle_launch_add_read_only_buffer(heddle_launch* launch, const void* memory, size_t size) {
  return add_buffer(launch, {memory, size, true});
}

heddle_status heddle_launch_add_shared(heddle_launch* launch, size_t size) {
  return add(launch, execute::SharedBytes{size});
}

void heddle_launch_cancel(heddle_launch* launch) {
  if (launch != nullptr) launch->is_cancelled = true;
}

void heddle_launch_destroy(heddle_launch* launch) { delete launch; }

heddle_status heddle_run(const heddle_kernel* kernel, const heddle_launch* launch, heddle_log** log) {
  return capi::attempt(log, [&](heddle_log& said) {
    capi::require(kernel, "kernel");
    capi::require(launch, "launch");
    execute::Launch shape = launch->shape;
    if (std::isnan(shape.timeout_seconds) || shape.timeout_seconds < 0) {
      throw UsageError(fmt::format("a timeout of {} seconds is impossible", shape.timeout_seconds));
    }
    const auto stop_if_cancelled = [&] {
      if (launch->is_cancelled) throw InputError(kernel->program->name(), "the launch was cancelled");
    };
    shape.on_progress = [&](uint64_t) { stop_if_cancelled(); };
    shape.sanitizing = kernel->program->sanitizing();
    shape.print = [&](std::string_view text) { said.printed += text; };
    kernel->program->with_device(stop_if_cancelled, [&](heddle_program::Device& device) {
      capi::BoundArguments bound(device.memory);
      const std::vector<execute::Argument> arguments = bound.bind(*kernel, launch->arguments);
      execute::check_launch(kernel->signature, shape, arguments);
      device.executor->launch(kernel->signature.name, shape, arguments);
    });
  });
}
