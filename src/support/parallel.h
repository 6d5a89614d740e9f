// Independent pieces of work on several threads, with the outcome that one thread would give.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace heddle {

/// Those that this process may run on, which in a container can be few of the machine's.
size_t usable_cores();

/// Calls `work` with each index of `sizes`, which estimates that call's cost in instructions to compile. Uses at most
/// `jobs` threads, or with 0 one for each core, and starts none that would not pay for itself. If calls throw, the
/// exception of the lowest index is passed on.
void run_in_parallel(unsigned jobs, std::span<const size_t> sizes, const std::function<void(size_t index)>& work);

}  // namespace heddle
