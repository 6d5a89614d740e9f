#include "driver/temporary.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace heddle {
namespace {

constexpr std::array interrupts = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

std::atomic_flag is_list_in_use;
Temporary* newest = nullptr;

sigset_t interrupt_set() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : interrupts) sigaddset(&set, number);
  return set;
}

/// A signal handler may take it too, since no thread that has it can be interrupted.
class ListLock {
 public:
  ListLock() {
    while (is_list_in_use.test_and_set()) sched_yield();
  }
  ListLock(const ListLock&) = delete;
  ListLock& operator=(const ListLock&) = delete;
  ~ListLock() { is_list_in_use.clear(); }

 private:
  InterruptsHeld held_;
};

/// Follows no link. Unlike the library's ways of doing this, it is safe in a signal handler.
void remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 1024> entries = {};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      const std::string_view inner = entry->d_name;
      if (inner != "." && inner != "..") remove_tree(folder, entry->d_name);
      offset += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

InterruptsHeld::InterruptsHeld() {
  const sigset_t set = interrupt_set();
  pthread_sigmask(SIG_BLOCK, &set, &before_);
}

InterruptsHeld::~InterruptsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

Temporary::Temporary(const std::function<std::string()>& create) {
  const ListLock lock;
  path_ = create();
  older_ = newest;
  newest = this;
}

Temporary::~Temporary() {
  remove_tree(AT_FDCWD, path_.c_str());
  const ListLock lock;
  Temporary** link = &newest;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

void Temporary::on_interrupt(int number) {
  while (is_list_in_use.test_and_set()) sched_yield();  // For good, so that no other thread adds one.
  for (const Temporary* each = newest; each != nullptr; each = each->older_) remove_tree(AT_FDCWD, each->path_.c_str());
  // To end by the signal tells a shell to stop its script too.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void Temporary::remove_all_on_interrupt() {
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  action.sa_mask = interrupt_set();
  for (const int number : interrupts) {
    struct sigaction before = {};
    if (sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // A limit on the size of files then fails a write as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace heddle
