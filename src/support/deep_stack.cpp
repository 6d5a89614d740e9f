// A new thread would be simpler, but it would allocate from a heap of its own, which the caller could not reuse.

#include "support/deep_stack.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <algorithm>
#include <exception>
#include <new>

// Null unless the program has AddressSanitizer, which must know where the stack is.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_bottom, size_t* old_size);
// NOLINTEND(readability-identifier-naming)
}

namespace heddle {
namespace {

constexpr size_t wanted_size = size_t{2} << 30;
constexpr size_t least_size = size_t{16} << 20;
constexpr size_t guard_size = size_t{1} << 20;

/// Where the address space is limited, most of it is left to the heap.
size_t size_to_try() {
  rlimit limit = {.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::clamp<size_t>(limit.rlim_cur / 8 / guard_size * guard_size, least_size, wanted_size);
}

class Stack {
 public:
  Stack() {
    for (; size_ >= least_size; size_ /= 2) {
      start_ =
          mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
      if (start_ == MAP_FAILED) continue;
      mprotect(start_, guard_size, PROT_NONE);
      return;
    }
    throw std::bad_alloc();
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() { munmap(start_, size_); }

  [[nodiscard]] stack_t extent() const { return {.ss_sp = start_, .ss_size = size_}; }

 private:
  void* start_ = nullptr;
  size_t size_ = size_to_try();
};

struct Call {
  const std::function<void()>* work = nullptr;
  std::exception_ptr failure;
  volatile bool has_started = false;
};

thread_local Call* current_call = nullptr;

void start_switch(void** saved, const void* bottom, size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, bottom, size);
}

void finish_switch(void* saved, const void** old_bottom, size_t* old_size) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, old_bottom, old_size);
}

/// The first frame on the stack. Nothing may unwind past it.
[[gnu::no_sanitize("address")]] void run_current_call() {
  const void* callers_bottom = nullptr;
  size_t callers_size = 0;
  finish_switch(nullptr, &callers_bottom, &callers_size);
  try {
    (*current_call->work)();
  } catch (...) {
    current_call->failure = std::current_exception();
  }
  start_switch(nullptr, callers_bottom, callers_size);
}

}  // namespace

void call_on_deep_stack(const std::function<void()>& work) {
  if (current_call != nullptr) {
    work();
    return;
  }
  const Stack stack;
  Call call = {.work = &work};
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = stack.extent();
  callee.uc_link = &caller;
  makecontext(&callee, run_current_call, 0);

  current_call = &call;
  void* saved = nullptr;
  start_switch(&saved, callee.uc_stack.ss_sp, callee.uc_stack.ss_size);
  // This returns again when the work is done. AddressSanitizer would warn of `swapcontext`.
  getcontext(&caller);
  if (!call.has_started) {
    call.has_started = true;
    setcontext(&callee);
  }
  finish_switch(saved, nullptr, nullptr);
  current_call = nullptr;
  if (call.failure) std::rethrow_exception(call.failure);
}

}  // namespace heddle
