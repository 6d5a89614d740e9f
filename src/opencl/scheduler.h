// Orders a context's commands, and owns all that changes in its queues and events.
//
// There are no threads of our own. A command runs in the thread that makes it ready: the one that enqueues it, or the
// one that ends the last thing it waits for. No lock is held while a command or a callback runs or is destroyed.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "opencl/api.h"

namespace heddle::opencl {

struct Event;
struct Queue;

using Events = std::vector<std::shared_ptr<Event>>;

struct Command {
  std::shared_ptr<Event> event;
  Events awaited;
  std::function<void()> work;  ///< Throws if it fails. Empty in a command that only keeps its place in the queue.
};

struct EventCallback {
  cl_int status = CL_COMPLETE;  ///< It is due at this status or any later one.
  void (*function)(cl_event event, cl_int status, void* user_data) = nullptr;
  void* user_data = nullptr;
};

class Scheduler {
 public:
  /// Adds a command to its event's queue, and runs whatever is ready.
  void submit(Command command);
  void end_user_event(Event& event, cl_int status);
  void add_callback(Event& event, const EventCallback& callback);

  cl_int status(const Event& event);
  /// Returns the event's final status.
  cl_int wait(const Event& event);
  /// Whether a command of the queue has failed since the last `forget_fault`.
  bool has_fault(const Queue& queue);
  /// Returns whether there was one.
  bool forget_fault(Queue& queue);

 private:
  void run_ready_commands();
  std::optional<Command> take_ready_command();
  void run(Command command);
  /// Unlocks, and then calls the callbacks that have become due.
  void advance(std::unique_lock<std::mutex> lock, Event& event, cl_int status);

  std::mutex mutex_;
  std::condition_variable event_ended_;
  std::vector<std::shared_ptr<Queue>> waiting_queues_;  ///< Those with commands that have not started.
};

}  // namespace heddle::opencl
