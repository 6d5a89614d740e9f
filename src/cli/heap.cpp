#include "cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace heddle {
namespace {

constexpr int megabyte = 1 << 20;

/// Passes allocate and free large tables in turn, which by default go back to the system and fault in again.
void keep_freed_memory() {
  constexpr int largest_allowed_threshold = 32 * megabyte;
  mallopt(M_MMAP_THRESHOLD, largest_allowed_threshold);
  mallopt(M_TRIM_THRESHOLD, 16 * largest_allowed_threshold);
}

bool is_unlimited(int resource) {
  rlimit limit = {};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/// Page faults and misses of the TLB are a third of a large compilation's time. Only addresses are reserved here, and
/// the first 16 MB stay in small pages, since a small compilation would pay for the unused part of a huge one.
void ask_for_huge_pages() {
  if (!is_unlimited(RLIMIT_AS) || !is_unlimited(RLIMIT_DATA)) return;
  constexpr int default_padding = 128 << 10;
  constexpr uintptr_t huge_page = 2 * megabyte;
  char* const start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, 384 * megabyte);
  void* volatile const forces_growth = std::malloc(megabyte);
  std::free(forces_growth);
  mallopt(M_TOP_PAD, default_padding);
  char* const first = start + 8 * huge_page - reinterpret_cast<uintptr_t>(start) % huge_page;
  char* const end = static_cast<char*>(sbrk(0));
  if (first < end) madvise(first, end - first, MADV_HUGEPAGE);
}

}  // namespace

void tune_heap() {
  keep_freed_memory();
  ask_for_huge_pages();
}

}  // namespace heddle
