#include "execute/schedule.h"

#include <algorithm>
#include <system_error>

#include "execute/access.h"
#include "execute/host.h"
#include "support/parallel.h"

namespace heddle::execute {
namespace {

// In instructions of warps, so that the moment at which threads start does not depend on the host's speed.
constexpr uint64_t work_worth_a_thread = 100'000;
constexpr uint64_t batch_work = 20'000;

/// Ends a block whose results no longer matter.
struct Abandoned : std::exception {};

}  // namespace

Schedule::Schedule(const Module& module, const Code& code, const Launch& launch, std::span<const uint64_t> arguments,
                   AddressMap objects)
    : code_(code),
      launch_(launch),
      arguments_(arguments),
      may_add_threads_(!code.reads_clock && !launch.sanitizing && launch.instruction_limit == UINT64_MAX) {
  workers_.push_back(
      {std::make_unique<Grid>(*this, module, code, launch, arguments, std::move(objects), Watch(launch))});
}

Statistics Schedule::run() {
  work(workers_.front());
  threads_.clear();
  if (fault_) std::rethrow_exception(fault_);

  Statistics total{.blocks = launch_.grid.count(), .threads = launch_.grid.count() * launch_.block.count()};
  std::vector<Grid*> grids;
  for (const Worker& worker : workers_) {
    grids.push_back(worker.grid.get());
    total.warp_instructions += worker.grid->statistics.warp_instructions;
    total.thread_instructions += worker.grid->statistics.thread_instructions;
  }
  if (is_parallel_) check_tracked_bytes(grids, code_.kernel);
  return total;
}

void Schedule::work(Worker& worker) {
  while (take_blocks(worker)) {
    try {
      for (uint64_t block = worker.first; block < worker.end; ++block) worker.grid->run_block(block);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (worker.first > faulty_block_) continue;
      faulty_block_ = worker.first;
      fault_ = std::current_exception();
    }
  }
}

/// Also says that those which it took before have ended.
bool Schedule::take_blocks(Worker& worker) {
  const std::scoped_lock lock(mutex_);
  const uint64_t count = fault_ ? 0 : std::min(batch_size_, launch_.grid.count() - next_block_);
  worker.first = count == 0 ? no_block : next_block_;
  worker.end = next_block_ += count;
  progress_.notify_all();
  return count != 0;
}

void Schedule::wait_for_blocks_before(uint64_t block) {
  const auto is_earlier = [&](const Worker& worker) { return worker.first != no_block && worker.end <= block; };
  const auto is_abandoned = [&] { return faulty_block_ < block; };
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&] { return is_abandoned() || std::ranges::none_of(workers_, is_earlier); });
  if (is_abandoned()) throw Abandoned();
}

void Schedule::poll(Grid& grid) {
  if (faulty_block_.load(std::memory_order_relaxed) < grid.block()) throw Abandoned();
  if (may_add_threads_ && grid.statistics.warp_instructions >= work_worth_a_thread) consider_threads();
}

void Schedule::consider_threads() {
  const Grid& first = *workers_.front().grid;
  const uint64_t work = first.statistics.warp_instructions;
  if (first.work_in_order() > work / 2) return;  // The others would mostly wait.
  may_add_threads_ = false;

  const uint64_t block_work = std::max<uint64_t>(work / next_block_, 1);
  const uint64_t blocks_for_a_thread = std::max<uint64_t>(work_worth_a_thread / block_work, 1);
  const uint64_t limit = host_settings().threads != 0 ? host_settings().threads : usable_cores();
  const uint64_t others = std::min(limit - 1, (launch_.grid.count() - next_block_) / blocks_for_a_thread);
  if (others == 0) return;

  const std::scoped_lock lock(mutex_);
  is_parallel_ = true;
  batch_size_ = std::max<uint64_t>(batch_work / block_work, 1);
  try {
    while (threads_.size() < others) add_worker();
  } catch (const std::system_error&) {
    return;  // The system allows no more threads, and those that there are will do.
  }
}

/// A worker has its own shared memory, and its own record of the bytes that are tracked.
void Schedule::add_worker() {
  Grid& first = *workers_.front().grid;
  std::vector<Bytes> shared_memory;
  std::vector<Object> objects;
  for (const Object& object : first.objects.all()) {
    uint8_t* const host = object.space == Space::shared ? shared_memory.emplace_back(object.size).data() : object.host;
    objects.push_back({object.description, object.space, object.address, object.size, object.is_read_only, host,
                       object.frame_offset});
  }
  workers_.push_back({std::make_unique<Grid>(*this, first.module, code_, launch_, arguments_,
                                             AddressMap(std::move(objects)), first.watch),
                      std::move(shared_memory)});
  threads_.emplace_back([this, &worker = workers_.back()] { work(worker); });
}

}  // namespace heddle::execute
