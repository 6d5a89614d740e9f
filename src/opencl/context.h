#pragma once

#include <mutex>
#include <vector>

#include "execute/memory.h"
#include "opencl/object.h"
#include "opencl/scheduler.h"

namespace heddle::opencl {

struct Context : ObjectOf<cl_context, CL_INVALID_CONTEXT> {
  using Listener = void (*)(const char* message, const void* details, size_t size, void* user_data);

  std::vector<cl_context_properties> properties;
  Listener listener = nullptr;  ///< Is told of faults.
  void* listener_data = nullptr;

  Scheduler scheduler;

  /// Guards `memory` and the programs loaded into it, so a context runs one kernel at a time.
  std::mutex executor_mutex;
  execute::Memory memory;
  uint64_t buffers_created = 0;  ///< Faults name a buffer by its number.
};

}  // namespace heddle::opencl
