#include "opencl/queue.h"

#include "opencl/device.h"

namespace heddle::opencl {
namespace {

Events find_awaited(const Queue& queue, const Ordering& ordering) {
  Events events;
  for (cl_event handle : list_of(ordering.wait_count, ordering.wait_list, CL_INVALID_EVENT_WAIT_LIST)) {
    try {
      events.push_back(find_for<Event>(queue, handle));
    } catch (const Failure& failure) {
      throw Failure{failure.code == CL_INVALID_EVENT ? CL_INVALID_EVENT_WAIT_LIST : failure.code};
    }
  }
  return events;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties) {
  constexpr cl_command_queue_properties known = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  const auto queue = make<Queue>();
  queue->context = find<Context>(context);
  check_device(device);
  require((properties & ~known) == 0);
  require((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, CL_INVALID_QUEUE_PROPERTIES);
  queue->properties = properties;
  return hand_over(queue);
}

/// This is OpenCL 2.0's, but programs built with newer headers often call it without asking for the version.
cl_command_queue create_queue_from_list(cl_context context, cl_device_id device, const cl_queue_properties* list) {
  if (list == nullptr || list[0] == 0) return create_queue(context, device, 0);
  require(list[0] == CL_QUEUE_PROPERTIES && list[2] == 0);
  return create_queue(context, device, list[1]);
}

Answer describe_queue(cl_command_queue handle, cl_command_queue_info question) {
  const auto queue = find<Queue>(handle);
  switch (question) {
    case CL_QUEUE_CONTEXT: return Answer::value<cl_context>(queue->context->handle());
    case CL_QUEUE_DEVICE: return Answer::value<cl_device_id>(the_device());
    case CL_QUEUE_REFERENCE_COUNT: return Answer::value<cl_uint>(queue->references());
    case CL_QUEUE_PROPERTIES: return Answer::value<cl_command_queue_properties>(queue->properties);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

/// Commands start as soon as they can, so there is nothing to flush.
void flush(cl_command_queue queue) { find<Queue>(queue); }

void finish(cl_command_queue queue) { enqueue(find<Queue>(queue), CL_COMMAND_MARKER, {.is_blocking = CL_TRUE}); }

/// A marker and a barrier are the same in a queue that keeps its order.
template <cl_command_type Type>
void enqueue_mark(cl_command_queue queue, cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  enqueue(find<Queue>(queue), Type, {wait_count, wait_list, event});
}

void enqueue_marker(cl_command_queue handle, cl_event* event) {
  const auto queue = find<Queue>(handle);
  require(event != nullptr);
  enqueue(queue, CL_COMMAND_MARKER, {.event = event});
}

void enqueue_barrier(cl_command_queue queue) { enqueue(find<Queue>(queue), CL_COMMAND_BARRIER, {}); }

void enqueue_wait(cl_command_queue handle, cl_uint count, const cl_event* events) {
  const auto queue = find<Queue>(handle);
  require(count != 0);
  for (cl_event event : list_of(count, events)) find_for<Event>(*queue, event);
  enqueue(queue, CL_COMMAND_BARRIER, {count, events});
}

}  // namespace

void enqueue(const std::shared_ptr<Queue>& queue, cl_command_type type, const Ordering& ordering,
             std::function<void()> work) {
  Events awaited = find_awaited(*queue, ordering);
  const auto event = make<Event>();
  event->context = queue->context;
  event->queue = queue;
  event->type = type;

  Scheduler& scheduler = queue->context->scheduler;
  scheduler.submit({event, std::move(awaited), std::move(work)});
  if (ordering.is_blocking != CL_FALSE) {
    const cl_int status = scheduler.wait(*event);
    // Most programs never look at a kernel's event, and must still learn that it faulted. Only `clFinish` forgets the
    // fault, as PyOpenCL silently retries a transfer that fails in this way.
    const bool has_fault = type == CL_COMMAND_MARKER ? scheduler.forget_fault(*queue) : scheduler.has_fault(*queue);
    require(status == CL_COMPLETE, status);
    require(!has_fault, CL_OUT_OF_RESOURCES);
  }
  if (ordering.event != nullptr) *ordering.event = hand_over(event);
}

void add_queue_entries(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = creator<create_queue>;
  table.clCreateCommandQueueWithProperties = creator<create_queue_from_list>;
  table.clRetainCommandQueue = entry<retain<Queue>>;
  table.clReleaseCommandQueue = entry<release<Queue>>;
  table.clGetCommandQueueInfo = entry<query<describe_queue, cl_command_queue>>;
  table.clFlush = entry<flush>;
  table.clFinish = entry<finish>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_mark<CL_COMMAND_MARKER>>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_mark<CL_COMMAND_BARRIER>>;
  table.clEnqueueMarker = entry<enqueue_marker>;
  table.clEnqueueBarrier = entry<enqueue_barrier>;
  table.clEnqueueWaitForEvents = entry<enqueue_wait>;
}

}  // namespace heddle::opencl
