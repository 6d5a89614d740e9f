// The groups that need no special launch: a block, and its tiles.
#pragma once
#pragma clang system_header

#include <hip/hip_runtime.h>

namespace cooperative_groups {

struct thread_block {
  static __HEDDLE_DEVICE void sync() { __syncthreads(); }
  static __HEDDLE_DEVICE dim3 group_index() { return blockIdx; }
  static __HEDDLE_DEVICE dim3 thread_index() { return threadIdx; }
  static __HEDDLE_DEVICE dim3 group_dim() { return blockDim; }
  static __HEDDLE_DEVICE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __HEDDLE_DEVICE unsigned num_threads() { return size(); }
  static __HEDDLE_DEVICE unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
};

template <unsigned width, class Parent = void>
class thread_block_tile {
  static_assert(width != 0 && (width & (width - 1)) == 0 && width <= warpSize,
                "a tile's size is a power of two, and at most that of a wave");

 public:
  __HEDDLE_DEVICE thread_block_tile(unsigned rank, unsigned count) : rank_(rank), count_(count) {}
  template <class Other>
  __HEDDLE_DEVICE thread_block_tile(const thread_block_tile<width, Other>& other)
      : thread_block_tile(other.meta_group_rank(), other.meta_group_size()) {}

  __HEDDLE_DEVICE unsigned meta_group_rank() const { return rank_; }
  __HEDDLE_DEVICE unsigned meta_group_size() const { return count_; }
  static __HEDDLE_DEVICE constexpr unsigned size() { return width; }
  static __HEDDLE_DEVICE constexpr unsigned num_threads() { return width; }
  static __HEDDLE_DEVICE unsigned thread_rank() { return __lane_id() % width; }
  static __HEDDLE_DEVICE void sync() { __syncwarp(); }

  static __HEDDLE_DEVICE unsigned long long ballot(int holds) {
    return __ballot(holds) >> __heddle::group_start(width) & ~0ULL >> (64 - width);
  }
  static __HEDDLE_DEVICE int any(int holds) { return ballot(holds) != 0; }
  static __HEDDLE_DEVICE int all(int holds) { return ballot(!holds) == 0; }

  template <class T>
  static __HEDDLE_DEVICE T shfl(T value, int rank) {
    return __shfl(value, rank, width);
  }
  template <class T>
  static __HEDDLE_DEVICE T shfl_up(T value, unsigned distance) {
    return __shfl_up(value, distance, width);
  }
  template <class T>
  static __HEDDLE_DEVICE T shfl_down(T value, unsigned distance) {
    return __shfl_down(value, distance, width);
  }
  template <class T>
  static __HEDDLE_DEVICE T shfl_xor(T value, unsigned flips) {
    return __shfl_xor(value, flips, width);
  }

 private:
  unsigned rank_;
  unsigned count_;
};

__HEDDLE_DEVICE thread_block this_thread_block() { return {}; }

template <unsigned width, class Parent>
__HEDDLE_DEVICE thread_block_tile<width, Parent> tiled_partition(const Parent& parent) {
  return {parent.thread_rank() / width, (parent.size() + width - 1) / width};
}

template <class Group>
__HEDDLE_DEVICE void sync(const Group& group) {
  group.sync();
}
template <class Group>
__HEDDLE_DEVICE unsigned thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
__HEDDLE_DEVICE unsigned group_size(const Group& group) {
  return group.size();
}

}  // namespace cooperative_groups
