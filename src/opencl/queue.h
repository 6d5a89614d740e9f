// Queues, events, and what all commands have in common.
#pragma once

#include <array>
#include <deque>

#include "opencl/context.h"

namespace heddle::opencl {

struct Queue : ObjectOf<cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
  std::shared_ptr<Context> context;
  cl_command_queue_properties properties = 0;

  // The scheduler's.
  std::deque<Command> commands;  ///< Those that have not started.
  bool is_running = false;
  bool has_unreported_fault = false;
};

struct Event : ObjectOf<cl_event, CL_INVALID_EVENT> {
  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;  ///< Null in a user event.
  cl_command_type type = CL_COMMAND_USER;

  // The scheduler's, until the event ends.
  cl_int status = CL_QUEUED;
  std::array<cl_ulong, CL_QUEUED + 1> times = {};  ///< When it reached each status, in nanoseconds.
  std::vector<EventCallback> callbacks;
};

/// The arguments with which an application places a command among the others.
struct Ordering {
  cl_uint wait_count = 0;
  const cl_event* wait_list = nullptr;
  cl_event* event = nullptr;
  cl_bool is_blocking = CL_FALSE;
};

/// Checks the ordering, and then submits the work.
void enqueue(const std::shared_ptr<Queue>& queue, cl_command_type type, const Ordering& ordering,
             std::function<void()> work = {});

/// An object that a command of this queue may use.
template <typename Kind>
std::shared_ptr<Kind> find_for(const Queue& queue, typename Kind::Handle handle) {
  std::shared_ptr<Kind> object = find<Kind>(handle);
  require(object->context == queue.context, CL_INVALID_CONTEXT);
  return object;
}

}  // namespace heddle::opencl
