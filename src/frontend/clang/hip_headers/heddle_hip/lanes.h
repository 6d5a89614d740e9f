// Barriers, votes and shuffles. A wave has the target's own number of lanes, so masks have 64 bits.
#pragma once
#pragma clang system_header

static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE__;

__HEDDLE_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Heddle reads NVIDIA's intrinsics for every target, and AMD has none for these.
namespace __heddle {
__device__ int barrier_count(int barrier, bool) asm("llvm.nvvm.barrier.cta.red.popc.aligned.all");
__device__ bool barrier_and(int barrier, bool) asm("llvm.nvvm.barrier.cta.red.and.aligned.all");
__device__ bool barrier_or(int barrier, bool) asm("llvm.nvvm.barrier.cta.red.or.aligned.all");
}  // namespace __heddle

__HEDDLE_DEVICE int __syncthreads_count(int holds) { return __heddle::barrier_count(0, holds); }
__HEDDLE_DEVICE int __syncthreads_and(int holds) { return __heddle::barrier_and(0, holds); }
__HEDDLE_DEVICE int __syncthreads_or(int holds) { return __heddle::barrier_or(0, holds); }
__HEDDLE_DEVICE void __syncwarp(unsigned long long /*mask*/ = ~0ULL) { __builtin_amdgcn_wave_barrier(); }

__HEDDLE_DEVICE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
__HEDDLE_DEVICE uint64_t __lanemask_eq() { return 1ULL << __lane_id(); }
__HEDDLE_DEVICE uint64_t __lanemask_lt() { return __lanemask_eq() - 1; }
__HEDDLE_DEVICE uint64_t __lanemask_gt() { return ~1ULL << __lane_id() & ~0ULL >> (64 - warpSize); }

__HEDDLE_DEVICE unsigned long long __ballot(int holds) {
#if __AMDGCN_WAVEFRONT_SIZE__ == 64
  return __builtin_amdgcn_ballot_w64(holds != 0);
#else
  return __builtin_amdgcn_ballot_w32(holds != 0);
#endif
}
__HEDDLE_DEVICE unsigned long long __ballot64(int holds) { return __ballot(holds); }
__HEDDLE_DEVICE unsigned long long __activemask() { return __ballot(1); }
__HEDDLE_DEVICE int __any(int holds) { return __ballot(holds) != 0; }
__HEDDLE_DEVICE int __all(int holds) { return __ballot(!holds) == 0; }
__HEDDLE_DEVICE unsigned long long __ballot_sync(unsigned long long mask, int holds) { return __ballot(holds) & mask; }
__HEDDLE_DEVICE int __any_sync(unsigned long long mask, int holds) { return __ballot_sync(mask, holds) != 0; }
__HEDDLE_DEVICE int __all_sync(unsigned long long mask, int holds) { return __ballot_sync(mask, !holds) == 0; }

namespace __heddle {

/// Replaces each word of a value of any size.
template <class T, class Change>
__HEDDLE_DEVICE T by_word(T value, Change change) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned i = 0; i < (sizeof(T) + 3) / 4; ++i) words[i] = change(words[i]);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

template <class T>
__HEDDLE_DEVICE T from_lane(T value, unsigned lane) {
  return by_word(value, [lane](int word) { return __builtin_amdgcn_ds_bpermute(lane << 2, word); });
}

/// The first lane of the caller's group of `width`, which is a power of two.
__HEDDLE_DEVICE unsigned group_start(int width) { return __lane_id() & -width; }

template <class T>
__HEDDLE_DEVICE bool have_same_bits(const T& a, const T& b) {
  using Bits = typename std::conditional<sizeof(T) <= 4, uint32_t, uint64_t>::type;
  static_assert(sizeof(T) <= sizeof(Bits), "a value to match has at most 64 bits");
  Bits first = 0;
  Bits second = 0;
  __builtin_memcpy(&first, &a, sizeof(T));
  __builtin_memcpy(&second, &b, sizeof(T));
  return first == second;
}

}  // namespace __heddle

template <class T>
__HEDDLE_DEVICE T __shfl(T value, int lane, int width = warpSize) {
  return __heddle::from_lane(value, __heddle::group_start(width) | (lane & (width - 1)));
}
template <class T>
__HEDDLE_DEVICE T __shfl_up(T value, unsigned distance, int width = warpSize) {
  const unsigned lane = __lane_id();
  return __heddle::from_lane(value, (lane & (width - 1)) < distance ? lane : lane - distance);
}
template <class T>
__HEDDLE_DEVICE T __shfl_down(T value, unsigned distance, int width = warpSize) {
  const unsigned lane = __lane_id();
  return __heddle::from_lane(value, distance < width - (lane & (width - 1)) ? lane + distance : lane);
}
template <class T>
__HEDDLE_DEVICE T __shfl_xor(T value, int flips, int width = warpSize) {
  const unsigned other = __lane_id() ^ flips;
  const bool is_reachable = unsigned(flips) < unsigned(width) || other < __heddle::group_start(width);
  return __heddle::from_lane(value, is_reachable ? other : __lane_id());
}

// The lanes of a wave run in step, so these have no use for their masks.
#define __HEDDLE_SYNC_SHUFFLE(name, Lane)                                                       \
  template <class T>                                                                            \
  __HEDDLE_DEVICE T name##_sync(unsigned long long, T value, Lane lane, int width = warpSize) { \
    return name(value, lane, width);                                                            \
  }
__HEDDLE_SYNC_SHUFFLE(__shfl, int)
__HEDDLE_SYNC_SHUFFLE(__shfl_up, unsigned)
__HEDDLE_SYNC_SHUFFLE(__shfl_down, unsigned)
__HEDDLE_SYNC_SHUFFLE(__shfl_xor, int)

template <class T>
__HEDDLE_DEVICE unsigned long long __match_any(T value) {
  unsigned long long own = 0;
  for (unsigned long long rest = __activemask(); rest != 0;) {
    const bool is_same = __heddle::have_same_bits(value, __heddle::from_lane(value, __builtin_ctzll(rest)));
    const unsigned long long group = __ballot(is_same);
    own = is_same ? group : own;
    rest &= ~group;
  }
  return own;
}
template <class T>
__HEDDLE_DEVICE unsigned long long __match_all(T value, int* agree) {
  const unsigned long long active = __activemask();
  *agree = __all(__heddle::have_same_bits(value, __heddle::from_lane(value, __builtin_ctzll(active))));
  return *agree ? active : 0;
}
template <class T>
__HEDDLE_DEVICE unsigned long long __match_any_sync(unsigned long long mask, T value) {
  return __match_any(value) & mask;
}
template <class T>
__HEDDLE_DEVICE unsigned long long __match_all_sync(unsigned long long mask, T value, int* agree) {
  *agree = __match_any_sync(mask, value) == (mask & __activemask());
  return *agree ? mask & __activemask() : 0;
}
