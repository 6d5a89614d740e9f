#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <system_error>
#include <thread>
#include <vector>

namespace heddle {
namespace {

/// About a millisecond of work, which is many times what starting a thread costs.
constexpr size_t size_worth_a_thread = 4000;

size_t thread_count(unsigned jobs, std::span<const size_t> sizes) {
  if (sizes.size() < 2) return 1;
  // The largest piece keeps the calling thread busy.
  const size_t for_others = std::reduce(sizes.begin(), sizes.end()) - std::ranges::max(sizes);
  const size_t useful = std::min(sizes.size(), 1 + for_others / size_worth_a_thread);
  return useful == 1 ? 1 : std::min(useful, jobs == 0 ? usable_cores() : jobs);
}

class WorkQueue {
 public:
  WorkQueue(std::span<const size_t> sizes, const std::function<void(size_t)>& work)
      : work_(work), order_(sizes.size()) {
    // Largest first, so that the threads finish together.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, std::greater(), [&](size_t index) { return sizes[index]; });
  }

  void drain() {
    for (size_t position = next_++; position < order_.size(); position = next_++) {
      if (order_[position] < first_failed_) attempt(order_[position]);
    }
  }

  void throw_first_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void attempt(size_t index) {
    try {
      work_(index);
    } catch (...) {
      const std::scoped_lock lock(failing_);
      if (index > first_failed_) return;
      first_failed_ = index;
      failure_ = std::current_exception();
    }
  }

  const std::function<void(size_t)>& work_;
  std::vector<size_t> order_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> first_failed_ = SIZE_MAX;
  std::mutex failing_;
  std::exception_ptr failure_;
};

}  // namespace

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

void run_in_parallel(unsigned jobs, std::span<const size_t> sizes, const std::function<void(size_t index)>& work) {
  const size_t threads = thread_count(jobs, sizes);
  if (threads <= 1) {
    for (size_t index = 0; index < sizes.size(); ++index) work(index);
    return;
  }
  WorkQueue queue(sizes, work);
  std::vector<std::jthread> others;
  while (others.size() + 1 < threads) {
    try {
      others.emplace_back([&] { queue.drain(); });
    } catch (const std::system_error&) {
      break;  // The system allows no more threads, and those that there are will do.
    }
  }
  queue.drain();
  others.clear();
  queue.throw_first_failure();
}

}  // namespace heddle
