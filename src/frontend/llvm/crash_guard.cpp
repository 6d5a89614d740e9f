#include "frontend/llvm/crash_guard.h"

#include <llvm/Support/ErrorHandling.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <mutex>

#include "support/error.h"

namespace heddle {
namespace {

constexpr std::array fatal_signals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

/// A thread that is in `survives`. A handler cannot use `thread_local`, whose first use in a library may allocate.
struct Guard {
  std::atomic<pthread_t> thread = 0;  ///< 0 if the guard is free.
  sigjmp_buf escape = {};
  Guard* next = nullptr;
};

/// It only grows, to the most threads that there were at once, so a handler may walk it at any time.
std::atomic<Guard*> guards = nullptr;
std::mutex changing;
size_t guards_in_use = 0;
std::array<struct sigaction, NSIG> earlier_actions;

void escape_if_guarded() {
  for (Guard* guard = guards; guard != nullptr; guard = guard->next) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): nothing else leaves a handler, or frames that cannot unwind.
    if (guard->thread == pthread_self()) siglongjmp(guard->escape, 1);
  }
}

void on_signal(int number, siginfo_t* details, void* context) {
  escape_if_guarded();
  const struct sigaction& earlier = earlier_actions[number];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(number, &earlier, nullptr);
    raise(number);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(number, details, context);
  } else {
    earlier.sa_handler(number);
  }
}

void set_handlers() {
  for (const int number : fatal_signals) {
    sigaction(number, nullptr, &earlier_actions[number]);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_mask = earlier_actions[number].sa_mask;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | (earlier_actions[number].sa_flags & (SA_NODEFER | SA_RESTART));
    sigaction(number, &action, nullptr);
  }
}

void restore_handlers() {
  for (const int number : fatal_signals) {
    struct sigaction current = {};
    sigaction(number, nullptr, &current);
    if (current.sa_sigaction == on_signal) sigaction(number, &earlier_actions[number], nullptr);
  }
}

class GuardInUse {
 public:
  GuardInUse() {
    const std::scoped_lock lock(changing);
    guard_ = guards;
    while (guard_ != nullptr && guard_->thread != 0) guard_ = guard_->next;
    if (guard_ == nullptr) guards = guard_ = new Guard{.next = guards};
    guard_->thread = pthread_self();
    if (guards_in_use++ == 0) set_handlers();
  }
  GuardInUse(const GuardInUse&) = delete;
  GuardInUse& operator=(const GuardInUse&) = delete;
  ~GuardInUse() {
    const std::scoped_lock lock(changing);
    guard_->thread = 0;
    if (--guards_in_use == 0) restore_handlers();
  }

  [[nodiscard]] sigjmp_buf& escape() const { return guard_->escape; }

 private:
  Guard* guard_ = nullptr;
};

/// Where the handler runs once the thread's own stack has overflowed.
class SpareStack {
 public:
  SpareStack() {
    const stack_t stack = {.ss_sp = bytes_.data(), .ss_size = bytes_.size()};
    sigaltstack(&stack, &earlier_);
  }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack() { sigaltstack(&earlier_, nullptr); }

 private:
  std::array<char, size_t{64} * 1024> bytes_;
  stack_t earlier_ = {};
};

void on_fatal_error(void* /*data*/, const char* reason, bool /*is_crash*/) {
  escape_if_guarded();
  throw InternalError(std::string("LLVM failed: ") + reason);
}

void on_lack_of_memory(void* /*data*/, const char* /*reason*/, bool /*is_crash*/) {
  escape_if_guarded();  // A damaged file may give any size.
  throw std::bad_alloc();
}

}  // namespace

void make_fatal_errors_throw() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_fatal_error_handler(on_fatal_error);
    llvm::install_bad_alloc_error_handler(on_lack_of_memory);
  });
}

bool survives(const std::function<void()>& work) {
  make_fatal_errors_throw();
  const SpareStack stack;
  const GuardInUse guard;
  // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
  if (sigsetjmp(guard.escape(), 1) != 0) return false;
  work();
  return true;
}

}  // namespace heddle
