#include "opencl/scheduler.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "opencl/queue.h"

namespace heddle::opencl {
namespace {

cl_ulong now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

bool has_ended(const std::shared_ptr<Event>& event) { return event->status <= CL_COMPLETE; }

bool is_ready(const std::shared_ptr<Queue>& queue) {
  return !queue->is_running && std::ranges::all_of(queue->commands.front().awaited, has_ended);
}

void call(const EventCallback& callback, Event& event, cl_int status) {
  callback.function(event.handle(), status < 0 ? status : callback.status, callback.user_data);
}

/// Returns the command's final status. The events that it awaited have ended, so they no longer change.
cl_int perform(const Command& command) {
  if (std::ranges::any_of(command.awaited, [](const auto& event) { return event->status < 0; })) {
    return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  try {
    if (command.work) command.work();
    return CL_COMPLETE;
  } catch (const std::exception& error) {
    const Context& context = *command.event->context;
    const cl_int code = current_error();
    if (context.listener != nullptr) context.listener(error.what(), nullptr, 0, context.listener_data);
    return code;
  } catch (...) {
    return current_error();
  }
}

}  // namespace

void Scheduler::submit(Command command) {
  {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<Queue> queue = command.event->queue;
    command.event->times[CL_QUEUED] = now();
    waiting_queues_.reserve(waiting_queues_.size() + 1);
    queue->commands.push_back(std::move(command));
    if (queue->commands.size() == 1) waiting_queues_.push_back(queue);
  }
  run_ready_commands();
}

void Scheduler::end_user_event(Event& event, cl_int status) {
  std::unique_lock lock(mutex_);
  require(event.status > CL_COMPLETE, CL_INVALID_OPERATION);
  advance(std::move(lock), event, status);
  run_ready_commands();
}

void Scheduler::add_callback(Event& event, const EventCallback& callback) {
  std::unique_lock lock(mutex_);
  const cl_int status = event.status;
  if (status > callback.status) {
    event.callbacks.push_back(callback);
    return;
  }
  lock.unlock();
  call(callback, event, status);
}

cl_int Scheduler::status(const Event& event) {
  const std::scoped_lock lock(mutex_);
  return event.status;
}

cl_int Scheduler::wait(const Event& event) {
  std::unique_lock lock(mutex_);
  event_ended_.wait(lock, [&] { return event.status <= CL_COMPLETE; });
  return event.status;
}

bool Scheduler::has_fault(const Queue& queue) {
  const std::scoped_lock lock(mutex_);
  return queue.has_unreported_fault;
}

bool Scheduler::forget_fault(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(queue.has_unreported_fault, false);
}

void Scheduler::run_ready_commands() {
  while (std::optional<Command> command = take_ready_command()) run(std::move(*command));
}

std::optional<Command> Scheduler::take_ready_command() {
  const std::scoped_lock lock(mutex_);
  const auto ready = std::ranges::find_if(waiting_queues_, is_ready);
  if (ready == waiting_queues_.end()) return {};
  Queue& queue = **ready;
  Command command = std::move(queue.commands.front());
  queue.commands.pop_front();
  queue.is_running = true;
  if (queue.commands.empty()) waiting_queues_.erase(ready);
  return command;
}

void Scheduler::run(Command command) {
  Event& event = *command.event;
  advance(std::unique_lock(mutex_), event, CL_SUBMITTED);
  advance(std::unique_lock(mutex_), event, CL_RUNNING);
  const cl_int status = perform(command);
  // A buffer that the application has released is gone by the time it sees the command end.
  command.work = nullptr;

  std::unique_lock lock(mutex_);
  event.queue->is_running = false;
  if (status < 0 && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) event.queue->has_unreported_fault = true;
  advance(std::move(lock), event, status);
}

void Scheduler::advance(std::unique_lock<std::mutex> lock, Event& event, cl_int status) {
  event.status = status;
  event.times[std::max(status, CL_COMPLETE)] = now();
  if (status <= CL_COMPLETE) event_ended_.notify_all();
  const auto is_due = [&](const EventCallback& callback) { return status <= callback.status; };
  std::vector<EventCallback> callbacks;
  std::ranges::copy_if(event.callbacks, std::back_inserter(callbacks), is_due);
  std::erase_if(event.callbacks, is_due);
  lock.unlock();
  for (const EventCallback& callback : callbacks) call(callback, event, status);
}

}  // namespace heddle::opencl
