// The entry points for events. The scheduler does the work.

#include "opencl/queue.h"

namespace heddle::opencl {
namespace {

cl_event create_user_event(cl_context context) {
  const auto event = make<Event>();
  event->context = find<Context>(context);
  event->status = CL_SUBMITTED;
  return hand_over(event);
}

void set_user_event_status(cl_event handle, cl_int status) {
  const auto event = find<Event>(handle);
  require(!event->queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE);
  event->context->scheduler.end_user_event(*event, status);
}

void set_callback(cl_event handle, cl_int status, decltype(EventCallback::function) function, void* user_data) {
  const auto event = find<Event>(handle);
  require(function != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED);
  event->context->scheduler.add_callback(*event, {status, function, user_data});
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  require(count != 0);
  Events events;
  for (cl_event handle : list_of(count, handles)) {
    events.push_back(find<Event>(handle));
    require(events.back()->context == events.front()->context, CL_INVALID_CONTEXT);
  }
  Scheduler& scheduler = events.front()->context->scheduler;
  bool all_completed = true;
  for (const auto& event : events) {
    if (scheduler.wait(*event) == CL_COMPLETE) continue;
    all_completed = false;
    if (event->queue) scheduler.forget_fault(*event->queue);
  }
  require(all_completed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

Answer describe_event(cl_event handle, cl_event_info question) {
  const auto event = find<Event>(handle);
  switch (question) {
    case CL_EVENT_COMMAND_QUEUE:
      return Answer::value<cl_command_queue>(event->queue ? event->queue->handle() : nullptr);
    case CL_EVENT_CONTEXT: return Answer::value<cl_context>(event->context->handle());
    case CL_EVENT_COMMAND_TYPE: return Answer::value<cl_command_type>(event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return Answer::value<cl_int>(event->context->scheduler.status(*event));
    case CL_EVENT_REFERENCE_COUNT: return Answer::value<cl_uint>(event->references());
    default: throw Failure{CL_INVALID_VALUE};
  }
}

Answer describe_times(cl_event handle, cl_profiling_info question) {
  const auto event = find<Event>(handle);
  const bool is_profiled = event->queue && (event->queue->properties & CL_QUEUE_PROFILING_ENABLE) != 0;
  require(is_profiled && event->context->scheduler.status(*event) == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE);
  switch (question) {
    case CL_PROFILING_COMMAND_QUEUED: return Answer::value<cl_ulong>(event->times[CL_QUEUED]);
    case CL_PROFILING_COMMAND_SUBMIT: return Answer::value<cl_ulong>(event->times[CL_SUBMITTED]);
    case CL_PROFILING_COMMAND_START: return Answer::value<cl_ulong>(event->times[CL_RUNNING]);
    case CL_PROFILING_COMMAND_END: return Answer::value<cl_ulong>(event->times[CL_COMPLETE]);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

void add_event_entries(cl_icd_dispatch& table) {
  table.clCreateUserEvent = creator<create_user_event>;
  table.clSetUserEventStatus = entry<set_user_event_status>;
  table.clSetEventCallback = entry<set_callback>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clRetainEvent = entry<retain<Event>>;
  table.clReleaseEvent = entry<release<Event>>;
  table.clGetEventInfo = entry<query<describe_event, cl_event>>;
  table.clGetEventProfilingInfo = entry<query<describe_times, cl_event>>;
}

}  // namespace heddle::opencl
