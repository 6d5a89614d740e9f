// Shares a launch's blocks among the host's threads, with the outcome of running them one after another.
//
// Blocks are handed out in order. One that reaches a step by which it could affect or see another, such as an atomic or
// a `printf`, first waits until all earlier blocks have ended. So those steps happen in the same order on any number of
// threads, and of several faults the earliest block's is reported.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "execute/grid.h"

namespace heddle::execute {

class Schedule {
 public:
  /// `arguments` has the bits of each of the kernel's parameters.
  Schedule(const Module& module, const Code& code, const Launch& launch, std::span<const uint64_t> arguments,
           AddressMap objects);

  Statistics run();

  // For grids. These throw if an earlier block has faulted.

  /// Between turns. Starts the other threads once the launch has shown that it is worth it.
  void poll(Grid& grid);
  void wait_for_blocks_before(uint64_t block);
  [[nodiscard]] bool is_parallel() const { return is_parallel_; }

 private:
  static constexpr uint64_t no_block = UINT64_MAX;

  struct Worker {
    std::unique_ptr<Grid> grid;
    std::vector<Bytes> shared_memory;  ///< But for the first, which uses the program's own.
    uint64_t first = no_block;         ///< The blocks that it has taken.
    uint64_t end = no_block;
  };

  void consider_threads();
  void add_worker();
  bool take_blocks(Worker& worker);
  void work(Worker& worker);

  const Code& code_;
  const Launch& launch_;
  std::span<const uint64_t> arguments_;
  bool may_add_threads_;
  bool is_parallel_ = false;
  uint64_t batch_size_ = 1;

  std::mutex mutex_;
  std::condition_variable progress_;
  std::deque<Worker> workers_;
  uint64_t next_block_ = 0;
  std::atomic<uint64_t> faulty_block_ = no_block;
  std::exception_ptr fault_;
  std::vector<std::jthread> threads_;
};

}  // namespace heddle::execute
